// The classes and operators of <cuda_fp16.h> and <cuda_bf16.h>. Included once by each, with these defined:
//   GFXFORGE_ONE, GFXFORGE_TWO   the type, and its pair
//   GFXFORGE_FORMAT              its format, of conversions.h
//   GFXFORGE_OTHER               the other header's type
//   GFXFORGE_CONVERSIONS, GFXFORGE_OPERATORS, GFXFORGE_PAIR_OPERATORS   unless the project has switched them off
#include "narrow_arithmetic.h"

#define GFXFORGE_PASTE(type, suffix) type##suffix
#define GFXFORGE_RAW(type) GFXFORGE_PASTE(type, _raw)

struct alignas(2) GFXFORGE_ONE {
protected:
    using Raw = GFXFORGE_RAW(GFXFORGE_ONE);
    unsigned short __x;

public:
    GFXFORGE_ONE() = default;
    GFXFORGE_BOTH constexpr GFXFORGE_ONE(const Raw &raw) : __x(raw.x) {}
    GFXFORGE_BOTH GFXFORGE_ONE &operator=(const Raw &raw) { return __x = raw.x, *this; }
    GFXFORGE_BOTH volatile GFXFORGE_ONE &operator=(const Raw &raw) volatile {
        __x = raw.x;
        return *this;
    }
    GFXFORGE_BOTH volatile GFXFORGE_ONE &operator=(const volatile Raw &raw) volatile {
        __x = raw.x;
        return *this;
    }
    GFXFORGE_BOTH operator Raw() const { return {__x}; }
    GFXFORGE_BOTH operator Raw() const volatile { return {__x}; }

#ifdef GFXFORGE_CONVERSIONS
#define GFXFORGE_FROM(T)                                                                                               \
    GFXFORGE_BOTH GFXFORGE_ONE(T x) : __x(gfxforge::narrow<GFXFORGE_FORMAT>(x)) {}                                     \
    GFXFORGE_BOTH GFXFORGE_ONE &operator=(T x) { return *this = GFXFORGE_ONE(x); }
#define GFXFORGE_TO(T)                                                                                                 \
    GFXFORGE_BOTH operator T() const {                                                                                 \
        return gfxforge::to_integer<T, gfxforge::rz>(gfxforge::widen<GFXFORGE_FORMAT>(__x));                           \
    }
#define GFXFORGE_BOTH_WAYS(T)                                                                                          \
    GFXFORGE_FROM(T)                                                                                                   \
    GFXFORGE_TO(T) GFXFORGE_FROM(unsigned T) GFXFORGE_TO(unsigned T)
    GFXFORGE_FROM(float)
    GFXFORGE_FROM(double)
    GFXFORGE_BOTH_WAYS(short)
    GFXFORGE_BOTH_WAYS(int)
    GFXFORGE_BOTH_WAYS(long)
    GFXFORGE_BOTH_WAYS(long long)
    GFXFORGE_TO(char)
    GFXFORGE_TO(signed char)
    GFXFORGE_TO(unsigned char)
#undef GFXFORGE_BOTH_WAYS
#undef GFXFORGE_TO
#undef GFXFORGE_FROM
    GFXFORGE_BOTH operator float() const { return gfxforge::widen<GFXFORGE_FORMAT>(__x); }
    GFXFORGE_BOTH constexpr operator bool() const { return __x & 0x7fff; }
    template <class T, std::enable_if_t<std::is_same_v<T, GFXFORGE_OTHER>, int> = 0>
    GFXFORGE_BOTH explicit GFXFORGE_ONE(T other) : GFXFORGE_ONE(gfxforge::narrowed::value(other)) {}
#endif
};

struct alignas(4) GFXFORGE_TWO {
    GFXFORGE_ONE x, y;

    GFXFORGE_TWO() = default;
    GFXFORGE_BOTH constexpr GFXFORGE_TWO(const GFXFORGE_ONE &low, const GFXFORGE_ONE &high) : x(low), y(high) {}
    GFXFORGE_BOTH GFXFORGE_TWO(const GFXFORGE_RAW(GFXFORGE_TWO) & raw)
        : x(GFXFORGE_RAW(GFXFORGE_ONE){raw.x}), y(GFXFORGE_RAW(GFXFORGE_ONE){raw.y}) {}
    GFXFORGE_BOTH operator GFXFORGE_RAW(GFXFORGE_TWO)() const {
        return gfxforge::as<GFXFORGE_RAW(GFXFORGE_TWO)>(*this);
    }
};

