// Pitched memory in three dimensions: each slice is a copy or a fill in two.
#include "capture.h"
#include "device.h"

namespace gfxhip {
namespace {

char *slice_of(const hipPitchedPtr &memory, const hipPos &at, size_t slice) {
    return static_cast<char *>(memory.ptr) + ((at.z + slice) * memory.ysize + at.y) * memory.pitch + at.x;
}

// As one piece of work, so that a graph has one node for it.
void enqueue_slices(hipStream_t stream, hipGraphNodeType type, size_t depth,
                    llvm::function_ref<hipError_t(size_t)> queue_slice) {
    std::vector<Work> slices;
    for (size_t slice = 0; slice < depth; ++slice)
        slices.push_back(work_of([&] { return queue_slice(slice); }));
    enqueue(stream, {type, [slices] {
                         for (const Work &slice : slices)
                             slice.run();
                     }});
}

hipError_t on_null_stream(bool waits, llvm::function_ref<hipError_t()> queue) {
    return on_device([&] {
        forbid_in_any_capture(hipErrorStreamCaptureImplicit);
        hipError_t status = queue();
        require(status == hipSuccess, status);
        if (waits)
            wait_for_stream(nullptr);
    });
}

} // namespace
} // namespace gfxhip

using namespace gfxhip;

hipError_t hipMemAllocPitch(hipDeviceptr_t *pointer, size_t *pitch, size_t width, size_t height, unsigned) {
    return hipMallocPitch(pointer, pitch, width, height);
}

hipError_t hipMalloc3D(hipPitchedPtr *memory, hipExtent extent) {
    size_t rows = 0;
    hipError_t status = on_device([&] {
        out(memory) = {nullptr, 0, extent.width, extent.height};
        require(!__builtin_mul_overflow(extent.height, extent.depth, &rows), hipErrorOutOfMemory);
    });
    return status == hipSuccess ? hipMallocPitch(&memory->ptr, &memory->pitch, extent.width, rows) : status;
}

hipError_t hipMemset3DAsync(hipPitchedPtr memory, int value, hipExtent extent, hipStream_t stream) {
    return on_stream(stream, [&] {
        enqueue_slices(stream, hipGraphNodeTypeMemset, extent.depth, [&](size_t slice) {
            return hipMemset2DAsync(slice_of(memory, {}, slice), memory.pitch, value, extent.width, extent.height,
                                    stream);
        });
    });
}

hipError_t hipMemset3D(hipPitchedPtr memory, int value, hipExtent extent) {
    return on_null_stream(false, [&] { return hipMemset3DAsync(memory, value, extent, nullptr); });
}

hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms *box, hipStream_t stream) {
    return on_stream(stream, [&] {
        if (out(box).srcArray || box->dstArray)
            fault(unsupported, std::string("arrays are not emulated; ") + try_amds_runtime);
        enqueue_slices(stream, hipGraphNodeTypeMemcpy, box->extent.depth, [&](size_t slice) {
            return hipMemcpy2DAsync(slice_of(box->dstPtr, box->dstPos, slice), box->dstPtr.pitch,
                                    slice_of(box->srcPtr, box->srcPos, slice), box->srcPtr.pitch, box->extent.width,
                                    box->extent.height, box->kind, stream);
        });
    });
}

hipError_t hipMemcpy3D(const hipMemcpy3DParms *box) {
    return on_null_stream(box && box->kind != hipMemcpyDeviceToDevice, [&] { return hipMemcpy3DAsync(box, nullptr); });
}
