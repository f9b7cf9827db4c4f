# libc10_hip.so and libtorch_hip.so: a `cuda` device for CPU PyTorch, on the HIP API.
cmake_minimum_required(VERSION 3.25)
project(gfx-emulator-torch LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# PyTorch's headers are most of the cost: parse them once for each library.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

set(ROCM_HOME "$ENV{ROCM_HOME}" CACHE PATH "Holds HIP's headers, PyTorch's hipified ones, and a libamdhip64 to link to")
set(SITE_PACKAGES "" CACHE STRING "PyTorch's site-packages folder, relative to the prefix")
find_program(PYTHON_WITH_CLANG python REQUIRED)
find_path(TORCH_INCLUDE c10/core/Device.h REQUIRED)
find_library(C10 c10 REQUIRED)
find_library(TORCH_CPU torch_cpu REQUIRED)
find_library(HIP amdhip64 HINTS "${ROCM_HOME}/lib" REQUIRED)

set(headers "${ROCM_HOME}/torch-overlay" "${TORCH_INCLUDE}" "${ROCM_HOME}/include")
set(macros __HIP_PLATFORM_AMD__ USE_ROCM HIPBLAS_V2 ROCM_VERSION=70204 AT_PER_OPERATOR_HEADERS NDEBUG)
include_directories(.)
include_directories(SYSTEM ${headers})
add_compile_definitions(${macros})
add_compile_options(-O1 -Wall -Wextra "-fmacro-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}/=")
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN;$ORIGIN/../../../..")

add_custom_command(
    OUTPUT c10_hip.map c10_hip.s torch_hip.map torch_hip.s
    COMMAND "${PYTHON_WITH_CLANG}" "${CMAKE_CURRENT_SOURCE_DIR}/exports/generate.py"
        --output . --cpu "${C10}" "${TORCH_CPU}" --nm "${CMAKE_NM}" --
        "-I$<JOIN:${headers},;-I>" "-D$<JOIN:${macros},;-D>"
        "-isystem$<JOIN:${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES},;-isystem>"
    DEPENDS exports/generate.py
    COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(exports DEPENDS c10_hip.map)

# The code is a library of objects, so that it compiles while the headers are read for their exports.
function(add_gpu_library name)
    add_library(${name}_code OBJECT common/python_caller.cpp exports/stubs.cpp ${ARGN})
    set_target_properties(${name}_code PROPERTIES POSITION_INDEPENDENT_CODE ON)
    add_custom_command(OUTPUT ${name}_stubs.o COMMAND "${CMAKE_CXX_COMPILER}" -c ${name}.s -o ${name}_stubs.o
        DEPENDS ${name}.s)
    add_library(${name} SHARED $<TARGET_OBJECTS:${name}_code> ${name}_stubs.o)
    add_dependencies(${name} exports)
    target_link_libraries(${name} PRIVATE "${C10}" "${HIP}" ${CMAKE_DL_LIBS})
    target_link_options(${name} PRIVATE LINKER:--no-undefined LINKER:--undefined-version
        "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${name}.map")
endfunction()

add_gpu_library(c10_hip c10/allocator.cpp c10/functions.cpp c10/streams.cpp)
add_gpu_library(torch_hip
    aten/accesses.cpp aten/call.cpp aten/capture.cpp aten/context.cpp aten/distributed.cpp aten/factories.cpp
    aten/generator.cpp aten/handles.cpp aten/helpers.cpp aten/host_views.cpp aten/operators.cpp aten/profiler.cpp
    aten/python.cpp aten/rules.cpp aten/stable.cpp)
target_link_libraries(torch_hip PRIVATE c10_hip "${TORCH_CPU}")

install(TARGETS c10_hip torch_hip LIBRARY DESTINATION "${SITE_PACKAGES}/torch/lib")
install(DIRECTORY python/ DESTINATION "${SITE_PACKAGES}" PATTERN __pycache__ EXCLUDE)
