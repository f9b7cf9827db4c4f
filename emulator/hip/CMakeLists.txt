set(ROCM_HOME "$ENV{ROCM_HOME}" CACHE PATH "Holds HIP's headers and share/libamdhip64.map, its version script")
set(version_script "${ROCM_HOME}/share/libamdhip64.map")

# The error codes are read from HIP's own header, and the functions that a program may link to from AMD's library.
file(READ "${ROCM_HOME}/include/hip/hip_runtime_api.h" header)
string(REGEX MATCHALL "\n *hipError[A-Za-z]+ =[ \n]+[0-9]" codes "${header}")
list(TRANSFORM codes REPLACE "\n *(hipError[A-Za-z]+).*" "CODE(\\1)")
list(JOIN codes "\n" codes)
file(CONFIGURE OUTPUT error_codes.inc CONTENT "${codes}\n")

file(READ "${version_script}" versions)
string(REGEX MATCHALL "  [A-Za-z0-9_]+" functions "${versions}")
list(TRANSFORM functions REPLACE "^  (.*)_spt$" "PER_THREAD(\\1)")
list(TRANSFORM functions REPLACE "^  (.*)" "FUNCTION(\\1)")
list(JOIN functions "\n" functions)
file(CONFIGURE OUTPUT functions.inc CONTENT "${functions}\n")

add_library(amdhip64 SHARED
    bundle.cpp capture.cpp collectives.cpp copies.cpp device.cpp entry_points.cpp errors.cpp events.cpp framework.cpp
    graph_nodes.cpp graphs.cpp lacking.cpp launch.cpp memory.cpp modules.cpp peers.cpp per_thread.cpp pools.cpp
    properties.cpp settings.cpp streams.cpp user_objects.cpp volumes.cpp)
set_target_properties(amdhip64 PROPERTIES
    SOVERSION 7 UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 LINK_DEPENDS "${version_script}"
    INSTALL_RPATH "$ORIGIN;$ORIGIN/..")
set_source_files_properties(lacking.cpp per_thread.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(amdhip64 PRIVATE __HIP_PLATFORM_AMD__)
# The time goes in the machine; here -O1 only saves time in the build.
target_compile_options(amdhip64 PRIVATE -O1 -Wall -Wextra)
target_include_directories(amdhip64 PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(amdhip64 SYSTEM PRIVATE "${ROCM_HOME}/include" "${LLVM_INCLUDE_DIR}")
target_link_libraries(amdhip64 PRIVATE gfxisa "${LLVM_LIBRARY}" ${CMAKE_DL_LIBS})
# nodelete: the exit handler that reports faults must outlive dlclose().
target_link_options(amdhip64 PRIVATE
    "LINKER:--version-script=${version_script}" "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/framework.map"
    LINKER:--undefined-version LINKER:--no-undefined LINKER:-z,nodelete
    LINKER:-Bsymbolic-functions)

install(TARGETS amdhip64 LIBRARY DESTINATION lib NAMELINK_SKIP)
# A folder with nothing else in it, for the LD_LIBRARY_PATH of programs that were linked elsewhere.
install(CODE [[
    set(folder "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/gfx-emulator")
    file(MAKE_DIRECTORY "${folder}")
    file(CREATE_LINK ../libamdhip64.so.7 "${folder}/libamdhip64.so.7" SYMBOLIC)
    file(CREATE_LINK ../libamdhip64.so.7 "${folder}/libamdhip64.so" SYMBOLIC)
]])
