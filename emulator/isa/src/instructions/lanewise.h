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
    accumulates = 1,   // the destination is the last source
    reads_vcc = 2,     // VCC is the last source
    reads_lane_id = 4, // the lane's number is the last source
    keeps_half = 8,    // a 16-bit result leaves the other half of its register, where older instructions clear it
    saturating = 16,   // the meaning of an integer instruction with the clamp modifier
    ignores_mode = 32  // it keeps denormals and rounds to nearest, whatever MODE says
};

struct VectorRow {
    std::string_view names;
    VectorOperation operation;
    int traits = 0;
};

std::span<const VectorRow> integer_rows(), float_rows(), conversion_rows(), comparison_rows();

// The handler of an instruction whose operands and modifiers are set.
Handler *vector_handler(const Instruction &instruction);

template <class T> T read_lane(const u32 *source, int lane) {
    if constexpr (std::is_same_v<T, bool>)
        return source[lane] != 0;
    else if constexpr (sizeof(T) == 8)
        return std::bit_cast<T>(u64(source[lane + lanes]) << 32 | source[lane]);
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
            result[lane + lanes] = bits_of(value) >> 32;
    }
}

template <class F, class Indices, class... Sources> struct Lanewise;
template <class F, size_t... index, class... Sources> struct Lanewise<F, std::index_sequence<index...>, Sources...> {
    static void run(const u32 *a, const u32 *b, const u32 *c, const u32 *d, u32 *result, u32 *flags) {
        const u32 *const from[] = {a, b, c, d};
        EACH_LANE(lane) write_lane(result, flags, lane, F{}(read_lane<Sources>(from[index], lane)...));
    }
};

template <bool clone, class F, class Result, class... Sources>
constexpr VectorOperation describe(Result (F::*)(Sources...) const) {
    constexpr LaneFunction *run = Lanewise<F, std::index_sequence_for<Sources...>, Sources...>::run;
    VectorOperation operation{{}, type_of<Result>, is_flagged<Result>, {type_of<Sources>...}};
    if constexpr (clone)
        operation.compute = cloned<run>;
    else
        operation.compute = {{run, run, run}};
    return operation;
}

template <class F> constexpr VectorOperation op(F) { return describe<true>(&F::operator()); }

// For what is seldom run or gains nothing from wider vectors. It is compiled once, which keeps the build short.
template <class F> constexpr VectorOperation rare(F) { return describe<false>(&F::operator()); }

} // namespace gfxisa
