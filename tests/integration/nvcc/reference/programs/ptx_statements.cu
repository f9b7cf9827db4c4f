// The ways in which projects write asm statements.
// test: -O0
#include "harness.h"
#include <utility>

typedef unsigned u32;
typedef unsigned long long u64;
#define A in[0].as<u32>()
#define B in[1].as<u32>()
struct Four {
    u32 at[4];
};

// A project's own names must not be taken for ours, nor ours for its.
namespace project {
typedef float b32;
struct Vector;
__device__ inline u32 plus(u32 a, u32 b) {
    u32 lane = 1, from_register;
    asm("add.u32 %0, %1, %2; add.u32 %0, %0, %3;" : "=r"(from_register) : "r"(a), "r"(b), "r"(lane));
    return from_register;
}
} // namespace project
ROW(own_names, out = project::plus(A, B))

__device__ inline u32 loop(u32 a, u32 b) {
    u32 sum;
    asm volatile(R"({
        .reg .pred done, odd;   // a comment; with marks { in it
        .reg .b32 t<2>;
        mov.u32 %0, 0;  and.b32 t0, %1, 15;
    AGAIN:
        setp.eq.u32 done, t0, 0;
        @done bra.uni END;
        and.b32 t1, t0, 1;  /* odd steps only */
        setp.ne.b32 odd, t1, 0;
        @odd mad.lo.u32 %0, t0, %2, %0;
        @!odd xor.b32 %0, %0, 0x55;
        sub.u32 t0, t0, 1;
        bra AGAIN;
    END:
    })"
                 : "=r"(sum)
                 : "r"(a), "r"(b));
    return sum;
}
ROW(branches, out = loop(blockIdx.x, B) + loop(blockIdx.x + 3, A))

__device__ inline u32 nested(u32 a, u32 b) {
    asm("{ .reg .u32 t; .reg .pred p; mov.u32 t, %1; setp.lt.s32 p, %0, 0;\n"
        "  { .reg .u32 t; @p bra SKIP; mov.u32 t, 7; add.u32 %0, %0, t; SKIP: }\n"
        "  { @!p bra SKIP; add.u32 %0, %0, t; SKIP: } }"
        : "+r"(a)
        : "r"(b));
    return a;
}
ROW(blocks, out = nested(A, B))

template <int table> __device__ inline u32 logic(u32 a, u32 b, u32 c) {
    u32 d;
    asm volatile("lop3.b32 %0, %1, %2, %3, %4;\n" : "=r"(d) : "r"(a), "r"(b), "r"(c), "n"(table));
    return d;
}
template <int... tables> __device__ inline u32 all_logic(u32 a, u32 b, std::integer_sequence<int, tables...>) {
    u32 sum = 0;
    ((sum = sum * 3 + logic<tables>(a, b, a * b)), ...);
    return sum;
}
ROW(truth_tables, out = all_logic(A, B, std::make_integer_sequence<int, 256>()))

template <int shift> __device__ inline Four constants(u32 a) {
    Four d;
    asm("lop3.b32 %0, %1, 0x000f000f, %2, (0xf0 & 0xcc) | 0xaa;" : "=r"(d.at[0]) : "r"(a), "n"(0x64006400));
    asm("mad.lo.s32 %0, %1, -%2 * 2 + 010, ~0b101;" : "=r"(d.at[1]) : "r"(a), "n"(shift));
    asm("add.u32 %0, %1, (1 << %2) > 4 ? WARP_SZ : 1U;" : "=r"(d.at[2]) : "r"(a), "n"(shift));
    asm("{ .reg .f32 f; fma.rn.f32 f, %1, 0f40400000, -1.5e1; add.f32 f, f, 0d3FF8000000000000; mov.b32 %0, f; }"
        : "=r"(d.at[3])
        : "f"(float(a % 1000)));
    return d;
}
ROW(immediates, out = constants<3>(A))

