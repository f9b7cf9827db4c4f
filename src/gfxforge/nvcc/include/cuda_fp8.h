// CUDA's 8-bit floats, in NVIDIA's formats on every card. gfx942's own have another bias, and no infinity or -0.
#pragma once
#include "cuda_bf16.h"

typedef unsigned char GFXFORGE_OWN(__nv_fp8_storage_t);
typedef unsigned short GFXFORGE_OWN(__nv_fp8x2_storage_t);
typedef unsigned GFXFORGE_OWN(__nv_fp8x4_storage_t);
enum GFXFORGE_OWN(__nv_saturation_t) { GFXFORGE_OWN(__NV_NOSAT), GFXFORGE_OWN(__NV_SATFINITE) };
enum GFXFORGE_OWN(__nv_fp8_interpretation_t) { GFXFORGE_OWN(__NV_E4M3), GFXFORGE_OWN(__NV_E5M2) };

namespace gfxforge::fp8 {

using Saturation = GFXFORGE_OWN(__nv_saturation_t);
using Kind = GFXFORGE_OWN(__nv_fp8_interpretation_t);
constexpr Saturation saturating = GFXFORGE_OWN(__NV_SATFINITE);

template <class T> GFXFORGE_BOTH inline unsigned char encode(T x, Saturation saturation, Kind kind) {
    // Only a double's NaN keeps its sign.
    if constexpr (std::is_same_v<T, double>)
        if (x != x)
            return (kind == GFXFORGE_OWN(__NV_E4M3) ? 0x7f : 0x7e) | as<unsigned long long>(x) >> 63 << 7;
    if constexpr (std::is_same_v<T, __half_raw> || std::is_same_v<T, __half>)
        return encode(widen<F16>(as<unsigned short>(x)), saturation, kind);
    else if constexpr (std::is_class_v<T>)
        return encode(widen<BF16>(as<unsigned short>(x)), saturation, kind);
    else if (kind == GFXFORGE_OWN(__NV_E4M3))
        return saturation == saturating ? narrow<E4M3, rn, true>(x) : narrow<E4M3>(x);
    else
        return saturation == saturating ? narrow<E5M2, rn, true>(x) : narrow<E5M2>(x);
}
template <class Pair> GFXFORGE_BOTH inline unsigned short encode_two(Pair pair, Saturation saturation, Kind kind) {
    return encode(pair.x, saturation, kind) | encode(pair.y, saturation, kind) << 8;
}

GFXFORGE_BOTH inline float decode(unsigned char bits, Kind kind) {
    return kind == GFXFORGE_OWN(__NV_E4M3) ? widen<E4M3>(bits) : widen<E5M2>(bits);
}

template <Kind kind> struct One {
    unsigned char __x;

    One() = default;
    template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
    GFXFORGE_BOTH explicit One(T x) : __x(encode(+x, saturating, kind)) {}
    GFXFORGE_BOTH explicit One(float x) : __x(encode(x, saturating, kind)) {}
    GFXFORGE_BOTH explicit One(__half x) : __x(encode(x, saturating, kind)) {}
    GFXFORGE_BOTH explicit One(__hip_bfloat16 x) : __x(encode(x, saturating, kind)) {}

    GFXFORGE_BOTH explicit operator float() const { return decode(__x, kind); }
    GFXFORGE_BOTH explicit operator double() const { return decode(__x, kind); }
    GFXFORGE_BOTH explicit operator __half() const { return __float2half(decode(__x, kind)); }
    GFXFORGE_BOTH explicit operator __hip_bfloat16() const { return __float2bfloat16(decode(__x, kind)); }
    GFXFORGE_BOTH explicit operator bool() const { return __x & 0x7f; }
    template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0> GFXFORGE_BOTH explicit operator T() const {
        return to_integer<T, rz>(decode(__x, kind));
    }
};

template <Kind kind> struct Two {
    unsigned short __x;

    Two() = default;
    GFXFORGE_BOTH explicit Two(__half2 x) : __x(encode_two(x, saturating, kind)) {}
    GFXFORGE_BOTH explicit Two(__hip_bfloat162 x) : __x(encode_two(x, saturating, kind)) {}
    GFXFORGE_BOTH explicit Two(float2 x) : __x(encode_two(x, saturating, kind)) {}
    GFXFORGE_BOTH explicit Two(double2 x) : __x(encode_two(x, saturating, kind)) {}

    GFXFORGE_BOTH explicit operator float2() const { return {decode(__x, kind), decode(__x >> 8, kind)}; }
    GFXFORGE_BOTH explicit operator __half2() const { return __float22half2_rn(operator float2()); }
};

template <Kind kind> struct Four {
    unsigned __x;

    Four() = default;
    GFXFORGE_BOTH explicit Four(__half2 low, __half2 high) : __x(join(low, high)) {}
    GFXFORGE_BOTH explicit Four(__hip_bfloat162 low, __hip_bfloat162 high) : __x(join(low, high)) {}
    GFXFORGE_BOTH explicit Four(float4 x) : __x(join(float2{x.x, x.y}, float2{x.z, x.w})) {}
    GFXFORGE_BOTH explicit Four(double4 x) : __x(join(double2{x.x, x.y}, double2{x.z, x.w})) {}

    GFXFORGE_BOTH explicit operator float4() const {
        return {decode(__x, kind), decode(__x >> 8, kind), decode(__x >> 16, kind), decode(__x >> 24, kind)};
    }

private:
    template <class Pair> GFXFORGE_BOTH static unsigned join(Pair low, Pair high) {
        return encode_two(low, saturating, kind) | unsigned(encode_two(high, saturating, kind)) << 16;
    }
};

} // namespace gfxforge::fp8

