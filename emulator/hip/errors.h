// How an API function fails. An ordinary error is only returned. A fault is also printed, stays
// pending until hipGetLastError() collects it, and fails the process when it exits.
#pragma once

#include <gfxisa/machine.h>
#include <hip/hip_runtime_api.h>
#include <llvm/ADT/STLFunctionalExtras.h>

#include <string>

namespace gfxhip {

struct FaultClass {
    const char *name;
    hipError_t code;
};

inline constexpr FaultClass bad_copy{"bad-copy", hipErrorInvalidValue};
inline constexpr FaultClass bad_code_object{"bad-code-object", hipErrorInvalidImage};
inline constexpr FaultClass bad_launch{"bad-launch", hipErrorInvalidConfiguration};
inline constexpr FaultClass no_code{"no-code", hipErrorNoBinaryForGpu};
inline constexpr FaultClass unsupported{"unsupported", hipErrorNotSupported};

inline constexpr char try_amds_runtime[] = "try AMD's own runtime, with gfxforge emulate --hip amd or test --hip amd";

// These throw the error code, which api() returns.
[[noreturn]] void fault(FaultClass what, const std::string &message);
[[noreturn]] void fault(const gfxisa::Fault &caught);
void require(bool condition, hipError_t otherwise = hipErrorInvalidValue);
void throw_pending_fault();
// The whole body of a function that is not emulated.
int lacks(const char *function);

// Runs the body of an API function.
hipError_t api(llvm::function_ref<void()> body);
// The same, for a function that needs the device.
hipError_t on_device(llvm::function_ref<void()> body);

// What an out-parameter points to.
template <class T> T &out(T *pointer) {
    require(pointer);
    return *pointer;
}

} // namespace gfxhip
