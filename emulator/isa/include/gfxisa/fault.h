// How the machine fails.
#pragma once

#include <stdexcept>
#include <string>

namespace gfxisa {

enum class FaultKind {
    BadCodeObject, // malformed, or for a processor that is not emulated
    BadLaunch,     // over the limits of the kernel or the processor; nothing ran
    Unsupported,   // the emulator lacks an instruction or a feature; the kernel may be right
    Timeout,       // the kernel ran past its limit
    BadAccess,     // outside every allocation, the LDS or the lane's scratch
    Trap,          // the kernel called abort() or failed an assert()
};

// The only exception that the machine throws, besides std::bad_alloc.
// The message of a running kernel's fault names the kernel, workgroup, lane and instruction.
class Fault : public std::runtime_error {
public:
    Fault(FaultKind kind, const std::string &message) : std::runtime_error(message), kind(kind) {}
    FaultKind kind;
};

} // namespace gfxisa
