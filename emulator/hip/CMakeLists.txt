set(ROCM_HOME "$ENV{ROCM_HOME}" CACHE PATH "Holds HIP's headers and share/libamdhip64.map, its version script")
set(version_script "${ROCM_HOME}/share/libamdhip64.map")

# The list of error codes, and of the functions that a program may link to, are read from HIP's own header.
file(READ "${ROCM_HOME}/include/hip/hip_runtime_api.h" header)
string(REGEX MATCHALL "\n *hipError[A-Za-z]+ =[ \n]+[0-9]" codes "${header}")
list(TRANSFORM codes REPLACE "\n *(hipError[A-Za-z]+).*" "CODE(\\1)")
list(JOIN codes "\n" codes)
file(CONFIGURE OUTPUT error_codes.inc CONTENT "${codes}\n")

string(REGEX MATCHALL "\nhipError_t hip[A-Za-z0-9_]+\\(" functions "${header}")
list(TRANSFORM functions REPLACE "\nhipError_t (.*)\\(" "\\1")
list(REMOVE_DUPLICATES functions)
# The header renames these to ...R0600. hip_ext.h declares one more.
list(REMOVE_ITEM functions hipGetDeviceProperties hipChooseDevice)
list(APPEND functions hipChooseDeviceR0600 hipExtModuleLaunchKernel)
file(READ "${version_script}" versions)
set(lacking "")
set(aliases "")
foreach(name IN LISTS functions)
    if(versions MATCHES "[ \t\n]${name};")
        string(APPEND lacking "FUNCTION(${name})\n")
    endif()
    # Every stream runs its work at once, so the variants for a per-thread default stream are the same functions.
    if(versions MATCHES "[ \t\n]${name}_spt;")
        list(APPEND aliases "LINKER:--defsym=${name}_spt=${name}")
    endif()
endforeach()
file(CONFIGURE OUTPUT functions.inc CONTENT "${lacking}")

add_library(amdhip64 SHARED
    bundle.cpp copies.cpp device.cpp entry_points.cpp errors.cpp lacking.cpp launch.cpp memory.cpp modules.cpp pools.cpp
    properties.cpp sanitizer.cpp settings.cpp streams.cpp)
set_target_properties(amdhip64 PROPERTIES
    SOVERSION 7 UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 LINK_DEPENDS "${version_script}"
    INSTALL_RPATH "$ORIGIN;$ORIGIN/..")
set_source_files_properties(lacking.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(amdhip64 PRIVATE __HIP_PLATFORM_AMD__)
# The time goes in the machine; here -O1 only saves time in the build.
target_compile_options(amdhip64 PRIVATE -O1 -Wall -Wextra)
target_include_directories(amdhip64 PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(amdhip64 SYSTEM PRIVATE "${ROCM_HOME}/include" "${LLVM_INCLUDE_DIR}")
target_link_libraries(amdhip64 PRIVATE gfxisa "${LLVM_LIBRARY}" ${CMAKE_DL_LIBS})
# nodelete: the exit handler that reports faults must outlive dlclose().
target_link_options(amdhip64 PRIVATE
    "LINKER:--version-script=${version_script}" "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/sanitizer.map"
    LINKER:--undefined-version LINKER:--no-undefined LINKER:-z,nodelete
    LINKER:-Bsymbolic-functions ${aliases})

install(TARGETS amdhip64 LIBRARY DESTINATION lib NAMELINK_SKIP)
# A folder with nothing else in it, for the LD_LIBRARY_PATH of programs that were linked elsewhere.
install(CODE [[
    set(folder "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/gfx-emulator")
    file(MAKE_DIRECTORY "${folder}")
    file(CREATE_LINK ../libamdhip64.so.7 "${folder}/libamdhip64.so.7" SYMBOLIC)
    file(CREATE_LINK ../libamdhip64.so.7 "${folder}/libamdhip64.so" SYMBOLIC)
]])
