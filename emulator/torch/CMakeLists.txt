# libc10_hip.so and libtorch_hip.so: a `cuda` device for CPU PyTorch, on the public HIP API alone.
cmake_minimum_required(VERSION 3.25)
project(gfx-emulator-torch LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# PyTorch's headers are most of the cost: parse them once for each library.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

set(ROCM_HOME "$ENV{ROCM_HOME}" CACHE PATH "Holds HIP's headers, PyTorch's hipified ones, and a libamdhip64 to link to")
set(SITE_PACKAGES "" CACHE STRING "PyTorch's site-packages folder, relative to the prefix")
find_path(TORCH_INCLUDE c10/core/Device.h REQUIRED)
find_library(C10 c10 REQUIRED)
find_library(TORCH_CPU torch_cpu REQUIRED)
find_library(HIP amdhip64 HINTS "${ROCM_HOME}/lib" REQUIRED)

include_directories(SYSTEM "${TORCH_INCLUDE}" "${ROCM_HOME}/include")
add_compile_definitions(__HIP_PLATFORM_AMD__ USE_ROCM HIPBLAS_V2 ROCM_VERSION=70204 AT_PER_OPERATOR_HEADERS NDEBUG)
add_compile_options(-O1 -Wall -Wextra)
add_link_options(LINKER:--no-undefined LINKER:--undefined-version
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN;$ORIGIN/../../../..")

add_library(c10_hip SHARED c10/allocator.cpp c10/functions.cpp c10/streams.cpp)
target_link_libraries(c10_hip PUBLIC "${C10}" "${HIP}")

add_library(torch_hip SHARED
    aten/context.cpp aten/factories.cpp aten/generator.cpp aten/host_views.cpp aten/operators.cpp aten/python.cpp)
target_link_libraries(torch_hip PRIVATE c10_hip "${TORCH_CPU}")

install(TARGETS c10_hip torch_hip LIBRARY DESTINATION "${SITE_PACKAGES}/torch/lib")
install(DIRECTORY python/ DESTINATION "${SITE_PACKAGES}" PATTERN __pycache__ EXCLUDE)
