// How a row of a vector table becomes a loop over the lanes.
//
// A row is the mnemonics and a function of one lane. Its parameter types say how the sources are read, and a bool is
// the lane's bit of a mask. It knows nothing of modifiers or of EXEC, which vector_execute.cpp applies.
#pragma once

#include "arithmetic.h"

#include <span>
#include <string_view>
#include <utility>

namespace gfxisa {

struct VectorOperation {
    Clones<LaneFunction> compute;
    Type result;
    bool flagged;
    std::array<Type, 4> sources;
};

// What a row's function cannot say.
enum Traits : u8 {
    accumulates = 1,       // the destination is the last source
    reads_vcc = 2,         // VCC is the last source
    reads_lane_id = 4,     // the lane's number is the last source
    keeps_half = 8,        // a 16-bit result leaves the other half of its register, where older instructions clear it
    saturating = 16,       // the meaning of an integer instruction with the clamp modifier
    always_saturates = 32, // with or without that modifier
    ignores_mode = 64      // it keeps denormals and rounds to nearest, whatever MODE says
};

struct VectorRow {
    std::string_view names;
    VectorOperation operation;
    int traits = 0;
};

std::span<const VectorRow> integer_rows(), float_rows(), extremum_rows(), conversion_rows(), comparison_rows();

// The handler of an instruction whose operands and modifiers are set.
Handler *vector_handler(const Instruction &instruction, int lanes);
// The same for one whose operands are all scalar. A comparison's result goes to SCC.
Handler compute_scalar;
// Whether it has a modifier other than the signs of its sources.
bool is_modified(const Instruction &instruction);

// Between scalar registers and lanes. Each reads its first source, and writes its result.
struct LaneMoves {
    LaneFunction *spread_scalar, *spread_flags, *pack_flags;
};
LaneMoves lane_moves(int lanes);

template <class T> T read_lane(const u32 *source, int lane) {
    if constexpr (std::is_same_v<T, bool>)
        return source[lane] != 0;
    else if constexpr (sizeof(T) == 8)
        return std::bit_cast<T>(u64(source[lane + most_lanes]) << 32 | source[lane]);
    else
        return std::bit_cast<T>(Bits<T>(source[lane]));
}

template <class T> void write_lane(u32 *result, u32 *flags, int lane, T value) {
    if constexpr (std::is_same_v<T, bool>) {
        flags[lane] = value ? ~0u : 0;
    } else if constexpr (is_flagged<T>) {
        write_lane(result, flags, lane, value.value);
        write_lane(result, flags, lane, value.flag);
    } else {
        result[lane] = bits_of(value);
        if constexpr (sizeof(T) == 8)
            result[lane + most_lanes] = bits_of(value) >> 32;
    }
}

// Eight lanes of an operand, in the order 0 1 4 5 2 3 6 7. In that order, two AVX2 shuffles join or part the halves of
// 64-bit values. GCC's own way, by widening and shifting, takes several times as long as the arithmetic.
template <bool wide> struct Shuffled {
    using Octet [[gnu::vector_size(32), gnu::may_alias]] = u32;
    union {
        Octet octets[1 + wide];
        std::conditional_t<wide, u64, u32> values[8];
    };

    static Shuffled load(const u32 *from) {
        const Octet *low = reinterpret_cast<const Octet *>(from), *high = low + most_lanes / 8;
        if constexpr (wide)
            return {{{__builtin_shufflevector(*low, *high, 0, 8, 1, 9, 4, 12, 5, 13),
                      __builtin_shufflevector(*low, *high, 2, 10, 3, 11, 6, 14, 7, 15)}}};
        else
            return {{{__builtin_shufflevector(*low, *low, 0, 1, 4, 5, 2, 3, 6, 7)}}};
    }

    void store(u32 *to) const {
        Octet *low = reinterpret_cast<Octet *>(to), *high = low + most_lanes / 8;
        if constexpr (wide) {
            *low = __builtin_shufflevector(octets[0], octets[1], 0, 2, 8, 10, 4, 6, 12, 14);
            *high = __builtin_shufflevector(octets[0], octets[1], 1, 3, 9, 11, 5, 7, 13, 15);
        } else {
            *low = __builtin_shufflevector(octets[0], octets[0], 0, 1, 4, 5, 2, 3, 6, 7);
        }
    }

    template <class T> T read(int lane) const {
        if constexpr (wide)
            return std::bit_cast<T>(values[lane]);
        else
            return read_lane<T>(values, lane);
    }

    template <class T> void write(u32 *flags, int lane, T value) {
        if constexpr (!wide) {
            write_lane(values, flags, lane, value);
        } else if constexpr (is_flagged<T>) {
            write(flags, lane, value.value);
            write_lane(nullptr, flags, lane, value.flag);
        } else {
            values[lane] = bits_of(value);
        }
    }
};

template <class T> inline constexpr bool is_wide_value = is_wide(type_of<T>);

template <class F, class Indices, class... Sources> struct Lanewise;
template <class F, size_t... index, class... Sources> struct Lanewise<F, std::index_sequence<index...>, Sources...> {
    static void run_half(const u32 *const *from, u32 *flags, u32 *result, size_t first) {
        EACH_LANE(lane, fewest_lanes)
        write_lane(result + first, flags + first, lane, F{}(read_lane<Sources>(from[index] + first, lane)...));
    }

    static void run(const u32 *a, const u32 *b, const u32 *c, u32 *flags, u32 *result, int lanes) {
        const u32 *const from[] = {a, b, c, flags};
        each_half(lanes, [&](size_t first) { run_half(from, flags, result, first); });
    }

    static void run_shuffled(const u32 *a, const u32 *b, const u32 *c, u32 *flags, u32 *result, int lanes) {
        using Result = std::invoke_result_t<F, Sources...>;
        const u32 *const from[] = {a, b, c, flags};
        auto run_eight = [&](size_t first, const Shuffled<is_wide_value<Sources>> &...sources) {
            Shuffled<is_wide_value<Result>> results;
            Shuffled<false> raised;
#pragma GCC unroll 1 // or it is unrolled before it can be vectorised
            for (int lane = 0; lane < 8; ++lane)
                results.write(raised.values, lane, F{}(sources.template read<Sources>(lane)...));
            if constexpr (!std::is_same_v<Result, bool>)
                results.store(result + first);
            if constexpr (is_flagged<Result>)
                raised.store(flags + first);
        };
        for (size_t first = 0; first < size_t(lanes); first += 8)
            run_eight(first, Shuffled<is_wide_value<Sources>>::load(from[index] + first)...);
    }
};

template <bool clone, class F, class Result, class... Sources>
constexpr VectorOperation describe(Result (F::*)(Sources...) const) {
    using Loops = Lanewise<F, std::index_sequence_for<Sources...>, Sources...>;
    static_assert(sizeof...(Sources) < 4 || !is_flagged<Result>);
    constexpr LaneFunction *run = Loops::run;
    VectorOperation operation{{}, type_of<Result>, is_flagged<Result>, {type_of<Sources>...}};
    if constexpr (clone && (is_wide_value<Result> || ... || is_wide_value<Sources>))
        operation.compute = cloned_up_to_avx2<run, &Loops::run_shuffled>;
    else if constexpr (clone)
        operation.compute = cloned<run>;
    else
        operation.compute = {{run, run, run}};
    return operation;
}

template <class F> constexpr VectorOperation op(F) { return describe<true>(&F::operator()); }

template <class Usual, class Quick, class General, class Indices, class... Sources> struct Shortcut;
template <class Usual, class Quick, class General, size_t... index, class... Sources>
struct Shortcut<Usual, Quick, General, std::index_sequence<index...>, Sources...> {
    template <class F> using Loops = Lanewise<F, std::index_sequence<index...>, Sources...>;

