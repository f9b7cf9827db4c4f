// Moving a value of any type between lanes.
#pragma once
#include <hip/hip_runtime.h>

namespace gfxforge {

// Applies `move`, a shuffle of one word, to each word of `value`.
template <class T, class Move> __device__ inline T by_words(T value, Move move) {
    unsigned words[(sizeof(T) + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof(T));
#pragma unroll
    for (unsigned &word : words)
        word = move(word);
    __builtin_memcpy(static_cast<void *>(&value), words, sizeof(T));
    return value;
}

template <class T> __device__ inline T from_lane(T value, int lane, int width) {
    return by_words(value, [=](unsigned word) { return __shfl(word, lane, width); });
}

template <class T> __device__ inline bool same_bits(const T &left, const T &right) {
    bool same = true;
#pragma unroll
    for (unsigned byte = 0; byte < sizeof(T); ++byte)
        same &= reinterpret_cast<const char *>(&left)[byte] == reinterpret_cast<const char *>(&right)[byte];
    return same;
}

// The active lanes of the wavefront that hold the same bits as this one.
template <class T> __device__ inline unsigned long long lanes_with(T value) {
    unsigned long long left = __ballot(1), mine = 0;
    while (left) {
        bool same = same_bits(value, from_lane(value, __ffsll(left) - 1, warpSize));
        unsigned long long lanes = __ballot(same);
        mine = same ? lanes : mine;
        left &= ~lanes;
    }
    return mine;
}

} // namespace gfxforge
