// The clocks, MODE and the other hardware registers.
#include "families.h"
#include "fault.h"

#include <ctime>

namespace gfxisa {
namespace {

using In = const Instruction &;

// Every clock ticks at 100 MHz, the rate of the hardware's real-time counter.
u64 ticks() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return u64(now.tv_sec) * 100'000'000 + now.tv_nsec / 10;
}

void read_clock(Wave &wave, In instruction) {
    u64 now = ticks();
    std::memcpy(wave.s + instruction.result.index, &now, instruction.result.dwords * sizeof(u32));
}

// hwreg(id, offset, size)
struct HardwareField {
    explicit HardwareField(u32 bits)
        : id(bits & 63), offset(bits >> 6 & 31), mask(~0u >> (31 - (bits >> 11 & 31)) << offset) {}
    u32 id, offset, mask;
};

constexpr u32 mode_id = 1, scheduling_id = 26;

template <u32 read(const Wave &)> void get(Wave &wave, In instruction) {
    HardwareField field(instruction.immediate);
    wave.s[instruction.result.index] = (read(wave) & field.mask) >> field.offset;
}

u32 mode_of(const Wave &wave) { return wave.mode; }
u32 slot_of(const Wave &wave) { return wave.number; } // on the one compute unit
u32 apertures(const Wave &) { return lds_aperture | scratch_aperture >> 16; }
u32 nothing(const Wave &) { return 0; }
u32 low_ticks(const Wave &) { return ticks(); }
u32 high_ticks(const Wave &) { return ticks() >> 32; }
u32 twenty_bits_of_ticks(const Wave &) { return ticks() & 0xfffff; }

// Each generation numbers them anew.
// clang-format off
constexpr struct {
    u32 id;
    int first_major, last_major;
    Handler *run;
    Effect effect = Effect::Computes;
} readable[] = {
    {mode_id, 9, 12, get<mode_of>},
    {4, 9, 9, get<slot_of>},      // HW_ID
    {4, 12, 12, get<nothing>},    // STATE_PRIV, which HIP's __smid() takes for HW_ID
    {15, 9, 11, get<apertures>},  // SH_MEM_BASES
    {20, 9, 9, get<nothing>},     // XCC_ID
    {23, 11, 12, get<slot_of>},   // HW_ID1
    {24, 11, 12, get<nothing>},   // HW_ID2
    {28, 12, 12, get<nothing>},   // IB_STS2: the workgroup is in no cluster
    {29, 11, 11, get<twenty_bits_of_ticks>, Effect::Outside}, // SHADER_CYCLES
    {29, 12, 12, get<low_ticks>, Effect::Outside},
    {30, 12, 12, get<high_ticks>, Effect::Outside},
};
// clang-format on

void set_mode(Wave &wave, In instruction) {
    HardwareField field(instruction.immediate);
    u32 bits = wave.scalar(instruction.sources[0]) << field.offset & field.mask;
    if (bits & mode::f16_overflow)
        fail_lane(FaultKind::Unsupported, any_lane, "the emulator cannot make this change to a hardware register");
    wave.mode = (wave.mode & ~field.mask) | bits;
}

void lower_read(const Statement &statement, Instruction &instruction) {
    int major = statement.processor.major;
    auto row = std::ranges::find_if(readable, [&](const auto &known) {
        return known.id == HardwareField(statement.low_bits).id && known.first_major <= major &&
               major <= known.last_major;
    });
    if (row == std::end(readable))
        throw UnknownForm{};
    instruction.run = row->run;
    instruction.effect = row->effect;
    instruction.result = statement.operand(0, Operand::Scalar);
}

void lower_write(const Statement &statement, Instruction &instruction) {
    HardwareField field(statement.low_bits);
    if (field.id == scheduling_id && statement.processor.major >= 12) // it only changes which hazards code must avoid
        return;
    // The banks are followed as the code is decoded, so only s_set_vgpr_msb may change them.
    if (field.id != mode_id || (statement.processor.has(Capability::RegisterBanks) && field.mask & 0xff000))
        throw UnknownForm{};
    instruction.run = set_mode;
    instruction.sources[0] = typed(statement.operand(1), Type::B32);
}

} // namespace

bool lower_hardware_register(Statement &statement, Code &code) {
    constexpr u8 real_time_message = 0x83;
    std::string_view name = statement.mnemonic;
    Instruction instruction;
    instruction.immediate = statement.low_bits;
    if (name == "s_getreg_b32") {
        lower_read(statement, instruction);
    } else if (name == "s_setreg_b32" || name == "s_setreg_imm32_b32") {
        lower_write(statement, instruction);
    } else if (name == "s_round_mode" || name == "s_denorm_mode") { // each sets four bits
        instruction.run = set_mode;
        instruction.immediate = mode_id | (name == "s_round_mode" ? 0 : 4) << 6 | 3 << 11;
        instruction.sources[0] = typed(constant(statement.low_bits), Type::B32);
    } else if (name == "s_memtime" || name == "s_memrealtime" || name == "s_get_shader_cycles_u64" ||
               (name.starts_with("s_sendmsg_rtn") && u8(statement.low_bits) == real_time_message)) {
        instruction.run = read_clock;
        instruction.effect = Effect::Outside;
        instruction.result = statement.operand(0, Operand::Scalar);
    } else {
        return false;
    }
    if (instruction.run)
        code.push_back(instruction);
    return true;
}

} // namespace gfxisa