    static void run(const u32 *a, const u32 *b, const u32 *c, u32 *flags, u32 *result, int lanes) {
        const u32 *const from[] = {a, b, c, flags};
        each_half(lanes, [&](size_t first) {
            u32 unusual = 0;
            EACH_LANE(lane, fewest_lanes)
            unusual |= Usual{}(read_lane<Sources>(from[index] + first, lane)...) ? 0 : ~0u;
            unusual ? Loops<General>::run_half(from, flags, result, first)
                    : Loops<Quick>::run_half(from, flags, result, first);
        });
    }
};

// For a meaning that is mostly special cases. `Quick` must equal `General` wherever `Usual` holds.
template <class General, class Usual, class Quick> constexpr VectorOperation op(General, Usual, Quick) {
    VectorOperation operation = describe<false>(&General::operator());
    [&]<class Result, class... Sources>(Result (General::*)(Sources...) const) {
        operation.compute =
            cloned<&Shortcut<Usual, Quick, General, std::index_sequence_for<Sources...>, Sources...>::run>;
    }(&General::operator());
    return operation;
}

// For what is seldom run or gains nothing from wider vectors. It is compiled once, which keeps the build short.
template <class F> constexpr VectorOperation rare(F) { return describe<false>(&F::operator()); }

} // namespace gfxisa
