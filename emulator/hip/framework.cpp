// What a framework that runs its own operators on the CPU tells the emulator. It finds these with dlsym().
#include "framework.h"

#include "capture.h"
#include "device.h"

#include <gfxisa/host_memory.h>

namespace gfxhip {
namespace {

using Observer = void (*)(const char *kernel, void (*run)(void *), void *data);
std::atomic<Observer> observer;

} // namespace

void observed(const std::string &kernel, llvm::function_ref<void()> run) {
    if (Observer watch = observer)
        watch(kernel.c_str(), [](void *data) { (*static_cast<decltype(run) *>(data))(); }, &run);
    else
        run();
}

} // namespace gfxhip

using namespace gfxhip;

extern "C" int gfxforge_sanitizing() { return gfxisa::sanitizer::enabled(); }

extern "C" void gfxforge_note_access(hipStream_t stream, const void *address, size_t row_bytes, size_t rows,
                                     size_t pitch, int writes, const char *what) {
    gfxisa::sanitizer::access(runtime().memory, timeline_of(stream), {address, row_bytes, rows, pitch}, writes,
                              what ? what : "an operator");
}

// Before an operator reads or writes the current card's memory.
extern "C" void gfxforge_note_operator() { finish_collective_on(current_card); }

// Before and after an operator that stands for the copy engine, whose accesses to pinned memory are not the host's.
extern "C" void *gfxforge_note_copy_begins() { return new gfxisa::sanitizer::RuntimeCall; }
extern "C" void gfxforge_note_copy_ends(void *copy) { delete static_cast<gfxisa::sanitizer::RuntimeCall *>(copy); }

// After hipMalloc().
extern "C" void gfxforge_note_allocation(const void *base, const char *where) {
    runtime().memory.note_made(base, where ? where : "");
}

// Just before hipFree().
extern "C" void gfxforge_note_free(const void *base, const char *where) {
    runtime().memory.note_freed(base, where ? where : "");
    freed_into_cache = const_cast<void *>(base);
}

// Queues an operator. `drop` is called when no graph can run it any more. What `run` throws leaves hipGraphLaunch().
extern "C" hipError_t gfxforge_enqueue(hipStream_t stream, void (*run)(void *), void (*drop)(void *), void *data) {
    std::shared_ptr<void> owned(data, drop);
    return on_stream(stream, [&] { enqueue(stream, {hipGraphNodeTypeHost, [=] { run(owned.get()); }}); });
}

extern "C" void gfxforge_observe_kernels(Observer watch) { observer = watch; }
