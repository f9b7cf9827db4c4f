#include "bundle.h"

#include "device.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/Compression.h>
#include <llvm/Support/Error.h>

#include <algorithm>
#include <cstring>

// The layouts are from clang's ClangOffloadBundler.rst, and the rules for target IDs from LLVM's AMDGPUUsage.rst.
namespace gfxhip {
namespace {

using Bytes = std::span<const std::byte>;

constexpr std::string_view plain_magic = "__CLANG_OFFLOAD_BUNDLE__", compressed_magic = "CCOB", elf_magic = "\177ELF";
constexpr uint64_t max_uncompressed_bytes = uint64_t{4} << 30, max_entries = 4096;

[[noreturn]] void malformed(const std::string &why) { throw gfxisa::Fault(gfxisa::FaultKind::BadCodeObject, why); }

Bytes slice(Bytes bytes, uint64_t offset, uint64_t size) {
    if (offset > bytes.size() || size > bytes.size() - offset)
        malformed("the image is cut short");
    return bytes.subspan(offset, size);
}

struct Reader {
    Bytes bytes;
    uint64_t position = 0;

    Bytes take(uint64_t size) { return slice(bytes, std::exchange(position, position + size), size); }
    std::string_view text(uint64_t size) { return {reinterpret_cast<const char *>(take(size).data()), size}; }
    template <class T> T read() {
        T value;
        std::memcpy(&value, take(sizeof value).data(), sizeof value);
        return value;
    }
};

bool has_magic(Bytes bytes, std::string_view magic) {
    return bytes.size() >= magic.size() && Reader{bytes}.text(magic.size()) == magic;
}

// -1 if code for `target` does not load on the device. Otherwise higher is more specific, and is preferred.
int fit(llvm::StringRef target) {
    const gfxisa::Processor &card = *settings().card;
    auto [processor, features] = target.split(':');
    bool exact = processor.str() == card.name;
    if (!exact && (card.generic.empty() || processor.str() != card.generic))
        return -1;
    int score = exact ? 4 : 0;
    for (llvm::StringRef feature; !features.empty(); ++score) {
        std::tie(feature, features) = features.split(':');
        if (feature != (settings().sramecc ? "sramecc+" : "sramecc-") &&
            feature != (settings().xnack ? "xnack+" : "xnack-"))
            return -1;
    }
    return score;
}

Selection select_from_bundle(Bytes bundle) {
    Reader reader{bundle, plain_magic.size()};
    auto entries = reader.read<uint64_t>();
    if (entries > max_entries)
        malformed("the bundle has more entries than the limit of " + std::to_string(max_entries));
    Selection selection;
    Bytes best;
    for (int best_fit = -1; entries > 0; --entries) {
        auto offset = reader.read<uint64_t>(), size = reader.read<uint64_t>();
        llvm::StringRef target = llvm::StringRef(reader.text(reader.read<uint64_t>())).split("-amdhsa-").second;
        target.consume_front("-");
        if (target.empty())
            continue; // the host's entry
        selection.targets.push_back(target.str());
        if (fit(target) > best_fit) {
            best_fit = fit(target);
            best = slice(bundle, offset, size);
        }
    }
    selection.elf.assign(best.begin(), best.end());
    return selection;
}

Selection select_from_compressed(Bytes image) {
    namespace compression = llvm::compression;
    Reader reader{image, compressed_magic.size()};
    auto version = reader.read<uint16_t>(), method = reader.read<uint16_t>();
    if ((version != 2 && version != 3) || method > 1)
        malformed("compressed bundles of version " + std::to_string(version) + " with method " +
                  std::to_string(method) + " are not supported");
    auto read_size = [&] { return version == 2 ? reader.read<uint32_t>() : reader.read<uint64_t>(); };
    uint64_t total = read_size(), uncompressed = read_size();
    reader.read<uint64_t>(); // a hash, which HIP does not check either
    if (uncompressed > max_uncompressed_bytes)
        malformed("the bundle uncompresses to more than the limit of 4 GiB");
    Bytes packed = reader.take(total - reader.position);
    llvm::SmallVector<uint8_t, 0> plain;
    auto format = method == 0 ? compression::Format::Zlib : compression::Format::Zstd;
    if (auto error = compression::decompress(format, {reinterpret_cast<const uint8_t *>(packed.data()), packed.size()},
                                             plain, uncompressed))
        malformed("the bundle does not uncompress: " + llvm::toString(std::move(error)));
    Bytes bundle = std::as_bytes(std::span(plain.data(), plain.size()));
    if (!has_magic(bundle, plain_magic))
        malformed("the compressed image holds no bundle");
    return select_from_bundle(bundle);
}

std::string target_of(const llvm::ELF::Elf64_Ehdr &header) {
    using namespace llvm::ELF;
    const gfxisa::Processor *processor = gfxisa::processor_of_elf(header.e_flags);
    if (!processor)
        return "a processor that is not emulated";
    std::string target(processor->name);
    if (!processor->has(gfxisa::Capability::TargetFeatures))
        return target;
    if (unsigned mode = header.e_flags & EF_AMDGPU_FEATURE_SRAMECC_V4; mode > EF_AMDGPU_FEATURE_SRAMECC_ANY_V4)
        target += mode == EF_AMDGPU_FEATURE_SRAMECC_ON_V4 ? ":sramecc+" : ":sramecc-";
    if (unsigned mode = header.e_flags & EF_AMDGPU_FEATURE_XNACK_V4; mode > EF_AMDGPU_FEATURE_XNACK_ANY_V4)
        target += mode == EF_AMDGPU_FEATURE_XNACK_ON_V4 ? ":xnack+" : ":xnack-";
    return target;
}

Selection select_bare(Bytes image) {
    auto header = Reader{image}.read<llvm::ELF::Elf64_Ehdr>();
    if (header.e_machine != llvm::ELF::EM_AMDGPU)
        malformed("the ELF file is not an AMD GPU code object");
    Reader sections{image, header.e_shoff};
    uint64_t end = 0;
    for (unsigned i = 0; i < header.e_shnum; ++i)
        if (auto section = sections.read<llvm::ELF::Elf64_Shdr>(); section.sh_type != llvm::ELF::SHT_NOBITS)
            end = std::max(end, section.sh_offset + section.sh_size);
    Bytes file = slice(image, 0, std::max(end, sections.position));
    Selection selection{{}, {target_of(header)}};
    if (fit(selection.targets[0]) >= 0)
        selection.elf.assign(file.begin(), file.end());
    return selection;
}

} // namespace

Selection select_code_object(Bytes image) {
    if (has_magic(image, compressed_magic))
        return select_from_compressed(image);
    if (has_magic(image, elf_magic))
        return select_bare(image);
    if (has_magic(image, plain_magic))
        return select_from_bundle(image);
    malformed("the image is neither an offload bundle nor a code object");
}

} // namespace gfxhip
