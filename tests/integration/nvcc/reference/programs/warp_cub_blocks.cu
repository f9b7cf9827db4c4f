// CUB's block algorithms, in blocks that are no whole number of wavefronts.
// test: full
#include "warp_cub.h"
#include <cuda_bf16.h>

using namespace cub;

struct Running {
    Affine before;
    unsigned *calls;
    __device__ Affine operator()(Affine tile) {
        atomicAdd(calls, 1);
        Affine old = before;
        before = Compose()(before, tile);
        return old;
    }
};

struct Less {
    __device__ bool operator()(unsigned a, unsigned b) const { return a / 8 < b / 8; }
};

template <int Threads, BlockReduceAlgorithm Algorithm> __device__ void reduce(Thread t, Digest &out) {
    using Reduce = BlockReduce<Affine, Threads, Algorithm>;
    __shared__ typename Reduce::TempStorage storage;
    Affine items[] = {affine(t), affine(t, 2)};
    Digest first;
    first << Reduce(storage).Reduce(items, Compose()), __syncthreads();
    first << Reduce(storage).Reduce(items[0], Compose(), Threads - 5);
    out << (t.id ? 0 : first.bits);
}

template <int Threads, BlockScanAlgorithm Algorithm> __device__ void scan(Thread t, Digest &out) {
    using Scan = BlockScan<Affine, Threads, Algorithm>;
    using Count = BlockScan<int, Threads, Algorithm>;
    __shared__ typename Scan::TempStorage storage;
    __shared__ typename Count::TempStorage counts;
    __shared__ unsigned calls;
    if (t.id == 0)
        calls = 0;
    __syncthreads();
    Affine items[] = {affine(t), affine(t, 2)}, results[2], total;
    Running running{{3, 5}, &calls};
    int sum, all;
    Scan(storage).InclusiveScan(items, results, Compose(), total), out << results << total, __syncthreads();
    Scan(storage).ExclusiveScan(items[0], results[0], Affine{7, 9}, Compose(), total), out << results << total,
        __syncthreads();
    Scan(storage).InclusiveScan(items, results, Compose(), running), out << results, __syncthreads();
    Scan(storage).ExclusiveScan(items[1], results[0], Compose(), running), out << results, __syncthreads();
    Count(counts).ExclusiveSum(t.id, sum, all), out << sum << all;
    if (Algorithm == BLOCK_SCAN_WARP_SCANS)
        out << calls;
}

template <int Threads> void any_block() {
    const std::string of = " of " + std::to_string(Threads);
    run("BlockReduce" + of, {dim3(Threads)}, EACH { reduce<Threads, BLOCK_REDUCE_WARP_REDUCTIONS>(t, out); });
    run("BlockReduce by raking" + of, {dim3(Threads)}, EACH { reduce<Threads, BLOCK_REDUCE_RAKING>(t, out); });
    run("BlockScan" + of, {dim3(Threads)}, EACH { scan<Threads, BLOCK_SCAN_RAKING>(t, out); });
    run(
        "BlockRakingLayout" + of, {dim3(1)}, EACH {
            using Layout = BlockRakingLayout<int, Threads>;
            out << int(Layout::RAKING_THREADS) << int(Layout::SEGMENT_LENGTH) << int(Layout::GRID_ELEMENTS);
        });
}

template <int Threads> void whole_warps() {
    any_block<Threads>();
    const std::string of = " of " + std::to_string(Threads);
    run("BlockScan by warps" + of, {dim3(Threads)}, EACH { scan<Threads, BLOCK_SCAN_WARP_SCANS>(t, out); });
    run(
        "warp-striped" + of, {dim3(Threads)}, EACH {
            using Exchange = BlockExchange<unsigned, Threads, 3>;
            __shared__ typename Exchange::TempStorage storage;
            __shared__ unsigned cells[Threads * 3];
            unsigned items[] = {t.draw(1), t.draw(2), t.draw(3)};
            StoreDirectWarpStriped(t.id, cells, items), __syncthreads();
            LoadDirectBlocked(t.id, cells, items), out << items;
            LoadDirectWarpStriped(t.id, cells + 1, items, Threads * 2 + 1, 7), out << items;
            Exchange(storage).WarpStripedToBlocked(items, items), out << items, __syncthreads();
            items[0] += t.id;
            Exchange(storage).BlockedToWarpStriped(items, items), out << items;
        });
    run(
        "transposes by warps" + of, {dim3(Threads)}, EACH {
            using Load = BlockLoad<unsigned, Threads, 3, BLOCK_LOAD_WARP_TRANSPOSE>;
            using Store = BlockStore<unsigned, Threads, 3, BLOCK_STORE_WARP_TRANSPOSE_TIMESLICED>;
            __shared__ union {
                typename Load::TempStorage load;
                typename Store::TempStorage store;
            } storage;
            __shared__ unsigned cells[Threads * 3];
            unsigned items[] = {t.draw(1), t.draw(2), t.draw(3)};
            Store(storage.store).Store(cells, items), __syncthreads();
            Load(storage.load).Load(cells + 1, items, Threads * 2 + 1, 7), out << items, __syncthreads();
            Store(storage.store).Store(cells, items, Threads + 2), __syncthreads();
            out << cells[t.id] << cells[Threads + t.id];
        });
    run(
        "BlockRadixSort" + of, {dim3(Threads)}, EACH {
            using Sort = BlockRadixSort<unsigned, Threads, 2, int>;
            __shared__ typename Sort::TempStorage storage;
            unsigned keys[] = {t.draw(1) % 100, t.draw(2) % 100};
            int values[] = {t.id, -t.id};
            Sort(storage).Sort(keys, values, 0, 8), out << keys << values, __syncthreads();
            Sort(storage).SortDescendingBlockedToStriped(keys, values, 1, 6), out << keys << values;
        });
}

void bfloat16_keys() {
    run(
        "BlockRadixSort of bfloat16", {dim3(96)}, EACH {
            using Sort = BlockRadixSort<__nv_bfloat16, 96, 2>;
            __shared__ Sort::TempStorage storage;
            __nv_bfloat16 keys[] = {__float2bfloat16(t.real(1)), __float2bfloat16(t.real(3))};
            Sort(storage).Sort(keys), out << keys;
        });
    // All are below zero, which a wrong starting value would beat.
    ref::Array<unsigned short> bits(std::vector<unsigned short>{0xc080, 0xbf80, 0xc000}), largest(1);
    ref::Array<char> storage(1 << 16);
    size_t bytes = storage.size;
    CHECK(DeviceReduce::Max(storage.data, bytes, reinterpret_cast<__nv_bfloat16 *>(bits.data),
                            reinterpret_cast<__nv_bfloat16 *>(largest.data), 3));
    ref::print("DeviceReduce::Max of bfloat16", largest);
}

int main() {
    bfloat16_keys();
    any_block<20>(), any_block<40>();
    whole_warps<32>(), whole_warps<96>(), whole_warps<128>();
    run(
        "BlockMergeSort of 32", {dim3(32)}, EACH {
            using Sort = BlockMergeSort<unsigned, 32, 2>;
            __shared__ Sort::TempStorage storage;
            unsigned keys[] = {t.draw(1) % 100, t.draw(2) % 100};
            Sort(storage).StableSort(keys, Less()), out << keys;
        });
}
