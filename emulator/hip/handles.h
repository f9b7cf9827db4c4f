// A table of the objects that a program knows by handle.
#pragma once

#include "errors.h"

#include <map>
#include <mutex>

namespace gfxhip {

// Handles are numbers that are never used twice, so that using a destroyed one is always an error.
template <class Handle, class State, hipError_t unknown = hipErrorInvalidHandle> class Handles {
public:
    Handle create(State state) {
        std::lock_guard lock(mutex);
        auto handle = reinterpret_cast<Handle>(last += 16);
        live[handle] = state;
        return handle;
    }
    State get(Handle handle) {
        std::lock_guard lock(mutex);
        return find(handle)->second;
    }
    void set(Handle handle, State state) {
        std::lock_guard lock(mutex);
        find(handle)->second = state;
    }
    void destroy(Handle handle) {
        [[maybe_unused]] State last_use = get(handle); // its destructor runs with the table unlocked
        std::lock_guard lock(mutex);
        live.erase(handle);
    }

private:
    auto find(Handle handle) {
        auto found = live.find(handle);
        require(found != live.end(), unknown);
        return found;
    }

    std::mutex mutex;
    std::map<Handle, State> live;
    uintptr_t last = 0x1000;
};

} // namespace gfxhip
