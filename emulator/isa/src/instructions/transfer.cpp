// Loads, stores and atomics.
#include "transfer.h"

#include "floating.h"
#include "lanewise.h"

#include <atomic>

namespace gfxisa {
namespace {

// An element moves in one host instruction, so that another thread never sees half of it.
template <class T> struct [[gnu::packed, gnu::may_alias]] Unaligned {
    T value;
};
using Quad = u32 __attribute__((vector_size(16)));

template <class T> T read(u64 address) { return reinterpret_cast<const volatile Unaligned<T> *>(address)->value; }
template <class T> void write(u64 address, T value) {
    reinterpret_cast<volatile Unaligned<T> *>(address)->value = value;
}

template <int count> std::array<u32, count> read_dwords(u64 address) {
    if constexpr (count == 3)
        return {read<u32>(address), read<u32>(address + 4), read<u32>(address + 8)};
    else
        return std::bit_cast<std::array<u32, count>>(
            read<std::conditional_t<count == 1, u32, std::conditional_t<count == 2, u64, Quad>>>(address));
}

template <int count> void write_dwords(u64 address, const u32 *data) {
    if constexpr (count == 4)
        write(address, Quad{data[0], data[most_lanes], data[2 * most_lanes], data[3 * most_lanes]});
    else if constexpr (count == 1)
        write(address, data[0]);
    else
        write(address, read_lane<u64>(data, 0));
    if constexpr (count == 3)
        write(address + 8, data[2 * most_lanes]);
}

template <class Visit> void each_lane(const Access &access, Visit visit) {
    const u64 *addresses = access.addresses;
    if (access.active != all_of(most_lanes) && access.active != all_of(fewest_lanes))
        return each_active(access.active, [&](int lane) { visit(lane, addresses[lane]); });
    each_half(std::bit_width(access.active), [&](size_t first) {
#pragma GCC unroll 4
        for (int lane = 0; lane < fewest_lanes; ++lane)
            visit(first + lane, addresses[first + lane]);
    });
}

template <class Visit> void each_consecutive(int lanes, Visit visit) {
    each_half(lanes, [&](size_t first) { EACH_LANE(lane, fewest_lanes) visit(first + lane); });
}

template <int count> void load_consecutive(u32 *registers, u64 address, int lanes) {
    auto *from = reinterpret_cast<const Unaligned<u32> *>(address);
    each_consecutive(lanes, [=](size_t lane) {
#pragma GCC unroll 4
        for (int dword = 0; dword < count; ++dword)
            registers[dword * most_lanes + lane] = from[lane * count + dword].value;
    });
}

template <int count> void store_consecutive(u32 *registers, u64 address, int lanes) {
    auto *to = reinterpret_cast<Unaligned<u32> *>(address);
    each_consecutive(lanes, [=](size_t lane) {
#pragma GCC unroll 4
        for (int dword = 0; dword < count; ++dword)
            to[lane * count + dword].value = registers[dword * most_lanes + lane];
    });
}

template <int count> constexpr Transfer load_dwords() {
    return {Transfer::Load, 4 * count,
            [](const Access &access) {
                each_lane(access, [result = access.result](size_t lane, u64 address) {
                    auto dwords = read_dwords<count>(address);
#pragma GCC unroll 4
                    for (int dword = 0; dword < count; ++dword)
                        result[dword * most_lanes + lane] = dwords[dword];
                });
            },
            cloned<load_consecutive<count>>};
}

template <int count> constexpr Transfer store_dwords() {
    return {Transfer::Store, 4 * count,
            [](const Access &access) {
                each_lane(access, [data = access.data](size_t lane, u64 address) {
                    write_dwords<count>(address, data + lane);
                });
            },
            cloned<store_consecutive<count>>};
}

template <class T> void load_consecutive_parts(u32 *registers, u64 address, int lanes) {
    auto *from = reinterpret_cast<const Unaligned<T> *>(address);
    each_consecutive(lanes, [=](size_t lane) { registers[lane] = from[lane].value; });
}

template <class T, int shift> void store_consecutive_parts(u32 *registers, u64 address, int lanes) {
    auto *to = reinterpret_cast<Unaligned<T> *>(address);
    each_consecutive(lanes, [=](size_t lane) { to[lane].value = registers[lane] >> shift; });
}

template <class T> constexpr Transfer load() {
    return {Transfer::Load, sizeof(T),
            [](const Access &access) {
                each_lane(access,
                          [result = access.result](size_t lane, u64 address) { result[lane] = read<T>(address); });
            },
            cloned<load_consecutive_parts<T>>};
}

// The value is extended to fill `half` of the register. ECC covers whole registers, so with it the rest is cleared.
template <class T, u32 half> constexpr Transfer load() {
    return {Transfer::Load,
            sizeof(T),
            [](const Access &access) {
                each_lane(
                    access, [result = access.result, kept = access.sramecc ? 0 : ~half](size_t lane, u64 address) {
                        result[lane] = (u32(read<T>(address)) << std::countr_zero(half) & half) | (result[lane] & kept);
                    });
            },
            {},
            Transfer::None,
            ~half};
}

template <class T, int shift = 0> constexpr Transfer store() {
    return {Transfer::Store, sizeof(T),
            [](const Access &access) {
                each_lane(access,
                          [data = access.data](size_t lane, u64 address) { write(address, T(data[lane] >> shift)); });
            },
            cloned<store_consecutive_parts<T, shift>>};
}

constexpr auto exchange = [](auto, auto data) { return data; };

template <class T, class F> constexpr Transfer::Update update_of() {
    return !std::is_integral_v<T>                        ? Transfer::Real
           : std::is_same_v<const F, decltype(exchange)> ? Transfer::Swap
           : std::is_invocable_v<F, T, T>                ? Transfer::Integer
                                                         : Transfer::CompareSwap;
}

// Replaces memory with F(old, data), or with F(old, data, compare), and gives each lane the old value.
template <class T, class F> constexpr Transfer atomic(F) {
    return {Transfer::Atomic,
            sizeof(T),
            [](const Access &access) {
                each_active(access.active, [&](int lane) {
                    auto updated = [&](Bits<T> old) {
                        T data = read_lane<T>(access.data, lane);
                        if constexpr (std::is_invocable_v<F, T, T>)
                            return bits_of<T>(F{}(from_bits<T>(old), data));
                        else
                            return bits_of<T>(F{}(from_bits<T>(old), data, read_lane<T>(access.compare, lane)));
                    };
                    std::atomic_ref memory(*reinterpret_cast<Bits<T> *>(access.addresses[lane]));
                    Bits<T> old = memory.load(std::memory_order_relaxed);
                    while (!memory.compare_exchange_weak(old, updated(old))) {
                    }
                    write_lane(access.result, nullptr, lane, old);
                });
            },
            {},
            update_of<T, F>()};
}

constexpr auto compare_exchange = [](auto old, auto data, auto expected) { return old == expected ? data : old; };
constexpr auto add = [](auto old, auto data) { return old + data; };
constexpr auto subtract = [](auto old, auto data) { return old - data; };
constexpr auto smaller = [](auto old, auto data) { return least(old, data); };
constexpr auto larger = [](auto old, auto data) { return greatest(old, data); };
constexpr auto smaller_number = [](auto old, auto data) { return min_number(old, data); };
constexpr auto larger_number = [](auto old, auto data) { return max_number(old, data); };
constexpr auto bit_and = [](auto old, auto data) { return old & data; };
constexpr auto bit_or = [](auto old, auto data) { return old | data; };
constexpr auto bit_xor = [](auto old, auto data) { return old ^ data; };
constexpr auto increment = [](auto old, auto limit) { return old >= limit ? 0 : old + 1; };
constexpr auto decrement = [](auto old, auto limit) { return old == 0 || old > limit ? limit : old - 1; };
constexpr auto subtract_from = [](auto old, auto data) { return data - old; };
constexpr auto subtract_to_zero = [](auto old, auto data) { return old - least(old, data); };
constexpr auto subtract_if_enough = [](auto old, auto data) { return old >= data ? old - data : old; };
constexpr auto add_f16s = [](Pair<f16> a, Pair<f16> b) { return Pair{f16(a.low + b.low), f16(a.high + b.high)}; };
constexpr auto add_bf16s = [](Pair<bf16> a, Pair<bf16> b) {
    return Pair{bf16::nearest(a.low + b.low), bf16::nearest(a.high + b.high)};
};

constexpr u32 low = 0xffff, high = 0xffff0000;

// clang-format off
constexpr struct {
    std::string_view names; // in global memory and in the LDS, which gfx11 renamed
    Transfer transfer;
} table[] = {
    {"load_dword load_b32 read_b32", load_dwords<1>()},
    {"load_dwordx2 load_b64 read_b64", load_dwords<2>()},
    {"load_dwordx3 load_b96 read_b96", load_dwords<3>()},
    {"load_dwordx4 load_b128 read_b128", load_dwords<4>()},
    {"load_ubyte load_u8 read_u8", load<u8>()},
    {"load_sbyte load_i8 read_i8", load<i8>()},
    {"load_ushort load_u16 read_u16", load<u16>()},
    {"load_sshort load_i16 read_i16", load<i16>()},
    {"load_ubyte_d16 load_d16_u8 load_u8_d16 read_u8_d16", load<u8, low>()},
    {"load_sbyte_d16 load_d16_i8 load_i8_d16 read_i8_d16", load<i8, low>()},
    {"load_short_d16 load_d16_b16 load_u16_d16 read_u16_d16", load<u16, low>()},
    {"load_ubyte_d16_hi load_d16_hi_u8 load_u8_d16_hi read_u8_d16_hi", load<u8, high>()},
    {"load_sbyte_d16_hi load_d16_hi_i8 load_i8_d16_hi read_i8_d16_hi", load<i8, high>()},
    {"load_short_d16_hi load_d16_hi_b16 load_u16_d16_hi read_u16_d16_hi", load<u16, high>()},

    {"store_dword store_b32 write_b32", store_dwords<1>()},
    {"store_dwordx2 store_b64 write_b64", store_dwords<2>()},
    {"store_dwordx3 store_b96 write_b96", store_dwords<3>()},
    {"store_dwordx4 store_b128 write_b128", store_dwords<4>()},
    {"store_byte store_b8 write_b8", store<u8>()},
    {"store_short store_b16 write_b16", store<u16>()},
    {"store_byte_d16_hi store_d16_hi_b8 store_b8_d16_hi write_b8_d16_hi", store<u8, 16>()},
    {"store_short_d16_hi store_d16_hi_b16 store_b16_d16_hi write_b16_d16_hi", store<u16, 16>()},

    {"atomic_swap atomic_swap_b32 wrxchg_b32 storexchg_b32", atomic<u32>(exchange)},
    {"atomic_swap_x2 atomic_swap_b64 wrxchg_b64 storexchg_b64", atomic<u64>(exchange)},
    {"atomic_cmpswap atomic_cmpswap_b32 cmpst_b32 cmpstore_b32", atomic<u32>(compare_exchange)},
    {"atomic_cmpswap_x2 atomic_cmpswap_b64 cmpst_b64 cmpstore_b64", atomic<u64>(compare_exchange)},
    {"atomic_add atomic_add_u32 add_u32", atomic<u32>(add)},
    {"atomic_add_x2 atomic_add_u64 add_u64", atomic<u64>(add)},
    {"atomic_sub atomic_sub_u32 sub_u32", atomic<u32>(subtract)},
    {"atomic_sub_x2 atomic_sub_u64 sub_u64", atomic<u64>(subtract)},
    {"atomic_smin atomic_min_i32 min_i32", atomic<i32>(smaller)},
    {"atomic_smin_x2 atomic_min_i64 min_i64", atomic<i64>(smaller)},
    {"atomic_umin atomic_min_u32 min_u32", atomic<u32>(smaller)},
    {"atomic_umin_x2 atomic_min_u64 min_u64", atomic<u64>(smaller)},
    {"atomic_smax atomic_max_i32 max_i32", atomic<i32>(larger)},
    {"atomic_smax_x2 atomic_max_i64 max_i64", atomic<i64>(larger)},
    {"atomic_umax atomic_max_u32 max_u32", atomic<u32>(larger)},
    {"atomic_umax_x2 atomic_max_u64 max_u64", atomic<u64>(larger)},
    {"atomic_and atomic_and_b32 and_b32", atomic<u32>(bit_and)},
    {"atomic_and_x2 atomic_and_b64 and_b64", atomic<u64>(bit_and)},
    {"atomic_or atomic_or_b32 or_b32", atomic<u32>(bit_or)},
    {"atomic_or_x2 atomic_or_b64 or_b64", atomic<u64>(bit_or)},
    {"atomic_xor atomic_xor_b32 xor_b32", atomic<u32>(bit_xor)},
    {"atomic_xor_x2 atomic_xor_b64 xor_b64", atomic<u64>(bit_xor)},
    {"atomic_inc atomic_inc_u32 inc_u32", atomic<u32>(increment)},
    {"atomic_inc_x2 atomic_inc_u64 inc_u64", atomic<u64>(increment)},
    {"atomic_dec atomic_dec_u32 dec_u32", atomic<u32>(decrement)},
    {"atomic_dec_x2 atomic_dec_u64 dec_u64", atomic<u64>(decrement)},
    {"rsub_u32", atomic<u32>(subtract_from)},
    {"rsub_u64", atomic<u64>(subtract_from)},
    {"atomic_csub_u32 atomic_sub_clamp_u32 sub_clamp_u32", atomic<u32>(subtract_to_zero)},
    {"atomic_cond_sub_u32 cond_sub_u32", atomic<u32>(subtract_if_enough)},
    {"atomic_add_f32 add_f32", atomic<f32>(add)},
    {"atomic_add_f64 add_f64", atomic<f64>(add)},
    {"min_f32 min_num_f32 atomic_min_f32 atomic_min_num_f32", atomic<f32>(smaller_number)},
    {"max_f32 max_num_f32 atomic_max_f32 atomic_max_num_f32", atomic<f32>(larger_number)},
    {"atomic_min_f64 min_f64 min_num_f64 atomic_min_num_f64", atomic<f64>(smaller_number)},
    {"atomic_max_f64 max_f64 max_num_f64 atomic_max_num_f64", atomic<f64>(larger_number)},
    {"atomic_pk_add_f16 pk_add_f16", atomic<Pair<f16>>(add_f16s)},
    {"atomic_pk_add_bf16 pk_add_bf16", atomic<Pair<bf16>>(add_bf16s)},
};
// clang-format on

constexpr Transfer flushing_add = atomic<f32>([](f32 old, f32 data) { return flushed(flushed(old) + flushed(data)); });

} // namespace

const Transfer *find_transfer(std::string_view name, const Processor &processor) {
    if (name == "atomic_add_f32" && processor.has(Capability::FlushesAtomicDenormals))
        return &flushing_add;
    auto *row = find_row(table, name);
    return row ? &row->transfer : nullptr;
}

} // namespace gfxisa
