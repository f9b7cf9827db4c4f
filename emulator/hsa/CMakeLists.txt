# libhsa-runtime64.so.1: the HSA runtime API on the instruction machine, for AMD's own HIP runtime to run on.
# It is a project of its own, so that only those who ask for AMD's runtime build it.
cmake_minimum_required(VERSION 3.25)
project(gfx-emulator-hsa LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()

add_subdirectory(../isa isa EXCLUDE_FROM_ALL)
find_path(HSA_INCLUDE_DIR hsa/hsa_ext_amd.h REQUIRED)

# The functions that a program may link to, and the names of the statuses, are read from HSA's own headers.
set(functions "")
set(statuses "")
foreach(name hsa hsa_ext_amd hsa_ext_finalize hsa_ext_image hsa_ven_amd_loader hsa_ven_amd_pc_sampling)
    file(READ "${HSA_INCLUDE_DIR}/hsa/${name}.h" header)
    string(REGEX MATCHALL "\n(hsa_status_t|uint32_t|void)[ \nA-Z_]+hsa_[a-z0-9_]+\\(" found "${header}")
    list(APPEND functions ${found})
    string(REGEX MATCHALL "\n +HSA_STATUS_[A-Z_]+ = " found "${header}")
    list(APPEND statuses ${found})
endforeach()
list(TRANSFORM functions REPLACE "\n[a-z0-9_]+[ \nA-Z_]+(.*)\\(" "FUNCTION(\\1)")
list(TRANSFORM statuses REPLACE "\n +([A-Z_]+) = " "STATUS(\\1)")
foreach(kind functions statuses)
    list(REMOVE_DUPLICATES ${kind})
    list(JOIN ${kind} "\n" lines)
    file(CONFIGURE OUTPUT ${kind}.inc CONTENT "${lines}\n")
endforeach()

add_library(hsa-runtime64 SHARED
    agents.cpp copies.cpp engine.cpp executables.cpp faults.cpp host_ranges.cpp lacking.cpp memory.cpp ownership.cpp
    queues.cpp shared_memory.cpp signals.cpp status.cpp virtual_memory.cpp ../hip/settings.cpp)
set_target_properties(hsa-runtime64 PROPERTIES
    SOVERSION 1 UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 INSTALL_RPATH "$ORIGIN/..")
set_source_files_properties(lacking.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_options(hsa-runtime64 PRIVATE -O1 -Wall -Wextra -Wno-missing-field-initializers)
target_include_directories(hsa-runtime64 PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(hsa-runtime64 SYSTEM PRIVATE "${HSA_INCLUDE_DIR}" "${LLVM_INCLUDE_DIR}")
target_link_libraries(hsa-runtime64 PRIVATE gfxisa "${LLVM_LIBRARY}" ${CMAKE_DL_LIBS})
# nodelete: its threads, and the exit handler that reports faults, must outlive dlclose().
target_link_options(hsa-runtime64 PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
    LINKER:--no-undefined LINKER:-z,nodelete LINKER:-Bsymbolic-functions)

# Linked as C, because every process under LD_AUDIT loads it.
enable_language(C)
foreach(chooser gfx-choose-amd gfx-choose-hsa)
    add_library(${chooser} MODULE choose_amd.c)
    target_link_libraries(${chooser} PRIVATE ${CMAKE_DL_LIBS})
endforeach()
target_compile_definitions(gfx-choose-hsa PRIVATE HSA_ALONE)
add_library(gfx-for-rccl MODULE for_rccl.c)
target_link_libraries(gfx-for-rccl PRIVATE ${CMAKE_DL_LIBS} pthread)
include(topology.cmake)

# Not in lib/, where a real ROCm in the same prefix would find them.
install(TARGETS hsa-runtime64 gfx-choose-amd gfx-choose-hsa gfx-for-rccl
    LIBRARY DESTINATION lib/gfx-hip-amd NAMELINK_SKIP)
install(DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/topology" DESTINATION lib/gfx-hip-amd)
