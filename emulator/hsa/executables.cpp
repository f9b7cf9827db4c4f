#include "executables.h"

#include "agents.h"
#include "faults.h"
#include "memory.h"
#include "ownership.h"

#include <hsa/hsa_ven_amd_loader.h>

#include <algorithm>
#include <mutex>
#include <sys/stat.h>
#include <unistd.h>

namespace gfxhsa {
namespace {

struct Reader {
    std::span<const std::byte> elf;
    std::vector<std::byte> copy = {}; // of a file
};

struct Loaded {
    Loaded(int card, const Reader &reader) : card(card), code(machine_memory(), reader.elf), kernels(code.kernels()) {
        for (gfxisa::Kernel &kernel : kernels) {
            // The caller fills these, as on a card, and so serves the kernel's printf() and malloc() itself.
            kernel.hidden_arguments.clear();
            // HIP launches its own copy kernels with more lanes than they declare.
            if (kernel.name.starts_with("__amd_rocclr_"))
                kernel.max_workgroup_size = UINT32_MAX;
        }
    }

    ~Loaded() { std::ranges::for_each(placed, forget_place); }

    // A kernel of another card can only have learnt the address from the host.
    void give_out(const void *variable) {
        if (std::optional<gfxisa::Allocation> segment = machine_memory().find(variable))
            place(*placed.insert(segment->base).first, card);
    }

    const int card;
    gfxisa::CodeObject code;
    std::vector<gfxisa::Kernel> kernels;
    std::set<uintptr_t> placed;
};

struct Symbol {
    std::span<std::byte> bytes;
    const gfxisa::Kernel *kernel; // null for a variable
};

struct Executable {
    std::vector<std::shared_ptr<Loaded>> code_objects;
    std::map<std::pair<int, std::string>, Symbol> symbols; // those asked for so far, by card and name
    bool frozen = false;
};

struct Loader {
    std::mutex mutex;
    std::map<uint64_t, std::unique_ptr<Executable>> executables;
    std::map<uint64_t, std::shared_ptr<const gfxisa::Kernel>> kernels;
};

hsa_status_t with_executable(hsa_executable_t handle, llvm::function_ref<void(Executable &, Loader &)> body) {
    return api([&] {
        Loader &loader = lasting<Loader>();
        std::lock_guard lock(loader.mutex);
        require(loader.executables.contains(handle.handle), HSA_STATUS_ERROR_INVALID_EXECUTABLE);
        body(*loader.executables[handle.handle], loader);
    });
}

std::shared_ptr<Loaded> load(int card, const Reader &reader) {
    try {
        return std::make_shared<Loaded>(card, reader);
    } catch (const gfxisa::Fault &fault) {
        report(fault);
        throw HSA_STATUS_ERROR_INVALID_CODE_OBJECT;
    }
}

size_t size_of(hsa_file_t file) {
    struct stat status;
    require(fstat(file, &status) == 0, HSA_STATUS_ERROR_INVALID_FILE);
    return status.st_size;
}

// hipMemcpyToSymbol is a kernel that writes to a __constant__ variable, which a card does not protect.
void make_writable(const void *variable) {
    std::optional<gfxisa::Allocation> segment = machine_memory().find(variable);
    if (!segment || segment->writable)
        return;
    std::lock_guard lock(host_ranges().steady);
    machine_memory().unmap(reinterpret_cast<void *>(segment->base));
    machine_memory().map(reinterpret_cast<void *>(segment->base), segment->size);
}

void describe_symbol(const Symbol &symbol, int attribute, void *value) {
    switch (attribute) {
    case HSA_EXECUTABLE_SYMBOL_INFO_TYPE:
        return answer<hsa_symbol_kind_t>(value, symbol.kernel ? HSA_SYMBOL_KIND_KERNEL : HSA_SYMBOL_KIND_VARIABLE);
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS:
        make_writable(symbol.bytes.data());
        [[fallthrough]];
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT:
        return answer<void *>(value, symbol.bytes.data());
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE:
        return answer<uint32_t>(value, symbol.bytes.size());
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE:
        return answer<uint32_t>(value, out(symbol.kernel).argument_bytes);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_ALIGNMENT:
        return answer<uint32_t>(value, 16);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE:
        return answer<uint32_t>(value, out(symbol.kernel).lds_bytes);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE:
        return answer<uint32_t>(value, out(symbol.kernel).scratch_bytes);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK:
        return answer<bool>(value, out(symbol.kernel).dynamic_stack);
    }
    lack_attribute("hsa_executable_symbol_get_info", attribute);
}

} // namespace

std::shared_ptr<const gfxisa::Kernel> kernel_at(uint64_t descriptor) {
    Loader &loader = lasting<Loader>();
    std::lock_guard lock(loader.mutex);
    auto found = loader.kernels.find(descriptor);
    return found == loader.kernels.end() ? nullptr : found->second;
}

} // namespace gfxhsa

using namespace gfxhsa;

hsa_status_t hsa_code_object_reader_create_from_memory(const void *elf, size_t size, hsa_code_object_reader_t *reader) {
    return api([&] {
        require(elf && size && reader);
        reader->handle = reinterpret_cast<uint64_t>(new Reader{{static_cast<const std::byte *>(elf), size}});
    });
}

