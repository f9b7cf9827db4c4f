// How an API function fails, and how it answers a query.
#pragma once

#include <hsa/hsa_ext_amd.h>
#include <llvm/ADT/STLFunctionalExtras.h>

#include <cstring>
#include <string>

namespace gfxhsa {

// AMD's statuses are of an unnamed enumeration, so these take either kind.
void require(bool condition, int otherwise = HSA_STATUS_ERROR_INVALID_ARGUMENT);
// Reports the fault `unsupported`, and throws its status.
[[noreturn]] void lack(const std::string &what);
[[noreturn]] void lack_attribute(const char *function, unsigned attribute);

// Runs the body of an API function, and returns the status that it throws.
hsa_status_t api(llvm::function_ref<void()> body);

// What an out-parameter points to.
template <class T> T &out(T *pointer) {
    require(pointer);
    return *pointer;
}

// The type is the one that HSA's header gives for the attribute, so it is always written out.
template <class T> void answer(void *value, const std::type_identity_t<T> &given) {
    require(value);
    std::memcpy(value, &given, sizeof given);
}

// Padded with zeros to `size`.
void answer_text(void *value, const std::string &text, size_t size);

// An iteration ends at the first callback that does not succeed, and returns its status.
inline void go_on(hsa_status_t status) { require(status == HSA_STATUS_SUCCESS, status); }

// State is never destroyed: HIP calls from its own static destructors, and our threads run until the process ends.
template <class T> T &lasting() {
    static T *instance = new T;
    return *instance;
}

} // namespace gfxhsa
