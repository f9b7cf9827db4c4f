"""Many random kernels. // test: full"""

from _warp_random import program

print(program(range(4, 64)))
