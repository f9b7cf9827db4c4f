"""A few random kernels."""

from _warp_random import program

print(program(range(4)))
