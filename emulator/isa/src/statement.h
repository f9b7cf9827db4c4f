// One instruction as LLVM's disassembler writes it.
//
// The machine reads LLVM's assembly syntax, not its MCInst: the syntax is documented and spells out implicit operands,
// while the tables that name an MCInst's operands are private to the AMDGPU backend.
#pragma once

#include "wave.h"

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gfxisa {

// Thrown while lowering a form of an instruction that the machine lacks.
struct UnknownForm {};

class Statement {
public:
    Statement(std::string_view assembly, u32 first_word, const Processor &processor, Context context);

    std::string_view mnemonic; // without its encoding's suffix
    const Processor &processor;
    Context context;
    std::vector<Operand> operands;
    u16 low_bits; // of the encoding, for the immediates that LLVM writes symbolically

    const Operand &operand(size_t index) const;
    // The operand, which must be a register of that kind.
    const Operand &operand(size_t index, Operand::Kind kind) const;

    bool has(std::string_view modifier) const { return find(modifier) != modifiers.end(); }
    // Each of these consumes a modifier. One that nothing consumes makes the instruction unsupported.
    std::optional<std::string_view> take(std::string_view name);
    bool take_flag(std::string_view name) { return take(name).has_value(); }
    i64 take_number(std::string_view name, i64 otherwise = 0);
    // A list such as op_sel:[0,1], with `width` bits for each item and the first item lowest.
    u32 take_list(std::string_view name, u32 otherwise = 0, int width = 1);
    // How many items such a list has.
    int length_of(std::string_view list) const;
    void ignore_modifiers() { modifiers.clear(); }
    bool has_modifiers() const { return !modifiers.empty(); }

private:
    std::vector<std::string_view>::const_iterator find(std::string_view name) const;
    bool has_result() const;
    void add_banks();

    std::vector<std::string_view> modifiers;
};

// The operand as a source of an instruction that reads `type` sees it.
Operand typed(Operand operand, Type type);
Operand vector_register(u16 index);
Operand scalar_register(u16 index);
Operand constant(u64 value);

class Disassembler {
public:
    Disassembler(const Processor &processor, int lanes);
    Disassembler(const Disassembler &) = delete;
    ~Disassembler();

    struct Line {
        std::string assembly;
        size_t size;
    };
    // The first instruction of `code`. Bytes that are none come back as a ".long" directive.
    Line read(std::span<const std::byte> code);

private:
    void *context;
};

} // namespace gfxisa
