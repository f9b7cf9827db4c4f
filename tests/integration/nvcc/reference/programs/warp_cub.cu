// CUB's warp algorithms and utilities.
#include "warp_cub.h"

using cub::WarpScan;
using namespace cub::detail;

struct Less {
    __device__ bool operator()(unsigned a, unsigned b) const { return a / 8 < b / 8; }
};

// Only the first lanes of a warp make a logical warp whose size is no power of two.
template <int Lanes> __device__ bool takes_part(Thread t) {
    return Lanes & (Lanes - 1) ? t.lane < Lanes : t.id / Lanes % 3 != 1;
}
template <int Lanes> __device__ int slot(Thread t) { return Lanes & (Lanes - 1) ? t.warp : t.id / Lanes; }

template <int Lanes> void algorithms() {
    run(
        "WarpReduce of " + std::to_string(Lanes), WHOLE, EACH {
            using namespace cub;
            __shared__ typename WarpReduce<float, Lanes>::TempStorage reals[256];
            __shared__ typename WarpReduce<int, Lanes>::TempStorage numbers[Lanes > 4 ? 32 : 256];
            __shared__ typename WarpReduce<Affine, Lanes>::TempStorage maps[Lanes > 4 ? 32 : 256];
            if (!takes_part<Lanes>(t))
                return;
            const int at = slot<Lanes>(t), rank = t.lane % Lanes;
            const bool flag = t.draw(5) % 4 == 0;
            Digest first, heads;
            first << WarpReduce<float, Lanes>(reals[at]).Sum(t.real(1))
                  << WarpReduce<float, Lanes>(reals[at]).Sum(t.real(1), Lanes / 2 + 1);
            first << WarpReduce<int, Lanes>(numbers[at]).Sum(t.id)
                  << WarpReduce<int, Lanes>(numbers[at]).Reduce(int(t.draw(3)), Max());
            first << WarpReduce<Affine, Lanes>(maps[at]).Reduce(affine(t), Compose());
            first << WarpReduce<Affine, Lanes>(maps[at]).TailSegmentedReduce(affine(t), flag, Compose());
            heads << WarpReduce<float, Lanes>(reals[at]).HeadSegmentedSum(t.real(1), flag);
            out << (rank == 0 ? first.bits : 0) << (rank == 0 || flag ? heads.bits : 0);
        });
    run(
        "WarpScan of " + std::to_string(Lanes), WHOLE, EACH {
            __shared__ typename WarpScan<float, Lanes>::TempStorage reals[Lanes > 4 ? 32 : 256];
            __shared__ typename WarpScan<Affine, Lanes>::TempStorage maps[Lanes > 4 ? 32 : 256];
            if (!takes_part<Lanes>(t))
                return;
            WarpScan<float, Lanes> sums(reals[slot<Lanes>(t)]);
            WarpScan<Affine, Lanes> scans(maps[slot<Lanes>(t)]);
            const bool first = t.lane % Lanes == 0;
            const Affine initial{3, 5};
            float sum, total;
            Affine a, b;
            sums.InclusiveSum(t.real(1), sum), out << sum;
            sums.InclusiveSum(t.real(1), sum, total), out << sum << total;
            sums.ExclusiveSum(t.real(1), sum), out << sum;
            sums.ExclusiveSum(t.real(1), sum, total), out << sum << total;
            out << sums.Broadcast(t.real(1), Lanes / 2);
            scans.InclusiveScan(affine(t), a, Compose(), b), out << a << b;
            scans.InclusiveScan(affine(t), a, initial, Compose()), out << a;
            scans.InclusiveScan(affine(t), a, initial, Compose(), b), out << a << b;
            scans.ExclusiveScan(affine(t), a, Compose()), out << (first ? initial : a);
            scans.ExclusiveScan(affine(t), a, Compose(), b), out << (first ? initial : a) << b;
            scans.ExclusiveScan(affine(t), a, initial, Compose(), b), out << a << b;
            scans.Scan(affine(t), a, b, Compose()), out << a << (first ? initial : b);
            scans.Scan(affine(t), a, b, initial, Compose()), out << a << b;
        });
}

template <class Load, class Store> __device__ void load_and_store(Thread t, Digest &out, int lanes) {
    __shared__ typename Load::TempStorage loads[32];
    __shared__ typename Store::TempStorage stores[32];
    __shared__ __align__(16) unsigned cells[1024];
    unsigned *tile = cells + t.id / lanes * lanes * 4, items[4];
    for (int item = 0; item < 4; ++item)
        cells[t.id * 4 + item] = t.draw(item);
    __syncwarp();
    Load(loads[t.id / lanes]).Load(tile, items), out << items;
    __syncwarp();
    Load(loads[t.id / lanes]).Load(tile, items, lanes * 2 + 1, 7), out << items;
    __syncwarp();
    Store(stores[t.id / lanes]).Store(tile, items, lanes * 3 + 1);
    __syncwarp();
    for (int item = 0; item < 4; ++item)
        out << cells[t.id * 4 + item];
}

