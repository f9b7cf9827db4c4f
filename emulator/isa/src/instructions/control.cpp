// Branches, calls, barriers, traps, clocks and the hardware registers.
#include "arithmetic.h"
#include "families.h"
#include "fault.h"
#include "workgroup.h"

#include <atomic>
#include <ctime>
#include <gfxisa/sanitizer.h>

namespace gfxisa {
namespace {

using In = const Instruction &;

void branch_if(Wave &wave, In instruction, bool taken) { wave.pc += taken ? i16(instruction.immediate) * 4 : 0; }

void call(Wave &wave, In instruction, u64 target) {
    wave.set_pair(instruction.result.index, wave.pc);
    wave.pc = target;
}

// Both clocks tick at 100 MHz, the rate of the hardware's real-time counter.
void read_clock(Wave &wave, In instruction) {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    wave.set_pair(instruction.result.index, u64(now.tv_sec) * 100'000'000 + now.tv_nsec / 10);
}

// hwreg(id, offset, size)
struct HardwareField {
    static constexpr u32 mode = 1, hardware_id = 4, memory_bases = 15, xcc_id = 20;

    explicit HardwareField(u32 bits)
        : id(bits & 63), offset(bits >> 6 & 31), mask(~0u >> (31 - (bits >> 11 & 31)) << offset) {}
    u32 id, offset, mask;
};

u32 hardware_register(const Wave &wave, u32 id) {
    switch (id) {
    case HardwareField::mode:
        return wave.mode;
    case HardwareField::memory_bases:
        return lds_aperture | scratch_aperture >> 16;
    case HardwareField::hardware_id: // the wave's slot on the one compute unit
        return wave.number;
    case HardwareField::xcc_id:
        return 0;
    default:
        fail_lane(FaultKind::Unsupported, any_lane, "the emulator lacks hardware register %u", id);
    }
}

void get_register(Wave &wave, In instruction) {
    HardwareField field(instruction.immediate);
    wave.s[instruction.result.index] = (hardware_register(wave, field.id) & field.mask) >> field.offset;
}

void set_register(Wave &wave, In instruction) {
    HardwareField field(instruction.immediate);
    u32 bits = wave.scalar(instruction.sources[0]) << field.offset & field.mask;
    if (field.id != HardwareField::mode || bits & mode::f16_overflow)
        fail_lane(FaultKind::Unsupported, any_lane, "the emulator cannot make this change to a hardware register");
    wave.mode = (wave.mode & ~field.mask) | bits;
}

// M0 holds the index in its low byte, and in bits 12 to 15 the operands that it applies to.
void start_indexing(Wave &wave, In instruction) {
    u32 operands = instruction.immediate >> 8 & 0xf, index = wave.scalar(instruction.sources[0]) & 0xff;
    wave.s[sgpr::m0] = (wave.s[sgpr::m0] & ~0xf0ffu) | operands << 12 | index;
    wave.mode |= mode::gpr_indexing;
}

u32 relative_sgpr(const Wave &wave, const Operand &operand) {
    u64 index = u64(operand.index) + wave.s[sgpr::m0];
    if (index + operand.dwords > sgpr::flat_scratch)
        fail_lane(FaultKind::BadAccess, any_lane, "index %u is outside the scalar registers", wave.s[sgpr::m0]);
    return index;
}

void move_scalars(Wave &wave, In instruction, u32 to, u32 from) {
    std::memmove(wave.s + to, wave.s + from, instruction.result.dwords * sizeof(u32));
}

void move_to_relative(Wave &wave, In instruction) {
    u64 value = wave.wide_scalar(instruction.sources[0]);
    std::memcpy(wave.s + relative_sgpr(wave, instruction.result), &value, instruction.result.dwords * sizeof(u32));
}

void sleep(Wave &wave, In) {
    if (!wave.workgroup->serve_hostcalls())
        wave.state = Wave::State::Waiting;
}

void trap(Wave &wave, In) { fail_lane(FaultKind::Trap, any_lane, "%s", wave.workgroup->reason_for_trap().c_str()); }

// Where an instruction's operands are written. Its immediate always comes from the encoding.
struct Shape {
    int result = -1, source = -1;
    Type type = Type::B64;
};

struct Row {
    std::string_view names;
    Handler *run;
    Shape shape{};
    Effect effect = Effect::Computes;
};

void fence(Wave &, In) { std::atomic_thread_fence(std::memory_order_seq_cst); }

// On gfx90a the caches write through, so a release only waits for the wave's stores: s_waitcnt vmcnt(0).
constexpr Row waiting_for_stores = {"", [](Wave &, In) {}, {}, Effect::Fence};

bool is_release_by_waiting(const Statement &statement) {
    return statement.mnemonic == "s_waitcnt" && statement.processor == "gfx90a" && !(statement.low_bits & 0xc00f);
}

// clang-format off
// The wave's PC is that of the next instruction only in the last instruction of a block, so these end theirs.
constexpr Row block_enders[] = {
    {"s_endpgm", [](Wave &w, In) { w.state = Wave::State::Ended; }},
    {"s_barrier", [](Wave &w, In) { w.state = Wave::State::AtBarrier; }},
    {"s_sleep", sleep, {}, Effect::Outside},
    {"s_trap", trap, {}, Effect::Outside},
    {"s_branch", [](Wave &w, In i) { branch_if(w, i, true); }},
    {"s_cbranch_scc0", [](Wave &w, In i) { branch_if(w, i, !w.s[sgpr::scc]); }},
    {"s_cbranch_scc1", [](Wave &w, In i) { branch_if(w, i, w.s[sgpr::scc]); }},
    {"s_cbranch_vccz", [](Wave &w, In i) { branch_if(w, i, !w.pair(sgpr::vcc)); }},
    {"s_cbranch_vccnz", [](Wave &w, In i) { branch_if(w, i, w.pair(sgpr::vcc)); }},
    {"s_cbranch_execz", [](Wave &w, In i) { branch_if(w, i, !w.exec()); }},
    {"s_cbranch_execnz", [](Wave &w, In i) { branch_if(w, i, w.exec()); }},
    {"s_getpc_b64", [](Wave &w, In i) { call(w, i, w.pc); }, {.result = 0}},
    {"s_setpc_b64", [](Wave &w, In i) { w.pc = w.wide_scalar(i.sources[0]); }, {.source = 0}},
    {"s_swappc_b64", [](Wave &w, In i) { call(w, i, w.wide_scalar(i.sources[0])); }, {.result = 0, .source = 1}},
    {"s_call_b64", [](Wave &w, In i) { call(w, i, w.pc + i16(i.immediate) * 4); }, {.result = 0}},
};

constexpr Row others[] = {
    // Every access has finished, and every hazard has passed, before the next instruction starts.
    {"s_waitcnt s_nop v_nop s_setprio s_wakeup s_icache_inv s_dcache_inv s_dcache_inv_vol s_dcache_wb s_dcache_wb_vol "
     "s_incperflevel s_decperflevel s_ttracedata", nullptr},
    {"buffer_wbl2 buffer_wbinvl1 buffer_wbinvl1_vol", fence, {}, Effect::Fence},
    {"buffer_inv buffer_invl2", fence},
    // A compute kernel's only message is the interrupt that rings the host.
    {"s_sendmsg", [](Wave &w, In) { w.workgroup->serve_hostcalls(); }, {}, Effect::Outside},
    {"s_memtime s_memrealtime", read_clock, {.result = 0}, Effect::Outside},
    {"s_getreg_b32", get_register, {.result = 0}},
    {"s_setreg_b32 s_setreg_imm32_b32", set_register, {.source = 1, .type = Type::B32}},
    {"s_set_gpr_idx_on", start_indexing, {.source = 0, .type = Type::B32}},
    {"s_set_gpr_idx_off", [](Wave &w, In) { w.mode &= ~mode::gpr_indexing; }},
    {"s_movrels_b32 s_movrels_b64", [](Wave &w, In i) { move_scalars(w, i, i.result.index, relative_sgpr(w, i.sources[0])); },
     {.result = 0, .source = 1}},
    {"s_movreld_b32", move_to_relative, {.result = 0, .source = 1, .type = Type::B32}},
    {"s_movreld_b64", move_to_relative, {.result = 0, .source = 1}},
};
// clang-format on

} // namespace

bool lower_control(Statement &statement, Code &code) {
    const Row *ender = find_row(block_enders, statement.mnemonic);
    const Row *row = ender ? ender : find_row(others, statement.mnemonic);
    if (!row)
        return false;
    if (sanitizer::enabled() && is_release_by_waiting(statement))
        row = &waiting_for_stores;
    statement.ignore_modifiers();
    Instruction instruction;
    instruction.run = row->run;
    instruction.ends_block = ender;
    instruction.effect = row->effect;
    instruction.immediate = statement.low_bits;
    if (row->shape.result >= 0)
        instruction.result = statement.operand(row->shape.result, Operand::Scalar);
    if (row->shape.source >= 0)
        instruction.sources[0] = typed(statement.operand(row->shape.source), row->shape.type);
    if (row->run)
        code.push_back(instruction);
    return true;
}

} // namespace gfxisa
