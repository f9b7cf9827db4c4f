from _ptx_values import write_family

write_family("video", most=4)
