#include "sequences.h"

#include "instructions/lanewise.h"

namespace gfxisa {
namespace {

using Place = Sequence::Place;

// The jumps that a sequence must save. It costs one more whenever some lane is not active.
constexpr size_t least_gain = 6;

Place scalar_place(u16 index) { return Place(offsetof(Wave, s) + index * sizeof(u32)) - Place(sizeof(Wave)); }
Place vector_place(u16 index) {
    return Place(offsetof(Wave, v) + index * most_lanes * sizeof(u32)) - Place(sizeof(Wave));
}

template <int lanes> void run_sequence(Wave &wave, const Instruction &joined) {
    if (!wave.in_usual_mode() || wave.exec<lanes>() != all_of(lanes)) {
        for (const Instruction &instruction : joined.sequence->instructions)
            instruction.run(wave, instruction);
        return;
    }
    i64 end = reinterpret_cast<i64>(&wave + 1);
    auto at = [end](Place place) { return reinterpret_cast<u32 *>(place + (end & place >> 63)); };
#pragma GCC unroll 4 // the host predicts the targets of one call far worse than those of several
    for (const auto &[compute, sources, result] : joined.sequence->steps)
        compute(at(sources[0]), at(sources[1]), at(sources[2]), at(sources[3]), reinterpret_cast<u32 *>(end + result),
                lanes);
}

bool is_constant(const Operand &source) { return source.kind == Operand::Scalar && source.index == sgpr::zero; }

bool can_join(const Instruction &instruction, int lanes) {
    auto is_simple = [](const Operand &source) {
        bool has_sign = source.negate || source.absolute;
        return !(has_sign && is_wide(source.type)) && !(source.type == Type::Flag && is_constant(source));
    };
    return instruction.effect == Effect::Computes && instruction.compute && !is_modified(instruction) &&
           instruction.run == vector_handler(instruction, lanes) && !instruction.writes_exec &&
           !(instruction.writes_flags && instruction.flags_index >= sgpr::m0) &&
           std::ranges::all_of(instruction.sources, is_simple);
}

class Builder {
public:
    Builder(Sequences &owner, int lanes) : owner(owner), lanes(lanes), mask_dwords(lanes / 32) {}

    // For the worst that one more instruction needs.
    bool has_room() const { return spread.size() + 5 <= vgpr::spread_pairs; }

    void add(const Instruction &instruction) {
        Sequence::Step step{instruction.compute, {}, vector_place(instruction.result.index)};
        for (int slot = 0; slot < 4; ++slot)
            step.sources[slot] = prepare(instruction.sources[slot], vector_place(vgpr::prepared + 2 * slot));
        if (instruction.writes_flags)
            step.sources[3] = raise(instruction.flags_index);
        sequence.steps.push_back(step);
        sequence.instructions.push_back(instruction);
    }

    Sequence finish() {
        pack(0, sgpr::count);
        return std::move(sequence);
    }

private:
    // Scalar registers that are spread over the lanes of a pair of vector registers.
    struct Spread {
        u16 first, dwords;
        bool as_flags;
        bool valid = false;
        bool newer = false; // than the scalar registers

        bool overlaps(u16 other, u16 count) const { return first < other + count && other < first + dwords; }
    };

    Place place_of(const Spread &known, u16 dword = 0) const {
        return vector_place(vgpr::spread + 2 * (&known - spread.data()) + dword);
    }

    Spread &find(u16 first, u16 dwords, bool as_flags) {
        for (Spread &known : spread)
            if (known.first == first && known.dwords == dwords && known.as_flags == as_flags)
                return known;
        return spread.emplace_back(first, dwords, as_flags);
    }

    void call(LaneFunction *compute, Place result, Place a, Place b = 0) {
        sequence.steps.push_back({compute, {a, b}, result});
    }

    // Brings these scalar registers up to date.
    void pack(u16 first, u16 count) {
        for (Spread &known : spread)
            if (known.overlaps(first, count) && std::exchange(known.newer, false))
                call(lane_moves(lanes).pack_flags, scalar_place(known.first), place_of(known));
    }

    Place read(const Operand &source) {
        if (source.kind == Operand::Vector)
            return vector_place(source.index);
        if (is_constant(source))
            return owner.constant(source.value);
        bool as_flags = source.type == Type::Flag;
        Spread &known = find(source.index, as_flags ? mask_dwords : 1 + is_wide(source.type), as_flags);
        if (!std::exchange(known.valid, true)) {
            pack(known.first, known.dwords);
            for (u16 dword = 0; dword < (as_flags ? 1 : known.dwords); ++dword)
                call(as_flags ? lane_moves(lanes).spread_flags : lane_moves(lanes).spread_scalar,
                     place_of(known, dword), scalar_place(known.first + dword));
        }
        return place_of(known);
    }

    Place prepare(const Operand &source, Place spare) {
        if (source.kind == Operand::Absent)
            return spare;
        if (!source.negate && !source.absolute)
            return read(source);
        u32 sign = is_half(source.type) ? 1 << 15 : 1 << 31;
        std::string_view name = !source.negate ? "v_and_b32" : source.absolute ? "v_or_b32" : "v_xor_b32";
        call(find_row(integer_rows(), name)->operation.compute.best(), spare, read(source),
             owner.constant(source.negate ? sign : ~sign));
        return spare;
    }

    // Where the flags go that are meant for this mask register.
    Place raise(u16 first) {
        Spread &raised = find(first, mask_dwords, true);
        raised.newer = false;
        pack(first, mask_dwords);
        for (Spread &known : spread)
            known.valid &= !known.overlaps(first, mask_dwords);
        raised.valid = raised.newer = true;
        return place_of(raised);
    }

    Sequences &owner;
    int lanes;
    u16 mask_dwords;
    std::vector<Spread> spread;
    Sequence sequence;
};

} // namespace

Place Sequences::constant(u64 value) {
    auto [found, is_new] = constants.try_emplace(value);
    u32 *dwords = found->second.dwords;
    if (is_new) {
        splat(dwords, value);
        splat(dwords + most_lanes, value >> 32);
    }
    return reinterpret_cast<Place>(dwords);
}

void Sequences::join(Code &code, int lanes) {
    Code joined;
    for (auto next = code.begin(); next != code.end();) {
        Builder builder(*this, lanes);
        while (next != code.end() && can_join(*next, lanes) && builder.has_room())
            builder.add(*next++);
        Sequence sequence = builder.finish();
        const Code &run = sequence.instructions;
        if (run.empty()) {
            joined.push_back(*next++);
        } else if (sequence.steps.size() + least_gain > 2 * run.size()) { // an instruction on its own takes two jumps
            joined.insert(joined.end(), run.begin(), run.end());
        } else {
            Instruction &instruction = joined.emplace_back();
            instruction.run = lanes == 32 ? run_sequence<32> : run_sequence<64>;
            instruction.address = run.back().address;
            instruction.sequence = &kept.emplace_back(std::move(sequence));
        }
    }
    code = std::move(joined);
}

} // namespace gfxisa
