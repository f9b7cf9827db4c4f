# Upstream's tests of the two GPU channels, against the installed libraries and through their CMake config.
cmake_minimum_required(VERSION 3.25)
project(tensorpipe_hip_test LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(Tensorpipe REQUIRED COMPONENTS hip)
find_package(GTest REQUIRED CONFIG)

set(tests "${UPSTREAM}/tensorpipe/test")
add_custom_command(OUTPUT kernel.o
  COMMAND hipcc --offload-arch=${GFX} -fPIC -c "${tests}/channel/kernel.cu" -o kernel.o VERBATIM)

# The tests across two GPUs are left out: they ask NVML which devices have a context.
set(sources test.cc channel/channel_test.cc channel/channel_test_cuda.cc channel/channel_test_cuda_xdtt.cc
  channel/cuda_basic/cuda_basic_test.cc channel/cuda_xth/cuda_xth_test.cc)
list(TRANSFORM sources PREPEND "${tests}/")
add_executable(tensorpipe-hip-test ${sources} kernel.o)
# The tests also use headers that are not installed.
target_include_directories(tensorpipe-hip-test PRIVATE "${UPSTREAM}" "${UPSTREAM}/third_party/libnop/include")
target_compile_options(tensorpipe-hip-test PRIVATE "SHELL:-include array" "SHELL:-include cstdint")
target_link_libraries(tensorpipe-hip-test tensorpipe_hip GTest::gmock GTest::gtest_main)
install(TARGETS tensorpipe-hip-test)
