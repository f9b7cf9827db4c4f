# CMake reads this before a project's own files. It has CUDA found in the layer, and nowhere else.
set(_gfxforge_cuda_layer "${CMAKE_CURRENT_LIST_DIR}")
include("${CMAKE_CURRENT_LIST_DIR}/../../hipcc/cmake/toolchain.cmake")

set(CMAKE_CUDA_COMPILER "$ENV{CUDACXX}")
set(CMAKE_CUDA_COMPILER "$ENV{CUDACXX}" CACHE FILEPATH "" FORCE)
set(CUDA_TOOLKIT_ROOT_DIR "${_gfxforge}/cuda" CACHE PATH "" FORCE)
set(CUDAToolkit_ROOT "${_gfxforge}/cuda" CACHE PATH "" FORCE)
# The project's own branches for ROCm stay off.
set(CMAKE_HIP_COMPILER NOTFOUND CACHE FILEPATH "")
set(CMAKE_DISABLE_FIND_PACKAGE_hip ON)
set(CMAKE_DISABLE_FIND_PACKAGE_HIP ON)
