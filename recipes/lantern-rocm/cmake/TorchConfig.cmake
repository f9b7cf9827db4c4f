# Stands in for libtorch's own, which wants a whole ROCm installation, and goes on without the GPU if there is none.
# The libraries are the ones that libtorch bundles; ROCm's headers are the toolkit's.
foreach(name torch torch_cpu torch_hip c10 c10_hip amdhip64 hipblas hipfft hiprand hipsparse)
  if(NOT EXISTS "${TORCH_PATH}/lib/lib${name}.so")
    message(FATAL_ERROR "${TORCH_PATH} has no lib/lib${name}.so. It must be a ROCm libtorch with its dependencies.")
  endif()
  list(APPEND torch_files "${TORCH_PATH}/lib/lib${name}.so")
endforeach()

string(REPLACE "." ";" release "${LIBTORCH_ROCM}.0")
list(GET release 0 LIBTORCH_ROCM_MAJOR)
list(GET release 1 minor)
list(GET release 2 patch)
math(EXPR hip_version "${LIBTORCH_ROCM_MAJOR} * 100 + ${minor}")
math(EXPR rocm_version "${hip_version} * 100 + ${patch}")

set(TORCH_INCLUDE_DIRS "${TORCH_PATH}/include" "${TORCH_PATH}/include/torch/csrc/api/include" "${ROCM_HOME}/include")
set(TORCH_GPU_FLAGS -DUSE_ROCM -D__HIP_PLATFORM_AMD__=1 -DHIPBLAS_V2 -DTORCH_HIP_VERSION=${hip_version}
  -UROCM_VERSION -DROCM_VERSION=${rocm_version})
if(LIBTORCH_ROCM_MAJOR LESS 6)
  # ROCm 5 had every library's header at the top level, and another name for the platform.
  foreach(name hipblas hiprand hipsolver hipsparse rocblas)
    list(APPEND TORCH_INCLUDE_DIRS "${ROCM_HOME}/include/${name}")
  endforeach()
  list(APPEND TORCH_GPU_FLAGS -D__HIP_PLATFORM_HCC__=1 "-include${CMAKE_CURRENT_LIST_DIR}/rocm5.h")
endif()

add_library(torch INTERFACE IMPORTED)
target_include_directories(torch INTERFACE ${TORCH_INCLUDE_DIRS})
target_compile_options(torch INTERFACE ${TORCH_GPU_FLAGS})
# Nothing calls libtorch_hip: being loaded is what gives libtorch its GPU. And a symbol that none of these has must
# fail the link, not the user's session.
target_link_options(torch INTERFACE LINKER:--no-as-needed LINKER:--no-undefined LINKER:--allow-shlib-undefined)
find_package(Threads REQUIRED)
target_link_libraries(torch INTERFACE ${torch_files} Threads::Threads)
set(TORCH_LIBRARIES torch)
