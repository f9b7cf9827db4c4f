// The parts of CUB's block algorithms that show the size of a warp.
#pragma once

namespace gfxforge {

// Where a thread's item lies in the tile, in the warp-striped arrangement.
template <int Items> GFXFORGE_INLINE int warp_striped(int thread, int item) {
    return (thread & ~31) * Items + item * 32 + (thread & 31);
}

// CUB calls a scan's callback in the first warp, and hipCUB in the first wavefront.
template <class T, class Callback> struct InFirstWarp {
    Callback &callback;
    GFXFORGE_INLINE T operator()(T total) { return thread_in_block() < 32 ? T(callback(total)) : total; }
};

} // namespace gfxforge

namespace cub {

template <class T, int Items, class Iterator>
GFXFORGE_INLINE void LoadDirectWarpStriped(int thread, Iterator tile, T (&items)[Items], int valid = __INT_MAX__) {
#pragma unroll
    for (int item = 0; item < Items; ++item)
        if (const int place = gfxforge::warp_striped<Items>(thread, item); place < valid)
            items[item] = tile[place];
}

template <class T, class Default, int Items, class Iterator>
GFXFORGE_INLINE void LoadDirectWarpStriped(int thread, Iterator tile, T (&items)[Items], int valid, Default otherwise) {
    for (T &item : items)
        item = otherwise;
    LoadDirectWarpStriped(thread, tile, items, valid);
}

template <class T, int Items, class Iterator>
GFXFORGE_INLINE void StoreDirectWarpStriped(int thread, Iterator tile, T (&items)[Items], int valid = __INT_MAX__) {
#pragma unroll
    for (int item = 0; item < Items; ++item)
        if (const int place = gfxforge::warp_striped<Items>(thread, item); place < valid)
            tile[place] = items[item];
}

// hipCUB's transpose by warps needs whole wavefronts. All three algorithms give the blocked arrangement, but that of
// the block shares its storage between warps, which CUB's callers need not expect.
#define GFXFORGE_ALGORITHM(KIND)                                                                                       \
    (Algorithm != KIND##_WARP_TRANSPOSE || X * Y * Z % 64 == 0 ? Algorithm                                             \
     : X * Y * Z <= 32                                         ? KIND##_TRANSPOSE                                      \
                                                               : KIND##_DIRECT)
template <class T, int X, int Items, BlockLoadAlgorithm Algorithm = BLOCK_LOAD_DIRECT, int Y = 1, int Z = 1, int = 0>
using BlockLoad = HipBlockLoad<T, X, Items, GFXFORGE_ALGORITHM(BLOCK_LOAD), Y, Z>;
template <class T, int X, int Items, BlockStoreAlgorithm Algorithm = BLOCK_STORE_DIRECT, int Y = 1, int Z = 1, int = 0>
using BlockStore = HipBlockStore<T, X, Items, GFXFORGE_ALGORITHM(BLOCK_STORE), Y, Z>;
#undef GFXFORGE_ALGORITHM

template <class T, int X, int Items, bool = false, int Y = 1, int Z = 1, int = 0>
class BlockExchange : public HipBlockExchange<T, X, Items, false, Y, Z> {
    using Base = HipBlockExchange<T, X, Items, false, Y, Z>;

public:
    using Base::Base;

    template <class Output> GFXFORGE_INLINE void WarpStripedToBlocked(T (&items)[Items], Output (&result)[Items]) {
        static_assert(X * Y * Z % 32 == 0, "gfxforge compiler: unsupported: a warp-striped exchange in part of a warp");
        int ranks[Items];
#pragma unroll
        for (int item = 0; item < Items; ++item)
            ranks[item] = gfxforge::warp_striped<Items>(RowMajorTid(X, Y, Z), item);
        Base::ScatterToBlocked(items, result, ranks);
    }

    template <class Output> GFXFORGE_INLINE void BlockedToWarpStriped(T (&items)[Items], Output (&result)[Items]) {
        static_assert(X * Y * Z % 32 == 0, "gfxforge compiler: unsupported: a warp-striped exchange in part of a warp");
        const int thread = RowMajorTid(X, Y, Z);
        int ranks[Items];
#pragma unroll
        for (int item = 0; item < Items; ++item) {
            const int place = (thread & 31) * Items + item;
            ranks[item] = ((thread & ~31) + place % 32) * Items + place / 32;
        }
        Base::ScatterToBlocked(items, result, ranks);
    }

    GFXFORGE_INLINE void WarpStripedToBlocked(T (&items)[Items]) { WarpStripedToBlocked(items, items); }
    GFXFORGE_INLINE void BlockedToWarpStriped(T (&items)[Items]) { BlockedToWarpStriped(items, items); }
};

template <class Base, class T> class ScanWithCallbacks : public Base {
public:
    using Base::Base;

// Each hides hipCUB's form with a callback, for one item or an array of them.
#define GFXFORGE_WITH_CALLBACK(kind, Input, Output, ...)                                                               \
    template <__VA_ARGS__ class Operation, class Callback>                                                             \
    GFXFORGE_INLINE void kind##Scan(Input, Output, Operation apply, Callback &callback) {                              \
        gfxforge::InFirstWarp<T, Callback> once{callback};                                                             \
        Base::kind##Scan(items, result, apply, once);                                                                  \
    }                                                                                                                  \
    template <__VA_ARGS__ class Callback> GFXFORGE_INLINE void kind##Sum(Input, Output, Callback &callback) {          \
        gfxforge::InFirstWarp<T, Callback> once{callback};                                                             \
        Base::kind##Sum(items, result, once);                                                                          \
    }
    using Base::ExclusiveScan;
    using Base::ExclusiveSum;
    using Base::InclusiveScan;
    using Base::InclusiveSum;
    GFXFORGE_WITH_CALLBACK(Inclusive, T items, T &result, )
    GFXFORGE_WITH_CALLBACK(Exclusive, T items, T &result, )
    GFXFORGE_WITH_CALLBACK(Inclusive, T (&items)[Items], T (&result)[Items], int Items, )
    GFXFORGE_WITH_CALLBACK(Exclusive, T (&items)[Items], T (&result)[Items], int Items, )
#undef GFXFORGE_WITH_CALLBACK
};

