#include "poisoned.h"

#include <algorithm>
#include <cstdlib>
#include <gfxisa/sanitizer.h>
#include <sys/mman.h>
#include <unistd.h>

namespace gfxisa {
namespace {

constexpr size_t page = 4096;

// A large allocation is private mappings, side by side, of one file of poison. Only the pages that are written take
// memory. Copying a page costs more than filling it, so small ones, which are mostly written whole, are filled.
constexpr size_t tile_bytes = 16 << 20, least_mapped = 64 << 20;
// Under the sanitizer a block of this size has a mapping to itself, so that its addresses can outlast its pages.
constexpr size_t least_apart = 64 << 10;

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

std::shared_ptr<void> map_apart(size_t size, size_t alignment) {
    size_t length = round_up(size, page) + alignment + 2 * page;
    // Reserved as writable, so that the host refuses what it could never supply.
    void *start = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return nullptr;
    auto *base = reinterpret_cast<std::byte *>(round_up(reinterpret_cast<uintptr_t>(start) + page, alignment));
    return {base, [=](void *) { munmap(start, length); }};
}

bool map_tiles(std::byte *base, size_t size) {
    size = round_up(size, page);
    int tile = open_tile();
    if (tile < 0)
        return false;
    bool mapped = true;
    for (size_t done = 0; mapped && done < size; done += tile_bytes)
        mapped = mmap(base + done, std::min(tile_bytes, size - done), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED,
                      tile, 0) != MAP_FAILED;
    close(tile);
    return mapped;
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
    if (size < (sanitizer::enabled() ? least_apart : least_mapped))
        return fill(size, alignment);
    std::shared_ptr<void> block = map_apart(size, alignment);
    if (block && size >= least_mapped && map_tiles(static_cast<std::byte *>(block.get()), size))
        return block;
    if (block)
        std::fill_n(static_cast<uint32_t *>(block.get()), (size + 3) / 4, poison);
    return block;
}

void drop_pages(void *base, size_t size) {
    if (size >= least_apart)
        mmap(base, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

} // namespace gfxisa
