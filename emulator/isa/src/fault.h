// Raising faults inside the machine.
#pragma once

#include <gfxisa/fault.h>

namespace gfxisa {

// Thrown by an instruction. Its workgroup catches it, and says where it happened.
struct LaneFault {
    FaultKind kind;
    int lane;
    std::string what;
};

// Stands for the first active lane, in a fault of the whole wave.
inline constexpr int any_lane = -1;

[[gnu::format(printf, 1, 2)]] std::string text(const char *format, ...);
[[noreturn, gnu::format(printf, 2, 3)]] void fail(FaultKind kind, const char *format, ...);
[[noreturn, gnu::format(printf, 3, 4)]] void fail_lane(FaultKind kind, int lane, const char *format, ...);

// A kernel's name as its author wrote it.
std::string demangled(const std::string &name);

} // namespace gfxisa
