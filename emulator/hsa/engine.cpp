#include "engine.h"

#include <thread>

namespace gfxhsa {

void Engine::ring() {
    std::lock_guard lock(mutex);
    while (!in_background && has_work()) {
        if (would_wait()) {
            std::thread(&Engine::run_in_background, this).detach();
            in_background = true;
        } else {
            run_next();
        }
    }
}

void Engine::run_in_background() {
    std::unique_lock lock(mutex);
    while (has_work()) {
        lock.unlock();
        run_next();
        lock.lock();
    }
    in_background = false;
    ended.notify_all();
}

void Engine::join() {
    std::unique_lock lock(mutex);
    ended.wait(lock, [&] { return !in_background; });
}

} // namespace gfxhsa
