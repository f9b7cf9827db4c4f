#include "program.h"

#include "fault.h"

namespace gfxisa {
namespace {

void unsupported(Wave &, const Instruction &) {
    fail_lane(FaultKind::Unsupported, any_lane, "the emulator does not support this instruction");
}

bool lower_known(Statement statement, Code &code) {
    for (auto family : {lower_vector, lower_vector_memory, lower_scalar_memory, lower_lds, lower_cross_lane,
                        lower_control, lower_scalar, lower_matrix, lower_narrow_conversion})
        if (family(statement, code))
            return !statement.has_modifiers();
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

Disassembler::Line Program::read(u64 offset) {
    if (!disassembler)
        disassembler.emplace(std::string(processor->name));
    return disassembler->read(text.subspan(offset));
}

bool Program::lower(const std::string &assembly, u64 offset, Code &code) const {
    size_t first = code.size();
    u32 word;
    std::memcpy(&word, &text[offset], sizeof word);
    bool known = false;
    try {
        known = lower_known(Statement(assembly, word, processor->name), code);
    } catch (UnknownForm) {
    }
    if (!known) {
        code.resize(first);
        code.emplace_back().run = unsupported;
        code.back().ends_block = true;
    }
    for (Instruction &instruction : std::span(code).subspan(first))
        instruction.address = &text[offset] - image.data();
    return known;
}

const Block &Program::decode_block(u64 offset) {
    if (offset >= text.size() || offset % 4)
        fail_lane(FaultKind::BadAccess, any_lane, "jump to 0x%lx, which is not in the kernel's code",
                  reinterpret_cast<u64>(text.data()) + offset);
    std::lock_guard lock(decoding);
    std::atomic_ref entry(block_table.data<const Block *>()[offset / 4]);
    if (const Block *decoded_meanwhile = entry.load())
        return *decoded_meanwhile;
    Code code;
    while (offset < text.size() && (code.empty() || !code.back().ends_block)) {
        Disassembler::Line line = read(offset);
        lower(line.assembly, offset, code);
        offset += line.size;
    }
    code.shrink_to_fit();
    blocks.push_back({std::move(code), reinterpret_cast<u64>(text.data()) + offset});
    entry.store(&blocks.back());
    return blocks.back();
}

std::string Program::assembly_at(u32 address) {
    std::lock_guard lock(decoding);
    return read(image.data() + address - text.data()).assembly;
}

std::map<std::string, size_t> Program::unsupported_instructions() {
    std::lock_guard lock(decoding);
    std::map<std::string, size_t> counts;
    Code code;
    for (auto [start, size] : functions) {
        u64 offset = start - text.data(), end = std::min(offset + size, text.size());
        while (offset < end) {
            Disassembler::Line line = read(offset);
            code.clear();
            if (!lower(line.assembly, offset, code))
                ++counts[line.assembly.substr(0, line.assembly.find(' '))];
            offset += line.size;
        }
    }
    return counts;
}

} // namespace gfxisa
