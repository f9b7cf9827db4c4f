# Upstream's GPU branch needs nvcc. So its CPU branch runs, unpatched, and this then gives the target the other's files.
function(use_gpu_sources)
  get_target_property(sources lantern SOURCES)
  list(FILTER sources EXCLUDE REGEX "sort_vert_cpu\\.cpp$")
  list(APPEND sources src/AllocatorCuda.cpp src/Contrib/SortVertices/sort_vert.cpp "${PROJECT_BINARY_DIR}/kernel.o")
  set_target_properties(lantern PROPERTIES SOURCES "${sources}")

  # The runtime in libtorch must be able to load the code object, and is older than the compiler.
  if(LIBTORCH_ROCM_MAJOR LESS 6)
    set(code_object 4)
  else()
    set(code_object 5)
  endif()
  set(kernel "${PROJECT_SOURCE_DIR}/src/Contrib/SortVertices/sort_vert_kernel.cu")
  add_custom_command(OUTPUT "${PROJECT_BINARY_DIR}/kernel.o" DEPENDS "${kernel}"
    COMMAND "${ROCM_HOME}/bin/hipcc" --offload-arch=${GFX} -mcode-object-version=${code_object} -fPIC
      -std=c++$<TARGET_PROPERTY:lantern,CXX_STANDARD> ${TORCH_GPU_FLAGS}
      -D__HIP_NO_HALF_OPERATORS__=1 -D__HIP_NO_HALF_CONVERSIONS__=1
      "-I$<JOIN:$<TARGET_PROPERTY:lantern,INCLUDE_DIRECTORIES>,;-I>" -c "${kernel}" -o "${PROJECT_BINARY_DIR}/kernel.o"
    COMMAND_EXPAND_LISTS VERBATIM)

  # Upstream wraps every step in ccache if it finds one, and our compilers have done so already.
  set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "")
endfunction()

cmake_language(DEFER CALL use_gpu_sources)
