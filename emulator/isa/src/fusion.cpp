#include "fusion.h"

#include "instructions/lanewise.h"
#include "instructions/transfer.h"

#include <bitset>
#include <map>
#include <ranges>

namespace gfxisa {
namespace {

// Each index is copied to a register of its own, in a bank that cards without scaled offsets do not have.
constexpr u16 first_copy = 2 * vgpr::bank, most_copies = vgpr::bank;

// base + (index << shift)
struct Address {
    u16 index;
    bool is_signed;
    u32 shift = 0;
    std::optional<u16> base{};
    bool operator==(const Address &) const = default;
};

bool is(const Instruction &instruction, std::string_view name) {
    return instruction.compute == find_row(integer_rows(), name)->operation.compute.best();
}

bool is_arithmetic(const Instruction &instruction) {
    return instruction.effect == Effect::Computes && instruction.compute;
}

bool is_unmodified(const Instruction &instruction) {
    auto plain = [](const Operand &operand) { return operand.field.whole() && !operand.negate && !operand.absolute; };
    return !instruction.dpp.source_lane && plain(instruction.result) && std::ranges::all_of(instruction.sources, plain);
}

bool is_register(const Operand &operand) { return operand.kind == Operand::Scalar && operand.index < sgpr::vcc; }

std::optional<u64> constant_in(const Operand &operand) {
    bool fixed = operand.kind == Operand::Scalar && operand.index == sgpr::zero;
    return fixed ? std::optional(operand.value) : std::nullopt;
}

// Whether it reaches only the vector registers that its operands name, and only their active lanes.
bool is_plain(const Instruction &instruction) {
    auto is_vector = [](const Operand &operand) { return operand.kind == Operand::Vector; };
    bool has_vectors = is_vector(instruction.result) || std::ranges::any_of(instruction.sources, is_vector);
    return !has_vectors || is_arithmetic(instruction) || instruction.effect == Effect::Accesses;
}

bool overlap(u16 first, u16 count, u16 pair) { return pair < first + count && first < pair + 2; }

// What the registers are known to hold, from one instruction to the next.
class Tracker {
public:
    explicit Tracker(int lanes) : lanes(lanes) {}

    // Appends the instruction, changed if it is an access that can be.
    void follow(Instruction instruction, Code &code) {
        if (instruction.effect == Effect::Accesses && instruction.transfer)
            fold(instruction);
        std::optional<Half> made[2];
        if (is_arithmetic(instruction) && is_unmodified(instruction))
            evaluate(instruction, made, code);
        forget(instruction);
        if (made[0] && made[0]->address.base && instruction.writes_flags &&
            overlap(instruction.flags_index, 2, *made[0]->address.base))
            made[0].reset(); // its carry has replaced its base
        for (u16 dword = 0; dword < 2; ++dword)
            if (made[dword])
                halves.insert_or_assign(instruction.result.index + dword, *made[dword]);
        if (is_arithmetic(instruction) && constant_in(instruction.sources[0]) == 0 && is_unmodified(instruction) &&
            instruction.result.kind == Operand::Vector && is(instruction, "v_mov_b32"))
            zeros[instruction.result.index] = true;
        if (made[0] && is(instruction, "v_add_co_u32") && instruction.writes_flags)
            carry = {instruction.flags_index, made[0]->address};
        code.push_back(instruction);
    }

    bool folded = false;

private:
    struct Half {
        Address address;
        bool high;
    };
    struct Carry {
        u16 flags;
        Address of;
    };

    std::optional<Address> half_in(const Operand &operand, bool high, u16 dword = 0) const {
        auto found = operand.kind == Operand::Vector ? halves.find(operand.index + dword) : halves.end();
        return found != halves.end() && found->second.high == high ? std::optional(found->second.address)
                                                                   : std::nullopt;
    }

    std::optional<Address> pair_in(const Operand &operand) const {
        auto low = half_in(operand, false);
        return low == half_in(operand, true, 1) ? low : std::nullopt;
    }

