#include "arguments.h"

namespace gfxisa::widths {
namespace {

// Bytes past these count as used, so that most numbers are left for unions.
constexpr size_t most_traced = 1 << 14;

u32 row_of_scratch(u32 offset) { return vgpr::count + offset / 4; }

// A 16-bit load may keep half of its register.
Operand filled_by(const Instruction &access) {
    Operand result = access.result;
    if (access.transfer && access.transfer->kept) {
        result.preserve = true;
        result.field = half(access.transfer->kept & 1);
    }
    return result;
}

} // namespace

ArgumentUse::ArgumentUse(size_t bytes) : is_used(bytes, true), singles(std::min(bytes, most_traced)) {
    std::fill_n(is_used.begin(), singles, false);
    is_closed.resize(singles + 1);
}

Trace ArgumentUse::of(u64 offset, u32 bytes) const {
    Trace trace{};
    for (u32 byte = 0; byte < std::min(bytes, 4u); ++byte)
        trace[byte] = offset + byte < singles ? open(offset + byte + 1) : 0;
    return trace;
}

void ArgumentUse::use(u16 set) {
    if (!open(set))
        return;
    is_closed[set] = true;
    if (set <= singles)
        is_used[set - 1] = true;
    else
        for (u16 single : *unions[set - singles - 1])
            use(single);
}

void ArgumentUse::use(const Trace &trace) {
    for (u16 set : trace)
        use(set);
}

u16 ArgumentUse::unite(u16 one, u16 other) {
    auto [low, high] = std::minmax({open(one), open(other)});
    if (!low || low == high)
        return high;
    auto [known, is_new] = united.try_emplace(u32(low) << 16 | high);
    if (!is_new)
        return known->second;
    std::vector<u16> members;
    for (u16 set : {low, high})
        for (u16 single : set <= singles ? std::span<const u16>(&set, 1) : *unions[set - singles - 1])
            if (open(single))
                members.push_back(single);
    std::ranges::sort(members);
    members.erase(std::unique(members.begin(), members.end()), members.end());
    if (members.empty() || is_closed.size() == UINT16_MAX)
        return use(low), use(high), 0;
    auto [found, is_first] = numbers.try_emplace(std::move(members), is_closed.size());
    if (is_first) {
        unions.push_back(&found->first);
        is_closed.push_back(false);
    }
    return known->second = found->second;
}

Trace ArgumentUse::join(const Trace &one, const Trace &other) {
    return {unite(one[0], other[0]), unite(one[1], other[1]), unite(one[2], other[2]), unite(one[3], other[3])};
}

Trace ArgumentUse::mixed(const Trace &trace) {
    u16 all = unite(unite(trace[0], trace[1]), unite(trace[2], trace[3]));
    return {all, all, all, all};
}

Trace ArgumentUse::window(const Trace &trace, int from, int bits, bool is_signed) {
    Trace result{};
    int last = std::min(from + bits, 32) - 1;
    for (int byte = 0; byte < 4 && last >= 0; ++byte) {
        int low = from + 8 * byte, high = std::min(low + 7, last);
        if (low > last)
            result[byte] = is_signed ? trace[last / 8] : 0;
        else if (high >= 0)
            result[byte] = unite(trace[std::max(low, 0) / 8], trace[high / 8]);
    }
    return result;
}

void ArgumentFlow::start(Wave &followed, ArgumentUse &of) {
    wave = &followed;
    launch = &of;
    scalars = {};
    rows.clear();
}

u32 ArgumentFlow::dwords_of(const Operand &operand) const {
    return operand.type == Type::None   ? operand.dwords
           : operand.type == Type::Flag ? wave->lanes() / 32
                                        : 1 + is_wide(operand.type);
}

bool ArgumentFlow::matters(const Operand &operand) const {
    bool found = false;
    for (u32 index = operand.index, end = index + dwords_of(operand); index < end; ++index)
        found |= operand.kind == Operand::Scalar ? launch->matters(scalars[index])
                                                 : operand.kind == Operand::Vector && rows.contains(index);
    return found;
}

Trace ArgumentFlow::in_row(u32 row, int lane) const {
    auto found = rows.find(row);
    return found == rows.end() ? Trace{} : found->second[lane];
}

void ArgumentFlow::set_row(u32 row, int lane, const Trace &trace) {
    if (launch->matters(trace) || rows.contains(row))
        rows[row][lane] = trace;
}

Trace ArgumentFlow::read(const Operand &operand, u32 dword, int lane) {
    Trace whole = operand.kind == Operand::Scalar   ? scalars[operand.index + dword]
                  : operand.kind == Operand::Vector ? in_row(operand.index + dword, lane)
                                                    : Trace{};
    int bits = std::min<int>(operand.field.bits, is_half(operand.type) ? 16 : 32);
    return bits == 32 ? whole : launch->window(whole, operand.field.shift, bits, operand.sign_extend);
}

u32 ArgumentFlow::value_of(const Operand &operand, u32 dword, int lane) const {
    u32 whole = operand.kind == Operand::Vector ? wave->vector(operand.index + dword)[lane]
                : dword                         ? wave->wide_scalar(operand) >> 32
                                                : wave->scalar(operand);
    return whole >> operand.field.shift;
}

void ArgumentFlow::write(const Operand &result, u32 dword, int lane, const Trace &trace) {
    u32 index = result.index + dword;
    if (result.kind == Operand::Scalar) {
        // Instructions read these without naming them.
        bool is_implicit = index == sgpr::m0 || index == sgpr::exec || index == sgpr::exec + 1;
        return is_implicit ? launch->use(trace) : void(scalars[index] = trace);
    }
    if (result.kind != Operand::Vector)
        return;
    Trace placed = result.preserve ? in_row(index, lane) : result.sign_extend ? launch->mixed(trace) : Trace{};
    int first = result.field.shift / 8, bytes = result.preserve && result.field.whole() ? 2 : result.field.bits / 8;
    std::copy_n(trace.begin(), std::min(bytes, 4 - first), placed.begin() + first);
    set_row(index, lane, placed);
}

void ArgumentFlow::clear(const Operand &result, u32 dwords, Mask lanes) {
    for (u32 dword = 0; dword < dwords; ++dword) {
        if (result.kind == Operand::Scalar)
            scalars[result.index + dword] = {};
        if (result.kind != Operand::Vector || !rows.contains(result.index + dword))
            continue;
        each_active(lanes, [&](int lane) { write(result, dword, lane, {}); });
        auto is_open = [&](const Trace &trace) { return launch->matters(trace); };
        if (std::ranges::none_of(rows[result.index + dword], is_open))
            rows.erase(result.index + dword);
    }
}

void ArgumentFlow::use(const Operand &operand, Mask lanes) {
    for (u32 dword = 0; matters(operand) && dword < dwords_of(operand); ++dword)
        each_active(operand.kind == Operand::Vector ? lanes : 1,
                    [&](int lane) { launch->use(read(operand, dword, lane)); });
}

void ArgumentFlow::use_all() {
    for (const Trace &trace : scalars)
        launch->use(trace);
    for (const auto &[index, row] : rows)
        for (const Trace &trace : row)
            launch->use(trace);
    rows.clear();
}

Trace ArgumentFlow::implicit(const Rule &rule) const {
    return rule.reads_scc ? scalars[sgpr::scc] : rule.reads_vcc ? scalars[sgpr::vcc] : Trace{};
}

Trace ArgumentFlow::result_of(const Instruction &instruction, const Rule &rule, u32 dword, int lane) {
    using enum Rule::Bytes;
    const auto &[a, b, c, d] = instruction.sources;
    const bool is_vector = instruction.compute;
    auto all_from = [&](const Operand &source) {
        Trace all{};
        for (u32 part = 0; part < dwords_of(source); ++part)
            all = launch->join(all, read(source, part, lane));
        return launch->mixed(all);
    };
    // A vector shift has its distance first.
    const Operand &shifted = is_vector ? b : a, &distance = is_vector ? a : b;
    auto shift = [&] { return int(value_of(distance, 0, lane) % (is_half(shifted.type) ? 16 : 32)); };
    auto cut = [&](const Operand &source, int from, int bits) {
        return launch->window(read(source, 0, lane), from, bits, true);
    };
    switch (rule.bytes) {
    case Same:
        return launch->join(read(a, dword, lane), rule.kind == Rule::Move ? Trace{} : read(b, dword, lane));
    case And: {
        Trace one = read(a, dword, lane), other = read(b, dword, lane), both = launch->join(one, other);
        for (int byte = 0; byte < 4; ++byte)
            for (auto [source, own] : {std::pair{&a, one[byte]}, {&b, other[byte]}})
                if (!own && !source->sign_extend && !u8(value_of(*source, dword, lane) >> 8 * byte))
                    both[byte] = 0;
        return both;
    }
    case Chosen: {
        bool second = is_vector ? has_lane(wave->mask(c.index) + c.value, lane) : !wave->s[sgpr::scc];
        return launch->join(read(second ? b : a, dword, lane), is_vector ? all_from(c) : implicit(rule));
    }
    case Left:
        return launch->join(launch->window(read(shifted, 0, lane), -shift(), 32), all_from(distance));
    case Right:
        return launch->join(cut(shifted, shift(), (is_half(shifted.type) ? 16 : 32) - shift()), all_from(distance));
    case Field: {
        u32 place = value_of(b, 0, lane), bits = is_vector ? value_of(c, 0, lane) % 32 : place >> 16 & 0x7f;
        return launch->join(cut(a, place % 32, bits), launch->join(all_from(b), all_from(c)));
    }
    case Bit:
        return launch->join(cut(a, shift(), 1), all_from(b));
    case LowByte:
    case LowHalf: {
        int bits = rule.bytes == LowByte ? 8 : 16;
        return launch->mixed(launch->join(cut(a, 0, bits), cut(b, 0, bits)));
    }
    default:
        break;
    }
    // The low half of a 64-bit sum or product comes from the low halves, and the compiler leaves rubbish in the others.
    bool from_low = rule.kind == Rule::Bits && is_wide(instruction.result.type) && !dword && !rule.shifts_right;
    Trace all = implicit(rule);
    for (const Operand &source : instruction.sources)
        all = launch->join(all, from_low ? read(source, 0, lane) : all_from(source));
    return launch->mixed(all);
}

void ArgumentFlow::set_flags(const Instruction &instruction, const Rule &rule, const Trace &trace) {
    bool writes_scc = rule.writes_scc || (instruction.result.type == Type::Flag && !instruction.writes_flags);
    if (writes_scc)
        scalars[sgpr::scc] = trace;
    for (int dword = 0; instruction.writes_flags && dword < wave->lanes() / 32; ++dword)
        write(scalar_register(instruction.flags_index), dword, 0, trace);
    // One with no result that we know of sets a mode, or jumps.
    bool has_result = writes_scc || instruction.writes_flags || instruction.result.kind != Operand::Absent;
    if (rule.kind == Rule::Branch || rule.writes_exec || instruction.writes_exec || !has_result)
        launch->use(trace);
}

void ArgumentFlow::compute(const Instruction &instruction, const Rule &rule) {
    const Operand &result = instruction.result, &first = instruction.sources[0], &second = instruction.sources[1];
    const u32 dwords = result.type == Type::Flag ? 0 : dwords_of(result);
    if (rule.kind == Rule::Lost)
        return use_all();
    if (rule.kind == Rule::ReadLane || rule.kind == Rule::WriteLane) { // these spill scalars, each to its own lane
        int lane = wave->scalar(second) & (wave->lanes() - 1);
        use(second, 1);
        return write(result, 0, lane, read(first, 0, lane));
    }
    bool is_traced = launch->matters(implicit(rule)) ||
                     std::ranges::any_of(instruction.sources, [&](const Operand &source) { return matters(source); });
    if (rule.kind > Rule::Branch || instruction.dpp.source_lane || instruction.effect == Effect::Outside) {
        for (const Operand &source : instruction.sources)
            use(source, all_of(wave->lanes()));
        // It may leave some lanes as they were, or swap them.
        if (rule.kind == Rule::Swap || instruction.dpp.source_lane)
            use(result, all_of(wave->lanes()));
        is_traced = false;
    }
    Trace all{};
    if (is_traced)
        each_active(instruction.compute && (result.kind == Operand::Vector || instruction.writes_flags) ? wave->exec()
                                                                                                        : 1,
                    [&](int lane) {
                        Trace parts[2] = {result_of(instruction, rule, 0, lane)};
                        if (dwords > 1)
                            parts[1] = result_of(instruction, rule, 1, lane);
                        for (u32 dword = 0; dword < std::min(dwords, 2u); ++dword)
                            write(result, dword, lane, parts[dword]);
                        all = launch->join(all, launch->join(parts[0], parts[1]));
                    });
    if (!launch->matters(all))
        clear(result, dwords, wave->exec());
    set_flags(instruction, rule, launch->mixed(all));
}

void ArgumentFlow::begin_access(const Instruction &instruction) {
    const Transfer *moved = instruction.transfer; // null for a scalar load
    use(instruction.sources[slot::address], wave->exec());
    use(instruction.sources[slot::base], wave->exec());
    if (const Operand &last = instruction.sources[slot::buffer_offset]; last.kind == Operand::Scalar)
        use(last, 1);
    if (Operand expected = instruction.sources[slot::compare]; moved && moved->update == Transfer::CompareSwap) {
        expected.dwords = moved->bytes / 4;
        use(expected, wave->exec());
    }
    // An atomic may answer in the register that has its data.
    if (moved && moved->kind == Transfer::Atomic)
        send(instruction, wave->exec());
    clear(filled_by(instruction), moved ? (moved->bytes + 3) / 4 : instruction.result.dwords, wave->exec());
}

Trace ArgumentFlow::stored(const Instruction &access, u32 dword, int lane) {
    const Transfer &moved = *access.transfer;
    Trace whole = in_row(access.sources[slot::data].index + dword, lane);
    if (moved.bytes >= 4)
        return whole;
    return launch->window(whole, habits_of(moved, *wave->processor).stores_high ? 16 : 0, 8 * moved.bytes);
}

void ArgumentFlow::loaded(const Instruction &access, u32 dword, int lane, const Trace &trace) {
    write(filled_by(access), dword, lane, launch->window(trace, 0, 8 * std::min<int>(access.transfer->bytes, 4), true));
}

void ArgumentFlow::send(const Instruction &access, Mask active) {
    for (u32 dword = 0; access.transfer->kind != Transfer::Load && 4 * dword < access.transfer->bytes; ++dword)
        if (rows.contains(access.sources[slot::data].index + dword))
            each_active(active, [&](int lane) { launch->use(stored(access, dword, lane)); });
}

void ArgumentFlow::access_scratch(const Instruction &access, const u32 *offsets, Mask active) {
    const Transfer &moved = *access.transfer;
    if (moved.kind == Transfer::Atomic)
        return use_all();
    each_active(rows.empty() ? 0 : active, [&](int lane) {
        for (u32 dword = 0; 4 * dword < moved.bytes; ++dword) {
            u32 start = offsets[lane] + 4 * dword, bytes = std::min<u32>(moved.bytes, 4);
            Trace data = moved.kind == Transfer::Store ? stored(access, dword, lane) : Trace{};
            // Its bytes may lie in two dwords.
            for (u32 done = 0, count; done < bytes; done += count) {
                u32 row = row_of_scratch(start + done), first = (start + done) % 4;
                Trace cell = in_row(row, lane);
                count = std::min(bytes - done, 4 - first);
                if (moved.kind == Transfer::Load) {
                    std::copy_n(&cell[first], count, &data[done]);
                } else {
                    std::copy_n(&data[done], count, &cell[first]);
                    set_row(row, lane, cell);
                }
            }
            if (moved.kind == Transfer::Load)
                loaded(access, dword, lane, data);
        }
    });
}

void ArgumentFlow::load(const Instruction &access, int lane, u64 offset) {
    for (u32 dword = 0; 4 * dword < access.transfer->bytes; ++dword)
        loaded(access, dword, lane, launch->of(offset + 4 * dword, access.transfer->bytes));
}

void ArgumentFlow::load_scalars(const Instruction &access, u64 offset, u32 bytes) {
    for (u32 dword = 0; 4 * dword < bytes; ++dword)
        write(access.result, dword, 0,
              launch->window(launch->of(offset + 4 * dword, bytes), 0, 8 * std::min(bytes, 4u), true));
}

} // namespace gfxisa::widths