// Structs, as projects declare them ahead.
#define GFXFORGE_CLASS(name, Base, kind)                                                                               \
    struct GFXFORGE_OWN(name) : gfxforge::fp8::Base<GFXFORGE_OWN(kind)> {                                              \
        using Base::Base;                                                                                              \
    };
GFXFORGE_CLASS(__nv_fp8_e4m3, One, __NV_E4M3)
GFXFORGE_CLASS(__nv_fp8_e5m2, One, __NV_E5M2)
GFXFORGE_CLASS(__nv_fp8x2_e4m3, Two, __NV_E4M3)
GFXFORGE_CLASS(__nv_fp8x2_e5m2, Two, __NV_E5M2)
GFXFORGE_CLASS(__nv_fp8x4_e4m3, Four, __NV_E4M3)
GFXFORGE_CLASS(__nv_fp8x4_e5m2, Four, __NV_E5M2)
#undef GFXFORGE_CLASS

#define GFXFORGE_ENCODING(one, One, two, Two, Halves)                                                                  \
    GFXFORGE_ANYWHERE unsigned char GFXFORGE_OWN(__nv_cvt_##one##_to_fp8)(One x, gfxforge::fp8::Saturation saturation, \
                                                                          gfxforge::fp8::Kind kind) {                  \
        return gfxforge::fp8::encode(x, saturation, kind);                                                             \
    }                                                                                                                  \
    GFXFORGE_ANYWHERE unsigned short GFXFORGE_OWN(__nv_cvt_##two##_to_fp8x2)(                                          \
        Two x, gfxforge::fp8::Saturation saturation, gfxforge::fp8::Kind kind) {                                       \
        return gfxforge::fp8::encode_two(Halves(x), saturation, kind);                                                 \
    }
GFXFORGE_ENCODING(float, float, float2, float2, float2)
GFXFORGE_ENCODING(double, double, double2, double2, double2)
GFXFORGE_ENCODING(halfraw, __half_raw, halfraw2, __half2_raw, __half2)
GFXFORGE_ENCODING(bfloat16raw, __hip_bfloat16_raw, bfloat16raw2, __hip_bfloat162_raw, __hip_bfloat162)
#undef GFXFORGE_ENCODING

GFXFORGE_ANYWHERE
__half_raw GFXFORGE_OWN(__nv_cvt_fp8_to_halfraw)(unsigned char x, gfxforge::fp8::Kind kind) {
    return __float2half(gfxforge::fp8::decode(x, kind));
}
GFXFORGE_ANYWHERE __half2_raw GFXFORGE_OWN(__nv_cvt_fp8x2_to_halfraw2)(unsigned short x, gfxforge::fp8::Kind kind) {
    return __floats2half2_rn(gfxforge::fp8::decode(x, kind), gfxforge::fp8::decode(x >> 8, kind));
}
