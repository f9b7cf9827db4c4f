// A loaded code object: its image in memory, and its instructions, each block decoded when it first runs.
#pragma once

#include "instructions/families.h"
#include "pages.h"
#include "source_lines.h"

#include <atomic>
#include <deque>
#include <gfxisa/machine.h>
#include <gfxisa/processor.h>
#include <mutex>

namespace gfxisa {

// Instructions that run in order, with at most one branch, at the end.
struct Block {
    Code code;
    u64 end_pc;
};

class Program {
public:
    explicit Program(Memory &memory) : memory(memory) {}
    ~Program();

    Memory &memory;
    const Processor *processor = nullptr;
    Pages image;
    std::shared_ptr<const SourceLines> lines; // null without line tables
    std::vector<void *> mapped;
    std::vector<Kernel> kernels;
    std::map<std::string, size_t, std::less<>> kernel_numbers;
    std::map<std::string, std::span<std::byte>, std::less<>> globals;
    std::map<std::byte *, size_t> functions; // with their sizes

    void set_text(std::span<std::byte> segment);

    const Block &block_at(u64 pc) {
        u64 offset = pc - reinterpret_cast<u64>(text.data());
        if (offset < text.size() && offset % 4 == 0) [[likely]]
            if (auto *block =
                    std::atomic_ref(block_table.data<const Block *>()[offset / 4]).load(std::memory_order_acquire))
                return *block;
        return decode_block(offset);
    }

    std::string assembly_at(u32 address);
    std::map<std::string, size_t> unsupported_instructions();

private:
    const Block &decode_block(u64 offset);
    Disassembler::Line read(u64 offset);
    // Appends the instruction, or one that fails when it runs, and says which.
    bool lower(const std::string &assembly, u64 offset, Code &code) const;

    std::span<std::byte> text;
    Pages block_table; // for each dword of the text, the block that starts there
    std::mutex decoding;
    std::optional<Disassembler> disassembler;
    std::deque<Block> blocks;
};

} // namespace gfxisa
