// A loaded code object: its image in memory, and its instructions, each block decoded when it first runs.
#pragma once

#include "instructions/families.h"
#include "pages.h"
#include "sequences.h"
#include "source_lines.h"

#include <atomic>
#include <gfxisa/machine.h>
#include <gfxisa/processor.h>
#include <mutex>

namespace gfxisa {

// Instructions that run in order, with at most one branch, at the end.
struct Block {
    Code code;
    u64 end_pc;
    Context context, end_context;
    // How many instructions at its start are scalar, and do the same in all waves that differ only in their numbers.
    size_t opening = 0;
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
    std::map<std::byte *, u8> entry_widths;  // the lanes of the kernel that starts at each address
    // The functions that trap because gfxforge lacks something, not for a fault of the kernel, and what each lacks.
    std::map<std::byte *, std::string> refusals;

    void set_text(std::span<std::byte> segment);

    const Block &block_at(u64 pc, Context context) {
        u64 offset = pc - reinterpret_cast<u64>(text.data());
        if (offset < text.size() && offset % 4 == 0) [[likely]]
            if (auto *block =
                    std::atomic_ref(block_table.data<const Block *>()[offset / 4]).load(std::memory_order_acquire);
                block && block->context == context)
                return *block;
        return decode_block(offset, context);
    }

    std::string assembly_at(u32 address, int lanes);
    // Null unless the instruction is in one of `refusals`.
    const std::string *refusal_at(u32 address) const;
    std::map<std::string, size_t> unsupported_instructions();

private:
    const Block &decode_block(u64 offset, Context context);
    Disassembler::Line read(u64 offset, int lanes);
    // Appends the instruction, or one that fails when it runs, and says which. It may change `context`.
    bool lower(std::string_view assembly, u64 offset, Context &context, Code &code) const;

    std::span<std::byte> text;
    Pages block_table; // for each dword of the text, the first block to start there
    std::mutex decoding;
    std::optional<Disassembler> disassemblers[2]; // for 32 and 64 lanes
    Sequences sequences;
    std::multimap<u64, Block> blocks; // by offset
};

} // namespace gfxisa
