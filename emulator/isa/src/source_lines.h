// Where an instruction comes from, by the code object's DWARF.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace gfxisa {

struct Frame {
    std::string file, function;
    uint32_t line, column = 0;

    // In a header of the compiler, ROCm, PyTorch or Triton, and so not the line to change.
    bool in_library() const;
};

// The innermost function is first, and then each that it was inlined into.
using Frames = std::vector<Frame>;

// The innermost frame in the user's own source, or else the innermost. Null if there are none.
const Frame *own_frame(const Frames &frames);
// A line for each frame, each starting with a newline and `indent`.
std::string describe(const Frames &frames, std::string_view indent);

class SourceLines {
public:
    explicit SourceLines(std::string elf);
    ~SourceLines();

    // Empty if the tables say nothing, or are damaged.
    Frames at(uint32_t address) const;
    // Empty if the instruction itself has no line.
    Frames exactly_at(uint32_t address) const;
    // The addresses round this one that have its place. An instruction with none is given that of the one before.
    std::pair<uint32_t, uint32_t> row_at(uint32_t address) const;
    // Whether one of the files that the tables name had these contents.
    bool was_compiled_from(std::string_view contents) const;

private:
    struct Reader;
    std::unique_ptr<Reader> reader;
};

} // namespace gfxisa
