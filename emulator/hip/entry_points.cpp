// HIP's functions by name, as Triton and other run-time compilers get them.
#include "errors.h"

#include <dlfcn.h>

namespace gfxhip {
namespace {

void *entry_point(std::string name, int version) {
    // These took a new hipDeviceProp_t, and a new name, in HIP 6.0. The old ones are not emulated.
    if (version >= 600 && (name == "hipGetDeviceProperties" || name == "hipChooseDevice"))
        name += "R0600";
    static void *const library = [] {
        Dl_info info;
        dladdr(reinterpret_cast<void *>(entry_point), &info);
        return dlopen(info.dli_fname, RTLD_NOW | RTLD_NOLOAD);
    }();
    // dlsym() also searches the libraries that this one needs.
    return name.starts_with("hip") || name.starts_with("__hip") ? dlsym(library, name.c_str()) : nullptr;
}

} // namespace
} // namespace gfxhip

using namespace gfxhip;

// Textures are not emulated, but a library that has one calls this as it loads.
extern "C" hipChannelFormatDesc hipCreateChannelDesc(int x, int y, int z, int w, hipChannelFormatKind kind) {
    return {x, y, z, w, kind};
}

// These return a pointer, which an error's code cannot stand for.
#define LACKING_TEXT(name, ...)                                                                                        \
    extern "C" const char *name(__VA_ARGS__) { return lacks(#name), ""; }
LACKING_TEXT(hipApiName, uint32_t)
LACKING_TEXT(hipGetCmdName, uint32_t)
LACKING_TEXT(amd_dbgapi_get_build_name)
LACKING_TEXT(amd_dbgapi_get_git_hash)

hipError_t hipGetProcAddress(const char *name, void **function, int version, uint64_t,
                             hipDriverProcAddressQueryResult *status) {
    return api([&] {
        require(name);
        out(function) = entry_point(name, version);
        if (status)
            *status = *function ? HIP_GET_PROC_ADDRESS_SUCCESS : HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
        require(*function);
    });
}

hipError_t hipGetDriverEntryPoint(const char *name, void **function, unsigned long long,
                                  hipDriverEntryPointQueryResult *status) {
    return api([&] {
        require(name);
        out(function) = entry_point(name, HIP_VERSION);
        if (status)
            *status = *function ? hipDriverEntryPointSuccess : hipDriverEntryPointSymbolNotFound;
        require(*function);
    });
}
