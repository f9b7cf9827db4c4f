#include "fault.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cxxabi.h>
#include <gfxisa/machine.h>

namespace gfxisa {
namespace {

std::string formatted(const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    std::string result(std::max(0, std::vsnprintf(nullptr, 0, format, again)), '\0');
    va_end(again);
    std::vsnprintf(result.data(), result.size() + 1, format, arguments);
    return result;
}

} // namespace

std::string text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    std::string result = formatted(format, arguments);
    va_end(arguments);
    return result;
}

void fail(FaultKind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Fault fault(kind, formatted(format, arguments));
    va_end(arguments);
    throw fault;
}

void fail_lane(FaultKind kind, int lane, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    LaneFault fault{kind, lane, formatted(format, arguments)};
    va_end(arguments);
    throw fault;
}

const char *name_of(FaultKind kind) {
    switch (kind) {
    case FaultKind::BadCodeObject:
        return "bad-code-object";
    case FaultKind::BadLaunch:
        return "bad-launch";
    case FaultKind::Timeout:
        return "timeout";
    case FaultKind::BadAccess:
        return "bad-access";
    case FaultKind::Trap:
        return "trap";
    case FaultKind::Unsupported:
        break;
    }
    return "unsupported";
}

std::string demangled(const std::string &name) {
    // Without the check, an extern "C" kernel named "f" would come out as "float".
    char *plain = name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr;
    std::string result = plain ? plain : name;
    std::free(plain);
    return result;
}

} // namespace gfxisa
