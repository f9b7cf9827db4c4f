# CMake reads this before a project's own files. It keeps the search for GPU toolkits inside the prefix.
set(_gfxforge "$ENV{GFXFORGE_PREFIX}")
list(PREPEND CMAKE_PREFIX_PATH "${_gfxforge}/rocm" "${_gfxforge}")
file(GLOB _gfxforge_foreign LIST_DIRECTORIES true /usr/local/cuda* /opt/cuda* /opt/rocm*)
list(APPEND CMAKE_IGNORE_PREFIX_PATH ${_gfxforge_foreign})
foreach(_gfxforge_root IN LISTS _gfxforge_foreign)
  foreach(_gfxforge_folder "" /bin /include /lib /lib64)
    list(APPEND CMAKE_IGNORE_PATH "${_gfxforge_root}${_gfxforge_folder}")
  endforeach()
endforeach()

if(NOT _gfxforge_cuda_layer)
  # A machine with ROCm has no CUDA.
  set(CMAKE_CUDA_COMPILER NOTFOUND CACHE FILEPATH "")
  set(CMAKE_DISABLE_FIND_PACKAGE_CUDA ON)
  set(CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit ON)
endif()
foreach(_gfxforge_name CMAKE_HIP_ARCHITECTURES GPU_TARGETS AMDGPU_TARGETS)
  set(${_gfxforge_name} "$ENV{PYTORCH_ROCM_ARCH}" CACHE STRING "")
endforeach()

set(Torch_DIR "${CMAKE_CURRENT_LIST_DIR}" CACHE PATH "" FORCE)
# A module must have the pybind11 that PyTorch was built with, whichever one the project would download.
set(FETCHCONTENT_SOURCE_DIR_PYBIND11 "${CMAKE_CURRENT_LIST_DIR}/pybind11" CACHE PATH "")
# Run paths are set once, as the linker drops the absolute ones that CMake would look for when it installs.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON CACHE BOOL "")
set(CMAKE_CXX_SCAN_FOR_MODULES OFF CACHE BOOL "")
