# libamdhip64.so.7: the HIP runtime API (hip/) on the instruction machine (isa/).
# torch/ is a project of its own, so that a change here does not compile PyTorch's headers again.
cmake_minimum_required(VERSION 3.25)
project(gfx-emulator LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()

add_subdirectory(isa)
add_subdirectory(hip)
