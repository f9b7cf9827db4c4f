// Scalar loads.
#include "families.h"
#include "fault.h"
#include "workgroup.h"

#include <gfxisa/sanitizer.h>

namespace gfxisa {
namespace {

template <bool watched> void load(Wave &wave, const Instruction &instruction) {
    u64 address =
        wave.wide_scalar(instruction.sources[0]) + wave.scalar(instruction.sources[1]) + instruction.immediate;
    address &= ~u64(3);
    u32 bytes = instruction.result.dwords * 4, *result = wave.s + instruction.result.index;
    const Allocation *allocation = wave.workgroup->allocation_at(address);
    u64 available = allocation ? allocation->base + allocation->size - address : 0;
    if (available < bytes) [[unlikely]] {
        // The compiler widens an aligned load to a dword, or to the next power of two. It never uses the excess.
        if (available == 0 || address % bytes || (bytes > 4 && available <= bytes / 2))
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

} // namespace

// s_load_dword[xN] result, base, offset
bool lower_scalar_memory(Statement &statement, Code &code) {
    if (!statement.mnemonic.starts_with("s_load_dword"))
        return false;
    Instruction instruction;
    instruction.run = sanitizer::enabled() ? load<true> : load<false>;
    instruction.effect = Effect::Accesses;
    instruction.result = statement.operand(0, Operand::Scalar);
    instruction.sources[0] = statement.operand(1, Operand::Scalar);
    instruction.immediate = statement.take_number("offset");
    if (Operand offset = typed(statement.operand(2), Type::B32); offset.index == sgpr::zero)
        instruction.immediate += offset.value;
    else
        instruction.sources[1] = offset;
    instruction.coherent = statement.take_flag("glc");
    code.push_back(instruction);
    return true;
}

} // namespace gfxisa
