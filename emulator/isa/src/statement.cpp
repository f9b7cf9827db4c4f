#include "statement.h"

#include "fault.h"

#include <charconv>
#include <llvm-c/Disassembler.h>

extern "C" {
void LLVMInitializeAMDGPUTargetInfo();
void LLVMInitializeAMDGPUTargetMC();
void LLVMInitializeAMDGPUDisassembler();
}

namespace gfxisa {
namespace {

using std::string_view;

bool strip(string_view &word, string_view prefix, string_view suffix = "") {
    if (word.size() < prefix.size() + suffix.size() || !word.starts_with(prefix) || !word.ends_with(suffix))
        return false;
    word = word.substr(prefix.size(), word.size() - prefix.size() - suffix.size());
    return true;
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

template <class Number, class... Base> Number parse(string_view word, Base... base) {
    Number value{};
    auto [end, error] = std::from_chars(word.begin(), word.end(), value, base...);
    if (error != std::errc{} || end != word.end())
        throw UnknownForm{};
    return value;
}

i64 parse_integer(string_view word) {
    bool negative = strip(word, "-");
    int base = strip(word, "0x") ? 16 : 10;
    u64 magnitude = parse<u64>(word, base);
    return negative ? -magnitude : magnitude;
}

// v7, v7.h, s[4:5], a3 or ttmp9.
std::optional<Operand> parse_register(string_view word) {
    size_t digits = word.find_first_of("[0123456789");
    string_view file = word.substr(0, digits);
    if (digits == word.npos || (file != "v" && file != "s" && file != "a" && file != "ttmp"))
        return {};
    word.remove_prefix(digits);
    bool high = strip(word, "", ".h");
    strip(word, "", ".l");
    strip(word, "[", "]");
    size_t colon = word.find(':');
    u16 first = parse<u16>(word.substr(0, colon));
    u16 last = colon == word.npos ? first : parse<u16>(word.substr(colon + 1));
    Operand operand = file == "v"   ? vector_register(first)
                      : file == "a" ? vector_register(vgpr::accumulators + first)
                                    : scalar_register(first + (file == "ttmp" ? sgpr::ttmp : 0));
    operand.dwords = last - first + 1;
    if (high)
        operand.field = half(true);
    return operand;
}

Operand parse_name(string_view word) {
    if (word == "off")
        return {};
    if (word == "m0" || word == "src_scc" || word == "null")
        return scalar_register(word == "m0" ? sgpr::m0 : word == "null" ? sgpr::discarded : sgpr::scc);
    if (word == "src_shared_base" || word == "src_private_base" || word == "src_flat_scratch_base_lo")
        return constant(u64(word == "src_shared_base" ? lds_aperture : scratch_aperture) << 32);
    if (word == "src_flat_scratch_base_hi")
        return constant(scratch_aperture);
    bool high = strip(word, "", "_hi"), low = strip(word, "", "_lo");
    if (word != "vcc" && word != "exec" && word != "flat_scratch")
        return {.kind = Operand::Symbol};
    Operand operand = scalar_register((word == "vcc"    ? sgpr::vcc
                                       : word == "exec" ? sgpr::exec
                                                        : sgpr::flat_scratch) +
                                      high);
    operand.dwords = high || low ? 1 : 2;
    return operand;
}

Operand parse_number(string_view word) {
    if (word.find('.') == word.npos)
        return {.value = u64(parse_integer(word)),
                .kind = word.starts_with("0x") ? Operand::Literal : Operand::Integer};
    // The inline constant 1/(2 pi) is written with as many digits as its type has. In f64 it is rounded down.
    u64 bits = word.starts_with("0.159") ? 0x3fc45f306dc9c882 : std::bit_cast<u64>(parse<f64>(word));
    return {.value = bits, .kind = Operand::Real};
}

Operand parse_operand(string_view word) {
    auto is_number = [&] { return is_digit(word[word.size() > 1 && word[0] == '-']); };
    bool negate = strip(word, "neg(", ")") || (!is_number() && strip(word, "-"));
    bool absolute = strip(word, "|", "|");
    bool sign_extend = strip(word, "sext(", ")");
    strip(word, "lit(", ")");
    bool whole_literal = strip(word, "lit64(", ")");
    std::optional<Operand> named = parse_register(word);
    Operand operand = named ? *named : is_number() ? parse_number(word) : parse_name(word);
    if (whole_literal)
        operand.kind = Operand::Integer;
    operand.negate = negate;
    operand.absolute = absolute;
    operand.sign_extend = sign_extend;
    return operand;
}

// Takes the text up to the next comma or space that is outside brackets.
string_view next_word(string_view &line) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t,"), line.size()));
    size_t end = 0;
    for (int depth = 0; end < line.size() && (depth > 0 || (line[end] != ' ' && line[end] != ',')); ++end)
        depth += (line[end] == '(' || line[end] == '[') - (line[end] == ')' || line[end] == ']');
    string_view word = line.substr(0, end);
    line.remove_prefix(end);
    return word;
}

u64 real_bits(f64 value, Type type) {
    if (is_wide(type))
        return std::bit_cast<u64>(value);
    if (type == Type::F16 || type == Type::PackedF16)
        return std::bit_cast<u16>(f16(value));
    return std::bit_cast<u32>(f32(value)) >> (type == Type::BF16 || type == Type::PackedBF16 ? 16 : 0);
}

} // namespace

Statement::Statement(string_view assembly, u32 first_word, const Processor &processor, Context context)
    : mnemonic(next_word(assembly)), processor(processor), context(context), low_bits(first_word) {
    for (string_view suffix : {"_sdwa", "_dpp", "_e32", "_e64"})
        strip(mnemonic, "", suffix);
    // Commas separate the operands, and spaces the modifiers after them.
    for (bool is_operand = true;; is_operand = assembly.starts_with(',')) {
        string_view word = next_word(assembly);
        if (word.empty())
            break;
        if (is_operand)
            operands.push_back(parse_operand(word));
        else
            modifiers.push_back(word);
    }
    if (context.banks)
        add_banks();
}

bool Statement::has_result() const {
    auto mentions = [&](string_view part) { return mnemonic.find(part) != mnemonic.npos; };
    if (mnemonic.starts_with("v_"))
        return !mnemonic.starts_with("v_cmpx");
    if (mnemonic.starts_with("ds_"))
        return mentions("_load") || mentions("_rtn") || mentions("permute") || mentions("swizzle");
    // A buffer's data has the result's bank, whichever way it goes.
    return mnemonic.starts_with("buffer_") || mentions("_load") || (has("th") && find("th")->ends_with("RETURN"));
}

// An encoding has eight bits for a VGPR. The rest come from s_set_vgpr_msb, by the operand's place.
void Statement::add_banks() {
    bool raises_flags = mnemonic.find("_co_") != mnemonic.npos || mnemonic.starts_with("v_div_scale");
    int first_source = has_result() + raises_flags;
    for (int index = 0; index < std::min<int>(operands.size(), first_source + 3); ++index)
        if (int slot = index < first_source ? 3 : index - first_source; operands[index].kind == Operand::Vector)
            operands[index].index += (context.banks >> 2 * slot & 3) * vgpr::bank;
}

const Operand &Statement::operand(size_t index) const {
    if (index >= operands.size())
        throw UnknownForm{};
    return operands[index];
}

const Operand &Statement::operand(size_t index, Operand::Kind kind) const {
    if (operand(index).kind != kind)
        throw UnknownForm{};
    return operands[index];
}

std::vector<string_view>::const_iterator Statement::find(string_view name) const {
    return std::ranges::find_if(modifiers, [&](string_view word) { return word.substr(0, word.find(':')) == name; });
}

std::optional<string_view> Statement::take(string_view name) {
    auto modifier = find(name);
    if (modifier == modifiers.end())
        return {};
    string_view value = modifier->substr(std::min(name.size() + 1, modifier->size()));
    modifiers.erase(modifier);
    return value;
}

i64 Statement::take_number(string_view name, i64 otherwise) {
    auto value = take(name);
    return value ? parse_integer(*value) : otherwise;
}

u32 Statement::take_list(string_view name, u32 otherwise, int width) {
    auto list = take(name);
    if (!list)
        return otherwise;
    u32 bits = 0, shift = 0;
    for (char letter : *list)
        if (is_digit(letter)) {
            bits |= u32(letter - '0') << shift;
            shift += width;
        }
    return bits;
}

int Statement::length_of(string_view list) const { return has(list) ? std::ranges::count(*find(list), ',') + 1 : 0; }

Operand typed(Operand operand, Type type) {
    if (operand.kind == Operand::Absent || operand.kind == Operand::Symbol)
        throw UnknownForm{};
    operand.type = type;
    if (operand.kind == Operand::Vector)
        return operand;
    if (operand.index == sgpr::discarded)
        operand.index = sgpr::zero;
    bool short_literal = operand.kind == Operand::Literal && operand.value >> 32 == 0;
    // The 32 bits of a short literal are the high half of an f64, and are sign-extended only for a signed operand.
    if (operand.kind == Operand::Real)
        operand.value = real_bits(std::bit_cast<f64>(operand.value), type);
    else if (short_literal && type == Type::F64)
        operand.value <<= 32;
    else if (short_literal && type == Type::I64)
        operand.value = i64(i32(operand.value));
    operand.kind = Operand::Scalar;
    return operand;
}

Operand vector_register(u16 index) { return {.index = index, .kind = Operand::Vector}; }
Operand scalar_register(u16 index) { return {.index = index, .kind = Operand::Scalar}; }
Operand constant(u64 value) { return {.value = value, .kind = Operand::Integer}; }

Disassembler::Disassembler(const Processor &processor, int lanes) {
    [[maybe_unused]] static const bool initialized = [] {
        LLVMInitializeAMDGPUTargetInfo();
        LLVMInitializeAMDGPUTargetMC();
        LLVMInitializeAMDGPUDisassembler();
        return true;
    }();
    std::string name(processor.name), features = text("+wavefrontsize%d", lanes);
    if (processor.has(Capability::True16))
        features += ",+real-true16";
    context =
        LLVMCreateDisasmCPUFeatures("amdgcn-amd-amdhsa", name.c_str(), features.c_str(), nullptr, 0, nullptr, nullptr);
    if (!context)
        fail(FaultKind::Unsupported, "this build of LLVM has no disassembler for %s", name.c_str());
}

Disassembler::~Disassembler() { LLVMDisasmDispose(context); }

Disassembler::Line Disassembler::read(std::span<const std::byte> code) {
    char assembly[256];
    u32 words[8] = {};
    size_t available = std::min(code.size(), sizeof words);
    std::memcpy(words, code.data(), available);
    auto disassemble = [&] {
        return LLVMDisasmInstruction(context, reinterpret_cast<u8 *>(words), available, 0, assembly, sizeof assembly);
    };
    size_t size = disassemble();
    // Later LLVMs fill the unused sources of gfx11's VOP3 and VOP3P with the constant 0. This one takes only zero bits.
    constexpr u32 source_bits = 9, inline_zero = 0x80;
    if (words[0] >> 26 == 0x35 || words[0] >> 24 == 0xcc)
        for (int slot = 2; !size && slot >= 0 && (words[1] >> slot * source_bits & 0x1ff) == inline_zero; --slot) {
            words[1] ^= inline_zero << slot * source_bits;
            size = disassemble();
        }
    if (!size)
        return {text(".long 0x%08x", words[0]), sizeof(u32)};
    string_view line = assembly;
    strip(line, "\t");
    return {std::string(line.substr(0, line.find_last_not_of(' ') + 1)), size};
}

} // namespace gfxisa
