#include "modules.h"

#include "bundle.h"
#include "device.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/MemoryBuffer.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <mutex>

namespace gfxhip {
namespace {

// What clang puts in .hipFatBinSegment.
struct FatBinaryWrapper {
    uint32_t magic, version;
    const std::byte *image;
};
constexpr uint32_t wrapper_magic = 0x48495046; // "HIPF"

struct Module {
    std::string library;
    std::span<const std::byte> image;
    // One that the program loaded itself is on that card alone. Any other is on each card that uses it.
    std::optional<int> only_on = std::nullopt;
    std::array<std::unique_ptr<gfxisa::CodeObject>, most_cards> codes = {};
    // The code reaches each __managed__ variable through a pointer of the same name.
    std::map<std::string, std::span<std::byte>> managed = {};

    // `symbol` is the kernel or variable that is wanted, if any.
    const gfxisa::CodeObject &load(const std::string &symbol);
};

// The name of a ROCm library that is packaged for the emulator, which its recipe leaves in a file. Empty for any other.
std::string packaged_title(const std::filesystem::path &library) {
    std::string title;
    std::ifstream(library.parent_path() / "../share/gfx-emulator/libraries" / library.filename()) >> title;
    return title;
}

const gfxisa::CodeObject &Module::load(const std::string &symbol) {
    std::unique_ptr<gfxisa::CodeObject> &code = codes[only_on.value_or(current_card)];
    if (code)
        return *code;
    std::string subject = symbol.empty() ? library : llvm::demangle(symbol) + " in " + library;
    if (!settings().card)
        fault({"no-code", hipErrorNoDevice}, subject + " has no device: " + settings().why_no_device);
    try {
        Selection selection = select_code_object(image);
        if (std::string title; selection.elf.empty() && !(title = packaged_title(library)).empty())
            fault(unsupported, "the emulator's " + title + " is Debian's build, which has no code for " +
                                   std::string(settings().card->name));
        if (selection.elf.empty())
            fault(no_code, subject + " has no code for " + settings().target_id() + "; it was built for " +
                               (selection.targets.empty() ? "no GPU" : llvm::join(selection.targets, ", ")));
        code = std::make_unique<gfxisa::CodeObject>(runtime().memory, selection.elf);
    } catch (const gfxisa::Fault &caught) {
        fault(gfxisa::Fault(caught.kind, "cannot load " + subject + ": " + caught.what()));
    }
    for (auto &[name, bytes] : managed)
        if (auto pointer = code->global(name)) {
            void *address = bytes.data();
            std::memcpy(pointer->data(), &address, sizeof address);
        }
    return *code;
}

struct Symbol {
    Module *module;
    std::string name;
};

struct Registry {
    std::mutex mutex;
    std::map<const void *, std::unique_ptr<Module>> modules;
    // Libraries that share an inline kernel or variable each register the same address.
    std::multimap<const void *, Symbol> kernels, variables;

    Module &module(const void *handle) {
        auto found = modules.find(handle);
        require(found != modules.end(), hipErrorInvalidHandle);
        return *found->second;
    }
    void *add(std::unique_ptr<Module> module) {
        std::lock_guard lock(mutex);
        Module *handle = module.get();
        modules[handle] = std::move(module);
        return handle;
    }
    void remove(const void *handle) {
        auto is_its = [&](const auto &entry) { return entry.second.module == handle; };
        std::lock_guard lock(mutex);
        module(handle);
        if (any_collective_is_running()) // as when a rank exits on an error, which must not wait for the others
            for (auto &code : module(handle).codes)
                (void)code.release();
        std::erase_if(kernels, is_its);
        std::erase_if(variables, is_its);
        modules.erase(handle);
    }
};

Registry &registry() {
    static auto *all = new Registry;
    return *all;
}

const Symbol *first_symbol(const std::multimap<const void *, Symbol> &symbols, const void *handle) {
    auto [first, last] = symbols.equal_range(handle);
    return first == last ? nullptr : &first->second;
}

hipModule_t load_module(std::string library, std::span<const std::byte> image) {
    auto loaded = std::make_unique<Module>(std::move(library), image, current_card);
    Module &module = *loaded;
    const gfxisa::CodeObject &code = module.load("");
    auto handle = static_cast<hipModule_t>(registry().add(std::move(loaded)));
    std::lock_guard lock(registry().mutex);
    for (const gfxisa::Kernel &kernel : code.kernels())
        registry().kernels.emplace(&kernel, Symbol{&module, kernel.name});
    return handle;
}

const gfxisa::CodeObject &code_of(hipModule_t handle) {
    std::lock_guard lock(registry().mutex);
    return registry().module(handle).load("");
}

} // namespace

const gfxisa::Kernel &kernel_of(hipFunction_t function, bool launching) {
    std::lock_guard lock(registry().mutex);
    const Symbol *symbol = first_symbol(registry().kernels, function);
    if (!symbol)
        fault({"no-code", hipErrorInvalidDeviceFunction}, "the function is not a registered kernel");
    if (int card = symbol->module->only_on.value_or(current_card); launching && card != current_card)
        fault({bad_launch.name, hipErrorInvalidDevice},
              "cannot launch " + llvm::demangle(symbol->name) + " on device " + std::to_string(current_card) +
                  ": its module was loaded on device " + std::to_string(card) + ". Load it once for each device");
    const gfxisa::Kernel *kernel = symbol->module->load(symbol->name).kernel(symbol->name);
    if (!kernel)
        fault({"no-code", hipErrorInvalidDeviceFunction},
              llvm::demangle(symbol->name) + " is missing from the device code in " + symbol->module->library);
    return *kernel;
}

std::span<std::byte> variable_of(const void *address) {
    std::lock_guard lock(registry().mutex);
    const Symbol *symbol = first_symbol(registry().variables, address);
    require(symbol, hipErrorInvalidSymbol);
    if (auto managed = symbol->module->managed.find(symbol->name); managed != symbol->module->managed.end())
        return managed->second;
    auto bytes = symbol->module->load(symbol->name).global(symbol->name);
    require(bytes.has_value(), hipErrorInvalidSymbol);
    note_variable(bytes->data(), current_card);
    return *bytes;
}

} // namespace gfxhip

