#include "source_lines.h"

#include "fault.h"

#include <algorithm>
#include <llvm/DebugInfo/DWARF/DWARFContext.h>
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
                frames.push_back({path.str().str(), named ? frame.FunctionName : "", frame.Line});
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

} // namespace gfxisa