template <int mode> struct Rounding {
    static constexpr char text[4] = {'.', 'r', "nzmp"[mode], 0};
};
template <int mode> __device__ inline float add(float a, float b) {
    float d;
    asm("add.f32%1 %0, %2, %3;" : "=f"(d) : "C"(Rounding<mode>::text), "f"(a), "f"(b));
    return d;
}
template <int width> __device__ inline u32 low_bits(u32 a) {
    asm("cvt.s32.s%1 %0, %0;" : "+r"(a) : "n"(width));
    return a;
}
ROW(spliced, float a = in[0].as<float>(), b = in[1].as<float>();
    out = Four{{__float_as_uint(add<1>(a, b)), __float_as_uint(add<3>(a, b)), low_bits<8>(A), low_bits<16>(A)}})

#define STEP(name, d, a, b) asm volatile(#name ".u32 %0, %1, %2;" : "=r"(d) : "r"(a), "r"(b))
__device__ __forceinline__ u32 add_first(u32 a, u32 b) {
    STEP(add.cc, a, a, b);
    return a;
}
__device__ __forceinline__ u32 add_next(u32 a, u32 b) {
    STEP(addc.cc, a, a, b);
    return a;
}
__device__ inline Four long_sum(Four a, Four b) {
    a.at[0] = add_first(a.at[0], b.at[0]);
#pragma unroll
    for (int limb = 1; limb < 4; ++limb)
        a.at[limb] = add_next(a.at[limb], b.at[limb]);
    return a;
}
ROW(carries, out = long_sum({{A, B, ~0u, A}}, {{B, ~B, 0, B}}))

// Subtracts the modulus if it fits, as libraries for finite fields do.
__device__ inline Four reduced(Four a, Four modulus) {
    Four less;
    u32 borrow;
    asm("{ .reg.pred %top;");
    asm("sub.cc.u32 %0, %1, %2;" : "=r"(less.at[0]) : "r"(a.at[0]), "r"(modulus.at[0]));
#pragma unroll
    for (int limb = 1; limb < 4; ++limb)
        asm("subc.cc.u32 %0, %1, %2;" : "=r"(less.at[limb]) : "r"(a.at[limb]), "r"(modulus.at[limb]));
    asm("subc.u32 %0, 0, 0;" : "=r"(borrow));
    asm("setp.eq.u32 %top, %0, 0;" ::"r"(borrow));
    for (int limb = 0; limb < 4; ++limb)
        asm("@%top mov.b32 %0, %1;" : "+r"(a.at[limb]) : "r"(less.at[limb]));
    asm("}");
    return a;
}
ROW(lasting_registers, out = reduced({{A, B, A, B}}, {{B, A, A, A}}))

__device__ inline Four packed(u32 a, u32 b) {
    Four d;
    asm("{ .reg .b16 low, high; mov.b32 {low, high}, %1; mov.b32 %0, {high, low}; }" : "=r"(d.at[0]) : "r"(a));
    asm("mov.b64 {_, %0}, %1;" : "=r"(d.at[1]) : "l"(u64(a) * b));
    asm("{ .reg .v2 .u32 v; .reg .b64 w; mov.u32 v.x, %1; mov.u32 v.y, %2; mov.b64 w, v; shr.u64 w, w, 9;"
        "cvt.u32.u64 %0, w; }"
        : "=r"(d.at[2])
        : "r"(a), "r"(b));
    asm("vadd.s32.s32.u32.add %0, %1.b2, %2.h1, %1;" : "=r"(d.at[3]) : "r"(a), "r"(b));
    return d;
}
ROW(vectors, out = packed(A, B))

__device__ inline Four with_effects(u32 a, u32 b) {
    Four d{};
    u32 *next = d.at;
    asm("add.u32 %0, %0, %1;" : "+r"(*next++) : "r"(a++));
    asm("sub.u32 %0, %1, %2;" : "=r"(*next++) : "r"(a), "r"(b));
    if (a & 1)
        asm("not.b32 %0, %1;" : "=r"(*next) : "r"(b));
    else
        asm("brev.b32 %0, %1;" : "=r"(*next) : "r"(b));
    float hidden = a;
    asm volatile("" : "+r"(b), "+f"(hidden)::"memory");
    asm volatile("" ::: "memory");
    asm volatile("// only a comment");
    d.at[3] = b + u32(hidden / 2);
    return d;
}
ROW(evaluated_once, out = with_effects(A, B))

