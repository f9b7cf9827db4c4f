#include "waits.h"

#include "fault.h"

#include <llvm/ADT/StringRef.h>

namespace gfxisa::sanitizer {
namespace {

// A wait's marker has a byte for each counter: how many accesses may stay in flight. An access's has a bit for each.
constexpr u32 no_wait = 0xff;
// No counter holds more, so the wave stalls until the oldest has finished.
constexpr u64 most_in_flight = 63;

std::optional<u32> limits_of(llvm::StringRef assembly, u32 word) {
    llvm::StringRef name = assembly.split(' ').first;
    auto field = [&](llvm::StringRef counter) {
        u32 left;
        return assembly.split(counter).second.split(')').first.getAsInteger(10, left) ? no_wait : left;
    };
    auto limits = [](u32 vector, u32 lds, u32 scalar) { return vector | lds << 8 | scalar << 16; };
    u32 left = word & 0x3f;
    if (name == "s_waitcnt")
        return limits(field("vmcnt("), field("lgkmcnt("), field("lgkmcnt("));
    if (name == "s_waitcnt_vmcnt" || name == "s_wait_loadcnt")
        return limits(left, no_wait, no_wait);
    if (name == "s_waitcnt_lgkmcnt" || name == "s_wait_dscnt" || name == "s_wait_storecnt_dscnt")
        return limits(no_wait, left, no_wait);
    if (name == "s_wait_loadcnt_dscnt")
        return limits(word >> 8 & 0x3f, left, no_wait);
    if (name == "s_wait_kmcnt")
        return limits(no_wait, no_wait, left);
    return name == "s_wait_idle" ? std::optional(0) : std::nullopt;
}

u32 counters_of(llvm::StringRef assembly, const Processor &processor, bool returns) {
    llvm::StringRef name = assembly.split(' ').first, space = name.split('_').first;
    if (space == "ds")
        return 1 << lds_counter;
    if (name.starts_with("s_load") || name.starts_with("s_sendmsg") || name.starts_with("s_dcache") ||
        name.starts_with("s_mem"))
        return 1 << (processor.major >= 12 ? scalar_counter : lds_counter);
    if (space != "global" && space != "flat" && space != "scratch" && space != "buffer")
        return 0;
    bool counted = returns || name.contains("_inv") || !processor.has(Capability::StoreCounter);
    return counted << vector_counter | (space == "flat") << lds_counter;
}

bool is_register(const Operand &operand) {
    return operand.kind == Operand::Vector ? operand.index < vgpr::lane_id
                                           : operand.kind == Operand::Scalar && operand.index < sgpr::m0;
}

} // namespace

void add_markers(std::string_view assembly, u32 word, const Processor &processor, Code &code, size_t first) {
    auto add = [&](Handler *run, u32 immediate, const Operand &result = {}) {
        Instruction &marker = code.emplace_back();
        marker.run = run;
        marker.effect = Effect::Outside;
        marker.immediate = immediate;
        marker.result = result;
    };
    llvm::StringRef line = llvm::StringRef(assembly).trim();
    if (std::optional<u32> limits = limits_of(line, word))
        return add(run_wait_marker, *limits);
    // The shuffle may overwrite its addresses, so the first marker reads them and the second has its result.
    bool shuffles = line.starts_with("ds_bpermute_b32");
    Instruction shuffle = shuffles ? code[first] : Instruction{};
    // An instruction that runs in parts fills one range of registers.
    Operand filled;
    for (const Instruction &part : std::span(code).subspan(first)) {
        if (!is_register(part.result))
            continue;
        u8 before = filled.kind == Operand::Absent ? 0 : filled.dwords;
        if (!before || part.result.index < filled.index)
            filled = part.result;
        bool transfers = part.effect == Effect::Accesses && part.transfer;
        filled.dwords = before + (transfers ? (part.transfer->bytes + 3) / 4 : part.result.dwords);
    }
    if (shuffles) {
        add(run_shuffle_marker, shuffle.immediate);
        code.back().sources = shuffle.sources;
        std::swap(code[first], code.back());
        add(run_shuffle_marker, 0, shuffle.result);
    }
    // The other half of a register may be read while one is loaded.
    if (u32 counters = counters_of(line, processor, filled.kind != Operand::Absent))
        add(run_access_marker, counters, line.contains("_d16") ? Operand{} : filled);
}

void Waits::start(WorkgroupRaces &of) {
    workgroup = &of;
    loads.resize(sgpr::count + vgpr::count);
    finished = issued;
    in_flight = false;
}

Waits::Load &Waits::load_of(const Operand &operand, u32 dword) {
    return loads[operand.index + dword + (operand.kind == Operand::Vector ? sgpr::count : 0)];
}

// Which of its two counters a flat load needs depends on its address.
bool Waits::has_arrived(const Load &load) const {
    for (int counter = 0; load.marker && counter < counter_count; ++counter)
        if (load.turns[counter] <= finished[counter])
            return true;
    return !load.marker;
}

void Waits::wait(const Instruction &marker) {
    for (int counter = 0; counter < counter_count; ++counter)
        if (u64 left = marker.immediate >> 8 * counter & no_wait; issued[counter] - finished[counter] > left)
            finished[counter] = issued[counter] - left;
    in_flight = finished != issued;
}

void Waits::issue(const Wave &wave, const Instruction &marker) {
    Load load{&marker, wave.exec()};
    for (int counter = 0; counter < counter_count; ++counter) {
        load.turns[counter] = marker.immediate >> counter & 1 ? ++issued[counter] : ~u64(0);
        finished[counter] += issued[counter] - finished[counter] > most_in_flight;
    }
    for (u32 dword = 0; marker.result.kind != Operand::Absent && dword < marker.result.dwords; ++dword) {
        load_of(marker.result, dword) = load;
        in_flight = true;
    }
}

// An operand of arithmetic may be wider than what its instruction reads, so only its first register counts.
void Waits::check_registers(const Wave &wave, const Instruction &instruction) {
    const Transfer *transfer = instruction.effect == Effect::Accesses ? instruction.transfer : nullptr;
    int count = !transfer ? instruction.sources.size() : transfer->kind == Transfer::Load ? slot::data : slot::compare;
    for (int slot = 0; slot < count; ++slot) {
        const Operand &source = instruction.sources[slot];
        u32 dwords = transfer && slot == slot::data ? (transfer->bytes + 3) / 4 : 1;
        for (u32 dword = 0; is_register(source) && dword < dwords; ++dword)
            if (Load &load = load_of(source, dword);
                !has_arrived(load) && (source.kind == Operand::Scalar || load.lanes & wave.exec()))
                report(wave, *std::exchange(load.marker, nullptr), instruction);
    }
    if (is_register(instruction.result))
        load_of(instruction.result, 0).marker = nullptr;
}

void Waits::report(const Wave &wave, const Instruction &load, const Instruction &use) {
    LaunchWatch &launch = *workgroup->launch;
    u32 load_site = launch.all.sites.of(launch.dispatch, load), use_site = launch.all.sites.of(launch.dispatch, use);
    launch.all.report(missing_wait, use_site, load_site, [&](Finding &finding) {
        finding.message = "a register is read while its load may be in flight, as no s_waitcnt has covered it";
        for (auto [site, instruction] : {std::pair{use_site, &use}, {load_site, &load}}) {
            finding.places.push_back(launch.place(site, workgroup->number, wave.number));
            finding.places.back().action = launch.dispatch.program.assembly_at(instruction->address, wave.lanes());
        }
    });
}

} // namespace gfxisa::sanitizer