// Most of CUB's scans can use their storage again at once. hipCUB's read it after their last barrier, so one is added.
template <class T, int X, BlockScanAlgorithm Algorithm = BLOCK_SCAN_RAKING, int Y = 1, int Z = 1, int = 0>
class BlockScan : public ScanWithCallbacks<HipBlockScan<T, X, Algorithm, Y, Z>, T> {
    using Base = ScanWithCallbacks<HipBlockScan<T, X, Algorithm, Y, Z>, T>;

public:
    using Base::Base;

#define GFXFORGE_SCAN(name, Input, Output, ...)                                                                        \
    template <__VA_ARGS__ class... Rest> GFXFORGE_INLINE void name(Input, Output, Rest &&...rest) {                    \
        Base::name(items, result, static_cast<Rest &&>(rest)...);                                                      \
        __syncthreads();                                                                                               \
    }
// The last form takes an initial value in braces.
#define GFXFORGE_SCANS(Input, Output, ...)                                                                             \
    GFXFORGE_SCAN(InclusiveSum, Input, Output, __VA_ARGS__)                                                            \
    GFXFORGE_SCAN(InclusiveScan, Input, Output, __VA_ARGS__)                                                           \
    GFXFORGE_SCAN(ExclusiveSum, Input, Output, __VA_ARGS__)                                                            \
    GFXFORGE_SCAN(ExclusiveScan, Input, Output, __VA_ARGS__)                                                           \
    template <__VA_ARGS__ class Operation, class... Total>                                                             \
    GFXFORGE_INLINE void ExclusiveScan(Input, Output, T initial, Operation apply, Total &...total) {                   \
        Base::ExclusiveScan(items, result, initial, apply, total...);                                                  \
        __syncthreads();                                                                                               \
    }
    GFXFORGE_SCANS(T items, T &result, )
    GFXFORGE_SCANS(T (&items)[Items], T (&result)[Items], int Items, )
#undef GFXFORGE_SCANS
#undef GFXFORGE_SCAN
};

template <int X, auto...> struct BlockRadixRankMatch {
    static_assert(X < 0, "gfxforge compiler: unsupported: cub::BlockRadixRankMatch, whose keys are warp-striped");
};

} // namespace cub
