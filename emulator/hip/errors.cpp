#include "errors.h"

#include "device.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <gfxisa/host_memory.h>
#include <gfxisa/recording.h>
#include <llvm/Demangle/Demangle.h>
#include <unistd.h>

namespace gfxhip {
namespace {

struct ReportedFault {
    hipError_t code;
    std::string message;
    pid_t process;
};

// Never freed: hipGetErrorString() hands out the message.
std::atomic<const ReportedFault *> latest_fault, pending_fault;
thread_local const ReportedFault *fault_to_explain;
thread_local hipError_t last_error = hipSuccess;

void fail_exit(int status, void *) {
    const ReportedFault *latest = latest_fault;
    if (status != 0 || !latest || latest->process != getpid() || settings().fault_status == 0)
        return;
    std::fprintf(stderr, "gfxforge emulator: exiting with status %d because of a fault: %s\n", settings().fault_status,
                 latest->message.c_str());
    std::fflush(nullptr);
    _exit(settings().fault_status);
}

// Registered on loading, so that it runs after the exit handlers of everything that uses this library.
[[gnu::constructor]] void watch_exit() { on_exit(fail_exit, nullptr); }

hipError_t pending_or_last(const ReportedFault *pending) {
    if (!pending)
        return last_error;
    fault_to_explain = pending;
    return pending->code;
}

constexpr std::pair<hipError_t, const char *> error_names[] = {
#define CODE(name) {name, #name},
    CODE(hipSuccess)
#include "error_codes.inc"
#undef CODE
};

constexpr std::pair<hipError_t, const char *> error_texts[] = {
    {hipSuccess, "no error"},
    {hipErrorInvalidValue, "invalid argument"},
    {hipErrorOutOfMemory, "out of memory"},
    {hipErrorInvalidConfiguration, "invalid configuration argument"},
    {hipErrorInvalidPitchValue, "invalid pitch argument"},
    {hipErrorInvalidSymbol, "invalid device symbol"},
    {hipErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"},
    {hipErrorInvalidDeviceFunction, "invalid device function"},
    {hipErrorNoDevice, "no ROCm-capable device is detected"},
    {hipErrorInvalidDevice, "invalid device ordinal"},
    {hipErrorInvalidHandle, "invalid resource handle"},
    {hipErrorNotFound, "named symbol not found"},
    {hipErrorNoBinaryForGpu, "no kernel image is available for execution on the device"},
    {hipErrorIllegalAddress, "an illegal memory access was encountered"},
    {hipErrorAssert, "device-side assert triggered"},
    {hipErrorLaunchFailure, "unspecified launch failure"},
    {hipErrorNotSupported, "operation not supported"},
    {hipErrorPeerAccessAlreadyEnabled, "peer access is already enabled"},
    {hipErrorPeerAccessNotEnabled, "peer access has not been enabled"},
    {hipErrorIllegalState, "the operation cannot be performed in the present state"},
    {hipErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"},
    {hipErrorStreamCaptureInvalidated, "operation failed due to a previous error during capture"},
    {hipErrorStreamCaptureMerge, "operation would result in a merge of separate capture sequences"},
    {hipErrorStreamCaptureUnmatched, "capture was not ended in the same stream as it began"},
    {hipErrorStreamCaptureUnjoined, "capturing stream has unjoined work"},
    {hipErrorStreamCaptureImplicit, "operation would make the legacy stream depend on a capturing blocking stream"},
    {hipErrorStreamCaptureWrongThread, "attempt to terminate a thread-local capture sequence from another thread"},
    {hipErrorCapturedEvent, "operation not permitted on an event last recorded in a capturing stream"},
};

[[noreturn]] void raise_fault(FaultClass what, const std::string &message) {
    std::fprintf(stderr, "gfxforge emulator: %s: %s\n", what.name, message.c_str());
    const ReportedFault *none = nullptr, *reported = new ReportedFault{what.code, message, getpid()};
    latest_fault = fault_to_explain = reported;
    // The first stays: later ones tend to follow from it.
    pending_fault.compare_exchange_strong(none, reported);
    throw what.code;
}

} // namespace

void fault(FaultClass what, const std::string &message) {
    gfxisa::record_fault(what.name, message);
    raise_fault(what, message);
}

void fault(const gfxisa::Fault &caught) {
    gfxisa::record_fault(caught);
    using enum gfxisa::FaultKind;
    hipError_t code = caught.kind == BadCodeObject ? bad_code_object.code
                      : caught.kind == BadLaunch   ? bad_launch.code
                      : caught.kind == Timeout     ? hipErrorLaunchTimeOut
                      : caught.kind == BadAccess   ? hipErrorIllegalAddress
                      : caught.kind == Trap        ? hipErrorAssert
                                                   : unsupported.code;
    raise_fault({gfxisa::name_of(caught.kind), code}, caught.what());
}

void require(bool condition, hipError_t otherwise) {
    if (!condition)
        throw otherwise;
}

void throw_pending_fault() {
    if (const ReportedFault *pending = pending_fault)
        throw pending_or_last(pending);
}

hipError_t api(llvm::function_ref<void()> body) {
    fault_to_explain = nullptr;
    gfxisa::sanitizer::RuntimeCall call;
    try {
        body();
        return hipSuccess;
    } catch (hipError_t code) {
        return last_error = code;
    } catch (const std::bad_alloc &) {
        return last_error = hipErrorOutOfMemory;
    }
}

hipError_t on_device(llvm::function_ref<void()> body) {
    return api([&] {
        require(settings().card, hipErrorNoDevice);
        body();
    });
}

int lacks(const char *function) {
    return api([&] { fault(unsupported, llvm::demangle(function) + " is not emulated; " + try_amds_runtime); });
}

} // namespace gfxhip

using namespace gfxhip;

hipError_t hipPeekAtLastError() { return pending_or_last(pending_fault); }

hipError_t hipGetLastError() {
    hipError_t code = pending_or_last(pending_fault.exchange(nullptr));
    last_error = hipSuccess;
    return code;
}

hipError_t hipExtGetLastError() { return hipGetLastError(); }

const char *hipGetErrorName(hipError_t code) {
    for (auto [known, name] : error_names)
        if (known == code)
            return name;
    return "hipErrorUnknown";
}

const char *hipGetErrorString(hipError_t code) {
    if (fault_to_explain && fault_to_explain->code == code)
        return fault_to_explain->message.c_str();
    for (auto [known, text] : error_texts)
        if (known == code)
            return text;
    return hipGetErrorName(code);
}

hipError_t hipDrvGetErrorName(hipError_t code, const char **name) {
    return name ? (*name = hipGetErrorName(code), hipSuccess) : hipErrorInvalidValue;
}

hipError_t hipDrvGetErrorString(hipError_t code, const char **text) {
    return text ? (*text = hipGetErrorString(code), hipSuccess) : hipErrorInvalidValue;
}
