// <cooperative_groups/reduce.h>, <cooperative_groups/scan.h> and <cooperative_groups/memcpy_async.h>.
//
// A group is a tile or a coalesced group. All go by its ranks, so they hold for any size of wavefront.
#pragma once
#include "groups.h"

#ifdef __HIP__
namespace gfxforge {

template <class Group, class T> __device__ inline T from_rank(const Group &group, T value, unsigned rank) {
    return by_words(value, [&](unsigned word) { return group.shfl(word, rank); });
}

} // namespace gfxforge

namespace cooperative_groups {

#define GFXFORGE_OPERATOR(name, result)                                                                                \
    template <class T> struct name {                                                                                   \
        __device__ T operator()(T left, T right) const { return result; }                                              \
    };
GFXFORGE_OPERATOR(plus, left + right)
// These two return the value, not a truth.
GFXFORGE_OPERATOR(less, right < left ? right : left)
GFXFORGE_OPERATOR(greater, left < right ? right : left)
GFXFORGE_OPERATOR(bit_and, left &right)
GFXFORGE_OPERATOR(bit_or, left | right)
GFXFORGE_OPERATOR(bit_xor, left ^ right)
#undef GFXFORGE_OPERATOR

template <class Group, class T, class Operation = plus<T>>
__device__ inline T inclusive_scan(const Group &group, T value, Operation apply = {}) {
    const unsigned rank = group.thread_rank();
    for (unsigned distance = 1; distance < group.size(); distance *= 2) {
        T earlier = gfxforge::from_rank(group, value, rank < distance ? rank : rank - distance);
        if (rank >= distance)
            value = apply(earlier, value);
    }
    return value;
}

template <class Group, class T, class Operation = plus<T>>
__device__ inline T exclusive_scan(const Group &group, T value, Operation apply = {}) {
    const unsigned rank = group.thread_rank();
    T earlier = gfxforge::from_rank(group, inclusive_scan(group, value, apply), rank ? rank - 1 : 0);
    return rank ? earlier : T{};
}

template <class Group, class T, class Operation>
__device__ inline T reduce(const Group &group, T value, Operation apply) {
    return gfxforge::from_rank(group, inclusive_scan(group, value, apply), group.size() - 1);
}

template <unsigned Size, class Parent, class T, class Operation>
__device__ inline T reduce(const thread_block_tile<Size, Parent> &tile, T value, Operation apply) {
#pragma unroll
    for (unsigned distance = Size / 2; distance; distance /= 2)
        value = apply(value, gfxforge::by_words(value, [&](unsigned word) { return tile.shfl_xor(word, distance); }));
    return value;
}

template <class Group, class Function, class... Arguments>
__device__ inline auto invoke_one_broadcast(const Group &group, Function &&function, Arguments &&...arguments) {
    decltype(function(static_cast<Arguments &&>(arguments)...)) result{};
    if (group.thread_rank() == 0)
        result = function(static_cast<Arguments &&>(arguments)...);
    return gfxforge::from_rank(group, result, 0);
}

// The copy is made at once, which its contract allows.
template <class Group> __device__ inline void memcpy_async(const Group &group, void *to, const void *from, size_t bytes) {
    for (size_t byte = group.thread_rank(); byte < bytes; byte += group.size())
        static_cast<char *>(to)[byte] = static_cast<const char *>(from)[byte];
}
template <class Group, class T>
__device__ inline void memcpy_async(const Group &group, T *to, size_t room, const T *from, size_t count) {
    memcpy_async(group, to, from, (room < count ? room : count) * sizeof(T));
}
template <class Group> __device__ inline void wait(const Group &group) { group.sync(); }
template <unsigned Stage, class Group> __device__ inline void wait_prior(const Group &group) { group.sync(); }

} // namespace cooperative_groups
#endif
