// CUB's warp algorithms. Reductions and scans combine values in CUB's order, so floats round as they do there.
#pragma once
#include "utilities.h"

namespace gfxforge {

template <int Lanes> struct LogicalWarp {
    static_assert(Lanes >= 1 && Lanes <= 32, "a warp has 32 lanes");

    // Nothing is kept in it.
    struct TempStorage : cub::Uninitialized<cub::NullType> {};

protected:
    static GFXFORGE_INLINE int rank() { return lane() % Lanes; }
    static GFXFORGE_INLINE unsigned mask() { return cub::WarpMask<Lanes>(lane() / Lanes); }
};

} // namespace gfxforge

namespace cub {

template <class T, int Lanes = 32, int = 0> class WarpReduce : public gfxforge::LogicalWarp<Lanes> {
    using Warp = gfxforge::LogicalWarp<Lanes>;

    template <class Operation> GFXFORGE_INLINE T up_to(int last, T value, Operation apply) {
#pragma unroll
        for (int distance = 1; distance < Lanes; distance *= 2) {
            const bool counts = Warp::rank() + distance <= last;
            T later = gfxforge::from_lane(value, gfxforge::lane() + (counts ? distance : 0));
            if (counts)
                value = apply(value, later);
        }
        return value;
    }

    // `tails` has the lanes that end a segment.
    template <class Operation> GFXFORGE_INLINE T segments(unsigned tails, T value, Operation apply) {
        const unsigned ahead = tails >> gfxforge::lane() | 1u << (Lanes - 1 - Warp::rank());
        return up_to(Warp::rank() + __builtin_ctz(ahead), value, apply);
    }

public:
    GFXFORGE_INLINE WarpReduce(typename Warp::TempStorage &) {}

    template <class Operation> GFXFORGE_INLINE T Reduce(T value, Operation apply, int valid) {
        gfxforge::meet(Warp::mask());
        return up_to((valid < Lanes ? valid : Lanes) - 1, value, apply);
    }
    template <class Operation> GFXFORGE_INLINE T Reduce(T value, Operation apply) {
        // These are one instruction on an A100, which leaves out returned lanes and gives the result to all.
        if constexpr ((std::is_same_v<T, int> || std::is_same_v<T, unsigned>) && !(Lanes & (Lanes - 1)) &&
                      (std::is_same_v<Operation, cub::Sum> || std::is_same_v<Operation, cub::Min> ||
                       std::is_same_v<Operation, cub::Max>))
            return gfxforge::reduce_lanes<Lanes>(Warp::mask(), value, apply);
        else
            return Reduce(value, apply, Lanes);
    }
    template <class Operation, class Flag> GFXFORGE_INLINE T HeadSegmentedReduce(T value, Flag head, Operation apply) {
        return segments(GFXFORGE_OWN(__ballot_sync)(Warp::mask(), head) >> 1, value, apply);
    }
    template <class Operation, class Flag> GFXFORGE_INLINE T TailSegmentedReduce(T value, Flag tail, Operation apply) {
        return segments(GFXFORGE_OWN(__ballot_sync)(Warp::mask(), tail), value, apply);
    }

    GFXFORGE_INLINE T Sum(T value) { return Reduce(value, cub::Sum()); }
    GFXFORGE_INLINE T Sum(T value, int valid) { return Reduce(value, cub::Sum(), valid); }
    template <class Flag> GFXFORGE_INLINE T HeadSegmentedSum(T value, Flag head) {
        return HeadSegmentedReduce(value, head, cub::Sum());
    }
    template <class Flag> GFXFORGE_INLINE T TailSegmentedSum(T value, Flag tail) {
        return TailSegmentedReduce(value, tail, cub::Sum());
    }
};

template <class T, int Lanes = 32, int = 0> class WarpScan : public gfxforge::LogicalWarp<Lanes> {
    using Warp = gfxforge::LogicalWarp<Lanes>;

    static GFXFORGE_INLINE T before(T value, int distance) {
        return gfxforge::from_lane(value, gfxforge::lane() - (Warp::rank() >= distance ? distance : 0));
    }
    static GFXFORGE_INLINE T of_last(T value) {
        return gfxforge::from_lane(value, gfxforge::lane() - Warp::rank() + Lanes - 1);
    }
    template <class Operation> static GFXFORGE_INLINE T scanned(T value, Operation apply) {
        gfxforge::meet(Warp::mask());
#pragma unroll
        for (int distance = 1; distance < Lanes; distance *= 2) {
            T earlier = before(value, distance);
            if (Warp::rank() >= distance)
                value = apply(earlier, value);
        }
        return value;
    }
    template <class Operation> static GFXFORGE_INLINE T shifted(T inclusive, T initial, Operation apply) {
        T earlier = before(apply(initial, inclusive), 1);
        return Warp::rank() ? earlier : initial;
    }

public:
    GFXFORGE_INLINE WarpScan(typename Warp::TempStorage &) {}

    template <class Operation> GFXFORGE_INLINE void InclusiveScan(T value, T &result, Operation apply) {
        result = scanned(value, apply);
    }
    template <class Operation> GFXFORGE_INLINE void InclusiveScan(T value, T &result, Operation apply, T &total) {
        result = scanned(value, apply);
        total = of_last(result);
    }
    template <class Operation> GFXFORGE_INLINE void InclusiveScan(T value, T &result, T initial, Operation apply) {
        result = apply(initial, scanned(value, apply));
    }
    template <class Operation>
    GFXFORGE_INLINE void InclusiveScan(T value, T &result, T initial, Operation apply, T &total) {
        InclusiveScan(value, result, apply, total);
        result = apply(initial, result);
    }

    template <class Operation> GFXFORGE_INLINE void ExclusiveScan(T value, T &result, Operation apply) {
        result = before(scanned(value, apply), 1);
    }
    template <class Operation> GFXFORGE_INLINE void ExclusiveScan(T value, T &result, Operation apply, T &total) {
        InclusiveScan(value, result, apply, total);
        result = before(result, 1);
    }
    template <class Operation> GFXFORGE_INLINE void ExclusiveScan(T value, T &result, T initial, Operation apply) {
        result = shifted(scanned(value, apply), initial, apply);
    }
    template <class Operation>
    GFXFORGE_INLINE void ExclusiveScan(T value, T &result, T initial, Operation apply, T &total) {
        InclusiveScan(value, result, apply, total);
        result = shifted(result, initial, apply);
    }

    template <class Operation> GFXFORGE_INLINE void Scan(T value, T &inclusive, T &exclusive, Operation apply) {
        inclusive = scanned(value, apply);
        exclusive = before(inclusive, 1);
    }
    template <class Operation>
    GFXFORGE_INLINE void Scan(T value, T &inclusive, T &exclusive, T initial, Operation apply) {
        value = scanned(value, apply);
        inclusive = apply(initial, value);
        exclusive = shifted(value, initial, apply);
    }

    GFXFORGE_INLINE void InclusiveSum(T value, T &result) { InclusiveScan(value, result, Sum()); }
    GFXFORGE_INLINE void InclusiveSum(T value, T &result, T &total) { InclusiveScan(value, result, Sum(), total); }
    GFXFORGE_INLINE void ExclusiveSum(T value, T &result) { ExclusiveScan(value, result, T{}, Sum()); }
    GFXFORGE_INLINE void ExclusiveSum(T value, T &result, T &total) { ExclusiveScan(value, result, T{}, Sum(), total); }

    GFXFORGE_INLINE T Broadcast(T value, unsigned source) {
        return gfxforge::shuffle(Warp::mask(), value, gfxforge::lane() - Warp::rank() + source % Lanes);
    }
};

// hipCUB's are right for any logical warp. Only their default is the wavefront.
template <class T, int Items, int Lanes = 32, int = 0, WarpExchangeAlgorithm = WARP_EXCHANGE_SMEM>
using WarpExchange = HipWarpExchange<T, Items, Lanes>;
template <class T, int Items, WarpLoadAlgorithm Algorithm = WARP_LOAD_DIRECT, int Lanes = 32, int = 0>
using WarpLoad = HipWarpLoad<T, Items, Algorithm == WARP_LOAD_VECTORIZE ? WARP_LOAD_DIRECT : Algorithm, Lanes>;
template <class T, int Items, WarpStoreAlgorithm Algorithm = WARP_STORE_DIRECT, int Lanes = 32, int = 0>
using WarpStore = HipWarpStore<T, Items, Algorithm == WARP_STORE_VECTORIZE ? WARP_STORE_DIRECT : Algorithm, Lanes>;

template <class Key, int Items, int Lanes = 32, class Value = NullType, int = 0>
struct WarpMergeSort : HipWarpMergeSort<Key, Items, Lanes, Value> {
    using HipWarpMergeSort<Key, Items, Lanes, Value>::HipWarpMergeSort;
    GFXFORGE_INLINE unsigned get_member_mask() const { return WarpMask<Lanes>(gfxforge::lane() / Lanes); }
};

} // namespace cub
