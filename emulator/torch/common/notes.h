// What the emulator's HIP runtime wants to be told beyond HIP's API. AMD's runtime has none of these functions.
#pragma once

#include <hip/hip_runtime_api.h>

#include <string>

extern "C" {
[[gnu::weak, gnu::visibility("default")]] int gfxforge_sanitizing();
[[gnu::weak, gnu::visibility("default")]] void gfxforge_note_access(hipStream_t stream, const void *address,
                                                                    size_t row_bytes, size_t rows, size_t pitch,
                                                                    int writes, const char *what);
[[gnu::weak, gnu::visibility("default")]] void gfxforge_note_operator();
[[gnu::weak, gnu::visibility("default")]] void *gfxforge_note_copy_begins();
[[gnu::weak, gnu::visibility("default")]] void gfxforge_note_copy_ends(void *copy);
[[gnu::weak, gnu::visibility("default")]] void gfxforge_note_allocation(const void *base, const char *where);
[[gnu::weak, gnu::visibility("default")]] void gfxforge_note_free(const void *base, const char *where);
[[gnu::weak, gnu::visibility("default")]] hipError_t gfxforge_enqueue(hipStream_t stream, void (*run)(void *),
                                                                      void (*drop)(void *), void *data);
[[gnu::weak, gnu::visibility("default")]] void gfxforge_observe_kernels(void (*watch)(const char *kernel,
                                                                                      void (*run)(void *), void *data));
}

namespace gfxtorch {

// "train.py:12 in step", for this thread's innermost Python frame outside PyTorch; empty if it has none.
// It takes the GIL, so hold no lock that a thread with the GIL may wait for.
std::string python_caller();

} // namespace gfxtorch
