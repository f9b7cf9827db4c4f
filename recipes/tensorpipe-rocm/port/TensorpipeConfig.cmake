# find_package(Tensorpipe [COMPONENTS hip]) gives the targets tensorpipe and tensorpipe_hip.
set(Tensorpipe_hip_FOUND TRUE)
foreach(component IN LISTS Tensorpipe_FIND_COMPONENTS)
  if(Tensorpipe_FIND_REQUIRED_${component} AND NOT Tensorpipe_${component}_FOUND)
    set(Tensorpipe_FOUND FALSE)
    set(Tensorpipe_NOT_FOUND_MESSAGE
      "There is no component ${component}: this TensorPipe is for ROCm (hip), and none has both CUDA and ROCm.")
    return()
  endif()
endforeach()

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/TensorpipeTargets.cmake")

# A program must find libuv, and the HIP runtime wherever this prefix has it: in lib, or inside the vendor's wheels.
get_filename_component(_tp_lib "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
set(_tp_site "${_tp_lib}/python3.??/site-packages")
file(GLOB _tp_folders "${_tp_site}/torch/lib" "${_tp_site}/_rocm_sdk_core/lib")
list(TRANSFORM _tp_folders PREPEND "LINKER:-rpath,")
set_property(TARGET tensorpipe APPEND PROPERTY INTERFACE_LINK_OPTIONS "LINKER:-rpath,${_tp_lib}")
set_property(TARGET tensorpipe_hip APPEND PROPERTY INTERFACE_LINK_OPTIONS ${_tp_folders})
