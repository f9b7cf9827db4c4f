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
    uint32_t line;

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

private:
    struct Reader;
    std::unique_ptr<Reader> reader;
};

} // namespace gfxisa