    void evaluate(const Instruction &instruction, std::optional<Half> *made, Code &code) {
        auto &[a, b, c, _] = instruction.sources;
        auto new_index = [&](const Operand &from, bool is_signed) -> std::optional<Address> {
            if (from.kind != Operand::Vector || copies == most_copies)
                return {};
            code.push_back(copy_of(from.index, first_copy + copies++));
            return Address{code.back().result.index, is_signed};
        };
        auto make_pair = [&](const Operand &pair, std::optional<u64> shift, const Operand *base) {
            std::optional<Address> sum = pair_in(pair);
            if (!sum && pair.kind == Operand::Vector && zeros[pair.index + 1])
                sum = new_index(pair, false);
            if (!sum || sum->base || !shift || *shift > 4 || (base && !is_register(*base)))
                return;
            sum->shift += *shift;
            sum->base = base ? std::optional(base->index) : std::nullopt;
            made[0] = {*sum, false};
            made[1] = {*sum, true};
        };
        if (constant_in(a) == 31 && is(instruction, "v_ashrrev_i32")) {
            if (auto index = new_index(b, true)) {
                halves.insert_or_assign(b.index, Half{*index, false});
                made[0] = {*index, true};
            }
        } else if (is(instruction, "v_lshlrev_b64")) {
            make_pair(b, constant_in(a), nullptr);
        } else if (is(instruction, "v_lshl_add_u64")) {
            if (a.kind == Operand::Vector)
                make_pair(a, constant_in(b), &c);
            else if (constant_in(b) == 0)
                make_pair(c, 0, &a);
        } else if (is(instruction, "v_add_co_u32")) {
            if (auto low = half_in(b, false); low && !low->base && is_register(a)) {
                low->base = a.index;
                made[0] = {*low, false};
            }
        } else if (is(instruction, "v_addc_co_u32") && carry && c.kind == Operand::Scalar && c.index == carry->flags) {
            if (half_in(b, true) == Address{carry->of.index, carry->of.is_signed, carry->of.shift} && is_register(a) &&
                a.index == *carry->of.base + 1)
                made[0] = {carry->of, true};
        }
    }

    Instruction copy_of(u16 from, u16 to) const {
        Instruction move;
        move.compute = find_row(integer_rows(), "v_mov_b32")->operation.compute.best();
        move.result = typed(vector_register(to), Type::B32);
        move.sources[move.source_count++] = typed(vector_register(from), Type::B32);
        move.run = vector_handler(move, lanes);
        return move;
    }

    void fold(Instruction &access) {
        Operand &address = access.sources[slot::address], &base = access.sources[slot::base];
        auto known = is_global_access(access) && address.dwords == 2 ? pair_in(address) : std::nullopt;
        if (!known || !known->base || (known->shift && u64(1) << known->shift != access.transfer->bytes))
            return;
        address = vector_register(known->index);
        base = scalar_register(*known->base);
        base.dwords = 2;
        folded = true;
        access.signed_offset = known->is_signed;
        access.scaled_offset = known->shift;
    }

    void forget(const Instruction &instruction) {
        const Operand &result = instruction.result;
        for (u16 dword = 0; result.kind == Operand::Vector && dword < result.dwords; ++dword) {
            halves.erase(result.index + dword);
            zeros[result.index + dword] = false;
        }
        if (result.kind == Operand::Scalar)
            forget_scalars(result.index, result.dwords);
        if (instruction.writes_flags)
            forget_scalars(instruction.flags_index, 2);
    }

    void forget_scalars(u16 first, u16 count) {
        auto overlaps = [&](u16 pair) { return overlap(first, count, pair); };
        std::erase_if(halves, [&](const auto &known) {
            return known.second.address.base && overlaps(*known.second.address.base);
        });
        if (carry && (overlaps(carry->flags) || overlaps(*carry->of.base)))
            carry.reset();
    }

