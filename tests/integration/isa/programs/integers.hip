// Integer arithmetic of every width, on the vector unit and on the scalar unit.
#include "differential.h"

#if GENERATION == 9
#define SIGNED_DOT(count, a, b, c, clamp) __builtin_amdgcn_sdot##count(a, b, c, clamp)
#else
#define SIGNED_DOT(count, a, b, c, clamp) __builtin_amdgcn_sudot##count(true, a, true, b, c, clamp)
#endif

#define SHARED __host__ __device__ inline

template <class T> using Unsigned = std::make_unsigned_t<T>;
template <class T> constexpr int width = sizeof(T) * 8;

// Folds many results into one, so that a kernel covers many instructions. Any wrong part changes it.
template <class... Parts> SHARED u64 fold(Parts... parts) {
    u64 hash = 0;
    ((hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + u64(parts)), ...);
    return hash;
}

template <class T> SHARED T least(T a, T b) { return a < b ? a : b; }
template <class T> SHARED T greatest(T a, T b) { return a > b ? a : b; }

template <class T> SHARED u64 arithmetic(T a, T b, T c) {
    T sum, difference, product;
    return fold(T(a + b), T(a - b), T(a * b), T(a * b + c), T(a + b + c), T(b - 77), T(-a), T(a * 1000),
                T((a << 3) + c), __builtin_add_overflow(a, b, &sum), __builtin_sub_overflow(a, b, &difference),
                __builtin_mul_overflow(a, b, &product), T(a + (b < c)), T(a - (b > c)));
}

template <class T> SHARED u64 division(T a, T b, T) {
    T divisor = b == 0 || b == T(-1) ? 3 : b;
    return fold(T(a / divisor), T(a % divisor), T(a / 7), T(a % 10), T(a / 16));
}

template <class T> SHARED u64 logic(T a, T b, T c) {
    return fold(T(a & b), T(a | b | c), T(a ^ ~b), T((a & b) | (~a & c)), T(~(a | c)), T((a & b) | c), T((a ^ b) + c),
                T(a & ~c), T(b | ~c), T(~(a & c)), T((a & b) ^ (a & c) ^ (b & c)));
}

template <class T> SHARED u64 shifts(T a, T b, T c) {
    int n = b & (width<T> - 1), m = c & (width<T> - 1);
    Unsigned<T> bits = a;
    return fold(T(bits << n), T(a >> n), T(bits << n | bits >> (-n & (width<T> - 1))), T(a >> 3 & 15),
                T(T(bits << 2) >> 5), T(bits >> n & ((Unsigned<T>(1) << m) - 1)), T(bits << m | b),
                T(bits | Unsigned<T>(1) << m), (bits >> m & 1) ? 5 : 9);
}

template <class T> SHARED u64 comparisons(T a, T b, T c) {
    return fold(a<b, a <= c, b> c, a >= b, a == b, b != c, a < 1000 ? b : c, least(a, b), greatest(b, c),
                least(least(a, c), b), greatest(greatest(a, c), b), least<T>(greatest<T>(a, 3), 100), T(a < 0 ? -a : a),
                T(greatest(a, c) - least(a, c)));
}

template <class T> SHARED u64 counts(T a, T b, T) {
    Unsigned<T> bits = a;
    return fold(__builtin_popcountg(bits), __builtin_clzg(bits, 99), __builtin_ctzg(bits, 99),
                __builtin_elementwise_bitreverse(bits), __builtin_elementwise_add_sat(a, b),
                __builtin_elementwise_sub_sat(a, b));
}

SHARED u64 bytes(u32 a, u32 b, u32 c) {
    return fold(__builtin_bswap32(a), u8(a >> 8) + u8(b >> 16), i8(a >> 24) * i16(b), u16(a >> 16) ^ i8(c >> 8),
                (a & 0xffff) | b << 16, (a >> 16) | (c & 0xffff0000), (a & 0xff00) | (b >> 24) | (c << 24),
                (a & 0xffffff) * (b & 0xffffff) + c, (i32(a << 8) >> 8) * i64(i32(b << 8) >> 8), u64(a) * b + c,
                i64(i32(a)) * i32(b) + i32(c), u32(u64(a) * c >> 32), i32(i64(i32(b)) * i32(c) >> 32),
                u32((u64(a) << 32 | b) >> (c & 31)), u8(a >> 16) < u8(b >> 8), u16(a >> 16) == u16(c));
}

template <class V> SHARED V packed(V a, V b, V c) {
    V shift = b & 7;
    return ((a + b.yx) * c - (a >> shift)) ^ (c.yy << shift) ^ __builtin_elementwise_max(a, c) ^
           (__builtin_elementwise_min(b, c.yx) + 3) ^ __builtin_elementwise_add_sat(a, b) ^
           __builtin_elementwise_sub_sat(b, c);
}

// The sum of the products of the `bits`-wide elements.
template <class T> i64 dot(T a, T b, int bits) {
    i64 sum = 0;
    for (int shift = 0; shift < 32; shift += bits)
        sum += i64(T(a << shift) >> (32 - bits)) * (T(b << shift) >> (32 - bits));
    return sum;
}

u32 byte_permutation(u32 a, u32 b, u32 selector) {
    u32 result = 0;
    for (int byte = 0; byte < 4; ++byte)
        result |= u32(u8((u64(b) << 32 | a) >> (selector >> byte * 4 & 7) * 8)) << byte * 8;
    return result;
}

#define CHECK_UNIT(uniform, T)                                                                                         \
    CHECK_ON(uniform, T, 0, arithmetic(a, b, c));                                                                      \
    CHECK_ON(uniform, T, 0, division(a, b, c));                                                                        \
    CHECK_ON(uniform, T, 0, fold(logic(a, b, c), shifts(a, b, c)));                                                    \
    CHECK_ON(uniform, T, 0, fold(comparisons(a, b, c), counts(a, b, c)))

using i16x2 = Vector<i16, 2>;
using u16x2 = Vector<u16, 2>;
using u8x4 = Vector<u8, 4>;

int main() {
    CHECK_UNIT(false, i8);
    CHECK_UNIT(false, u8);
    CHECK_UNIT(false, i16);
    CHECK_UNIT(false, u16);
    CHECK_UNIT(false, i32);
    CHECK_UNIT(false, u32);
    CHECK_UNIT(false, i64);
    CHECK_UNIT(false, u64);
    CHECK_UNIT(true, i32);
    CHECK_UNIT(true, u32);
    CHECK_UNIT(true, i64);
    CHECK_UNIT(true, u64);
    CHECK(u32, bytes(a, b, c));
    CHECK_ON(true, u32, 0, bytes(a, b, c));
    CHECK(u64, u64((__uint128_t(a) * b + c) >> 64));
    CHECK(i16x2, packed(a, b, c));
    CHECK(u16x2, packed(a, b, c));
    CHECK(u8x4, a.wzyx * b + (c >> 1));
    CHECK_AS(u32, 0, __byte_perm(a, b, c & 0x7777), byte_permutation(a, b, c));
    CHECK_AS(i32, 0, SIGNED_DOT(4, a, b, c, false), i32(dot(a, b, 8) + c));
    CHECK_AS(i32, 0, SIGNED_DOT(8, a, b, c, true),
             i32(least<i64>(greatest<i64>(dot(a, b, 4) + c, INT32_MIN), INT32_MAX)));
    CHECK_AS(u32, 0, __builtin_amdgcn_udot4(a, b, c, false), u32(dot(a, b, 8) + c));
}
