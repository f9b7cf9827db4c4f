#include "poisoned.h"

#include <algorithm>
#include <cstdlib>
#include <gfxisa/machine.h>
#include <sys/mman.h>
#include <unistd.h>

namespace gfxisa {
namespace {

constexpr size_t page = 4096;

// A large allocation is private mappings, side by side, of one file of poison. Only the pages that are written take
// memory. Copying a page costs more than filling it, so small ones, which are mostly written whole, are filled.
constexpr size_t tile_bytes = 16 << 20, least_mapped = 64 << 20;

size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

// Made for each allocation, because a program may close a descriptor that we keep. Negative where the host refuses.
int open_tile() {
    int file = memfd_create("gfxforge-poison", MFD_CLOEXEC);
    std::vector<uint32_t> piece(1 << 16, poison);
    ssize_t bytes = piece.size() * sizeof(uint32_t);
    for (size_t done = 0; file >= 0 && done < tile_bytes; done += bytes)
        if (write(file, piece.data(), bytes) != bytes) {
            close(file);
            return -1;
        }
    return file;
}

std::shared_ptr<void> map_tiles(size_t size, size_t alignment) {
    size = round_up(size, page);
    size_t length = size + alignment + 2 * page;
    // Reserved as writable, so that the host refuses what it could never supply.
    void *start = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return nullptr;
    auto *base = reinterpret_cast<std::byte *>(round_up(reinterpret_cast<uintptr_t>(start) + page, alignment));
    std::shared_ptr<void> block(base, [=](void *) { munmap(start, length); });
    int tile = open_tile();
    if (tile < 0)
        return nullptr;
    for (size_t done = 0; block && done < size; done += tile_bytes)
        if (mmap(base + done, std::min(tile_bytes, size - done), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, tile,
                 0) == MAP_FAILED)
            block.reset();
    close(tile);
    return block;
}

std::shared_ptr<void> fill(size_t size, size_t alignment) {
    size_t before = round_up(allocation_gap, alignment);
    void *start = nullptr;
    if (posix_memalign(&start, alignment, before + round_up(size + allocation_gap, std::min(alignment, page))) != 0)
        return nullptr;
    auto *base = reinterpret_cast<uint32_t *>(static_cast<std::byte *>(start) + before);
    std::fill_n(base, (size + 3) / 4, poison);
    return {base, [=](void *) { std::free(start); }};
}

} // namespace

std::shared_ptr<void> allocate_poisoned(size_t size, size_t alignment) {
    if (size > PTRDIFF_MAX)
        return nullptr;
    std::shared_ptr<void> mapped = size >= least_mapped ? map_tiles(size, alignment) : nullptr;
    return mapped ? mapped : fill(size, alignment);
}

} // namespace gfxisa
