"""// test: full"""

from _ptx_values import write_family

write_family("warp", most=8)