#define GFXFORGE_ARITHMETIC(T, op, name)                                                                               \
    GFXFORGE_ANYWHERE T operator op(const T &x, const T &y) { return gfxforge::narrowed::name(x, y); }                 \
    GFXFORGE_ANYWHERE T &operator op## = (T & x, const T &y) { return x = gfxforge::narrowed::name(x, y); }
#define GFXFORGE_STEP(T, op, name, one)                                                                                \
    GFXFORGE_ANYWHERE T &operator op(T &x) { return x = gfxforge::narrowed::name(x, gfxforge::as<T>(one)); }           \
    GFXFORGE_ANYWHERE T operator op(T &x, int) {                                                                       \
        T before = x;                                                                                                  \
        op x;                                                                                                          \
        return before;                                                                                                 \
    }
// `halves` has a 1 in each of the type's halves.
#define GFXFORGE_ALL(T, Word, halves)                                                                                  \
    GFXFORGE_ARITHMETIC(T, +, add)                                                                                     \
    GFXFORGE_ARITHMETIC(T, -, sub)                                                                                     \
    GFXFORGE_ARITHMETIC(T, *, mul)                                                                                     \
    GFXFORGE_ARITHMETIC(T, /, div)                                                                                     \
    GFXFORGE_STEP(T, ++, add, (Word)(GFXFORGE_FORMAT::one * halves))                                                   \
    GFXFORGE_STEP(T, --, sub, (Word)(GFXFORGE_FORMAT::one * halves))                                                   \
    GFXFORGE_ANYWHERE T operator+(const T &x) { return x; }                                                            \
    GFXFORGE_ANYWHERE T operator-(const T &x) {                                                                        \
        return gfxforge::as<T>((Word)(gfxforge::as<Word>(x) ^ 0x8000u * halves));                                      \
    }                                                                                                                  \
    GFXFORGE_COMPARISON(T, ==)                                                                                         \
    GFXFORGE_COMPARISON(T, !=)                                                                                         \
    GFXFORGE_COMPARISON(T, <)                                                                                          \
    GFXFORGE_COMPARISON(T, <=)                                                                                         \
    GFXFORGE_COMPARISON(T, >)                                                                                          \
    GFXFORGE_COMPARISON(T, >=)
#define GFXFORGE_HOLDS(x, op, y) (gfxforge::narrowed::value(x) op gfxforge::narrowed::value(y))

#ifdef GFXFORGE_OPERATORS
#define GFXFORGE_COMPARISON(T, op)                                                                                     \
    GFXFORGE_ANYWHERE bool operator op(const T &x, const T &y) { return GFXFORGE_HOLDS(x, op, y); }
GFXFORGE_ALL(GFXFORGE_ONE, unsigned short, 1)
#undef GFXFORGE_COMPARISON
#endif

#ifdef GFXFORGE_PAIR_OPERATORS
// It must hold for both halves, even for `!=`.
#define GFXFORGE_COMPARISON(T, op)                                                                                     \
    GFXFORGE_ANYWHERE bool operator op(const T &a, const T &b) {                                                       \
        return GFXFORGE_HOLDS(a.x, op, b.x) && GFXFORGE_HOLDS(a.y, op, b.y);                                           \
    }
GFXFORGE_ALL(GFXFORGE_TWO, unsigned, 0x10001)
#undef GFXFORGE_COMPARISON
#endif

#undef GFXFORGE_HOLDS
#undef GFXFORGE_ALL
#undef GFXFORGE_STEP
#undef GFXFORGE_ARITHMETIC
#undef GFXFORGE_RAW
#undef GFXFORGE_PASTE
#undef GFXFORGE_PAIR_OPERATORS
#undef GFXFORGE_OPERATORS
#undef GFXFORGE_CONVERSIONS
#undef GFXFORGE_OTHER
