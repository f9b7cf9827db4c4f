#include "status.h"

#include "faults.h"

#include <llvm/ADT/StringExtras.h>

namespace gfxhsa {

void require(bool condition, int otherwise) {
    if (!condition)
        throw static_cast<hsa_status_t>(otherwise);
}

void lack(const std::string &what) {
    report(gfxisa::Fault(gfxisa::FaultKind::Unsupported, what + " is not emulated"));
    throw static_cast<hsa_status_t>(HSA_STATUS_ERROR_NOT_SUPPORTED);
}

void lack_attribute(const char *function, unsigned attribute) {
    lack("attribute 0x" + llvm::utohexstr(attribute) + " of " + function);
}

hsa_status_t api(llvm::function_ref<void()> body) {
    try {
        body();
        return HSA_STATUS_SUCCESS;
    } catch (hsa_status_t status) {
        return status;
    } catch (const std::bad_alloc &) {
        return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    } catch (const std::system_error &) {
        return HSA_STATUS_ERROR_OUT_OF_RESOURCES; // no more threads
    }
}

void answer_text(void *value, const std::string &text, size_t size) {
    require(value);
    std::strncpy(static_cast<char *>(value), text.c_str(), size);
}

// For lacking.cpp, which cannot include HSA's headers.
int lacks(const char *function) {
    return api([&] { lack(function); });
}

} // namespace gfxhsa

hsa_status_t hsa_status_string(hsa_status_t status, const char **text) {
    return gfxhsa::api([&] {
        switch (static_cast<int>(status)) {
#define STATUS(name)                                                                                                   \
    case name:                                                                                                         \
        gfxhsa::out(text) = #name;                                                                                     \
        return;
#include "statuses.inc"
#undef STATUS
        }
        gfxhsa::require(false);
    });
}
