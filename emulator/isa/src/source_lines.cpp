#include "source_lines.h"

#include "fault.h"

#include <algorithm>
#include <llvm/DebugInfo/DWARF/DWARFCompileUnit.h>
#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Support/MD5.h>
#include <llvm/Support/Path.h>
#include <mutex>

namespace gfxisa {
namespace {

// An instruction that the compiler made from several lines has none. One shortly before it is the best guide.
constexpr uint32_t look_back_bytes = 64;

constexpr std::string_view library_folders[] = {
    "/include/hip/",     "/include/c++/",    "/lib/clang/",     "/rocm/include/",    "/include/rocprim/",
    "/include/hipcub/",  "/include/thrust/", "/torch/include/", "/triton/language/", "/cupy/_core/include/",
    "/include/rocrand/", "/include/ATen/",   "/include/c10/",   "/include/torch/",
};

} // namespace

bool Frame::in_library() const {
    return std::ranges::any_of(library_folders,
                               [&](std::string_view folder) { return file.find(folder) != file.npos; });
}

const Frame *own_frame(const Frames &frames) {
    auto own = std::ranges::find_if_not(frames, &Frame::in_library);
    return own != frames.end() ? &*own : frames.empty() ? nullptr : &frames.front();
}

std::string describe(const Frames &frames, std::string_view indent) {
    std::string lines;
    for (const Frame &frame : frames) {
        lines.append("\n").append(indent).append(&frame == &frames.front() ? "at " : "inlined at ");
        lines += text("%s:%u", frame.file.c_str(), frame.line);
        if (!frame.function.empty())
            lines += ", in " + frame.function;
    }
    return lines;
}

// The tables are parsed when the first address is asked for.
struct SourceLines::Reader {
    std::string elf;
    std::mutex mutex;
    std::unique_ptr<llvm::object::ObjectFile> file;
    std::unique_ptr<llvm::DWARFContext> dwarf;

    bool open() {
        if (dwarf)
            return true;
        auto opened = llvm::expectedToOptional(llvm::object::ObjectFile::createObjectFile({elf, "code object"}));
        if (!opened)
            return false;
        file = std::move(*opened);
        dwarf = llvm::DWARFContext::create(*file, llvm::DWARFContext::ProcessDebugRelocations::Process, nullptr, "",
                                           llvm::consumeError, llvm::consumeError);
        return true;
    }

    Frames read(uint64_t address) {
        using Wanted = llvm::DILineInfoSpecifier;
        llvm::DIInliningInfo found = dwarf->getInliningInfoForAddress(
            {address, llvm::object::SectionedAddress::UndefSection},
            {Wanted::FileLineInfoKind::AbsoluteFilePath, Wanted::FunctionNameKind::ShortName});
        Frames frames;
        for (uint32_t depth = 0; depth < found.getNumberOfFrames(); ++depth) {
            const llvm::DILineInfo &frame = found.getFrame(depth);
            llvm::SmallString<128> path(frame.FileName);
            llvm::sys::path::remove_dots(path, true);
            bool named = frame.FunctionName != llvm::DILineInfo::BadString;
            if (frame.Line && frame.FileName != llvm::DILineInfo::BadString)
                frames.push_back({path.str().str(), named ? frame.FunctionName : "", frame.Line, frame.Column});
        }
        return frames;
    }
};

SourceLines::SourceLines(std::string elf) : reader(new Reader{std::move(elf)}) {}
SourceLines::~SourceLines() = default;

Frames SourceLines::at(uint32_t address) const {
    std::lock_guard lock(reader->mutex);
    Frames frames;
    if (reader->open())
        for (uint32_t back = 0; frames.empty() && back <= std::min(address, look_back_bytes); back += 4)
            frames = reader->read(address - back);
    return frames;
}

Frames SourceLines::exactly_at(uint32_t address) const {
    std::lock_guard lock(reader->mutex);
    return reader->open() ? reader->read(address) : Frames{};
}

std::pair<uint32_t, uint32_t> SourceLines::row_at(uint32_t address) const {
    std::lock_guard lock(reader->mutex);
    llvm::DWARFUnit *unit = reader->open() ? reader->dwarf->getCompileUnitForCodeAddress(address) : nullptr;
    const auto *table = unit ? reader->dwarf->getLineTableForUnit(unit) : nullptr;
    uint32_t row = table ? table->lookupAddress({address, llvm::object::SectionedAddress::UndefSection}) : 0;
    if (!table || row >= table->Rows.size() - 1)
        return {};
    return {table->Rows[row].Address.Address, table->Rows[row + 1].Address.Address};
}

bool SourceLines::was_compiled_from(std::string_view contents) const {
    std::lock_guard lock(reader->mutex);
    auto checksum = llvm::MD5::hash(llvm::arrayRefFromStringRef(contents));
    return reader->open() && llvm::any_of(reader->dwarf->compile_units(), [&](const auto &unit) {
               const auto *table = reader->dwarf->getLineTableForUnit(unit.get());
               return table && llvm::any_of(table->Prologue.FileNames,
                                            [&](const auto &file) { return file.Checksum == checksum; });
           });
}

} // namespace gfxisa
