from _ptx_values import write_family

write_family("float", most=16)
