// Cooperative groups.
#include "warp_cases.h"
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

template <class Group> __device__ void ranks(const Group &group, Digest &out) {
    out << group.size() << group.num_threads() << group.thread_rank() << unsigned(group.meta_group_rank())
        << unsigned(group.meta_group_size());
}

template <class Group> __device__ void collectives(const Group &group, Thread t, Digest &out) {
    int number = t.draw(1);
    out << group.shfl(affine(t), group.size() / 3) << bool(group.any(t.id % 50 == 3))
        << bool(group.all(t.id % 50 != 3));
    out << cg::reduce(group, t.real(2), cg::plus<float>()) << cg::reduce(group, number, cg::less<int>());
    out << cg::inclusive_scan(group, t.real(2)) << cg::exclusive_scan(group, unsigned(number));
    out << cg::exclusive_scan(group, affine(t), Compose()) << cg::invoke_one_broadcast(group, [] { return 7; });
    group.sync();
}

template <class Group> __device__ void within_warp(const Group &group, Thread t, Digest &out) {
    int same;
    ranks(group, out);
    collectives(group, t, out);
    out << group.shfl_up(t.real(1), 1) << group.shfl_down(double(t.id), 3)
        << group.shfl(short(t.id), t.draw(3) % group.size());
    out << group.ballot(t.draw(4) & 1) << group.match_any(t.draw(5) % 3) << group.match_all(t.id / 48, same);
    out << same << cg::reduce(group, affine(t), Compose());
}

template <unsigned Size> void narrow() {
    run(
        "a tile of " + std::to_string(Size), WHOLE, EACH {
            auto tile = cg::tiled_partition<Size>(cg::this_thread_block());
            if (tile.meta_group_rank() % 3 != 1)
                within_warp(tile, t, out);
            out << tile.shfl_xor(t.id, Size / 2);
        });
}

template <unsigned Size> void wide() {
    run(
        "a tile of " + std::to_string(Size), {dim3(Size), dim3(512)}, EACH {
            __shared__ unsigned cells[512];
            auto tile = cg::tiled_partition<Size>(cg::this_thread_block());
            ranks(tile, out);
            ranks(cg::tiled_partition<16>(tile), out);
            for (unsigned turn = 0; turn <= tile.meta_group_rank() % 2; ++turn) {
                cells[t.id] = t.draw(turn);
                tile.sync();
                out << cells[t.id ^ (Size - 1)];
                collectives(tile, t, out);
            }
        });
}

__device__ void generic(cg::thread_group group, Digest &out) {
    group.sync();
    out << Bits(group.size()) << Bits(group.thread_rank());
}

int main() {
    run(
        "the block and the grid", RAGGED, EACH {
            cg::thread_block block = cg::this_thread_block();
            cg::grid_group grid = cg::this_grid();
            out << block.thread_rank() << block.size() << block.thread_index() << block.group_index()
                << block.dim_threads();
            out << grid.thread_rank() << grid.size() << grid.block_rank() << grid.num_blocks() << grid.dim_blocks()
                << grid.block_index();
            cg::sync(block);
            generic(block, out), generic(cg::this_thread(), out);
        });
    narrow<1>(), narrow<2>(), narrow<4>(), narrow<8>(), narrow<16>(), narrow<32>();
    wide<64>(), wide<128>(), wide<256>(), wide<512>();
    run(
        "a tile of a tile", WHOLE, EACH {
            cg::thread_block_tile<32> warp = cg::tiled_partition<32>(cg::this_thread_block());
            cg::thread_block_tile<4> quad = cg::tiled_partition<4>(warp);
            ranks(warp, out), ranks(quad, out), generic(quad, out), generic(cg::tiled_partition(warp, 8), out);
        });
    run(
        "tiles of a size given at run time", RAGGED, EACH {
            for (unsigned size = 1; size <= 32; size *= 2) {
                cg::thread_group tile = cg::tiled_partition(cg::this_thread_block(), size);
                generic(tile, out), generic(cg::tiled_partition(tile, 4), out);
            }
        });
    run(
        "a partly full tile", RAGGED, EACH {
            auto warp = cg::tiled_partition<32>(cg::this_thread_block());
            ranks(warp, out);
            out << warp.ballot(t.draw(1) & 1) << warp.any(t.id == 33)
                << cg::reduce(warp, t.draw(2), cg::plus<unsigned>());
            out << cg::inclusive_scan(warp, t.real(3));
        });
    run(
        "every operation", WHOLE, EACH {
            auto tile = cg::tiled_partition<8>(cg::this_thread_block());
            unsigned bits = t.draw(1);
            out << cg::reduce(tile, bits, cg::bit_and<unsigned>()) << cg::reduce(tile, bits, cg::bit_or<unsigned>())
                << cg::reduce(tile, bits, cg::bit_xor<unsigned>());
            out << cg::reduce(tile, t.real(2), cg::greater<float>())
                << cg::reduce(tile, Bits(bits) << 9, cg::plus<Bits>());
            out << cg::exclusive_scan(tile, t.real(2), cg::less<float>())
                << cg::inclusive_scan(tile, int(bits), cg::greater<int>());
        });
    run("coalesced threads", RAGGED, EACH { within_warp(cg::coalesced_threads(), t, out); });
    run(
        "coalesced threads in a branch", RAGGED, EACH {
            if (t.draw(6) % 3)
                within_warp(cg::coalesced_threads(), t, out);
        });
    run(
        "a labeled partition", RAGGED, EACH {
            cg::coalesced_group group = cg::labeled_partition(cg::coalesced_threads(), t.draw(6) % 3);
            within_warp(group, t, out);
            within_warp(cg::tiled_partition(group, 4), t, out);
        });
    run(
        "a labeled partition after lanes have returned", WHOLE, EACH {
            auto warp = cg::tiled_partition<32>(cg::this_thread_block());
            if (t.id >= 50)
                return;
            cg::coalesced_group group = cg::labeled_partition(warp, t.id / 7);
            ranks(group, out);
            out << cg::reduce(group, t.real(1), cg::plus<float>());
        });
    run(
        "a binary partition", WHOLE, EACH {
            auto tile = cg::tiled_partition<16>(cg::this_thread_block());
            within_warp(cg::binary_partition(tile, t.warp % 3 == 2 || t.draw(6) & 1), t, out);
        });
    run(
        "one thread acts", WHOLE, EACH {
            __shared__ unsigned calls;
            auto block = cg::this_thread_block();
            if (t.id == 0)
                calls = 0;
            block.sync();
            cg::invoke_one(
                cg::tiled_partition<8>(block), [](unsigned *to, unsigned step) { atomicAdd(to, step); }, &calls, 3);
            block.sync();
            out << calls;
        });
    std::vector<unsigned char> bytes(1024);
    ref::Random random{1};
    for (unsigned char &byte : bytes)
        byte = random();
    ref::Array<unsigned char> source(bytes);
    const unsigned char *from = source.data;
    run("a copy", RAGGED, [from] __device__(Thread t, Digest & out) {
        __shared__ __align__(16) unsigned char to[512];
        auto block = cg::this_thread_block();
        for (int offset : {16, 4, 1}) {
            cg::memcpy_async(block, to, from + offset, 400 + offset);
            cg::wait(block);
            out << to[t.id] << to[399 + offset - t.id];
            block.sync();
        }
        cg::memcpy_async(block, reinterpret_cast<int *>(to), 50, reinterpret_cast<const int *>(from) + 100, 70);
        cg::wait_prior<0>(block);
        out << to[150 + t.id];
    });
}
