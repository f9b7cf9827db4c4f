// Floats of 8 bits and fewer. The device converts with its instructions, and the host with the code in HIP's headers.
#include "harness.h"

#include <bit>
#include <cmath>
#include <hip/hip_fp4.h>
#include <hip/hip_fp8.h>
// ROCm 7.2's headers for fp4 and for fp6 both define these.
#define half_to_f16 half_to_f16_again
#define half2_to_f16x2 half2_to_f16x2_again
#define hipbf16_to_bf16 hipbf16_to_bf16_again
#define hipbf162_to_bf16x2 hipbf162_to_bf16x2_again
#include <hip/hip_fp6.h>

#ifdef CARD_gfx942
constexpr auto e4m3 = __HIP_E4M3_FNUZ, e5m2 = __HIP_E5M2_FNUZ;
#else
constexpr auto e4m3 = __HIP_E4M3, e5m2 = __HIP_E5M2;
#endif

template <class T, int count> using Many = T __attribute__((ext_vector_type(count)));
constexpr int count = 1 << 16;

// Every bf16: that has each tie, overflow and denormal of the narrow formats.
__host__ __device__ f32 input(int index) { return std::bit_cast<f32>(u32(index) << 16); }

f32 widened(u8 code, __hip_fp8_interpretation_t format) { return __half(__hip_cvt_fp8_to_halfraw(code, format)); }
// The host's code gets negative zero wrong.
f32 from_fp4(u8 code) { return code % 16 == 8 ? -0.0f : (f32)__half(__hip_cvt_fp4_to_halfraw(code & 15, __HIP_E2M1)); }
f32 from_fp6(u8 code) { return code % 64 == 32 ? -0.0f : (f32)__half(__hip_cvt_fp6_to_halfraw(code & 63, __HIP_E2M3)); }
bool same(f32 a, f32 b) { return std::isnan(a) ? std::isnan(b) : std::bit_cast<u32>(a) == std::bit_cast<u32>(b); }
bool narrows(u8 code, f32 value, __hip_fp8_interpretation_t format) {
    // The host's code shifts by 64 or more for these, which is undefined.
    if (std::abs(value) < 0x1p-60f)
        return widened(code, format) == 0;
    // It also looks for overflow before it rounds. The instruction rounds first. Only 448 has an even last bit.
    f32 largest = widened(__hip_cvt_float_to_fp8(1e9, __HIP_SATFINITE, format), format);
    f32 tie = largest + std::ldexp(1.0f, std::ilogb(largest) - (format == e4m3 ? 4 : 3));
    if (std::abs(value) > largest && (std::abs(value) < tie || (std::abs(value) == tie && largest == 448)))
        return widened(code, format) == std::copysign(largest, value);
    return same(widened(code, format), widened(__hip_cvt_float_to_fp8(value, __HIP_NOSAT, format), format));
}

template <class Body, class Right> void check(const char *name, Body body, Right right) {
    using Result = decltype(body(0));
    Shared<Result> results(count);
    run<<<count / 256, 256>>>([=, out = results.data] __device__(int index) { out[index] = body(index); });
    expect(name, count, [&](int index) { return right(index, results[index]); });
}

#ifdef __HIP_DEVICE_COMPILE__
#define DEVICE(Result, ...) [] __host__ __device__(int i) -> Result { return __VA_ARGS__; }
#else
#define DEVICE(Result, ...) [] __host__ __device__(int) -> Result { return {}; }
#endif