    int lanes;
    std::map<u16, Half> halves;
    std::bitset<vgpr::count + 32> zeros;
    std::optional<Carry> carry;
    u16 copies = 0;
};

// Cards from gfx11 on multiply and add in 64 bits where 32 are wanted.
Instruction in_32_bits(Instruction wide, int lanes) {
    wide.compute = find_row(integer_rows(), "v_mad_u32")->operation.compute.best();
    for (Operand *operand : {&wide.result, &wide.sources[2]}) {
        operand->type = Type::B32;
        operand->dwords = 1;
    }
    wide.run = vector_handler(wide, lanes);
    return wide;
}

// From the last instruction back. Only a whole result hides an earlier one, as EXEC stays the same throughout.
void drop_unread(Code &code, int lanes) {
    std::bitset<vgpr::count + 32> vectors;
    std::bitset<sgpr::count + 2> scalars;
    Code kept;
    for (Instruction &instruction : code | std::views::reverse) {
        const Operand &result = instruction.result;
        bool read = false;
        for (int dword = 0; is_arithmetic(instruction) && instruction.writes_flags && dword < lanes / 32; ++dword) {
            read |= scalars[instruction.flags_index + dword];
            scalars[instruction.flags_index + dword] = false;
        }
        if (is_arithmetic(instruction) && result.kind == Operand::Vector) {
            instruction.writes_flags = read;
            if (!read && !vectors[result.index + 1] && is(instruction, "v_mad_u64_u32") && is_unmodified(instruction))
                instruction = in_32_bits(instruction, lanes);
            for (u16 dword = 0; dword < (is_wide(result.type) ? 2 : 1); ++dword) {
                read |= vectors[result.index + dword];
                vectors[result.index + dword] = vectors[result.index + dword] && !is_unmodified(instruction);
            }
            if (!read)
                continue;
        } else if (instruction.effect == Effect::Accesses && result.kind == Operand::Vector &&
                   instruction.transfer->bytes % 4 == 0) {
            for (u16 dword = 0; dword < instruction.transfer->bytes / 4; ++dword)
                vectors[result.index + dword] = false;
        } else if (result.kind == Operand::Vector) {
            vectors[result.index] = true; // a load that may keep half of it
        }
        for (int slot = 0; slot < 4; ++slot) {
            const Operand &source = instruction.sources[slot];
            bool is_data = instruction.effect == Effect::Accesses && instruction.transfer && slot >= slot::data;
            if (is_data && slot == slot::compare && source.kind == Operand::Vector &&
                instruction.transfer->update != Transfer::CompareSwap)
                continue;
            u16 dwords = std::max<u16>(source.dwords, is_data ? (instruction.transfer->bytes + 3) / 4 : 1);
            for (u16 dword = 0; source.kind == Operand::Vector && dword < dwords; ++dword)
                vectors[source.index + dword] = true;
            for (u16 dword = 0; source.kind == Operand::Scalar && dword < std::max<u16>(source.dwords, 2); ++dword)
                scalars[source.index + dword] = true;
        }
        kept.push_back(instruction);
    }
    code.assign(kept.rbegin(), kept.rend());
}

// An index needs no copy if nothing that is left overwrites it before its last access.
void drop_copies(Code &code) {
    for (size_t at = code.size(); at-- > 0;) {
        u16 copy = code[at].result.index, original = code[at].sources[0].index;
        if (code[at].result.kind != Operand::Vector || copy < first_copy || copy >= first_copy + most_copies)
            continue;
        std::vector<Operand *> uses;
        bool overwritten = false, needed = false;
        for (Instruction &later : std::span(code).subspan(at + 1)) {
            if (Operand &address = later.sources[slot::address];
                address.kind == Operand::Vector && address.index == copy) {
                uses.push_back(&address);
                needed |= overwritten;
            }
            overwritten |=
                later.result.kind == Operand::Vector && u32(original - later.result.index) < later.result.dwords;
        }
        if (needed)
            continue;
        for (Operand *use : uses)
            use->index = original;
        code.erase(code.begin() + at);
    }
}

} // namespace

void fuse_addresses(Code &code, size_t first, int lanes) {
    auto start = std::ranges::find_if_not(code.rbegin(), code.rend() - first, is_plain).base();
    Tracker tracker(lanes);
    Code fused;
    for (const Instruction &instruction : std::span(start, code.end()))
        tracker.follow(instruction, fused);
    if (!tracker.folded)
        return;
    drop_unread(fused, lanes);
    drop_copies(fused);
    code.erase(start, code.end());
    code.insert(code.end(), fused.begin(), fused.end());
}

} // namespace gfxisa
