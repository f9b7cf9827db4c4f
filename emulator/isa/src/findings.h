// What the machine has found wrong with kernels, each site once. docs/reference/sanitizer.md has the file's format.
#pragma once

#include "source_lines.h"

namespace llvm::json {
class Object;
}

namespace gfxisa {

inline constexpr char folder_variable[] = "GFXFORGE_EMULATOR_FINDINGS";

enum class Severity { Note, Error, Fault };

// One of the accesses or instructions that a finding is about.
struct Place {
    std::string action; // "write of 4 bytes", "hipMemcpyAsync"
    std::string kernel; // demangled; empty for work that is no kernel
    std::string actor;  // "workgroup (0, 0, 0), wave 1"
    Frames frames;
    uint32_t address = 0; // in the code object
};

struct Finding {
    std::string kind;
    Severity severity;
    std::string message;
    std::vector<Place> places; // the one to look at comes first
};

llvm::json::Object to_json(const Place &place);
// A path or a name may hold any bytes, and JSON may not.
std::string utf8(const std::string &bytes);
// As pytest names it, or empty.
std::string running_test();

// The findings of one site.
class Tally;

// Writes the finding to the folder in GFXFORGE_EMULATOR_FINDINGS, unless its site has had one. Without that folder, a
// finding other than a fault is printed, and an error makes the process exit with status 1.
Tally &report(Finding finding);
void report_again(Tally &tally);
// Notes in the folder that the sanitizer has had a kernel to watch, without which no finding means nothing.
void report_watching();

} // namespace gfxisa
