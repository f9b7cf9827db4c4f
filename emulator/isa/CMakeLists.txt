# The emulated machine, as a static library. Its interface is include/gfxisa/machine.h.
cmake_minimum_required(VERSION 3.25)
project(gfxisa LANGUAGES CXX)

# LLVM's own CMake package would also need the headers of everything that LLVM was built with.
find_path(LLVM_INCLUDE_DIR llvm-c/Disassembler.h REQUIRED)
find_library(LLVM_LIBRARY LLVM-22 REQUIRED)
find_package(Threads REQUIRED)

# The loops over lanes. They must round exactly as written, and their branches must become selects.
set(lane_sources
    src/instructions/address_spaces.cpp
    src/instructions/buffer.cpp
    src/instructions/cross_lane.cpp
    src/instructions/lds.cpp
    src/instructions/matrix_execute.cpp
    src/instructions/transfer.cpp
    src/instructions/vector_compare.cpp
    src/instructions/vector_convert.cpp
    src/instructions/vector_execute.cpp
    src/instructions/vector_float.cpp
    src/instructions/vector_extrema.cpp
    src/instructions/vector_integer.cpp
    src/instructions/vector_memory.cpp
    src/instructions/wmma.cpp
)
set_source_files_properties(${lane_sources} PROPERTIES COMPILE_OPTIONS
    "-ftree-vectorize;-fvect-cost-model=dynamic;-ffp-contract=off;-fno-math-errno;-fno-trapping-math"
)

# These run once for each finding, each block or each launch.
set_source_files_properties(src/findings.cpp src/fusion.cpp src/source_lines.cpp src/widths/record.cpp
    PROPERTIES COMPILE_OPTIONS -O1
)

add_library(gfxisa STATIC
    ${lane_sources}
    src/code_object.cpp
    src/dispatch.cpp
    src/fault.cpp
    src/findings.cpp
    src/recording.cpp
    src/fusion.cpp
    src/hostcall.cpp
    src/instructions/control.cpp
    src/instructions/hardware_registers.cpp
    src/instructions/matrix.cpp
    src/instructions/narrow_convert.cpp
    src/instructions/number_formats.cpp
    src/instructions/scalar.cpp
    src/instructions/scalar_memory.cpp
    src/instructions/transpose.cpp
    src/instructions/vector.cpp
    src/launch.cpp
    src/memory.cpp
    src/poisoned.cpp
    src/program.cpp
    src/sanitizer/arrays.cpp
    src/sanitizer/conflicts.cpp
    src/sanitizer/declarations.cpp
    src/sanitizer/epochs.cpp
    src/sanitizer/host.cpp
    src/sanitizer/lanes.cpp
    src/sanitizer/names.cpp
    src/sanitizer/phases.cpp
    src/sanitizer/races.cpp
    src/sanitizer/shadow.cpp
    src/sanitizer/sites.cpp
    src/sanitizer/source.cpp
    src/sanitizer/state.cpp
    src/sanitizer/streams.cpp
    src/sanitizer/timeline.cpp
    src/sanitizer/twin.cpp
    src/sanitizer/waits.cpp
    src/sanitizer/watch.cpp
    src/sequences.cpp
    src/simd.cpp
    src/source_lines.cpp
    src/statement.cpp
    src/widths/accesses.cpp
    src/widths/arguments.cpp
    src/widths/flow.cpp
    src/widths/record.cpp
    src/widths/rounding.cpp
    src/widths/rules.cpp
    src/workgroup.cpp
)
set_target_properties(gfxisa PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON CXX_SCAN_FOR_MODULES OFF
)
target_compile_features(gfxisa PUBLIC cxx_std_20)
# One unit, because each of its files would parse the same headers.
file(GLOB sanitizer_sources src/sanitizer/*.cpp)
set_source_files_properties(${sanitizer_sources} PROPERTIES UNITY_GROUP sanitizer)
set_source_files_properties(
    src/widths/accesses.cpp src/widths/arguments.cpp src/widths/flow.cpp src/widths/rounding.cpp src/widths/rules.cpp
    PROPERTIES UNITY_GROUP widths COMPILE_OPTIONS "-ftree-vectorize;-fvect-cost-model=dynamic"
)
set_target_properties(gfxisa PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
# Every handler has arrays on its stack, so a stack protector would cost each instruction a check.
target_compile_options(gfxisa PRIVATE -O2 -fno-stack-protector -Wall -Wextra -Wno-missing-field-initializers
    -Wno-dangling-reference # it takes every loop over an llvm::ArrayRef for one
)
target_include_directories(gfxisa PUBLIC include PRIVATE src)
target_include_directories(gfxisa SYSTEM PRIVATE ${LLVM_INCLUDE_DIR})
target_link_libraries(gfxisa PRIVATE ${LLVM_LIBRARY} Threads::Threads)

add_executable(gfx-unsupported src/unsupported.cpp)
target_link_libraries(gfx-unsupported PRIVATE gfxisa)
set_target_properties(gfx-unsupported PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS gfx-unsupported)