__device__ inline Four offsets(const ref::Operand *in) {
    __shared__ __align__(16) u32 cells[128 * 4];
    u32 own;
    Four d{};
    asm("{ .reg .u64 wide; cvta.to.shared.u64 wide, %1; cvt.u32.u64 %0, wide; }"
        : "=r"(own)
        : "l"(cells + threadIdx.x * 4));
    asm volatile("st.shared.v4.u32 [%0], {%1, %2, 3, %1};" ::"r"(own), "r"(A), "r"(B));
    asm volatile("ld.shared.u32 %0, [%1 + %2 * 4];" : "=r"(d.at[0]) : "r"(own), "n"(1));
    asm volatile("ld.shared.s8 %0, [%1+-3];" : "=r"(d.at[1]) : "r"(own + 16));
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %3, 0; @p ld.global.v2.u16 {%0, %1}, [%2+8]; }"
                 : "+r"(d.at[2]), "+r"(d.at[3])
                 : "l"(A & 1 ? in : nullptr), "r"(A & 1));
    return d;
}
ROW(addresses, out = offsets(in))

// Each half of a warp by itself, in a branch.
__device__ inline u32 scan(u32 a) {
    const u32 mask = threadIdx.x & 16 ? 0xffff0000 : 0xffff;
    if (threadIdx.x / 16 % 3)
        for (u32 step = 1; step < 16; step *= 2)
            asm volatile("{ .reg .u32 r0; .reg .pred p; shfl.sync.up.b32 r0|p, %0, %1, 0x1000, %2;"
                         "@p add.u32 %0, r0, %0; }"
                         : "+r"(a)
                         : "r"(step), "r"(mask));
    return a;
}
ROW(half_warps, out = scan(A))

#define SPECIAL(name)                                                                                                  \
    asm volatile("mov.u32 %0, %%" name ";" : "=r"(*out));                                                              \
    ++out;
__global__ void special_registers(u32 *out) {
    extern __shared__ char dynamic[];
    out += (((blockIdx.z * 3 + blockIdx.y) * 2 + blockIdx.x) * 70 + (threadIdx.z * 5 + threadIdx.y) * 7 + threadIdx.x) *
           20;
    SPECIAL("tid.x")
    SPECIAL("tid.y") SPECIAL("tid.z") SPECIAL("ntid.x") SPECIAL("ntid.y") SPECIAL("ntid.z") SPECIAL("ctaid.x")
        SPECIAL("ctaid.y") SPECIAL("ctaid.z") SPECIAL("nctaid.x") SPECIAL("nctaid.y") SPECIAL("nctaid.z")
            SPECIAL("lanemask_eq") SPECIAL("lanemask_lt") SPECIAL("lanemask_le") SPECIAL("lanemask_gt")
                SPECIAL("lanemask_ge") SPECIAL("dynamic_smem_size") asm("mov.u32 %0, %laneid;" : "=r"(*out++));
    // Of the others only the order is known.
    u32 values[8];
    u64 before[2], after[2];
    asm volatile("mov.u64 %0, %%clock64; mov.u64 %1, %%globaltimer;" : "=l"(before[0]), "=l"(before[1]));
    asm volatile(
        "mov.u32 %0, %%smid; mov.u32 %1, %%nsmid; mov.u32 %2, %%warpid; mov.u32 %3, %%nwarpid;"
        "mov.u32 %4, %%clock_hi; mov.u32 %5, %%globaltimer_hi; mov.u32 %6, %%clock; mov.u32 %7, %%globaltimer_lo;"
        : "=r"(values[0]), "=r"(values[1]), "=r"(values[2]), "=r"(values[3]), "=r"(values[4]), "=r"(values[5]),
          "=r"(values[6]), "=r"(values[7]));
    asm volatile("mov.u64 %0, %%clock64; mov.u64 %1, %%globaltimer;" : "=l"(after[0]), "=l"(after[1]));
    *out = (values[0] < values[1]) | (values[2] < values[3]) << 1;
    for (int clock = 0; clock < 2; ++clock) {
        *out |= (values[4 + clock] >= before[clock] >> 32 && values[4 + clock] <= after[clock] >> 32) << (2 + clock);
        *out |= (values[6 + clock] - u32(before[clock]) <= after[clock] - before[clock]) << (4 + clock);
    }
}

__global__ void leaves(u32 *out) {
    out[threadIdx.x] = 1;
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %0, 0; @p exit; }" ::"r"(threadIdx.x % 3) : "memory");
    out[threadIdx.x] = 2;
}

