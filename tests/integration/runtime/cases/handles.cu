// It calls ROCm's libraries on PyTorch's handles, and names none of them to the linker.
#include <ATen/cuda/CUDAContextLight.h>

extern "C" int scale(float *data, int count, float factor) {
    return cublasSscal(at::cuda::getCurrentCUDABlasHandle(), count, &factor, data, 1);
}

extern "C" void *blas_stream() {
    cudaStream_t stream = nullptr;
    cublasGetStream(at::cuda::getCurrentCUDABlasHandle(), &stream);
    return stream;
}

extern "C" int compress_rows(const int *rows, int count, int row_count, int *starts) {
    return cusparseXcoo2csr(at::cuda::getCurrentCUDASparseHandle(), rows, count, row_count, starts,
                            CUSPARSE_INDEX_BASE_ZERO);
}
