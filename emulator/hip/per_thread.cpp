// The functions that -fgpu-default-stream=per-thread calls. Each is the plain one, with another meaning for stream 0.
// All their arguments are integers, pointers or structures of those, so any call can be passed on as so many words.
#include <cstdint>

namespace gfxhip {
int with_per_thread_default(int (*call)(void *), void *data);
}

using Word = uintptr_t;
#define WORDS(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j
#define PER_THREAD(name)                                                                                               \
    extern "C" int name(WORDS(Word));                                                                                  \
    extern "C" int name##_spt(WORDS(Word)) {                                                                           \
        auto call = [&] { return name(WORDS()); };                                                                     \
        return gfxhip::with_per_thread_default([](void *data) { return (*static_cast<decltype(call) *>(data))(); },    \
                                               &call);                                                                 \
    }
#define FUNCTION(name)
#include "functions.inc"
