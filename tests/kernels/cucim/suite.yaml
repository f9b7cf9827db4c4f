# For hipCIM and cucim-rocm alike. Their kernels are compiled at run time, and CuPy's driver module loads them.
version: 1
module: cucim
extensions: [cupy_backends.cuda.api.driver]