#define BOTH_WAYS(name, format)                                                                                        \
    check(#name " to f32", DEVICE(f32, __builtin_amdgcn_cvt_f32_##name(i << 8, 2)),                                    \
          [](int i, f32 got) { return same(got, widened(i >> 8, format)); });                                          \
    check(#name " pair to f32", DEVICE(f32, __builtin_amdgcn_cvt_pk_f32_##name(i << 16, true)[1]),                     \
          [](int i, f32 got) { return same(got, widened(i >> 8, format)); });                                          \
    check("f32 pair to " #name, DEVICE(u32, __builtin_amdgcn_cvt_pk_##name##_f32(1, -input(i), 0x1234, true)),         \
          [](int i, u32 got) {                                                                                         \
              return narrows(got >> 24, -input(i), format) && narrows(got >> 16, 1, format) && u16(got) == 0x1234;     \
          });                                                                                                          \
    /* A sixteenth past 1 is half of fp8's last place, and a quarter of bf8's. */                                      \
    check("f32 to " #name " at random",                                                                                \
          DEVICE(u32, __builtin_amdgcn_cvt_sr_##name##_f32(1.0625f, i << 16, 0x11223344, 1)), [](int i, u32 got) {     \
              f32 step = format == e4m3 ? 0.125 : 0.25;                                                                \
              return widened(got >> 8, format) == 1 + step * (0.0625 / step + f64(i) / count >= 1) &&                  \
                     (got & 0xffff00ff) == 0x11220044;                                                                 \
          });

int main() {
    BOTH_WAYS(fp8, e4m3)
    BOTH_WAYS(bf8, e5m2)
#ifdef CARD_gfx950
    check("scaled fp8 to f32", DEVICE(f32, __builtin_amdgcn_cvt_scalef32_f32_fp8(i, 5.0f, 1)),
          [](int i, f32 got) { return same(got, 4 * widened(i >> 8, e4m3)); });
    check("scaled bf8 pair to f16", DEVICE(f32, __builtin_amdgcn_cvt_scalef32_pk_f16_bf8(i << 16, 1.0f, true)[0]),
          [](int i, f32 got) { return same(got, widened(i, e5m2)); });
    check("scaled fp8 to the high f16",
          DEVICE(f32, __builtin_amdgcn_cvt_scalef32_f16_fp8(Many<f16, 2>{}, i << 8, 2.0f, 2, true)[1]),
          [](int i, f32 got) { return same(got, 2 * widened(i >> 8, e4m3)); });
    check("scaled f32 pair to fp8",
          DEVICE(u8, __builtin_amdgcn_cvt_scalef32_pk_fp8_f32(Many<i16, 2>{}, input(i), 0, 4.0f, true)[1]),
          [](int i, u8 got) { return narrows(got, input(i) / 4, e4m3); });
    check("scaled bf16 pair to bf8",
          DEVICE(u8, __builtin_amdgcn_cvt_scalef32_pk_bf8_bf16(Many<i16, 2>{}, std::bit_cast<Many<bf16, 2>>(i), 1.0f,
                                                               true)[1]),
          [](int i, u8 got) { return narrows(got, input(i), e5m2); });
    check("scaled fp4 pair to f32", DEVICE(f32, __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(i, 0.5f, 1)[1]),
          [](int i, f32 got) { return same(got, from_fp4(i >> 12) / 2); });
    check("scaled f32 pair to fp4", DEVICE(u32, __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(0, 0, input(i), 1.0f, 1)),
          [](int i, u32 got) {
              return !std::isfinite(input(i)) || got == __hip_cvt_float_to_fp4(input(i), __HIP_E2M1, hipRoundNearest)
                                                            << 12;
          });
    // The sixth straddles two registers.
    check("32 fp6 to f32",
          DEVICE(f32, __builtin_amdgcn_cvt_scalef32_pk32_f32_fp6(Many<u32, 6>{u32(i) << 30, u32(i) >> 2}, 1.0f)[5]),
          [](int i, f32 got) { return same(got, from_fp6(i)); });
    check("32 f32 to fp6",
          DEVICE(u32, __builtin_amdgcn_cvt_scalef32_2xpk16_fp6_f32(Many<f32, 16>{}, Many<f32, 16>{input(i)}, 1.0f)[0]),
          [](int i, u32 got) {
              return !std::isfinite(input(i)) || got == __hip_cvt_float_to_fp6(input(i), __HIP_E2M3, hipRoundNearest)
                                                            << 6;
          });
#endif
}
