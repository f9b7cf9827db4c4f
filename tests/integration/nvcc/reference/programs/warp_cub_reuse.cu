// Scans that use one storage again with no barrier. CUB's manual asks for one, but its code needs none in these.
#include "warp_cub.h"

using namespace cub;

struct Carry {
    unsigned before;
    __device__ unsigned operator()(unsigned tile) { return (before += tile) - tile; }
};

struct Add {
    __device__ unsigned operator()(unsigned a, unsigned b) const { return a + b; }
};

template <int Threads> void scans() {
    const std::string of = " of " + std::to_string(Threads);
    run(
        "by raking" + of, {dim3(Threads)}, EACH {
            using Scan = BlockScan<unsigned, Threads>;
            __shared__ typename Scan::TempStorage storage;
            Scan scan(storage);
            for (int round = 1; round < 4; ++round) {
                unsigned items[] = {t.draw(round), t.draw(round + 4)}, sums[2], total;
                scan.ExclusiveSum(items[0], sums[0], total), out << sums[0] << total;
                scan.template InclusiveSum<2>(items, sums), out << sums;
                scan.ExclusiveScan(items[1], sums[0], 7, Add()), out << sums[0];
                scan.ExclusiveScan(items, sums, {}, Add(), total), out << sums << total;
                scan.InclusiveScan(items[0], sums[0], Add(), total), out << sums[0] << total;
            }
        });
    run(
        "by warps, with a callback" + of, {dim3(Threads)}, EACH {
            using Scan = BlockScan<unsigned, Threads, BLOCK_SCAN_WARP_SCANS>;
            __shared__ typename Scan::TempStorage storage;
            Carry carry{3};
            for (int round = 1; round < 4; ++round) {
                unsigned items[] = {t.draw(round), t.draw(round + 4)}, sums[2];
                Scan(storage).InclusiveScan(items, sums, Add(), carry), out << sums;
                Scan(storage).ExclusiveSum(items[1], sums[0], carry), out << sums[0];
                Scan(storage).ExclusiveScan(items[0], sums[0], Add(), carry), out << sums[0];
            }
        });
}

int main() { scans<128>(), scans<288>(); }
