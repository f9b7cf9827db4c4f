#include "program.h"

#include "fault.h"
#include "fusion.h"
#include "sanitizer/markers.h"

#include <gfxisa/sanitizer.h>

namespace gfxisa {
namespace {

void unsupported(Wave &, const Instruction &) {
    fail_lane(FaultKind::Unsupported, any_lane, "the emulator does not support this instruction");
}

// Hand-written code may set lanes that a narrow wave does not have. The hardware ignores them.
bool writes_high_exec(const Statement &statement) {
    if (statement.operands.empty() || statement.operands[0].kind != Operand::Scalar)
        return false;
    const Operand &first = statement.operands[0];
    return first.index + first.dwords == sgpr::exec + 2 || statement.mnemonic.ends_with("exec_b64");
}

// EXEC, ttmp8 and some hardware registers tell the waves of a workgroup apart.
bool is_same_in_each_wave(std::string_view assembly, std::span<const Instruction> lowered) {
    auto mentions = [&](std::string_view word) { return assembly.find(word) != assembly.npos; };
    auto is_plain = [](const Instruction &instruction) {
        return (instruction.effect == Effect::Computes || instruction.effect == Effect::Accesses) &&
               !instruction.coherent && !instruction.ends_block;
    };
    return assembly.starts_with("s_") && std::ranges::all_of(lowered, is_plain) &&
           std::ranges::none_of(std::array{"exec", "ttmp8", "ttmp[", "getreg"}, mentions);
}

bool lower_known(std::string_view assembly, u32 word, const Processor &processor, Context &context, Code &code) {
    size_t join = assembly.find(" :: ");
    Statement statement(assembly.substr(0, join), word, processor, context);
    if (join != assembly.npos) {
        Statement second(assembly.substr(join + 4), word, processor, context);
        lower_dual(statement, second, code);
        return !statement.has_modifiers() && !second.has_modifiers();
    }
    for (auto family :
         {lower_vector, lower_vector_memory, lower_scalar_memory, lower_lds, lower_cross_lane, lower_hardware_register,
          lower_control, lower_scalar, lower_matrix, lower_wmma, lower_transposing_load, lower_narrow_conversion})
        if (family(statement, code)) {
            context = statement.context;
            if (context.lanes == 32 && writes_high_exec(statement) && (code.empty() || !code.back().ends_block))
                code.emplace_back().run = [](Wave &wave, const Instruction &) { wave.s[sgpr::exec + 1] = 0; };
            return !statement.has_modifiers();
        }
    return false;
}

} // namespace

Program::~Program() {
    for (void *segment : mapped)
        memory.unmap(segment);
}

void Program::set_text(std::span<std::byte> segment) {
    text = segment.first(segment.size() & ~size_t(3));
    block_table = Pages((text.size() / 4 + 1) * sizeof(Block *));
}

Disassembler::Line Program::read(u64 offset, int lanes) {
    std::optional<Disassembler> &disassembler = disassemblers[lanes == most_lanes];
    if (!disassembler)
        disassembler.emplace(*processor, lanes);
    return disassembler->read(text.subspan(offset));
}

bool Program::lower(std::string_view assembly, u64 offset, Context &context, Code &code) const {
    size_t first = code.size();
    u32 word;
    std::memcpy(&word, &text[offset], sizeof word);
    bool known = false;
    try {
        known = lower_known(assembly, word, *processor, context, code);
    } catch (UnknownForm) {
    }
    if (!known) {
        code.resize(first);
        code.emplace_back().run = unsupported;
        code.back().ends_block = true;
    } else if (sanitizer::enabled() && (code.size() == first || !code.back().ends_block)) {
        sanitizer::add_markers(assembly, word, *processor, code, first);
    }
    for (Instruction &instruction : std::span(code).subspan(first))
        instruction.address = &text[offset] - image.data();
    return known;
}

const Block &Program::decode_block(u64 offset, Context context) {
    if (offset >= text.size() || offset % 4)
        fail_lane(FaultKind::BadAccess, any_lane, "jump to 0x%lx, which is not in the kernel's code",
                  reinterpret_cast<u64>(text.data()) + offset);
    std::lock_guard lock(decoding);
    for (auto [known, end] = blocks.equal_range(offset); known != end; ++known)
        if (known->second.context == context)
            return known->second;
    Block block{.context = context, .end_context = context};
    u64 end = offset;
    size_t steady = 0; // the instruction from which EXEC stays the same
    bool indexes = false;
    while (end < text.size() && (block.code.empty() || !block.code.back().ends_block)) {
        Disassembler::Line line = read(end, context.lanes);
        bool opens = block.opening == block.code.size();
        lower(line.assembly, end, block.end_context, block.code);
        end += line.size;
        auto mentions = [&](std::string_view word) { return line.assembly.find(word) != line.assembly.npos; };
        if (mentions("exec") || mentions("cmpx") || mentions("movrel"))
            steady = block.code.size();
        if (opens && is_same_in_each_wave(line.assembly, std::span(block.code).subspan(block.opening)))
            block.opening = block.code.size();
        indexes |= mentions("gpr_idx");
        if (line.assembly.starts_with("s_endpgm") && !indexes && !processor->has(Capability::RegisterBanks))
            fuse_addresses(block.code, steady, context.lanes);
    }
    if (!indexes && !sanitizer::enabled())
        sequences.join(block.code, context.lanes);
    block.code.shrink_to_fit();
    block.end_pc = reinterpret_cast<u64>(text.data()) + end;
    const Block &kept = blocks.emplace(offset, std::move(block))->second;
    if (std::atomic_ref entry(block_table.data<const Block *>()[offset / 4]); !entry.load())
        entry.store(&kept);
    return kept;
}

std::string Program::assembly_at(u32 address, int lanes) {
    std::lock_guard lock(decoding);
    return read(image.data() + address - text.data(), lanes).assembly;
}

const std::string *Program::refusal_at(u32 address) const {
    for (const auto &[start, lacking] : refusals)
        if (size_t(image.data() + address - start) < functions.at(start))
            return &lacking;
    return nullptr;
}

std::map<std::string, size_t> Program::unsupported_instructions() {
    std::lock_guard lock(decoding);
    std::map<std::string, size_t> counts;
    Code code;
    for (auto [start, size] : functions) {
        u64 offset = start - text.data(), end = std::min(offset + size, text.size());
        // A function that is no kernel is taken to be as wide as the next kernel, which is where compilers put callers.
        auto kernel = entry_widths.lower_bound(start);
        Context context{kernel != entry_widths.end() ? kernel->second : u8(processor->wavefront_size)};
        while (offset < end) {
            Disassembler::Line line = read(offset, context.lanes);
            code.clear();
            if (!lower(line.assembly, offset, context, code))
                ++counts[line.assembly.substr(0, line.assembly.find(' '))];
            offset += line.size;
        }
    }
    return counts;
}

} // namespace gfxisa
