// Loads a code object as the ROCm loader does. LLVM reads the ELF and the metadata.
#include "fault.h"
#include "program.h"

#include <llvm/BinaryFormat/MsgPackDocument.h>
#include <llvm/Object/ELF.h>
#include <llvm/Support/AMDHSAKernelDescriptor.h>
#include <ranges>

namespace gfxisa {
namespace {

namespace ELF = llvm::ELF;
using File = llvm::object::ELF64LEFile;
using Node = llvm::msgpack::DocNode;
using Descriptor = llvm::amdhsa::kernel_descriptor_t;
using NodeType = llvm::msgpack::Type;

constexpr u64 largest_image = u64(1) << 32;
constexpr int deepest_metadata = 16;

[[noreturn]] void malformed(const std::string &why) {
    fail(FaultKind::BadCodeObject, "cannot load a code object: %s", why.c_str());
}

template <class T> T checked(llvm::Expected<T> value) {
    if (!value)
        malformed(llvm::toString(value.takeError()));
    return std::move(*value);
}

std::span<std::byte> within(const Program &program, u64 address, u64 size) {
    if (address > program.image.size() || size > program.image.size() - address)
        malformed(text("%lu bytes at 0x%lx are outside its segments", size, address));
    return {program.image.data() + address, size};
}

void load_segments(const File &file, Program &program) {
    u64 size = 0;
    for (const auto &segment : checked(file.program_headers())) {
        if (segment.p_type != ELF::PT_LOAD)
            continue;
        if (segment.p_filesz > segment.p_memsz || segment.p_vaddr >= largest_image ||
            segment.p_memsz > largest_image - segment.p_vaddr)
            malformed("a segment is damaged, or ends past the limit of 4 GiB");
        size = std::max(size, segment.p_vaddr + segment.p_memsz);
    }
    if (size == 0)
        malformed("it has no segments, so it was not linked");
    program.image = Pages(size);
    for (const auto &segment : checked(file.program_headers())) {
        if (segment.p_type != ELF::PT_LOAD || segment.p_memsz == 0)
            continue;
        std::span<std::byte> loaded = within(program, segment.p_vaddr, segment.p_memsz);
        llvm::ArrayRef<u8> contents = checked(file.getSegmentContents(segment));
        std::memcpy(loaded.data(), contents.data(), contents.size());
        if (!program.memory.map(loaded.data(), loaded.size(), segment.p_flags & ELF::PF_W))
            malformed("its segments overlap");
        program.mapped.push_back(loaded.data());
        if (segment.p_flags & ELF::PF_X)
            program.set_text(loaded);
    }
}

void read_function(llvm::StringRef name, std::span<std::byte> code, Program &program) {
    program.functions.emplace(code.data(), code.size());
    if (!name.consume_front("gfxforge: unsupported: "))
        return;
    // The compiler numbers copies of a function.
    for (unsigned copy; !name.rsplit('.').second.getAsInteger(10, copy);)
        name = name.rsplit('.').first;
    program.refusals.emplace(code.data(), name.str());
}

void read_symbols(const File &file, const File::Elf_Shdr &table, Program &program) {
    llvm::StringRef names = checked(file.getStringTableForSymtab(table));
    for (const auto &symbol : checked(file.symbols(&table))) {
        if (symbol.isUndefined() || symbol.isAbsolute())
            continue;
        if (symbol.getType() == ELF::STT_OBJECT)
            program.globals.emplace(checked(symbol.getName(names)), within(program, symbol.st_value, symbol.st_size));
        else if (symbol.getType() == ELF::STT_FUNC)
            read_function(checked(symbol.getName(names)), within(program, symbol.st_value, symbol.st_size), program);
    }
}

void relocate(const File &file, const File::Elf_Shdr &section, Program &program) {
    for (const auto &relocation : checked(file.relas(section))) {
        u64 value = reinterpret_cast<u64>(program.image.data()) + relocation.r_addend;
        if (u32 type = relocation.getType(false); type == ELF::R_AMDGPU_ABS64) {
            const File::Elf_Shdr *table = checked(file.getSection(section.sh_link));
            const File::Elf_Sym *symbol = checked(file.getSymbol(table, relocation.getSymbol(false)));
            if (symbol->isUndefined())
                malformed("it needs the undefined symbol " +
                          checked(symbol->getName(checked(file.getStringTableForSymtab(*table)))).str());
            value += symbol->st_value;
        } else if (type != ELF::R_AMDGPU_RELATIVE64) {
            malformed(text("the emulator lacks relocation type %u", type));
        }
        std::memcpy(within(program, relocation.r_offset, sizeof value).data(), &value, sizeof value);
    }
}

// Hand-written kernels, such as rocBLAS's, state no size. Each is taken to reach the next.
void size_functions(Program &program) {
    std::byte *next = program.image.data() + program.image.size();
    for (auto &[start, size] : program.functions | std::views::reverse) {
        if (size == 0)
            size = next - start;
        next = start;
    }
}

// The linker keeps the note of each file that it joins.
std::vector<llvm::StringRef> metadata_notes(const File &file) {
    std::vector<llvm::StringRef> found;
    for (const auto &segment : checked(file.program_headers())) {
        if (segment.p_type != ELF::PT_NOTE)
            continue;
        llvm::Error error = llvm::Error::success();
        for (const auto &note : file.notes(segment, error))
            if (note.getName() == "AMDGPU" && note.getType() == ELF::NT_AMDGPU_METADATA)
                found.push_back(note.getDescAsStringRef(4));
        if (error)
            malformed(llvm::toString(std::move(error)));
    }
    if (found.empty())
        malformed("its metadata is missing");
    return found;
}

bool is_scalar_key(NodeType type) {
    return type == NodeType::String || type == NodeType::UInt || type == NodeType::Int;
}

// LLVM's Document aborts on a map whose keys are not scalars, so the metadata is walked first.
void check_structure(llvm::msgpack::Reader &reader, bool is_key = false, int depth = 0) {
    llvm::msgpack::Object object;
    if (!checked(reader.read(object)) || (is_key && !is_scalar_key(object.Kind)) || depth > deepest_metadata)
        malformed("its metadata is missing or damaged");
    bool is_map = object.Kind == NodeType::Map;
    if (is_map || object.Kind == NodeType::Array)
        for (size_t item = 0; item < object.Length * (is_map ? 2 : 1); ++item)
            check_structure(reader, is_map && item % 2 == 0, depth + 1);
}

// Null when the key is absent.
Node *field(Node &map, const char *key, NodeType type) {
    if (map.isEmpty() || !map.isMap())
        malformed("its metadata is damaged");
    auto found = map.getMap().find(key);
    if (found == map.getMap().end())
        return nullptr;
    if (found->second.getKind() != type)
        malformed(text("%s has the wrong type in its metadata", key));
    return &found->second;
}

u32 number(Node &map, const char *key) {
    Node *node = field(map, key, NodeType::UInt);
    return node ? node->getUInt() : 0;
}

std::string string(Node &map, const char *key) {
    Node *node = field(map, key, NodeType::String);
    if (!node)
        malformed(text("its metadata lacks %s", key));
    return node->getString().str();
}

void read_width(Kernel &kernel, Program &program) {
    Descriptor descriptor;
    std::memcpy(&descriptor, reinterpret_cast<const void *>(kernel.descriptor), sizeof descriptor);
    bool narrow = descriptor.kernel_code_properties & llvm::amdhsa::KERNEL_CODE_PROPERTY_ENABLE_WAVEFRONT_SIZE32;
    kernel.wavefront_size = narrow && program.processor->has(Capability::EitherWidth) ? fewest_lanes : most_lanes;
    auto *entry = reinterpret_cast<std::byte *>(kernel.descriptor + descriptor.kernel_code_entry_byte_offset);
    program.entry_widths[entry] = kernel.wavefront_size;
}

Kernel read_kernel(Node &entry, Program &program) {
    Kernel kernel;
    kernel.name = string(entry, ".name");
    kernel.argument_bytes = number(entry, ".kernarg_segment_size");
    kernel.lds_bytes = number(entry, ".group_segment_fixed_size");
    kernel.scratch_bytes = number(entry, ".private_segment_fixed_size");
    kernel.max_workgroup_size = number(entry, ".max_flat_workgroup_size");
    kernel.vgprs = number(entry, ".vgpr_count");
    kernel.sgprs = number(entry, ".sgpr_count");
    if (Node *dynamic = field(entry, ".uses_dynamic_stack", NodeType::Boolean))
        kernel.dynamic_stack = dynamic->getBool();
    auto descriptor = program.globals.find(string(entry, ".symbol"));
    if (descriptor == program.globals.end() || descriptor->second.size() != sizeof(Descriptor))
        malformed("kernel " + kernel.name + " has no descriptor");
    kernel.descriptor = reinterpret_cast<uintptr_t>(descriptor->second.data());
    read_width(kernel, program);
    if (Node *arguments = field(entry, ".args", NodeType::Array))
        for (Node &node : arguments->getArray()) {
            Argument argument{number(node, ".offset"), number(node, ".size"), string(node, ".value_kind")};
            if (u64(argument.offset) + argument.size > kernel.argument_bytes)
                malformed("an argument of kernel " + kernel.name + " is outside its segment");
            (argument.kind.starts_with("hidden_") ? kernel.hidden_arguments : kernel.arguments).push_back(argument);
        }
    return kernel;
}

void read_metadata(llvm::StringRef note, llvm::function_ref<void(Node &)> visit) {
    llvm::msgpack::Reader reader(note);
    check_structure(reader);
    llvm::msgpack::Document metadata;
    if (!metadata.readFromBlob(note, false))
        malformed("its metadata is damaged");
    visit(metadata.getRoot());
}

[[noreturn]] void refuse_processor(llvm::StringRef note) {
    std::string name = "another processor";
    read_metadata(note, [&](Node &root) {
        // Such as amdgcn-amd-amdhsa--gfx906:xnack-.
        if (Node *target = field(root, "amdhsa.target", NodeType::String))
            name = target->getString().split("--").second.split(':').first.str();
    });
    std::string cards;
    for (const Processor &processor : processors)
        if (processor.is_card())
            cards.append(cards.empty() ? "" : ", ").append(processor.name);
    malformed("it is for " + name + ", and the emulator runs " + cards);
}

} // namespace

CodeObject::CodeObject(Memory &memory, std::span<const std::byte> elf) : loaded(std::make_unique<Program>(memory)) {
    // LLVM reads the file in place, and refuses one that is not aligned.
    std::string aligned(reinterpret_cast<const char *>(elf.data()), elf.size());
    File file = checked(File::create(aligned));
    if (!file.getHeader().checkMagic() || file.getHeader().e_machine != ELF::EM_AMDGPU)
        malformed("it is not an AMDGPU ELF file");
    std::vector<llvm::StringRef> notes = metadata_notes(file);
    if (!(loaded->processor = processor_of_elf(file.getHeader().e_flags)))
        refuse_processor(notes.front());
    load_segments(file, *loaded);
    for (const auto &section : checked(file.sections())) {
        if (section.sh_type == ELF::SHT_DYNSYM || section.sh_type == ELF::SHT_SYMTAB)
            read_symbols(file, section, *loaded);
        else if (section.sh_type == ELF::SHT_RELA && section.sh_flags & ELF::SHF_ALLOC)
            relocate(file, section, *loaded);
        else if (llvm::expectedToOptional(file.getSectionName(section)) == ".debug_line")
            loaded->lines = std::make_shared<SourceLines>(aligned);
    }
    size_functions(*loaded);
    for (llvm::StringRef note : notes)
        read_metadata(note, [&](Node &root) {
            if (Node *entries = field(root, "amdhsa.kernels", NodeType::Array))
                for (Node &entry : entries->getArray()) {
                    Kernel &kernel = loaded->kernels.emplace_back(read_kernel(entry, *loaded));
                    kernel.code_object = this;
                    loaded->kernel_numbers.emplace(kernel.name, loaded->kernels.size() - 1);
                }
        });
}

CodeObject::~CodeObject() = default;

std::string_view CodeObject::processor() const { return loaded->processor->name; }

const std::vector<Kernel> &CodeObject::kernels() const { return loaded->kernels; }

const Kernel *CodeObject::kernel(std::string_view name) const {
    auto found = loaded->kernel_numbers.find(name);
    return found == loaded->kernel_numbers.end() ? nullptr : &loaded->kernels[found->second];
}

std::optional<std::span<std::byte>> CodeObject::global(std::string_view name) const {
    auto found = loaded->globals.find(name);
    return found == loaded->globals.end() ? std::nullopt : std::optional(found->second);
}

std::map<std::string, size_t> CodeObject::unsupported_instructions() const {
    return loaded->unsupported_instructions();
}

} // namespace gfxisa
