# Upstream's own project builds the CPU library. This adds tensorpipe_hip, from the tree that hipify.sh made.
cmake_minimum_required(VERSION 3.25)

option(TP_USE_ROCM "Build tensorpipe_hip" ON)
option(TP_USE_CUDA "Build tensorpipe_cuda" OFF)
if(TP_USE_CUDA AND TP_USE_ROCM)
  message(FATAL_ERROR "TP_USE_CUDA and TP_USE_ROCM are both on. The two libraries define the same names: choose one.")
elseif(NOT TP_USE_ROCM)
  message(FATAL_ERROR "This project is the ROCm port. For CUDA or the CPU alone, build upstream's source as it is.")
endif()

project(tensorpipe_rocm LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)
set(BUILD_SHARED_LIBS ON)
find_package(Threads REQUIRED)
link_libraries(Threads::Threads)
# Upstream counts on headers that newer standard libraries no longer include by the way.
add_compile_options("SHELL:-include array" "SHELL:-include cstdint")
# conda-forge's libtorch has its own copy in include/tensorpipe.
set(TP_INSTALL_INCLUDEDIR include/tensorpipe-rocm CACHE STRING "")
set(TP_INSTALL_LIBDIR lib CACHE STRING "")
add_subdirectory("${UPSTREAM}" upstream)

set(tree "${UPSTREAM}/tensorpipe")
file(GLOB sources "${tree}/common/cuda_*.cc" "${tree}/channel/cuda_basic/*.cc" "${tree}/channel/cuda_xth/*.cc")
add_library(tensorpipe_hip ${sources})
target_compile_definitions(tensorpipe_hip PUBLIC __HIP_PLATFORM_AMD__)
target_include_directories(tensorpipe_hip SYSTEM PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_INSTALL_PREFIX}/rocm/include>" $<INSTALL_INTERFACE:rocm/include>)
# By flag, not by path: that file is for the linker only, and CMake would put its folder on the run path.
target_link_options(tensorpipe_hip PUBLIC
  "$<BUILD_INTERFACE:-L${CMAKE_INSTALL_PREFIX}/rocm/lib>" $<INSTALL_INTERFACE:-L$<INSTALL_PREFIX>/rocm/lib>
  PRIVATE LINKER:--no-undefined)
target_link_libraries(tensorpipe_hip PUBLIC tensorpipe -lamdhip64)

# TENSORPIPE_HAS_CUDA_IPC_CHANNEL and TENSORPIPE_HAS_CUDA_GDR_CHANNEL come out as 0.
set(generated "${PROJECT_BINARY_DIR}/upstream/tensorpipe")
configure_file("${tree}/config_cuda.h.in" "${generated}/config_cuda.h")
configure_file("${tree}/tensorpipe_cuda.h" "${generated}/tensorpipe_hip.h" COPYONLY)

add_executable(tensorpipe-transfer transfer.cpp)
target_link_libraries(tensorpipe-transfer tensorpipe_hip)
target_link_options(tensorpipe-transfer PRIVATE "LINKER:-rpath-link,${CMAKE_INSTALL_PREFIX}/lib")

set(headers "${TP_INSTALL_INCLUDEDIR}/tensorpipe")
install(TARGETS tensorpipe_hip EXPORT TensorpipeTargets LIBRARY DESTINATION lib)
install(TARGETS tensorpipe-transfer)
install(FILES "${generated}/config_cuda.h" "${generated}/tensorpipe_hip.h" "${tree}/tensorpipe_cuda.h"
  DESTINATION "${headers}")
foreach(header common/cuda_buffer.h channel/cuda_basic/factory.h channel/cuda_xth/factory.h)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES "${tree}/${header}" DESTINATION "${headers}/${folder}")
endforeach()
install(FILES TensorpipeConfig.cmake DESTINATION share/cmake/Tensorpipe)
