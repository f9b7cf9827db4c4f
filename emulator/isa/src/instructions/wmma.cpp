// The dense matrix instructions of the 32-lane cards: D = A B + C, with 16 rows and columns. EXEC does not apply.
//
// Lane i of each group of 16 holds part of row i of A, and of column i of B, C and D. Where a lane holds the whole
// depth, as on gfx11, the groups hold copies.
#include "families.h"
#include "floating.h"
#include "number_formats.h"

#include <cstdio>

namespace gfxisa {
namespace {

constexpr int side = 16, deepest = 128;

// It is kept in an instruction's immediate.
struct Form {
    Number a : 4, b : 4, c : 4, d : 4;
    u32 depth : 8;
    u32 negate_even : 2, negate_odd : 2; // elements of A, and of B
    bool copies : 1;
    bool high : 1; // with copies, a 16-bit sum has a register to itself, and is in this half
    bool clamp : 1;
};

// A denormal is scaled into place, so this vectorises where a conversion from _Float16 does not.
f32 widened_half(u32 code) {
    u32 shifted = (code & 0x7fff) << 13, finite = bits_of(from_bits<f32>(shifted) * 0x1p112f);
    return from_bits<f32>((shifted >= 0x7c00u << 13 ? shifted | Format<f32>::infinity : finite) | (code & 0x8000)
                                                                                                      << 16);
}

// One element of 16 lanes. Every input, and every sum of integer products, is exact in f32.
void widen(Number number, const u32 *group, u32 element, f32 *to) {
    u32 bits = bits_in(number), up = 32 - bits - element * bits % 32, down = 32 - bits;
    const u32 *from = group + element * bits / 32 * most_lanes;
    if (number == Number::F16) {
        EACH_LANE(lane, side) to[lane] = widened_half(from[lane] << up >> down);
    } else if (number == Number::Bf16 || number == Number::F32) {
        EACH_LANE(lane, side) to[lane] = from_bits<f32>(from[lane] << up >> down << down);
    } else if (is_narrow(number)) {
        std::span values = values_of(number);
        for (int lane = 0; lane < side; ++lane)
            to[lane] = values[packed_element(group, lane, element, bits)];
    } else {
        u32 kept = number == Number::I8 || number == Number::I4 ? ~0u : ~0u >> down;
        EACH_LANE(lane, side) to[lane] = i32((i32(from[lane] << up) >> down) & kept);
    }
}

// A or B, by depth and then by row or column. Copies follow one another.
struct Input {
    Input(Wave &wave, const Instruction &instruction, Form form, int slot) {
        const Operand &operand = instruction.sources[slot];
        Number number = slot ? form.b : form.a;
        int bits = bits_in(number), elements = operand.dwords * 32 / bits;
        int groups = form.copies ? wave.lanes() / side : form.depth / elements;
        // The groups take turns along the depth. How long a turn is shows only where A and B differ in size.
        int turn = std::min(elements, bits < 8 ? 32 : 16);
        for (int group = 0; group < groups; ++group)
            for (int element = 0; element < elements; ++element) {
                f32 *to = values[((element & -turn) * groups) + group * turn + (element & (turn - 1))];
                widen(number, wave.vector(operand.index) + group * side, element, to);
                if ((element % 2 ? form.negate_odd : form.negate_even) >> slot & 1)
                    EACH_LANE(lane, side) to[lane] = -to[lane];
            }
    }
    alignas(64) f32 values[deepest][side];
};

// The row of C or D that a group has in its element `sum`.
int row_of(Form form, int groups, int group, int sum) {
    return form.copies ? sum * groups + group : group % 2 * 8 + group / 2 * 4 + sum;
}

// Among the 16-bit halves, or the dwords, of a lane's registers.
int position_of(Form form, Number number, int sum) {
    return form.copies && bits_in(number) == 16 ? 2 * sum + form.high : sum;
}

void read_addend(Wave &wave, const Operand &c, Form form, int group, int sum, f32 *to) {
    if (c.kind == Operand::Vector) {
        widen(form.c, wave.vector(c.index) + group * side, position_of(form, form.c, sum), to);
    } else {
        u32 bits = wave.scalar(c);
        std::fill_n(to, side,
                    form.c == Number::F16 ? widened_half(bits) : from_bits<f32>(bits << (32 - bits_in(form.c))));
    }
    EACH_LANE(lane, side) to[lane] = (c.absolute ? std::abs(to[lane]) : to[lane]) * (c.negate ? -1 : 1);
}

void write_floats(u32 *group, Form form, int sum, const f32 *values) {
    if (form.d == Number::F32) {
        EACH_LANE(lane, side) group[sum * most_lanes + lane] = bits_of(values[lane]);
        return;
    }
    int position = position_of(form, form.d, sum), shift = position % 2 * 16;
    u32 *to = group + position / 2 * most_lanes;
    for (int lane = 0; lane < side; ++lane) {
        u32 code = form.d == Number::F16 ? bits_of(f16(values[lane])) : bf16::nearest(values[lane]).bits;
        to[lane] = (to[lane] & ~(0xffffu << shift)) | code << shift;
    }
}

void add_integers(Wave &wave, const Operand &c, Form form, int group, int sum, f32 *products) {
    for (int lane = 0; lane < side; ++lane) {
        i32 addend = c.kind == Operand::Vector ? wave.vector(c.index + sum)[group * side + lane] : wave.scalar(c);
        i64 exact = i64(products[lane]) + addend;
        products[lane] = std::bit_cast<f32>(form.clamp ? saturate<i32>(exact) : i32(exact));
    }
}

// Products are added one at a time, each with one rounding, so every host gives the same bits.
void multiply(Wave &wave, const Instruction &instruction) {
    auto form = std::bit_cast<Form>(instruction.immediate);
    const Input a(wave, instruction, form, 0), b(wave, instruction, form, 1);
    const Operand &c = instruction.sources[2];
    bool integers = is_integer(form.a);
    int groups = wave.lanes() / side, sums = side / groups;
    alignas(64) f32 results[side][side] = {};
    for (int group = 0; group < groups; ++group) {
        f32(*rows)[side] = results + group * sums;
        for (int sum = 0; sum < sums && !integers; ++sum)
            read_addend(wave, c, form, group, sum, rows[sum]);
        for (int first = form.copies ? group * form.depth : 0, k = first; k < first + int(form.depth); ++k)
            for (int sum = 0; sum < sums; ++sum) {
                f32 factor = a.values[k][row_of(form, groups, group, sum)];
                EACH_LANE(lane, side) rows[sum][lane] = std::fma(factor, b.values[k][lane], rows[sum][lane]);
            }
        for (int sum = 0; sum < sums && integers; ++sum)
            add_integers(wave, c, form, group, sum, rows[sum]);
    }
    for (int row = 0; row < side; ++row)
        write_floats(wave.vector(instruction.result.index) + row / sums * side, form, row % sums, results[row]);
}

Number named(std::string_view name, const Processor &processor) {
    if (auto number = number_named(name, processor))
        return *number;
    throw UnknownForm{};
}

Number take_format(Statement &statement, std::string_view modifier) {
    std::string name(statement.take(modifier).value_or("MATRIX_FMT_FP8"));
    remove_part(name, "MATRIX_FMT_"); // a reserved format is written as its number
    std::ranges::transform(name, name.begin(), [](char letter) { return std::tolower(letter); });
    return named(name, statement.processor);
}

// For integers, neg_lo says which inputs are signed. For floats it and neg_hi negate elements, or modify C.
void read_inputs(std::string_view names, Statement &statement, Form &form, Operand &c) {
    u32 low = statement.take_list("neg_lo"), high = statement.take_list("neg_hi");
    if (names.starts_with("iu")) {
        auto number = [&](bool is_signed) {
            return names == "iu8" ? (is_signed ? Number::I8 : Number::U8) : (is_signed ? Number::I4 : Number::U4);
        };
        form.a = number(low & 1);
        form.b = number(low & 2);
        form.clamp = statement.take_flag("clamp");
        return;
    }
    size_t split = names.find('_');
    bool chosen = names == "f8f6f4";
    form.a = chosen ? take_format(statement, "matrix_a_fmt") : named(names.substr(0, split), statement.processor);
    form.b = chosen ? take_format(statement, "matrix_b_fmt") : named(names.substr(split + 1), statement.processor);
    if ((low | high) & 3 && bits_in(form.a) != 16)
        throw UnknownForm{};
    form.negate_even = low;
    form.negate_odd = high;
    c.negate = low & 4;
    c.absolute = high & 4;
}

} // namespace

// v_wmma_SUMS_16x16xDEPTH_INPUTS result, a, b, c
bool lower_wmma(Statement &statement, Code &code) {
    char sums[8], inputs[8];
    int depth;
    if (std::sscanf(std::string(statement.mnemonic).c_str(), "v_wmma_%7[^_]_16x16x%d_%7s", sums, &depth, inputs) != 3)
        return false;
    std::string_view kind = sums;
    Form form{.depth = u32(depth)};
    // Integer sums are moved as the bits of floats.
    form.c = kind == "i32" || kind == "bf16f32" ? Number::F32 : named(kind, statement.processor);
    form.d = kind == "bf16f32" ? Number::Bf16 : form.c;
    Instruction instruction;
    instruction.run = cloned<multiply>.best();
    instruction.result = statement.operand(0, Operand::Vector);
    Type addend = form.c == Number::F16 ? Type::F16 : form.c == Number::Bf16 ? Type::BF16 : Type::F32;
    instruction.sources = {statement.operand(1, Operand::Vector), statement.operand(2, Operand::Vector),
                           typed(statement.operand(3), addend)};
    instruction.source_count = 3;
    read_inputs(inputs, statement, form, instruction.sources[2]);
    form.copies = instruction.sources[0].dwords * 32 == depth * int(bits_in(form.a));
    if (form.copies) {
        form.high = statement.take_list("op_sel") & 4;
        statement.take("op_sel_hi");
    }
    for (std::string_view hint : {"matrix_a_reuse", "matrix_b_reuse"})
        statement.take(hint);
    instruction.immediate = std::bit_cast<i32>(form);
    code.push_back(instruction);
    return true;
}

} // namespace gfxisa