// Groups of warps pass values round at their own pace.
__global__ void named_barriers(u32 *out, u32 size) {
    __shared__ u32 cells[192];
    const u32 group = threadIdx.x / size, next = group * size + (threadIdx.x + 33) % size;
    u32 value = threadIdx.x;
    for (u32 round = 0; round < 2 + group; ++round) {
        cells[threadIdx.x] = value;
        asm volatile("bar.sync %0, %1;" ::"r"(group + 1), "r"(size) : "memory");
        value = value * 3 + cells[next];
        asm volatile("bar.sync %0, %1;" ::"r"(group + 1), "r"(size) : "memory");
    }
    out[blockIdx.x * 192 + threadIdx.x] = value;
}

__global__ void producers(u32 *out) {
    __shared__ u32 cells[64];
    __shared__ u64 all_done;
    const u32 barrier = __cvta_generic_to_shared(&all_done);
    if (threadIdx.x == 0)
        asm volatile("mbarrier.init.shared.b64 [%0], 128;" ::"r"(barrier) : "memory");
    asm volatile("bar.sync 0, 128;" ::: "memory");
    u32 sum = 0;
    for (u32 round = 0; round < 5; ++round)
        if (threadIdx.x >= 64) {
            cells[threadIdx.x - 64] = threadIdx.x * (round + 1);
            asm volatile("bar.arrive 1, 128; bar.sync 2, 128;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 128;" ::: "memory");
            sum = sum * 7 + cells[63 - threadIdx.x];
            asm volatile("bar.arrive 2, 128;" ::: "memory");
        }
    if (threadIdx.x >= 64)
        cells[threadIdx.x - 64] = threadIdx.x;
    asm volatile("{ .reg .pred p; .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0];\n"
                 "WAIT: mbarrier.test_wait.shared.b64 p, [%0], state; @!p bra WAIT; }" ::"r"(barrier)
                 : "memory");
    out[threadIdx.x] = sum + cells[threadIdx.x % 64];
}

// The two warps of a wavefront go round different numbers of times, and by different branches.
__global__ void warps_apart(float *out) {
    const u32 warp = threadIdx.x / 32, a = 0x3c004000 + threadIdx.x % 7 * 0x1000100,
              b = 0xbc003800 + threadIdx.x % 5 * 0x200;
    float *d = out + threadIdx.x * 4;
    for (u32 round = 0; round <= warp; ++round)
        if (warp < 2 || (warp + round) % 2)
            asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%5,%4}, {%5,%4}, "
                         "{%0,%1,%2,%3};"
                         : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                         : "r"(a), "r"(b));
        else
            asm volatile("mma.sync.aligned.row.col.m16n8k8.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%4}, "
                         "{%3,0f3f800000,%1,%0};"
                         : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                         : "r"(a), "r"(b));
}

int main() {
    const struct {
        const char *name;
        ref::Kernel *kernel;
    } rows[] = {{"own names", own_names},
                {"branches", branches},
                {"blocks", blocks},
                {"truth tables", truth_tables},
                {"immediates", immediates},
                {"carries", carries},
                {"lasting registers", lasting_registers},
                {"vectors", vectors},
                {"evaluated once", evaluated_once},
                {"addresses", addresses},
                {"half warps", half_warps}};
    for (auto row : rows)
        ref::row(row.name, row.kernel, {ref::i32, ref::i32}, 256, 256);
    ref::row("operands in a name", spliced, {ref::f32, ref::f32});

    ref::Array<u32> registers(12 * 70 * 20), left(96), produced(128);
    special_registers<<<dim3(2, 3, 2), dim3(7, 5, 2), 400>>>(registers.data);
    ref::print("special registers", registers);
    leaves<<<1, 96>>>(left.data);
    ref::print("exit", left);
    for (u32 size : {32, 64, 192}) {
        ref::Array<u32> passed(2 * 192);
        named_barriers<<<2, 192>>>(passed.data, size);
        ref::print("named barriers of " + std::to_string(size), passed);
    }
    producers<<<1, 128>>>(produced.data);
    ref::print("producers", produced);
    ref::Array<float> sums(128 * 4);
    warps_apart<<<1, 128>>>(sums.data);
    ref::print("warps apart", sums);
}
