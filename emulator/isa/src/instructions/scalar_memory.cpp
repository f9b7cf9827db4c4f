// Scalar loads.
#include "families.h"
#include "fault.h"
#include "workgroup.h"

#include <gfxisa/sanitizer.h>

namespace gfxisa {
namespace {

u64 address_of(const Wave &wave, const Instruction &instruction, u32 bytes) {
    u64 offset = u64(wave.scalar(instruction.sources[1])) * (instruction.scaled_offset ? bytes : 1);
    return (wave.wide_scalar(instruction.sources[0]) + offset + instruction.immediate) & -u64(std::min(bytes, 4u));
}

template <bool watched> void load(Wave &wave, const Instruction &instruction) {
    u32 bytes = instruction.result.dwords * 4, *result = wave.s + instruction.result.index;
    u64 address = address_of(wave, instruction, bytes);
    const Allocation *allocation = wave.workgroup->allocation_at(address);
    u64 available = allocation ? allocation->base + allocation->size - address : 0;
    if (available < bytes) [[unlikely]] {
        // The compiler widens an aligned load to a dword, or to the next power of two. It never uses the excess.
        if (available == 0 || address % std::bit_ceil(bytes) || (bytes > 4 && available <= bytes / 2))
            wave.workgroup->refuse_access(any_lane, "read", address, bytes);
        std::fill_n(result, instruction.result.dwords, poison);
        bytes = available;
    }
    // Fixed sizes are copied inline.
    auto *from = reinterpret_cast<const void *>(address);
    bytes == 4    ? std::memcpy(result, from, 4)
    : bytes == 8  ? std::memcpy(result, from, 8)
    : bytes == 16 ? std::memcpy(result, from, 16)
                  : std::memcpy(result, from, bytes);
    if (watched)
        sanitizer::loaded_scalars(wave, instruction, address, bytes);
    if (instruction.coherent)
        wave.note_poll(*result);
}

template <class T> void load_part(Wave &wave, const Instruction &instruction) {
    u64 address = address_of(wave, instruction, sizeof(T));
    const Allocation *allocation = wave.workgroup->allocation_at(address);
    if (!allocation || allocation->base + allocation->size - address < sizeof(T))
        wave.workgroup->refuse_access(any_lane, "read", address, sizeof(T));
    wave.s[instruction.result.index] = *reinterpret_cast<const T *>(address);
    if (wave.watch)
        sanitizer::loaded_scalars(wave, instruction, address, sizeof(T));
}

constexpr struct {
    std::string_view names;
    Handler *run;
    u8 bits;
} parts[] = {{"s_load_u8", load_part<u8>, 8},
             {"s_load_i8", load_part<i8>, 8},
             {"s_load_u16", load_part<u16>, 16},
             {"s_load_i16", load_part<i16>, 16}};

} // namespace

// s_load_SIZE result, base, offset
bool lower_scalar_memory(Statement &statement, Code &code) {
    if (!statement.mnemonic.starts_with("s_load_"))
        return false;
    auto *part = find_row(parts, statement.mnemonic);
    Instruction instruction;
    instruction.run = part ? part->run : sanitizer::enabled() ? load<true> : load<false>;
    instruction.effect = Effect::Accesses;
    instruction.result = statement.operand(0, Operand::Scalar);
    instruction.result.field.bits = part ? part->bits : 32;
    instruction.sources[0] = statement.operand(1, Operand::Scalar);
    instruction.immediate = statement.take_number("offset");
    if (Operand offset = typed(statement.operand(2), Type::B32); offset.index == sgpr::zero)
        instruction.immediate += offset.value;
    else
        instruction.sources[1] = offset;
    instruction.coherent = take_cache_policy(statement).coherent;
    instruction.scaled_offset = statement.take_flag("scale_offset");
    code.push_back(instruction);
    return true;
}

} // namespace gfxisa
