// Known answers for memory instructions that libraries write by hand, and for their edges.
#include "harness.h"

#define IN_LDS __attribute__((address_space(3)))
#define IN_GLOBAL __attribute__((address_space(1)))
using Pair = u32 __attribute__((ext_vector_type(2)));

constexpr u32 kept = 0xaaaaaaaa;

__device__ auto resource_of(u32 *values, int dwords) {
    return __builtin_amdgcn_make_buffer_rsrc(values, 0, dwords * sizeof(u32), 0x20000);
}

void scalar_offset() {
    Shared<u32> values(41, 1), results(64);
    run<<<1, 64>>>([in = values.data, out = results.data] __device__(int i) {
        Pair pair = __builtin_amdgcn_raw_buffer_load_b64(resource_of(in, 41), i * 8, 120, 0);
        out[i] = pair[0] + pair[1];
        __builtin_amdgcn_raw_buffer_store_b32(9, resource_of(in, 41), i * 4, 120, 0);
        out[i] += __builtin_amdgcn_raw_buffer_load_b32(resource_of(in, 41), 0, 4000, 0);
    });
    expect("a buffer's range counts the scalar offset", 64,
           [&](int i) { return results[i] == (i < 5 ? 2 : i == 5) && values[i % 41] == (i % 41 < 30 ? 1 : 9); });
}

void outside_the_lds() {
    Shared<u32> results(64);
    run<<<1, 64>>>([out = results.data] __device__(int i) {
        __shared__ u32 tile[640];
        for (int at = i; at < 640; at += 64)
            ((volatile IN_LDS u32 *)tile)[at] = 7;
        u32 offsets[] = {2552, 2556, 2560, 0xf00000, u32(-8)};
        Pair pair;
        asm volatile("ds_read_b64 %0, %1\n s_waitcnt lgkmcnt(0)" : "=v"(pair) : "v"(offsets[i % 5]) : "memory");
        out[i] = pair[0] + pair[1];
    });
    expect("the LDS reads as zero out of range", 64, [&](int i) {
        return results[i] == (i % 5 == 0 ? 14 : i % 5 == 1 ? 7 : 0);
    });
}

#define HALF(text, from)                                                                                               \
    asm volatile(text "\n s_waitcnt vmcnt(0) lgkmcnt(0)" : "=v"(value) : "v"(from), "0"(kept) : "memory");             \
    *to++ = value

void halves(u32 other) {
    Shared<u32> values(1, 0x8281), results(6);
    run<<<1, 1>>>([in = values.data, out = results.data] __device__(int) {
        __shared__ u32 word;
        word = *in;
        u32 value, *to = out;
        HALF("global_load_short_d16 %0, %1, off", in);
        HALF("global_load_short_d16_hi %0, %1, off", in);
        HALF("global_load_sbyte_d16 %0, %1, off", in);
        HALF("flat_load_ubyte_d16_hi %0, %1", in);
        HALF("ds_read_u16_d16 %0, %1", (IN_LDS u32 *)&word);
        HALF("ds_read_i8_d16_hi %0, %1", (IN_LDS u32 *)&word);
    });
    u32 loaded[] = {0x8281, 0x82810000, 0xff81, 0x00810000, 0x8281, 0xff810000};
    expect("a 16-bit load and the other half", 6,
           [&](int i) { return results[i] == (loaded[i] | other << (i % 2 ? 0 : 16)); });
}

// `load(in, tile, lane)` fills some of a tile, and `wanted(index)` is what that dword then holds.
template <class Load, class Wanted> void into_lds(const char *name, Load load, Wanted wanted) {
    Shared<u32> values(512), results(512);
    for (int i = 0; i < 512; ++i)
        values[i] = 0x8000 + i;
    run<<<1, 64>>>([in = values.data, out = results.data, load] __device__(int i) {
        __shared__ u32 tile[512];
        for (int at = i; at < 512; at += 64)
            tile[at] = kept;
        __syncthreads();
        load(in, (IN_LDS u32 *)tile, i);
        __syncthreads();
        for (int at = i; at < 512; at += 64)
            out[at] = tile[at];
    });
    expect(name, 512, [&](int i) { return results[i] == u32(wanted(i)); });
}
#define LOAD [] __device__(u32 *in, IN_LDS u32 *tile, int lane)

