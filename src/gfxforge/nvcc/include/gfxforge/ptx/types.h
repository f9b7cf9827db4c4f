// PTX's types and modifiers, and how values pass between variables, registers and instructions.
#pragma once
#include "../conversions.h"
#include "../lanes.h"

namespace gfxforge::ptx {

// clang-format off
enum Modifier {
    dot_none,
    dot_lo, dot_hi, dot_l, dot_r, dot_clamp, dot_wrap, dot_sat,
    dot_f4e, dot_b4e, dot_rc8, dot_ecl, dot_ecr, dot_rc16,
    dot_add, dot_sub, dot_absdiff, dot_avrg, dot_min, dot_max, dot_and, dot_or, dot_xor, dot_inc, dot_dec, dot_exch,
    dot_rn, dot_rz, dot_rm, dot_rp, dot_rni, dot_rzi, dot_rmi, dot_rpi, dot_rna,
    dot_eq, dot_ne, dot_lt, dot_le, dot_gt, dot_ge, dot_ls, dot_hs,
    dot_equ, dot_neu, dot_ltu, dot_leu, dot_gtu, dot_geu, dot_num, dot_nan,
    dot_finite, dot_infinite, dot_number, dot_notanumber, dot_normal, dot_subnormal,
    dot_global, dot_shared, dot_local, dot_const,
    dot_weak, dot_volatile, dot_ca, dot_cg, dot_cs, dot_lu, dot_cv, dot_wb, dot_wt,
    dot_relaxed, dot_acquire, dot_release, dot_acq_rel, dot_sc, dot_cta, dot_gpu, dot_gl, dot_sys,
    dot_up, dot_down, dot_bfly, dot_idx, dot_all, dot_any, dot_uni, dot_ballot,
};
// clang-format on

using pred = bool;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using s8 = signed char;
using s16 = short;
using s32 = int;
using s64 = long long;
using b8 = u8;
using b16 = u16;
using b32 = u32;
using b64 = u64;
using b128 = unsigned __int128;
using f32 = float;
using f64 = double;

template <class F> struct Narrow {
    using Format = F;
    typename F::Bits bits;
};
using f16 = Narrow<F16>;
using bf16 = Narrow<BF16>;
using e4m3 = Narrow<E4M3>;
using e5m2 = Narrow<E5M2>;
struct tf32 {
    u32 bits;
};

template <class T> struct Pair {
    using Half = T;
    T low, high;
};
using u16x2 = Pair<u16>;
using s16x2 = Pair<s16>;
using f16x2 = Pair<f16>;
using bf16x2 = Pair<bf16>;
using e4m3x2 = Pair<e4m3>;
using e5m2x2 = Pair<e5m2>;

template <class T, int length> struct Vector {
    T at[length];
};

// The result of an instruction that may be written `d|p`.
template <class T> struct WithPredicate {
    T value;
    bool holds;
};

template <int bytes>
using Unsigned = std::conditional_t<
    bytes == 1, u8,
    std::conditional_t<bytes == 2, u16,
                       std::conditional_t<bytes == 4, u32, std::conditional_t<bytes == 8, u64, b128>>>>;
template <class T> constexpr int width = 8 * sizeof(T);

using gfxforge::as;

template <class Register, class T> GFXFORGE_INLINE Register from_variable(T value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
        return Register(value);
    } else {
        static_assert(sizeof(T) == sizeof(Register), "an asm operand has another size than its constraint implies");
        return as<Register>(value);
    }
}
template <class T, class Register> GFXFORGE_INLINE void to_variable(T &variable, Register value) {
    static_assert(sizeof(T) == sizeof(Register), "an asm operand has another size than its constraint implies");
    variable = as<std::remove_cv_t<T>>(value);
}

template <class T, class Register> GFXFORGE_INLINE T from_register(Register bits) {
    return as<T>(Unsigned<sizeof(T)>(bits));
}
// A wider register is filled with the sign of a signed integer, and else with zeros.
template <class Register, class T> GFXFORGE_INLINE Register to_register(T value) {
    if constexpr (std::is_integral_v<T> && std::is_signed_v<T> && sizeof(T) < 4 && sizeof(T) < sizeof(Register)) {
        // If it sees a word's top byte extended and then copied by bytes, LLVM 22 rotates the word instead.
        s32 extended = value;
        __asm__("" : "+v"(extended));
        return Register(extended);
    } else if constexpr (std::is_integral_v<T>) {
        return Register(value);
    } else {
        return as<Unsigned<sizeof(T)>>(value);
    }
}
template <class T> GFXFORGE_INLINE T from_constant(s64 value) {
    if constexpr (std::is_class_v<T>)
        return from_register<T>(value);
    else
        return T(value);
}

template <class Meaning, class T, class... More>
GFXFORGE_INLINE Pair<T> pairwise(Meaning meaning, Pair<T> a, More... b) {
    return {meaning(a.low, b.low...), meaning(a.high, b.high...)};
}

// Keeps the compiler from moving loads and stores past a statement.
GFXFORGE_INLINE void keep_order() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }

template <class T> GFXFORGE_INLINE void mention(T &&) {}

GFXFORGE_BOTH constexpr bool is_text(const char *left, const char *right) {
    return *left == *right && (!*left || is_text(left + 1, right + 1));
}

template <Modifier test, class T> GFXFORGE_INLINE bool is_true(T a, T b) {
    // clang-format off
    switch (test) {
    case dot_eq: return a == b;
    case dot_ne: return a < b || a > b;
    case dot_lt: case dot_lo: return a < b;
    case dot_le: case dot_ls: return a <= b;
    case dot_gt: case dot_hi: return a > b;
    case dot_ge: case dot_hs: return a >= b;
    case dot_equ: return !(a < b || a > b);
    case dot_neu: return a != b;
    case dot_ltu: return !(a >= b);
    case dot_leu: return !(a > b);
    case dot_gtu: return !(a <= b);
    case dot_geu: return !(a < b);
    case dot_num: return a == a && b == b;
    default: return a != a || b != b;
    }
    // clang-format on
}

} // namespace gfxforge::ptx
