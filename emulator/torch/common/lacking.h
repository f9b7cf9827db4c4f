// What the emulator lacks is said in the words of the HIP runtime's faults, by which `gfxforge check` knows that the
// project is not to blame.
#pragma once

#include <c10/util/Exception.h>

#include <string>

namespace gfxtorch {

inline std::string unsupported(const std::string &why) { return "gfxforge emulator: unsupported: " + why; }

[[noreturn]] inline void not_emulated(const std::string &what) {
    C10_THROW_ERROR(NotImplementedError, unsupported(what + " is not emulated"));
}

// Why a stub last returned an error status on this thread.
inline thread_local std::string latest_lack;

} // namespace gfxtorch
