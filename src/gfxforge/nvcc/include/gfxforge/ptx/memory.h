// PTX's loads, stores, atomics and fences.
#pragma once
#include "../address_spaces.h"
#include "floats.h"

namespace gfxforge::ptx {

template <Modifier space> GFXFORGE_INLINE void *pointer(u64 address) {
    return space == dot_none     ? reinterpret_cast<void *>(address)
           : space == dot_shared ? pointer_to<shared_space>(address)
           : space == dot_local  ? pointer_to<local_space>(address)
                                 : pointer_to<global_space>(address);
}
template <Modifier space> GFXFORGE_INLINE u64 to_generic(u64 address) { return u64(pointer<space>(address)); }
template <Modifier space> GFXFORGE_INLINE u64 from_generic(u64 address) {
    return space == dot_shared  ? address_in<shared_space>(pointer<dot_none>(address))
           : space == dot_local ? address_in<local_space>(pointer<dot_none>(address))
                                : address;
}
template <Modifier space> GFXFORGE_INLINE bool is_in(u64 address) {
    const void *place = pointer<dot_none>(address);
    return space == dot_shared ? __isShared(place) : space == dot_local ? __isLocal(place) : __isGlobal(place);
}

template <Modifier order>
constexpr int memory_order = order == dot_acquire   ? __ATOMIC_ACQUIRE
                             : order == dot_release ? __ATOMIC_RELEASE
                             : order == dot_acq_rel ? __ATOMIC_ACQ_REL
                             : order == dot_sc      ? __ATOMIC_SEQ_CST
                                                    : __ATOMIC_RELAXED;
template <Modifier scope>
constexpr int memory_scope = scope == dot_cta   ? __HIP_MEMORY_SCOPE_WORKGROUP
                             : scope == dot_sys ? __HIP_MEMORY_SCOPE_SYSTEM
                                                : __HIP_MEMORY_SCOPE_AGENT;

template <Modifier order, Modifier scope> GFXFORGE_INLINE void fence() {
    if constexpr (scope == dot_cta)
        __builtin_amdgcn_fence(memory_order<order>, "workgroup");
    else if constexpr (scope == dot_sys)
        __builtin_amdgcn_fence(memory_order<order>, "");
    else
        __builtin_amdgcn_fence(memory_order<order>, "agent");
}

// PTX wants an access aligned to its whole size. This type is, and it may stand for any other.
template <int bytes> struct Piece {
    using Word = Unsigned < bytes<4 ? bytes : 4>;
    typedef Word __attribute__((ext_vector_type(bytes / sizeof(Word)), may_alias)) Whole;
    typedef Unsigned<bytes> __attribute__((may_alias)) Integer;
};

// Code uses these to see, or show, what another block writes or reads, so they pass the compute unit's cache.
template <Modifier order>
constexpr bool is_coherent = order == dot_volatile || order == dot_cg || order == dot_cv || order == dot_wt;

template <class T, int length, Modifier space, Modifier order = dot_none, Modifier scope = dot_sys>
GFXFORGE_INLINE Vector<T, length> load(u64 address) {
    using Result = Vector<T, length>;
    if constexpr (order == dot_relaxed || order == dot_acquire || is_coherent<order>) {
        // Each element is an access of its own, so none need be wider than an atomic one can be.
        using Part = Piece<sizeof(Result) < 8 ? sizeof(Result) : 8>;
        Vector<typename Part::Integer, (sizeof(Result) + 7) / 8> parts;
        auto *from = static_cast<typename Part::Integer *>(pointer<space>(address));
#pragma unroll
        for (auto &part : parts.at)
            part = __hip_atomic_load(from++, memory_order<order>, memory_scope < order == dot_cg ? dot_gpu : scope >);
        return as<Result>(parts);
    } else {
        return as<Result>(*static_cast<typename Piece<sizeof(Result)>::Whole *>(pointer<space>(address)));
    }
}

template <Modifier space, Modifier order, Modifier scope = dot_sys, class Value>
GFXFORGE_INLINE void store(u64 address, Value value) {
    if constexpr (order == dot_relaxed || order == dot_release || is_coherent<order>) {
        using Part = Piece<sizeof(Value) < 8 ? sizeof(Value) : 8>;
        const auto parts = as<Vector<typename Part::Integer, (sizeof(Value) + 7) / 8>>(value);
        auto *to = static_cast<typename Part::Integer *>(pointer<space>(address));
#pragma unroll
        for (auto part : parts.at)
            __hip_atomic_store(to++, part, memory_order<order>, memory_scope < order == dot_cg ? dot_gpu : scope >);
    } else {
        using Whole = typename Piece<sizeof(Value)>::Whole;
        *static_cast<Whole *>(pointer<space>(address)) = __builtin_bit_cast(Whole, value);
    }
}

template <Modifier space, Modifier order, Modifier scope, class T>
GFXFORGE_INLINE T compare_and_swap(u64 address, T expected, T wanted) {
    constexpr Modifier failing = order == dot_acq_rel || order == dot_acquire ? dot_acquire : dot_relaxed;
    __hip_atomic_compare_exchange_strong(static_cast<T *>(pointer<space>(address)), &expected, wanted,
                                         memory_order<order>, memory_order<failing>, memory_scope<scope>);
    return expected;
}

// Replaces a value by `change` of it, and gives the old one.
template <class T, Modifier space, Modifier order, Modifier scope, class Change>
GFXFORGE_INLINE T change_atomically(u64 address, Change change) {
    Unsigned<sizeof(T)> seen = load<decltype(seen), 1, space, dot_relaxed, scope>(address).at[0], old;
    do {
        old = seen;
        seen = compare_and_swap<space, order, scope>(address, old, bits_of(change(as<T>(old))));
    } while (seen != old);
    return as<T>(old);
}

template <Modifier operation, Modifier space, Modifier order, Modifier scope, class T>
GFXFORGE_INLINE T update(u64 address, T b) {
    const auto by = [&](auto change) { return change_atomically<T, space, order, scope>(address, change); };
#define GFXFORGE_ATOMIC(name)                                                                                          \
    return __hip_atomic_##name(static_cast<T *>(pointer<space>(address)), b, memory_order<order>, memory_scope<scope>)
    if constexpr (sizeof(T) == 2)
        return by([&](T old) { return float_add<dot_rn>(old, b); });
    else if constexpr (std::is_class_v<T>)
        return by([&](T old) { return T{float_add<dot_rn>(old.low, b.low), float_add<dot_rn>(old.high, b.high)}; });
    else if constexpr (operation == dot_inc)
        return by([&](T old) { return old >= b ? 0 : old + 1; });
    else if constexpr (operation == dot_dec)
        return by([&](T old) { return old == 0 || old > b ? b : old - 1; });
    else if constexpr (operation == dot_add)
        GFXFORGE_ATOMIC(fetch_add);
    else if constexpr (operation == dot_min)
        GFXFORGE_ATOMIC(fetch_min);
    else if constexpr (operation == dot_max)
        GFXFORGE_ATOMIC(fetch_max);
    else if constexpr (operation == dot_and)
        GFXFORGE_ATOMIC(fetch_and);
    else if constexpr (operation == dot_or)
        GFXFORGE_ATOMIC(fetch_or);
    else if constexpr (operation == dot_xor)
        GFXFORGE_ATOMIC(fetch_xor);
    else
        GFXFORGE_ATOMIC(exchange);
#undef GFXFORGE_ATOMIC
}
template <Modifier operation, Modifier space, Modifier order, Modifier scope, class T, int length>
GFXFORGE_INLINE void update(u64 address, Vector<T, length> b) {
#pragma unroll
    for (int index = 0; index < length; ++index)
        update<operation, space, order, scope>(address + index * sizeof(T), b.at[index]);
}

// Reads `given` bytes and no more, as the rest may lie past the end of an array, and fills up with zeros.
template <int words> GFXFORGE_INLINE void copy_words(u64 to, u64 from, u32 given) {
    Vector<u32, words> value{};
    if (given >= sizeof value) {
        value = load<u32, words, dot_global>(from);
    } else {
#pragma nounroll
        for (u32 byte = 0; byte < given; ++byte) {
            const u32 moved = u32(load<u8, 1, dot_global>(from + byte).at[0]) << byte % 4 * 8;
#pragma unroll
            for (u32 word = 0; word < words; ++word)
                value.at[word] |= word == byte / 4 ? moved : 0;
        }
    }
    store<dot_shared, dot_none>(to, value);
}
__device__ void copy_has_another_size() __attribute__((error("invalid PTX: cp.async copies 4, 8 or 16 bytes")));
GFXFORGE_INLINE void copy_to_shared(u64 to, u64 from, u32 size, u32 given) {
    if (__builtin_constant_p(size) && size != 4 && size != 8 && size != 16)
        copy_has_another_size();
    size == 4   ? copy_words<1>(to, from, given)
    : size == 8 ? copy_words<2>(to, from, given)
                : copy_words<4>(to, from, given);
}

} // namespace gfxforge::ptx