void loads_into_lds() {
    into_lds(
        "global loads into the LDS, of the even lanes, with an offset",
        LOAD {
            if (lane % 2 == 0)
                __builtin_amdgcn_global_load_lds((IN_GLOBAL u32 *)in + 3 * lane, tile + 16, 4, 8, 0);
        },
        [](int i) { return i >= 18 && i < 82 && i % 2 == 0 ? 0x8002 + 3 * (i - 18) : kept; });
    into_lds(
        "a short goes into a dword of the LDS",
        LOAD { __builtin_amdgcn_global_load_lds((IN_GLOBAL u32 *)in + lane, tile, 2, 0, 0); },
        [](int i) { return i < 64 ? 0x8000 + i : kept; });
    into_lds(
        "buffer loads into the LDS give zero out of range",
        LOAD { __builtin_amdgcn_raw_ptr_buffer_load_lds(resource_of(in, 40), tile + 1, 4, lane * 4, 16, 0, 0); },
        [](int i) { return i < 1 || i > 64 ? kept
                           : i <= 36       ? 0x8003 + i
                                           : 0; });
#ifdef GFX950
    into_lds(
        "four dwords into the LDS",
        LOAD { __builtin_amdgcn_raw_ptr_buffer_load_lds(resource_of(in, 512), tile, 16, (63 - lane) * 16, 0, 0, 0); },
        [](int i) { return i < 256 ? 0x8000 + (63 - i / 4) * 4 + i % 4 : kept; });
    into_lds(
        "three dwords into the LDS skip the fourth",
        LOAD { __builtin_amdgcn_global_load_lds((IN_GLOBAL u32 *)in + 3 * lane, tile, 12, 0, 0); },
        [](int i) { return i < 256 && i % 4 < 3 ? 0x8000 + i / 4 * 3 + i % 4 : kept; });
#endif
}

#ifdef GFX950
// Each 16 lanes read a row-major matrix of their own that is 16 wide, and each lane gets a column.
template <int bits> void transposing(const char *name) {
    Shared<u64> values(64), results(64);
    for (int i = 0; i < 64; ++i)
        values[i] = random_bits();
    run<<<1, 64>>>([in = values.data, out = results.data] __device__(int i) {
        __shared__ u64 tile[65];
        tile[i + 1] = in[i];
        asm volatile("s_waitcnt lgkmcnt(0)\n ds_read_b64_tr_b%2 %0, %1 offset:8\n s_waitcnt lgkmcnt(0)"
                     : "=v"(out[i])
                     : "v"((IN_LDS u64 *)tile + i), "n"(bits)
                     : "memory");
    });
    auto element = [](const u64 *from, int index) {
        return from[index * bits / 64] >> index * bits % 64 & ((1 << bits) - 1);
    };
    constexpr int rows = 64 / bits;
    expect(name, 64 * rows, [&](int i) {
        int lane = i / rows, row = i % rows;
        return element(&results[lane], row) == element(&values[lane / 16 * 16], row * 16 + lane % 16);
    });
}

// The same with 16 elements of 6 bits in each lane, whose 12 bytes start at multiples of 16.
void transposing_sixes() {
    using Triple [[clang::ext_vector_type(3)]] = u32;
    Shared<u32> values(256), results(256);
    for (int i = 0; i < 256; ++i)
        values[i] = random_bits();
    run<<<1, 64>>>([in = (Triple *)values.data, out = (Triple *)results.data] __device__(int i) {
        __shared__ Triple tile[64];
        tile[i] = in[i];
        asm volatile("s_waitcnt lgkmcnt(0)\n ds_read_b96_tr_b6 %0, %1\n s_waitcnt lgkmcnt(0)"
                     : "=v"(out[i])
                     : "v"((IN_LDS Triple *)tile + i)
                     : "memory");
    });
    auto element = [](const u32 *of, int index) {
        return (of[index * 6 / 32] | u64(of[index * 6 / 32 + 1]) << 32) >> index * 6 % 32 & 63;
    };
    expect("transposing reads of 6 bits", 64 * 16, [&](int i) {
        int lane = i / 16, row = i % 16;
        return element(&results[4 * lane], row) == element(&values[4 * (lane / 16 * 16 + row)], lane % 16);
    });
}
#endif

void fresh_large_allocation() {
    constexpr size_t count = (size_t(1) << 30) + 3;
    Shared<u32> results(4);
    u32 *large = nullptr;
    (void)hipMalloc(&large, count * sizeof(u32));
    run<<<1, 1>>>([=] __device__(int) { large[5] = 1; });
    run<<<1, 4>>>([=, out = results.data] __device__(int i) {
        size_t indices[] = {5, 6, (4 << 20) + 5, count - 1};
        out[i] = large[indices[i]];
    });
    expect("4 GiB read as poison, but for what is written", 4,
           [&](int i) { return results[i] == (i ? 0x7ff77ff7 : 1); });
    (void)hipFree(large);
}

// With an argument, the card has no ECC.
int main(int count, char **) {
    scalar_offset();
    outside_the_lds();
    halves(count > 1 ? kept >> 16 : 0);
    loads_into_lds();
    fresh_large_allocation();
#ifdef GFX950
    transposing<16>("transposing reads of 16 bits");
    transposing<8>("transposing reads of 8 bits");
    transposing_sixes();
    transposing<4>("transposing reads of 4 bits");
#endif
}
