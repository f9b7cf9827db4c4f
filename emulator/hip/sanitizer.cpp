// What a framework that runs its own operators on the CPU tells the emulator. It finds these with dlsym().
#include "sanitizer.h"

#include "device.h"

using namespace gfxhip;

extern "C" int gfxforge_sanitizing() { return gfxisa::sanitizer::enabled(); }

extern "C" void gfxforge_note_access(hipStream_t stream, const void *address, size_t row_bytes, size_t rows,
                                     size_t pitch, int writes, const char *what) {
    gfxisa::sanitizer::access(current_device().memory, timeline_of(stream), {address, row_bytes, rows, pitch}, writes,
                              what ? what : "an operator");
}

// After hipMalloc().
extern "C" void gfxforge_note_allocation(const void *base, const char *where) {
    current_device().memory.note_made(base, where ? where : "");
}

// Just before hipFree().
extern "C" void gfxforge_note_free(const void *base, const char *where) {
    current_device().memory.note_freed(base, where ? where : "");
    freed_into_cache = base;
}
