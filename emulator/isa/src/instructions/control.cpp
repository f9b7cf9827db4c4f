// Branches, calls, barriers, traps and fences.
#include "arithmetic.h"
#include "families.h"
#include "fault.h"
#include "workgroup.h"

#include <atomic>
#include <gfxisa/sanitizer.h>

namespace gfxisa {
namespace {

using In = const Instruction &;

void branch_if(Wave &wave, In instruction, bool taken) { wave.pc += taken ? i16(instruction.immediate) * 4 : 0; }

void call(Wave &wave, In instruction, u64 target) {
    wave.set_pair(instruction.result.index, wave.pc);
    wave.pc = target;
}

// M0 holds the index in its low byte, and in bits 12 to 15 the operands that it applies to.
void start_indexing(Wave &wave, In instruction) {
    u32 operands = instruction.immediate >> 8 & 0xf, index = wave.scalar(instruction.sources[0]) & 0xff;
    wave.s[sgpr::m0] = (wave.s[sgpr::m0] & ~0xf0ffu) | operands << 12 | index;
    wave.mode |= mode::gpr_indexing;
}

u32 relative_sgpr(const Wave &wave, const Operand &operand) {
    u64 index = u64(operand.index) + wave.s[sgpr::m0];
    if (index + operand.dwords > (wave.processor->has(Capability::EitherWidth) ? sgpr::vcc : sgpr::flat_scratch))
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

// SCC says whether the wave is the first, if the instruction asks.
void signal_barrier(Wave &wave, In instruction) {
    if (instruction.result.kind == Operand::Scalar)
        wave.s[sgpr::scc] = !wave.workgroup->is_signalled();
    wave.barrier = Wave::Barrier::Signalled;
}

void wait_at_barrier(Wave &wave, In) {
    if (wave.barrier == Wave::Barrier::Away)
        fail_lane(FaultKind::Timeout, any_lane, "the wave waits for ever at a barrier that it has not signalled");
    if (wave.barrier == Wave::Barrier::Signalled)
        wave.state = Wave::State::AtBarrier;
    else
        wave.barrier = Wave::Barrier::Away;
}

// gfx11's code for a trap goes on to these, for when no handler has stopped the wave.
void after_trap(Wave &, In) {
    fail_lane(FaultKind::Unsupported, any_lane, "the emulator does not support this instruction");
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

constexpr Row waiting_for_stores = {"", [](Wave &, In) {}, {}, Effect::Fence};

bool is_release_by_waiting(const Statement &statement) {
    const Processor &processor = statement.processor;
    std::string_view name = statement.mnemonic;
    u32 counter = name == "s_waitcnt" && !processor.has(Capability::StoreCounter) ? 0xc00f
                  : name == "s_waitcnt_vscnt" || name == "s_wait_storecnt"        ? 0x3f
                  : name == "s_wait_storecnt_dscnt"                               ? 0x3f00
                                                                                  : 0;
    return processor.has(Capability::ReleasesByWaiting) && counter && !(statement.low_bits & counter);
}

// Barrier -1 is the workgroup's. The others are named barriers, and those of clusters and the trap handler.
bool is_of_workgroup(const Statement &statement) {
    const Operand &barrier = statement.operand(0);
    return barrier.kind != Operand::Scalar && i16(barrier.value) == -1;
}

// clang-format off
// The wave's PC is that of the next instruction only in the last instruction of a block, so these end theirs.
constexpr Row block_enders[] = {
    {"s_endpgm", [](Wave &w, In) { w.state = Wave::State::Ended; }},
    {"s_barrier", [](Wave &w, In) { w.state = Wave::State::AtBarrier; }},
    {"s_barrier_wait", wait_at_barrier, {}, Effect::Outside},
    {"s_sleep s_sleep_var", sleep, {}, Effect::Outside},
    {"s_trap", trap, {}, Effect::Outside},
    {"s_sethalt s_sendmsg_rtn_b32 s_code_end", after_trap, {}, Effect::Outside},
    {"s_branch", [](Wave &w, In i) { branch_if(w, i, true); }},
    {"s_cbranch_scc0", [](Wave &w, In i) { branch_if(w, i, !w.s[sgpr::scc]); }},
    {"s_cbranch_scc1", [](Wave &w, In i) { branch_if(w, i, w.s[sgpr::scc]); }},
    {"s_cbranch_vccz", [](Wave &w, In i) { branch_if(w, i, !w.mask(sgpr::vcc)); }},
    {"s_cbranch_vccnz", [](Wave &w, In i) { branch_if(w, i, w.mask(sgpr::vcc)); }},
    {"s_cbranch_execz", [](Wave &w, In i) { branch_if(w, i, !w.mask(sgpr::exec)); }},
    {"s_cbranch_execnz", [](Wave &w, In i) { branch_if(w, i, w.mask(sgpr::exec)); }},
    {"s_getpc_b64 s_get_pc_i64", [](Wave &w, In i) { call(w, i, w.pc); }, {.result = 0}},
    {"s_setpc_b64 s_set_pc_i64", [](Wave &w, In i) { w.pc = w.wide_scalar(i.sources[0]); }, {.source = 0}},
    {"s_add_pc_i64", [](Wave &w, In i) { w.pc += w.wide_scalar(i.sources[0]); }, {.source = 0, .type = Type::I64}},
    {"s_swappc_b64 s_swap_pc_i64", [](Wave &w, In i) { call(w, i, w.wide_scalar(i.sources[0])); }, {.result = 0, .source = 1}},
    {"s_call_b64 s_call_i64", [](Wave &w, In i) { call(w, i, w.pc + i16(i.immediate) * 4); }, {.result = 0}},
};

constexpr Row others[] = {
    // Every access has finished, and every hazard has passed, before the next instruction starts.
    {"s_waitcnt s_waitcnt_vmcnt s_waitcnt_vscnt s_waitcnt_expcnt s_waitcnt_lgkmcnt s_waitcnt_depctr s_wait_alu s_wait_idle "
     "s_wait_loadcnt s_wait_storecnt s_wait_dscnt s_wait_kmcnt s_wait_expcnt s_wait_samplecnt s_wait_bvhcnt s_wait_xcnt "
     "s_wait_loadcnt_dscnt s_wait_storecnt_dscnt s_wait_asynccnt s_wait_tensorcnt s_delay_alu s_nop v_nop ds_nop", nullptr},
    // Hints to the scheduler, the caches and profilers.
    {"s_clause s_setprio s_setprio_inc_wg s_wakeup s_version s_icache_inv s_dcache_inv s_dcache_inv_vol s_dcache_wb "
     "s_dcache_wb_vol s_gl1_inv s_set_inst_prefetch_distance s_prefetch_inst s_prefetch_inst_pc_rel s_prefetch_data "
     "s_prefetch_data_pc_rel s_buffer_prefetch_data global_prefetch_b8 flat_prefetch_b8 s_incperflevel s_decperflevel "
     "s_ttracedata s_ttracedata_imm", nullptr},
    {"s_barrier_signal s_barrier_signal_isfirst", signal_barrier, {}, Effect::Outside},
    {"s_set_vgpr_msb", [](Wave &w, In i) { w.context.banks = i.immediate; }},
    {"buffer_wbl2 global_wb global_wbinv buffer_wbinvl1 buffer_wbinvl1_vol", fence, {}, Effect::Fence},
    {"buffer_inv buffer_gl0_inv buffer_gl1_inv global_inv buffer_invl2", fence},
    // A compute kernel's only messages are the interrupt that rings the host, and one that frees its registers.
    {"s_sendmsg", [](Wave &w, In) { w.workgroup->serve_hostcalls(); }, {}, Effect::Outside},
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
    if ((row->run == signal_barrier || row->run == wait_at_barrier) && !is_of_workgroup(statement))
        throw UnknownForm{};
    if (statement.mnemonic == "s_barrier_signal_isfirst")
        instruction.result = scalar_register(sgpr::scc);
    if (statement.mnemonic == "s_set_vgpr_msb")
        statement.context.banks = statement.low_bits;
    if (row->run)
        code.push_back(instruction);
    return true;
}

} // namespace gfxisa
