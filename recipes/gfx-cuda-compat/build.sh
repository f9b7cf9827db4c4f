set -euo pipefail
cuda="$PREFIX/cuda" configs="$PREFIX/rocm/lib/cmake" site="$PREFIX/lib/python$PYTHON_VERSION/site-packages"
mkdir -p "$cuda"/{bin,compilers,include,lib64,nvvm/libdevice} "$PREFIX/rocm/libexec" "$configs" "$site"
cp -r nvcc "$PREFIX/rocm/libexec/"
for name in bin/{nvcc,bin2c,gfx-with-cuda} compilers/{gcc,g++,cc,c++,hipcc,amdclang++,hipconfig,rocm_agent_enumerator}; do
    install "$RECIPE_DIR/launcher.sh" "$cuda/$name"
done

install -m644 "$RECIPE_DIR/gfxforge_cuda.py" "$site/"
echo "import gfxforge_cuda" > "$site/gfxforge_cuda.pth"

cp -r nvcc/cmake/{hip,hip-lang} "$configs/"
for name in hipblas hipblaslt hipcub hipfft hiprand hipsolver hipsparse rocblas rocprim rocthrust; do
    mkdir -p "$configs/$name"
    echo 'include("${CMAKE_CURRENT_LIST_DIR}/../hip/hip-config.cmake")' > "$configs/$name/$name-config.cmake"
done

# Build systems look for these by name. The compilers and the linker put HIP's in their place.
for name in cuda cuda_runtime cuda_runtime_api device_functions cublas_v2 cufft curand cusparse; do
    echo '#include <hip/hip_runtime.h>' > "$cuda/include/$name.h"
done
for name in cuda cudart cublas cublasLt cufft curand cusolver cusparse nvrtc nvToolsExt; do
    echo 'INPUT()' > "$cuda/lib64/lib$name.so"
done
for name in cudart_static cudadevrt culibos; do
    echo '!<arch>' > "$cuda/lib64/lib$name.a"
done
touch "$cuda/nvvm/libdevice/.keep"
