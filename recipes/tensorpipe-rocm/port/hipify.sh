# Unpacks the sources of the current directory into upstream/, and turns its CUDA into HIP in place.
set -euo pipefail
mkdir -p upstream/third_party/libnop
bsdtar -xf tensorpipe_*.tar.xz --strip-components=1 -C upstream
bsdtar -xf libnop_*.tar.xz --strip-components=1 -C upstream/third_party/libnop
bsdtar -xOf hipify-perl_*.deb 'data.tar.*' | bsdtar -xOf - ./usr/bin/hipify-perl > hipify-perl

cd upstream/tensorpipe
files=(common/cuda* channel/cuda_{basic,xth}/* test/test_environment.cc test/channel/{*cuda*.*,kernel.*})
perl ../../hipify-perl -inplace -quiet-warnings "${files[@]}"
# hipify takes TensorPipe's own cuda.h for NVIDIA's, and leaves a calling convention that HIP does not have.
sed -i 's|tensorpipe/common/hip/hip_runtime.h|tensorpipe/common/cuda.h|; s/CUDART_CB //' "${files[@]}"
# CUDA's device pointer is an integer; HIP's is a pointer.
sed -i 's/reinterpret_cast<hipDeviceptr_t>(ptr)/ptr/' common/cuda.h
# HIP sets this only where the CPU can read managed memory directly, though addressing is unified on every card.
grep -q '!props.unifiedAddressing' channel/cuda_xth/context_impl.cc
sed -i 's/!props.unifiedAddressing/false/' channel/cuda_xth/context_impl.cc
cp "$(dirname "$0")/cuda_lib.h" common/
