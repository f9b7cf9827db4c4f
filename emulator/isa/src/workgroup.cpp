#include "workgroup.h"

#include "dispatch.h"
#include "fault.h"
#include "findings.h"

#include <utility>

namespace gfxisa {
namespace {

using State = Wave::State;

// Long enough that a wave's registers stay in the host's cache, and short enough to notice a timeout.
constexpr i64 turn_length = 1 << 14;

// Farther than this from every allocation, an address is not taken for an overrun.
constexpr u64 overrun_distance = 2048;

// Empty unless an index of 32 bits would explain the address, by wrapping round on its way from an allocation.
std::string explain_wrap(const Memory &memory, u64 address) {
    // What the index lacks: a signed one that overflowed, an unsigned one below zero, and one near its lowest value.
    for (i64 lost : {i64(1) << 32, -(i64(1) << 32), i64(1) << 31})
        for (i64 element : {1, 2, 4, 8, 16}) {
            u64 meant = address + lost * element;
            std::optional<Allocation> near = memory.nearest(reinterpret_cast<void *>(meant));
            if (!near || meant - near->base + overrun_distance >= near->size + 2 * overrun_distance)
                continue;
            if (auto from = memory.history(reinterpret_cast<void *>(near->base)))
                return text(
                    "which is at offset %ld from %s: the offset seems to have wrapped at 32 bits, so compute it "
                    "in a signed type of 64",
                    i64(address - near->base), from->describe().c_str());
        }
    return {};
}

// A memcpy() of a known size would become `rep movs`, which is slow to start.
void copy_all_but_vectors(void *to, const void *from) {
    using Chunk [[gnu::vector_size(32), gnu::may_alias]] = u32;
#pragma GCC unroll 32
    for (size_t chunk = 0; chunk < offsetof(Wave, v) / sizeof(Chunk); ++chunk)
        static_cast<Chunk *>(to)[chunk] = static_cast<const Chunk *>(from)[chunk];
}

} // namespace

struct Workgroup::Storage {
    Storage() {
        wave.set_pair(sgpr::zero, 0);
        EACH_LANE(lane, most_lanes) wave.vector(vgpr::lane_id)[lane] = lane;
    }
    Wave wave;
    Pages scratch;
};

Workgroup::Workgroup() : copy_opened(cloned<copy_all_but_vectors>.best()) {}
Workgroup::~Workgroup() = default;

void Workgroup::join(const Dispatch &launched) {
    dispatch = &launched;
    seeded = dispatch->options.seed.has_value();
    segment = dispatch->segment(&hostcalls.buffer);
    recent = {};
    recent_count = 0;
    calls_host = std::ranges::any_of(dispatch->kernel.hidden_arguments, [](const Argument &argument) {
        return argument.kind == "hidden_hostcall_buffer";
    });
    if (calls_host)
        hostcalls.reset();
    if (!dispatch->watch)
        watch.reset();
    else if (!watch)
        watch = std::make_unique<WorkgroupWatch>();
}

void Workgroup::start(u64 number) {
    id = dispatch->workgroup_id(number);
    random_state = dispatch->options.seed.value_or(0);
    random_state = random() ^ number;
    slots.clear();
    threads = dispatch->size(id);
    slots.resize(dispatch->waves_for(threads));
    has_opened = false;
    // The hardware hands out LDS in granules, and working kernels read the rest of theirs and discard it.
    u32 granule = dispatch->program.processor->lds_granule;
    lds.assign((dispatch->lds_bytes + granule - 1) / granule * granule / sizeof(u32), poison);
    lds.resize(lds.size() + lds_tail_bytes / sizeof(u32));
    if (watch)
        watch->start(*dispatch, number, slots.size(), lds);
}

std::unique_ptr<Workgroup::Storage> Workgroup::start_wave(u32 wave_number) {
    if (unused.empty()) [[unlikely]]
        unused.push_back(std::make_unique<Storage>());
    std::unique_ptr<Storage> storage = std::move(unused.back());
    unused.pop_back();
    Wave &wave = storage->wave;
    has_opened ? copy_opened(&wave, opened) : open(wave);
    wave.number = wave_number;
    if (size_t bytes = dispatch->scratch_bytes * most_lanes, dwords = dispatch->scratch_bytes / 4; bytes) {
        if (storage->scratch.size() < bytes + dwords)
            storage->scratch = Pages(bytes + dwords);
        wave.scratch = storage->scratch.data<u32>();
        wave.scratch_touched = storage->scratch.data<bool>() + bytes;
        std::fill_n(wave.scratch_touched, dwords, false);
    }
    dispatch->start_lanes(wave, id, threads);
    if (watch)
        watch->start_wave(wave);
    // The sanitizer follows each wave's instructions, and a seed must be free to order them.
    if (!has_opened && !watch && !seeded && slots.size() > 1 && dispatch->starts_waves_alike()) {
        run_opening(wave);
        copy_opened(opened, &wave);
        has_opened = true;
    }
    return storage;
}

void Workgroup::open(Wave &wave) {
    wave.workgroup = this;
    wave.watch = nullptr;
    wave.next = wave.block_end = nullptr;
    wave.polled[0] = wave.polled[1] = wave.fruitless_polls = 0;
    wave.lds = reinterpret_cast<std::byte *>(lds.data());
    wave.lds_bytes = dispatch->lds_bytes;
    wave.lds_readable_bytes = lds.size() * sizeof(u32) - lds_tail_bytes;
    wave.scratch_bytes = dispatch->scratch_bytes;
    dispatch->start(wave, id, segment.data());
}

// It is as if every wave of the workgroup ran these instructions at the same moment.
void Workgroup::run_opening(Wave &wave) const {
    const Instruction *current = nullptr;
    try {
        const Block &block = dispatch->program.block_at(wave.pc, wave.context);
        wave.pc = block.end_pc;
        wave.next = block.code.data() + block.opening;
        wave.block_end = block.code.data() + block.code.size();
        for (current = block.code.data(); current != wave.next; ++current)
            current->run(wave, *current);
    } catch (const LaneFault &fault) {
        stop(fault, wave, current);
    }
}

template <bool watched> void Workgroup::execute(Wave &wave, i64 budget) const {
    const Instruction *next = wave.next, *end = wave.block_end, *current = nullptr;
    try {
        while (budget > 0 && wave.state == State::Running) {
            if (next == end) {
                const Block &block = dispatch->program.block_at(wave.pc, wave.context);
                next = block.code.data();
                end = next + block.code.size();
                wave.pc = block.end_pc;
            }
            const Instruction *stop = seeded && budget < end - next ? next + budget : end;
            budget -= stop - next;
            while (next != stop) {
                current = next++;
                watched ? sanitizer::run(wave, *current) : current->run(wave, *current);
            }
        }
    } catch (const LaneFault &fault) {
        stop(fault, wave, current);
    }
    wave.next = next;
    wave.block_end = end;
    wave.last = current;
}

bool Workgroup::take_turn(Slot &slot, i64 budget) {
    if (!slot.storage)
        slot.storage = start_wave(&slot - slots.data());
    Wave &wave = slot.storage->wave;
    wave.state = State::Running;
    watch ? execute<true>(wave, budget) : execute<false>(wave, budget);
    bool waiting = wave.state == State::Waiting;
    slot.state = waiting ? State::Running : wave.state;
    if (slot.state == State::Ended)
        unused.push_back(std::move(slot.storage));
    return waiting;
}

// SplitMix64
u64 Workgroup::random() {
    u64 bits = random_state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

// Turns are from one instruction to thousands, so that waves both interleave finely and run far ahead of each other.
bool Workgroup::take_random_turns() {
    bool waiting = false;
    for (size_t turn = 0; turn < 4 * slots.size(); ++turn)
        if (Slot &slot = slots[random() % slots.size()]; slot.state == State::Running)
            waiting |= take_turn(slot, i64(1) << random() % 13);
    return waiting;
}

Workgroup::Progress Workgroup::advance() {
    bool waiting = false;
    if (seeded)
        waiting = take_random_turns();
    else
        for (Slot &slot : slots)
            if (slot.state == State::Running)
                waiting |= take_turn(slot, turn_length);
    if (std::ranges::count(slots, State::AtBarrier, &Slot::state) > 0 &&
        std::ranges::all_of(slots, [this](const Slot &slot) { return has_arrived(slot); })) {
        pass_barrier();
        return Progress::Working;
    }
    if (std::ranges::count(slots, State::Running, &Slot::state) == 0)
        return Progress::Ended;
    return waiting ? Progress::Waiting : Progress::Working;
}

bool Workgroup::is_signalled() const {
    return std::ranges::any_of(
        slots, [](const Slot &slot) { return slot.storage && slot.storage->wave.barrier == Wave::Barrier::Signalled; });
}

// As in hardware, a barrier does not wait for waves that have ended.
bool Workgroup::has_arrived(const Slot &slot) const {
    return slot.state != State::Running || (slot.storage && slot.storage->wave.barrier == Wave::Barrier::Signalled);
}

void Workgroup::pass_barrier() {
    std::vector<const Wave *> waiting;
    for (Slot &slot : slots) {
        if (slot.state == State::Ended)
            continue;
        Wave &wave = slot.storage->wave;
        wave.barrier = slot.state == State::AtBarrier ? Wave::Barrier::Away : Wave::Barrier::Passed;
        if (std::exchange(slot.state, State::Running) == State::AtBarrier && watch)
            waiting.push_back(&wave);
    }
    if (watch)
        watch->pass_barrier(waiting);
}

void Workgroup::stop_unfinished(double seconds) const {
    std::string what = text("stopped a kernel that did not end: no workgroup finished in %g s", seconds);
    // A wave that runs is more to blame than one that waits for it at a barrier.
    for (State state : {State::Running, State::AtBarrier})
        for (const Slot &slot : slots)
            if (slot.storage && slot.state == state)
                stop({FaultKind::Timeout, any_lane, what}, slot.storage->wave, slot.storage->wave.last);
    throw Fault(FaultKind::Timeout, what + " in kernel " + demangled(dispatch->kernel.name));
}

void Workgroup::stop(const LaneFault &fault, const Wave &wave, const Instruction *instruction) const {
    if (const std::string *lacking =
            fault.kind == FaultKind::Trap ? dispatch->program.refusal_at(instruction->address) : nullptr)
        stop({FaultKind::Unsupported, fault.lane, *lacking}, wave, instruction);
    int lane = fault.lane == any_lane ? std::countr_zero(wave.exec()) % wave.lanes() : fault.lane;
    auto [width, height, depth] = dispatch->shape(id);
    u32 thread = wave.number * wave.lanes() + lane;
    Place place{"", demangled(dispatch->kernel.name),
                text("workgroup (%u, %u, %u), wave %u, lane %d: thread (%u, %u, %u)", id[0], id[1], id[2], wave.number,
                     lane, thread % width, thread / width % height, thread / width / height)};
    std::string message = fault.what + "\n  in kernel " + place.kernel + "\n  " + place.actor;
    if (Program &program = dispatch->program; instruction) {
        place.address = instruction->address;
        place.action = program.assembly_at(place.address, wave.lanes());
        if (program.lines)
            place.frames = program.lines->at(place.address);
        message += text("\n  at 0x%x: %s", place.address, place.action.c_str()) + describe(place.frames, "  ");
    }
    if (fault.kind != FaultKind::Unsupported) // which is the emulator's shortcoming, not the kernel's
        report({name_of(fault.kind), Severity::Fault, fault.what, {place}});
    throw Fault(fault.kind, message);
}

const Allocation *Workgroup::look_up(u64 address) {
    const Allocation own[] = {{reinterpret_cast<u64>(segment.data()), segment.size(), false},
                              {reinterpret_cast<u64>(&hostcalls.buffer), calls_host ? sizeof hostcalls.buffer : 0}};
    std::optional<Allocation> found;
    for (const Allocation &allocation : own)
        if (address - allocation.base < allocation.size)
            found = allocation;
    const Memory &memory = dispatch->program.memory;
    if (!found)
        found = memory.find(reinterpret_cast<void *>(address));
    if (found && dispatch->options.forbids && !dispatch->options.forbids(*found).empty())
        return nullptr;
    if (!found && !(dispatch->options.xnack && (found = memory.pageable(reinterpret_cast<void *>(address)))))
        return nullptr;
    return &(recent[recent_count++ % recent.size()] = *found);
}

std::string Workgroup::explain_outside(u64 address) const {
    const Memory &memory = dispatch->program.memory;
    if (auto freed = memory.history(reinterpret_cast<void *>(address)); freed && !freed->live)
        return text("which is in no device allocation: it was at offset %lu of %s that has been freed",
                    address - freed->allocation.base, freed->describe().c_str());
    if (std::string wrapped = explain_wrap(memory, address); !wrapped.empty())
        return wrapped;
    if (memory.pageable(reinterpret_cast<void *>(address)))
        return "which is in no device allocation but in the host's own memory; only a card with xnack+, under "
               "HSA_XNACK=1, reaches that";
    return "which is in no device allocation (freed memory or a wild index)";
}

void Workgroup::refuse_access(int lane, const char *verb, u64 address, u32 bytes) {
    if (const char *service = missing_service(address))
        fail_lane(FaultKind::Unsupported, lane, "the emulator does not support %s", service);
    const Allocation *inside = allocation_at(address);
    Allocation near =
        inside ? *inside : dispatch->program.memory.nearest(reinterpret_cast<void *>(address)).value_or(Allocation{});
    i64 offset = address - near.base;
    std::string why;
    if (!inside && u64(offset) < near.size && dispatch->options.forbids)
        why = dispatch->options.forbids(near);
    else if (inside && u64(offset) + bytes <= near.size)
        why = "which is read-only";
    else if (address < 0x10000)
        why = "which is a null pointer";
    else if (auto around = dispatch->program.memory.history(reinterpret_cast<void *>(near.base));
             around && offset + overrun_distance < near.size + 2 * overrun_distance)
        why = text("outside %s, at offset %ld", around->describe().c_str(), offset);
    else if (address >> 48 == poison >> 16)
        why = "which is an uninitialised pointer";
    else
        why = explain_outside(address);
    fail_lane(FaultKind::BadAccess, lane, "%s of %u bytes at 0x%lx, %s", verb, bytes, address, why.c_str());
}

std::string Workgroup::reason_for_trap() const {
    return calls_host && !hostcalls.last_error.empty() ? hostcalls.last_error : "the kernel aborted";
}

} // namespace gfxisa
