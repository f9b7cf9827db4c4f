#pragma once

#include <cstddef>
#include <new>
#include <sys/mman.h>
#include <utility>

namespace gfxisa {

// Host memory that is reserved at once and taken a page at a time. It starts as zeros.
class Pages {
public:
    Pages() = default;
    explicit Pages(size_t size)
        : start(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)),
          length(size) {
        if (start == MAP_FAILED)
            throw std::bad_alloc();
    }
    Pages &operator=(Pages &&other) noexcept {
        std::swap(start, other.start);
        std::swap(length, other.length);
        return *this;
    }
    ~Pages() {
        if (start)
            munmap(start, length);
    }

    template <class T = std::byte> T *data() const { return static_cast<T *>(start); }
    size_t size() const { return length; }

private:
    void *start = nullptr;
    size_t length = 0;
};

} // namespace gfxisa
