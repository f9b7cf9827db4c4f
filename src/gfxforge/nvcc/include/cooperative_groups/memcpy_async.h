// A group's copy. It is made at once, which its contract allows.
#pragma once
#include "../cooperative_groups.h"

#ifdef __HIP__
namespace gfxforge {

template <size_t Bytes, class Group>
GFXFORGE_INLINE bool copied_by(const Group &group, void *to, const void *from, size_t bytes) {
    if ((reinterpret_cast<size_t>(to) | reinterpret_cast<size_t>(from) | bytes) % Bytes)
        return false;
    for (size_t at = group.thread_rank() * Bytes; at < bytes; at += group.size() * Bytes)
        __builtin_memcpy(__builtin_assume_aligned(static_cast<char *>(to) + at, Bytes),
                         __builtin_assume_aligned(static_cast<const char *>(from) + at, Bytes), Bytes);
    return true;
}

} // namespace gfxforge

namespace cooperative_groups {

template <class Group, class T, class Size>
GFXFORGE_INLINE void memcpy_async(const Group &group, T *to, const T *from, const Size &bytes) {
    if (!gfxforge::copied_by<16>(group, to, from, bytes) && !gfxforge::copied_by<4>(group, to, from, bytes))
        gfxforge::copied_by<1>(group, to, from, bytes);
}

template <class Group, class T, class Room, class Count>
GFXFORGE_INLINE void memcpy_async(const Group &group, T *to, const Room &room, const T *from, const Count &count) {
    cooperative_groups::memcpy_async(group, to, from,
                                     (size_t(room) < size_t(count) ? size_t(room) : size_t(count)) * sizeof(T));
}

template <class Group> GFXFORGE_INLINE void wait(const Group &group) { group.sync(); }
template <unsigned Stage, class Group> GFXFORGE_INLINE void wait_prior(const Group &group) { group.sync(); }

} // namespace cooperative_groups
#endif
