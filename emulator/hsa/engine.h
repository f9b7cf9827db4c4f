// Runs work in order. It runs on the thread that submits it, so that a run repeats exactly, until a piece has to wait
// for something else; then a thread of the engine's own takes over until none is left.
#pragma once

#include <condition_variable>
#include <mutex>

namespace gfxhsa {

class Engine {
public:
    virtual ~Engine() = default;

    // There may be new work.
    void ring();

protected:
    // Returns when no thread of its own is left.
    void join();

    virtual bool has_work() = 0;
    // Of the next piece.
    virtual bool would_wait() = 0;
    virtual void run_next() = 0;

private:
    void run_in_background();

    std::mutex mutex;
    std::condition_variable ended;
    bool in_background = false;
};

} // namespace gfxhsa