using namespace gfxhip;

// The compiler's calls, made while a library loads. They read none of its code, which may never be used.
extern "C" {

void **__hipRegisterFatBinary(const void *data) {
    auto *wrapper = static_cast<const FatBinaryWrapper *>(data);
    // Any other wrapper, such as one for a kernel pack, becomes an empty image, which fails when it is used.
    std::span image(wrapper->image, wrapper->magic == wrapper_magic ? unknown_size : 0);
    return static_cast<void **>(registry().add(std::make_unique<Module>(file_of(data), image)));
}

void __hipUnregisterFatBinary(void **module) {
    (void)api([&] { registry().remove(module); });
}

void __hipRegisterFunction(void **module, const void *host, char *, const char *name, unsigned, void *, void *, dim3 *,
                           dim3 *, int *) {
    std::lock_guard lock(registry().mutex);
    registry().kernels.emplace(host, Symbol{&registry().module(module), name});
}

void __hipRegisterVar(void **module, void *host, char *, char *name, int, size_t, int, int) {
    std::lock_guard lock(registry().mutex);
    registry().variables.emplace(host, Symbol{&registry().module(module), name});
}

void __hipRegisterManagedVar(void *module, void **pointer, void *initial, const char *name, size_t size, unsigned) {
    *pointer = std::memcpy(allocate(size, hipMemoryTypeManaged), initial, size);
    std::lock_guard lock(registry().mutex);
    Module &owner = registry().module(module);
    owner.managed[name] = {static_cast<std::byte *>(*pointer), size};
    registry().variables.emplace(*pointer, Symbol{&owner, name});
}

// A library with textures or surfaces loads; binding one is the fault.
void __hipRegisterTexture(void **, void *, char *, char *, int, int, int) {}
void __hipRegisterSurface(void **, void *, char *, char *, int, int) {}
}

hipError_t hipGetSymbolAddress(void **address, const void *symbol) {
    return on_device([&] { out(address) = variable_of(symbol).data(); });
}

hipError_t hipGetSymbolSize(size_t *size, const void *symbol) {
    return on_device([&] { out(size) = variable_of(symbol).size(); });
}

hipError_t hipGetFuncBySymbol(hipFunction_t *function, const void *host) {
    return on_device([&] {
        kernel_of(function_of(host));
        out(function) = function_of(host);
    });
}

const char *hipKernelNameRefByPtr(const void *host, hipStream_t) {
    std::lock_guard lock(registry().mutex);
    const Symbol *symbol = first_symbol(registry().kernels, host);
    return symbol ? symbol->name.c_str() : nullptr;
}

const char *hipKernelNameRef(const hipFunction_t function) { return hipKernelNameRefByPtr(function, nullptr); }

hipError_t hipModuleLoad(hipModule_t *module, const char *path) {
    return on_device([&] {
        require(module && path);
        auto file = llvm::MemoryBuffer::getFile(path);
        require(static_cast<bool>(file), hipErrorFileNotFound);
        *module = load_module(path, std::as_bytes(std::span((*file)->getBufferStart(), (*file)->getBufferSize())));
    });
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
    return on_device([&] {
        require(module && image);
        *module = load_module("an image in memory", {static_cast<const std::byte *>(image), unknown_size});
    });
}

hipError_t hipModuleLoadDataEx(hipModule_t *module, const void *image, unsigned, hipJitOption *, void **) {
    return hipModuleLoadData(module, image);
}

hipError_t hipModuleLoadFatBinary(hipModule_t *module, const void *image) { return hipModuleLoadData(module, image); }

hipError_t hipModuleUnload(hipModule_t module) {
    return on_device([&] {
        std::lock_guard lock(runtime().running_kernels);
        registry().remove(module);
    });
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
    return on_device([&] {
        require(name);
        const gfxisa::Kernel *kernel = code_of(module).kernel(name);
        require(kernel, hipErrorNotFound);
        out(function) = function_of(kernel);
    });
}

hipError_t hipModuleGetFunctionCount(unsigned *count, hipModule_t module) {
    return on_device([&] { out(count) = code_of(module).kernels().size(); });
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t *address, size_t *size, hipModule_t module, const char *name) {
    return on_device([&] {
        require(name);
        auto bytes = code_of(module).global(name);
        require(bytes.has_value(), hipErrorNotFound);
        std::lock_guard lock(registry().mutex);
        note_variable(bytes->data(), *registry().module(module).only_on);
        if (address)
            *address = bytes->data();
        if (size)
            *size = bytes->size();
    });
}