template <class Exchange, class Sort> __device__ void rearrange(Thread t, Digest &out, int lanes) {
    __shared__ typename Exchange::TempStorage exchanges[32];
    __shared__ typename Sort::TempStorage sorts[32];
    unsigned items[3] = {t.draw(1) % 200, t.draw(2) % 200, t.draw(3) % 200};
    int ranks[3];
    for (int item = 0; item < 3; ++item)
        ranks[item] = (t.id % lanes * 3 + item) * 5 % (lanes * 3);
    Exchange exchange(exchanges[t.id / lanes]);
    exchange.BlockedToStriped(items, items), out << items, __syncwarp();
    exchange.ScatterToStriped(items, ranks), out << items, __syncwarp();
    exchange.StripedToBlocked(items, items), out << items;
    Sort sort(sorts[t.id / lanes]);
    sort.StableSort(items, Less()), out << items << sort.get_member_mask();
}

int main() {
    algorithms<1>(), algorithms<7>(), algorithms<8>(), algorithms<32>();
    run(
        "the default width", WHOLE, EACH {
            using Best = cub::WarpReduce<cub::KeyValuePair<int, int>>;
            __shared__ Best::TempStorage pairs[8];
            __shared__ WarpScan<int>::TempStorage numbers[8];
            int best = Best(pairs[t.warp]).Reduce(cub::KeyValuePair<int, int>(t.id, t.draw(1) % 9), cub::ArgMax()).key,
                sum;
            WarpScan<int>(numbers[t.warp]).ExclusiveSum(t.id, sum);
            out << (t.lane ? 0 : best) << sum << int(warp_threads);
        });
    run(
        "a partly full warp", RAGGED, EACH {
            __shared__ cub::WarpReduce<float>::TempStorage reals[4];
            __shared__ WarpScan<float>::TempStorage scans[4];
            float sum = cub::WarpReduce<float>(reals[t.warp]).Sum(t.real(1), __popc(t.lanes())), running;
            WarpScan<float>(scans[t.warp]).InclusiveSum(t.real(1), running);
            out << (t.lane ? 0 : sum) << running;
        });
    run(
        "lanes and masks", RAGGED, EACH {
            out << cub::LaneId() << cub::LaneMaskLt() << cub::LaneMaskLe() << cub::LaneMaskGt() << cub::LaneMaskGe();
            out << cub::WarpMask<8>(t.lane / 8) << cub::WarpMask<32>(t.warp) << cub::WarpMask<7>(0);
        });
    run(
        "shuffles", WHOLE, EACH {
            out << cub::ShuffleUp<32>(affine(t), 3, 2, full) << cub::ShuffleDown<32>(affine(t), 3, 20, full)
                << cub::ShuffleIndex<32>(affine(t), 9, full);
            out << cub::ShuffleUp<8>(short(t.id), 3, 0, full) << cub::ShuffleDown<8>(double(t.id), 3, 7, full)
                << cub::ShuffleIndex<8>(char(t.id), 3, full);
            out << cub::MatchAny<2>(t.draw(1));
        });
    run(
        "WarpLoad and WarpStore", WHOLE, EACH {
            using namespace cub;
            load_and_store<WarpLoad<unsigned, 4>, WarpStore<unsigned, 4, WARP_STORE_STRIPED>>(t, out, 32);
            load_and_store<WarpLoad<unsigned, 4, WARP_LOAD_STRIPED>, WarpStore<unsigned, 4, WARP_STORE_TRANSPOSE>>(
                t, out, 32);
            load_and_store<WarpLoad<unsigned, 4, WARP_LOAD_VECTORIZE>, WarpStore<unsigned, 4, WARP_STORE_VECTORIZE>>(
                t, out, 32);
            load_and_store<WarpLoad<unsigned, 4, WARP_LOAD_TRANSPOSE, 8>, WarpStore<unsigned, 4, WARP_STORE_DIRECT, 8>>(
                t, out, 8);
        });
    run(
        "WarpExchange and WarpMergeSort", WHOLE,
        EACH { rearrange<cub::WarpExchange<unsigned, 3>, cub::WarpMergeSort<unsigned, 3>>(t, out, 32); });
    run(
        "WarpExchange and WarpMergeSort of 8", WHOLE,
        EACH { rearrange<cub::WarpExchange<unsigned, 3, 8>, cub::WarpMergeSort<unsigned, 3, 8>>(t, out, 8); });
}
