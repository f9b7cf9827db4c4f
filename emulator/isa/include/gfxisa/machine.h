// The emulated machine: device memory, code objects and kernel launches, for the cards of processor.h.
// Device addresses are host addresses. Everything here may be called from any thread.
#pragma once

#include <gfxisa/fault.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gfxisa {

// Every 32 bits of fresh memory, registers, LDS and scratch. It is a NaN as f16, bf16, f32 and f64.
inline constexpr uint32_t poison = 0x7ff77ff7;

// As messages and findings have it: "bad-access".
const char *name_of(FaultKind kind);

struct Allocation {
    uintptr_t base = 0;
    size_t size = 0;
    bool writable = true;
    bool pageable = false; // the host's own memory, reached through XNACK
};

// Where the program made and freed an allocation. Each is empty unless it said.
struct AllocationHistory {
    Allocation allocation;
    std::string made, freed;
    bool live = true;

    // Such as "an allocation of 4000 bytes (made at train.py:3)".
    std::string describe() const;
};

// What kernels may touch. Any other address is a fault.
class Memory {
public:
    // Poisoned, and away from its neighbours. Null when the host has no room. `alignment` is a power of two.
    // From an alignment of one page, nothing else shares its pages.
    void *allocate(size_t size, size_t alignment = 256);
    // False unless `base` came from allocate(). The caller first waits for the kernels that may use it.
    bool release(void *base);
    // Lets kernels reach memory that the caller owns. False if it overlaps an allocation.
    bool map(void *base, size_t size, bool writable = true);
    bool unmap(void *base);
    // The allocation that holds `address`.
    std::optional<Allocation> find(const void *address) const;
    // The allocation that ends or starts closest to `address`, to explain a bad access.
    std::optional<Allocation> nearest(const void *address) const;
    // The host's mapped memory round `address`, less the allocations, their surroundings and what was lately freed.
    std::optional<Allocation> pageable(const void *address) const;

    // For the messages of faults. The second comes before release().
    void note_made(const void *base, std::string where);
    void note_freed(const void *base, std::string where);
    // Of the allocation that holds `address`, or else of one that held it lately.
    std::optional<AllocationHistory> history(const void *address) const;

private:
    struct Entry : AllocationHistory {
        std::shared_ptr<void> block; // null where the caller owns the memory
    };
    bool insert(Entry entry);
    bool erase(void *base, bool owned);
    void remember(Entry entry);

    mutable std::shared_mutex mutex;
    std::map<uintptr_t, Entry> entries;
    std::deque<Entry> released; // the latest is first
};

struct Argument {
    uint32_t offset, size;
    std::string kind; // the metadata's .value_kind: "by_value", "global_buffer", "hidden_block_count_x"...
};

class CodeObject;

struct Kernel {
    std::string name;                       // mangled, as __hipRegisterFunction gives it
    std::vector<Argument> arguments;        // those of the source, in order
    std::vector<Argument> hidden_arguments; // launch() fills these
    uint32_t argument_bytes = 0;            // both kinds
    uint32_t lds_bytes = 0;                 // static, per workgroup
    uint32_t scratch_bytes = 0;             // static, per lane
    uint32_t max_workgroup_size = 0;
    uint32_t wavefront_size = 0;
    uint32_t vgprs = 0, sgprs = 0;
    bool dynamic_stack = false;
    uintptr_t descriptor = 0;
    const CodeObject *code_object = nullptr;
};

class Program;

// One AMDGPU ELF file (not a bundle), loaded, relocated and mapped into `memory`, which must outlive it.
// Instructions are decoded when they first run.
class CodeObject {
public:
    CodeObject(Memory &memory, std::span<const std::byte> elf); // copies `elf`; throws BadCodeObject
    ~CodeObject();

    std::string_view processor() const; // "gfx942", "gfx9-4-generic"
    const std::vector<Kernel> &kernels() const;
    const Kernel *kernel(std::string_view name) const;
    // A __device__ or __constant__ variable. The host may read and write it in place.
    std::optional<std::span<std::byte>> global(std::string_view name) const;
    // Decodes every function, and gives the mnemonics that the emulator lacks with how often each occurs.
    std::map<std::string, size_t> unsupported_instructions() const;

    Program &program() const { return *loaded; }

private:
    std::unique_ptr<Program> loaded;
};

struct Launch {
    std::array<uint32_t, 3> grid{1, 1, 1};      // in workgroups
    std::array<uint32_t, 3> workgroup{1, 1, 1}; // in lanes
    uint32_t dynamic_lds_bytes = 0;
    // Laid out as Kernel::arguments says. It may stop after the last of them.
    std::span<const std::byte> arguments;
    // The lanes of the last workgroup along each axis, where it is partial, and otherwise 0. `grid` counts it.
    std::array<uint32_t, 3> remainder{};
    // Only the sanitizer looks at it: see sanitizer.h.
    uintptr_t stream = 0;

    // Sets `grid` and `remainder`, after `workgroup`, from a grid that is given in lanes.
    void set_grid_in_lanes(std::array<uint32_t, 3> lanes);
};

struct Options {
    // With a seed, the waves of a workgroup take turns in a random order, for random lengths.
    // Without, each runs in turn until it meets a barrier or has waited long for another.
    std::optional<uint64_t> seed;
    double timeout_seconds = 60;  // of one thread's CPU time without a workgroup ending; 0 is no limit
    unsigned threads = 0;         // 0 is every core that this process may use
    uint32_t stack_bytes = 16384; // per lane, for kernels with recursion or indirect calls
    bool sramecc = true;          // with it, a 16-bit load clears the other half of its register
    bool xnack = false;           // kernels may reach any of the host's memory
    // Why the kernel may not touch an allocation, such as another card's. Empty if it may.
    std::function<std::string(const Allocation &)> forbids;
};

// Throws BadLaunch if launch() would.
void check_launch(const Kernel &kernel, const Launch &launch);

// Runs the kernel to its end, or throws its first Fault. Device printf() goes to stdout.
void launch(const Kernel &kernel, const Launch &launch, const Options &options = {});

} // namespace gfxisa
