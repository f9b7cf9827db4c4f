// Runs one function of three arguments on the host and on the device, and compares the results.
#pragma once

#include "harness.h"

#include <cmath>
#include <cstring>
#include <type_traits>

template <class T> constexpr int fraction_bits = 0;
template <> constexpr int fraction_bits<bf16> = 7;
template <> constexpr int fraction_bits<f16> = 10;
template <> constexpr int fraction_bits<f32> = 23;
template <> constexpr int fraction_bits<f64> = 52;

template <class T, int count> using Vector = T __attribute__((ext_vector_type(count)));
template <class T> struct Element {
    using Type = T;
};
template <class T, int count> struct Element<T __attribute__((ext_vector_type(count)))> {
    using Type = T;
};

// The host's side works on bits, so that it is compiled once and not for each function.
struct Layout {
    int bytes, fraction_bits, count;
    u64 sign() const { return u64(1) << (bytes * 8 - 1); }
    u64 normal() const { return u64(1) << fraction_bits; }
    u64 infinity() const { return sign() - normal(); }
    u64 one() const { return infinity() / 2 & infinity(); }
};
template <class T, class E = typename Element<T>::Type>
constexpr Layout layout_of{sizeof(E), fraction_bits<E>, sizeof(T) / sizeof(E)};

constexpr int edge_count = 20, case_count = 6001;

inline u64 edge(Layout type, int index) {
    u64 sign = type.sign(), normal = type.normal(), one = type.one(), infinity = type.infinity();
    // Zero, denormals, the least and greatest normals, 0.5, 1, the value above 1, infinity and NaN.
    const u64 floats[] = {0,       1,        normal - 1,           normal, infinity - 1, one - normal, one,
                          one + 1, infinity, infinity | normal / 2};
    const u64 integers[] = {0, 1, 2, 31, 32, 64, 0xffff, 0xffffff, 0xffffffff, sign - 1};
    return type.fraction_bits ? floats[index / 2] | (index % 2 ? sign : 0) : integers[index / 2] ^ -u64(index % 2);
}

// The first cases pair every edge with every other. The rest mix edges, any bits at all, and everyday values.
inline u64 input(Layout type, int index, int argument) {
    u64 bits = random_bits(), kind = random_bits();
    if (index < edge_count * edge_count && argument < 2)
        return edge(type, argument ? index / edge_count : index % edge_count);
    if (kind % 8 == 0)
        return edge(type, bits % edge_count);
    if (!type.fraction_bits)
        return kind % 8 < 4 ? bits : i64(bits) >> kind / 8 % 64;
    if (kind % 8 < 4) // without signalling NaNs, whose handling C leaves open
        return (bits & type.infinity()) == type.infinity() ? bits | type.normal() / 2 : bits;
    u64 fraction = bits & (type.normal() - 1) & ~u64(0) << (kind % 8 == 4 ? type.fraction_bits - 3 : 0);
    return (bits & type.sign()) | (type.one() + (kind / 8 % 12 - 5) * type.normal()) | fraction;
}

inline void fill(void *values, Layout type, int argument) {
    for (int index = 0; index < case_count * type.count; ++index) {
        u64 bits = input(type, index / type.count, argument);
        memcpy(static_cast<char *>(values) + index * type.bytes, &bits, type.bytes);
    }
}

inline u64 bits_at(const void *values, int bytes, int index) {
    u64 bits = 0;
    memcpy(&bits, static_cast<const char *>(values) + index * bytes, bytes < 8 ? bytes : 8);
    return bits;
}

// With no tolerance the bits must be equal, except that any NaN equals any other.
inline bool agree(Layout type, u64 a, u64 b, int ulps) {
    if (!type.fraction_bits)
        return a == b;
    i64 size_a = a & ~type.sign(), size_b = b & ~type.sign(), infinity = type.infinity();
    if (size_a > infinity || size_b > infinity)
        return size_a > infinity && size_b > infinity;
    u64 apart = (a ^ b) & type.sign() ? u64(size_a) + size_b : llabs(size_a - size_b);
    return ulps ? apart <= u64(ulps) : a == b;
}

inline void compare(const char *name, Layout in, void *const *inputs, Layout out, const void *device, const void *host,
                    int ulps) {
    expect(name, case_count * out.count, [&](int index) {
        u64 got = bits_at(device, out.bytes, index), wanted = bits_at(host, out.bytes, index);
        if (agree(out, got, wanted, ulps))
            return true;
        auto argument = [&](int which) { return bits_at(inputs[which], in.bytes * in.count, index / out.count); };
        printf("  f(%#lx, %#lx, %#lx) is %#lx on the device and %#lx on the host\n", argument(0), argument(1),
               argument(2), got, wanted);
        return false;
    });
}

// With `uniform`, a whole wave works on one case, so the compiler uses scalar instructions.
template <bool uniform, class T, class R, class F>
__global__ void apply(const T *__restrict__ a, const T *__restrict__ b, const T *__restrict__ c,
                      R *__restrict__ results, F function) {
    int index = uniform ? __builtin_amdgcn_workgroup_id_x()
                        : __builtin_amdgcn_workgroup_id_x() * 192 + __builtin_amdgcn_workitem_id_x();
    if (index < case_count)
        results[index] = function(a[index], b[index], c[index]);
}

template <class T, bool uniform = false, class F, class Reference>
void check_against(const char *name, F function, Reference reference, int ulps = 0) {
    using R = decltype(reference(T{}, T{}, T{}));
    Shared<T> a(case_count), b(case_count), c(case_count);
    Shared<R> device(case_count), host(case_count);
    void *inputs[] = {a.data, b.data, c.data};
    for (int argument = 0; argument < 3; ++argument)
        fill(inputs[argument], layout_of<T>, argument);
    apply<uniform><<<uniform ? case_count : case_count / 192 + 1, uniform ? 1 : 192>>>(a.data, b.data, c.data,
                                                                                       device.data, function);
    for (int index = 0; index < case_count; ++index)
        host.data[index] = reference(a.data[index], b.data[index], c.data[index]);
    compare(name, layout_of<T>, inputs, layout_of<R>, device.data, host.data, ulps);
}

#define FUNCTION(T, ...) [] __host__ __device__(T a, T b, T c) { return __VA_ARGS__; }
#define CHECK_ON(uniform, T, ulps, ...)                                                                                \
    check_against<T, uniform>(#T " " #__VA_ARGS__, FUNCTION(T, __VA_ARGS__), FUNCTION(T, __VA_ARGS__), ulps)
#define CHECK(T, ...) CHECK_ON(false, T, 0, __VA_ARGS__)
// For what only the device has, or computes less exactly: its expression, then the host's.
#define CHECK_AS(T, ulps, on_device, on_host)                                                                          \
    check_against<T>(                                                                                                  \
        #T " " #on_device, [] __device__(T a, T b, T c) { return on_device; }, [](T a, T b, T c) { return on_host; },  \
        ulps)