hsa_status_t hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size(hsa_file_t file, size_t offset,
                                                                                     size_t size,
                                                                                     hsa_code_object_reader_t *result) {
    return api([&] {
        require(result);
        require(size > 0, HSA_STATUS_ERROR_INVALID_CODE_OBJECT);
        require(offset <= size_of(file) && size <= size_of(file) - offset, HSA_STATUS_ERROR_INVALID_FILE);
        auto reader = std::make_unique<Reader>();
        reader->copy.resize(size);
        require(pread(file, reader->copy.data(), size, offset) == ssize_t(size), HSA_STATUS_ERROR_INVALID_FILE);
        reader->elf = reader->copy;
        result->handle = reinterpret_cast<uint64_t>(reader.release());
    });
}

hsa_status_t hsa_code_object_reader_create_from_file(hsa_file_t file, hsa_code_object_reader_t *reader) {
    return api([&] {
        go_on(hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size(file, 0, size_of(file), reader));
    });
}

hsa_status_t hsa_code_object_reader_destroy(hsa_code_object_reader_t reader) {
    return api([&] {
        require(reader.handle, HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER);
        delete reinterpret_cast<Reader *>(reader.handle);
    });
}

hsa_status_t hsa_executable_create_alt(hsa_profile_t, hsa_default_float_rounding_mode_t, const char *,
                                       hsa_executable_t *handle) {
    return api([&] {
        auto executable = std::make_unique<Executable>();
        out(handle).handle = reinterpret_cast<uint64_t>(executable.get());
        std::lock_guard lock(lasting<Loader>().mutex);
        lasting<Loader>().executables[handle->handle] = std::move(executable);
    });
}

hsa_status_t hsa_executable_load_agent_code_object(hsa_executable_t handle, hsa_agent_t agent,
                                                   hsa_code_object_reader_t reader, const char *,
                                                   hsa_loaded_code_object_t *result) {
    return with_executable(handle, [&](Executable &executable, Loader &loader) {
        require(is_gpu(agent), HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS);
        require(reader.handle, HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER);
        require(!executable.frozen, HSA_STATUS_ERROR_FROZEN_EXECUTABLE);
        std::shared_ptr<Loaded> loaded = load(card_of(agent), *reinterpret_cast<Reader *>(reader.handle));
        std::string_view processor = loaded->code.processor();
        require(processor == settings().card->name || processor == settings().card->generic,
                HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS);
        executable.code_objects.push_back(loaded);
        for (const gfxisa::Kernel &kernel : loaded->kernels)
            loader.kernels[kernel.descriptor] = {loaded, &kernel};
        if (result)
            result->handle = reinterpret_cast<uint64_t>(loaded.get());
    });
}

hsa_status_t hsa_executable_freeze(hsa_executable_t handle, const char *) {
    return with_executable(handle, [](Executable &executable, Loader &) {
        require(!std::exchange(executable.frozen, true), HSA_STATUS_ERROR_FROZEN_EXECUTABLE);
    });
}

hsa_status_t hsa_executable_destroy(hsa_executable_t handle) {
    return with_executable(handle, [&](Executable &executable, Loader &loader) {
        for (const auto &loaded : executable.code_objects)
            for (const gfxisa::Kernel &kernel : loaded->kernels)
                loader.kernels.erase(kernel.descriptor);
        loader.executables.erase(handle.handle);
    });
}

hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t handle, const char *name, const hsa_agent_t *agent,
                                               hsa_executable_symbol_t *result) {
    return with_executable(handle, [&](Executable &executable, Loader &loader) {
        require(name && result);
        for (const auto &loaded : executable.code_objects)
            if (auto bytes = loaded->code.global(name); bytes && (!agent || card_of(*agent) == loaded->card)) {
                auto kernel = loader.kernels.find(reinterpret_cast<uint64_t>(bytes->data()));
                Symbol symbol{*bytes, kernel == loader.kernels.end() ? nullptr : kernel->second.get()};
                if (!symbol.kernel)
                    loaded->give_out(bytes->data());
                auto entry = executable.symbols.emplace(std::pair(loaded->card, name), symbol).first;
                result->handle = reinterpret_cast<uint64_t>(&entry->second);
                return;
            }
        throw HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
    });
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t symbol, hsa_executable_symbol_info_t attribute,
                                            void *value) {
    return api([&] {
        require(symbol.handle, HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL);
        describe_symbol(*reinterpret_cast<const Symbol *>(symbol.handle), attribute, value);
    });
}

hsa_status_t hsa_ven_amd_loader_query_host_address(const void *device_address, const void **host_address) {
    return api([&] {
        require(machine_memory().find(device_address).has_value());
        out(host_address) = device_address;
    });
}

hsa_status_t hsa_system_get_major_extension_table(uint16_t extension, uint16_t major, size_t size, void *table) {
    return api([&] {
        if (extension != HSA_EXTENSION_AMD_LOADER || major != 1)
            lack_attribute("hsa_system_get_major_extension_table", extension);
        const hsa_ven_amd_loader_1_03_pfn_t functions{
            hsa_ven_amd_loader_query_host_address,
            hsa_ven_amd_loader_query_segment_descriptors,
            hsa_ven_amd_loader_query_executable,
            hsa_ven_amd_loader_executable_iterate_loaded_code_objects,
            hsa_ven_amd_loader_loaded_code_object_get_info,
            hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size,
            hsa_ven_amd_loader_iterate_executables,
        };
        require(table);
        std::memcpy(table, &functions, std::min(size, sizeof functions));
    });
}
