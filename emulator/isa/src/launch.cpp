// Spreads the workgroups of a launch over threads.
#include "dispatch.h"
#include "workgroup.h"

#include <chrono>
#include <gfxisa/collectives.h>
#include <gfxisa/sanitizer.h>
#include <llvm/ADT/ScopeExit.h>
#include <sched.h>
#include <thread>
#include <xmmintrin.h>

namespace gfxisa {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// More threads start only for a launch that has outlasted the cost of starting them.
constexpr auto solo_time = 200us;

// A workgroup may spin on one that has not started, so a thread takes up more while its own wait.
// This is about as many as the largest card holds.
constexpr u64 resident_waves = 8192;

// Workgroups kept for later launches. Their registers are costly to allocate.
class Spares {
public:
    std::unique_ptr<Workgroup> take() {
        std::unique_lock lock(mutex);
        if (kept.empty())
            return std::make_unique<Workgroup>();
        std::unique_ptr<Workgroup> workgroup = std::move(kept.back());
        kept.pop_back();
        return workgroup;
    }

    void keep(std::unique_ptr<Workgroup> workgroup, size_t limit) {
        std::unique_lock lock(mutex);
        if (kept.size() < limit)
            kept.push_back(std::move(workgroup));
    }

private:
    std::mutex mutex;
    std::vector<std::unique_ptr<Workgroup>> kept;
};
Spares &spares = *new Spares; // outlives launches made while the process exits

// The host program may flush denormals or round another way; PyTorch has a switch for the first.
class DefaultFloatingPoint {
public:
    DefaultFloatingPoint() { _mm_setcsr(_MM_MASK_MASK); }
    ~DefaultFloatingPoint() { _mm_setcsr(saved); }

private:
    unsigned saved = _mm_getcsr();
};

// Measures this thread's CPU time since a workgroup last ended, so that a busy machine causes no timeout.
class Watchdog {
public:
    void reset() { rounds = 0; }

    bool expired(double limit) {
        // Reading the clock is a system call, which most workgroups end too soon to need.
        if (limit <= 0 || ++rounds % 32)
            return false;
        timespec time;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        double now = time.tv_sec + time.tv_nsec * 1e-9;
        if (rounds == 32)
            since = now;
        return now - since > limit;
    }

private:
    u64 rounds = 0;
    double since = 0;
};

unsigned usable_cores() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : std::thread::hardware_concurrency();
}

class Grid {
public:
    explicit Grid(const Dispatch &dispatch) : dispatch(dispatch) {}

    void run() {
        work(true);
        for (std::thread &helper : helpers)
            helper.join();
        if (first_fault)
            std::rethrow_exception(first_fault);
    }

private:
    void work(bool leads) {
        DefaultFloatingPoint floating_point;
        try {
            run_workgroups(leads);
        } catch (...) {
            if (!failed.exchange(true))
                first_fault = std::current_exception();
        }
    }

    // Workgroups start in order, as on hardware. Scans with look-back depend on it.
    bool start_next(Workgroup &workgroup) {
        u64 number = next_number++;
        if (number < dispatch.workgroup_count)
            workgroup.start(number);
        return number < dispatch.workgroup_count;
    }

    void admit(std::vector<std::unique_ptr<Workgroup>> &resident) {
        u64 waves = dispatch.waves_for(dispatch.workgroup_size);
        if (next_number >= dispatch.workgroup_count || (!resident.empty() && (extra_waves += waves) > resident_waves))
            return;
        std::unique_ptr<Workgroup> workgroup = spares.take();
        workgroup->join(dispatch);
        if (start_next(*workgroup))
            resident.push_back(std::move(workgroup));
    }

    void run_workgroups(bool leads) {
        leads &= thread_count > 1;
        std::vector<std::unique_ptr<Workgroup>> resident;
        Watchdog watchdog;
        for (admit(resident); !resident.empty() && !failed;) {
            bool all_waiting = true;
            for (size_t index = resident.size(); index-- > 0;) {
                Workgroup::Progress progress = resident[index]->advance();
                all_waiting &= progress == Workgroup::Progress::Waiting;
                if (progress != Workgroup::Progress::Ended)
                    continue;
                watchdog.reset();
                if (!start_next(*resident[index])) {
                    spares.keep(std::move(resident[index]), thread_count);
                    resident.erase(resident.begin() + index);
                }
            }
            if (watchdog.expired(dispatch.options.timeout_seconds))
                resident.front()->stop_unfinished(dispatch.options.timeout_seconds);
            if (all_waiting) {
                std::this_thread::yield();
                for (size_t more = resident.size() / 4 + 1; more > 0; --more)
                    admit(resident);
            }
            if (leads && Clock::now() - began > solo_time) {
                leads = false;
                start_helpers();
            }
        }
    }

    void start_helpers() {
        try {
            while (helpers.size() + 1 < thread_count && next_number < dispatch.workgroup_count)
                helpers.emplace_back([this] { work(false); });
        } catch (const std::system_error &) {
            // A limit on threads only makes the launch slower.
        }
    }

    const Dispatch &dispatch;
    const unsigned thread_count = dispatch.watch             ? 1
                                  : dispatch.options.threads ? dispatch.options.threads
                                                             : usable_cores();
    const Clock::time_point began = Clock::now();
    std::vector<std::thread> helpers;
    std::exception_ptr first_fault;
    std::atomic<bool> failed = false;
    alignas(64) std::atomic<u64> next_number = 0, extra_waves = 0;
};

void run_collective(const Kernel &kernel, const Launch &launch, Options options) {
    runs_collective = true;
    auto finish = llvm::scope_exit([] { runs_collective = false; });
    options.threads = 1;
    options.timeout_seconds *= 10; // most of its time goes in waiting for the slowest rank
    Dispatch dispatch(kernel, launch, options);
    Grid(dispatch).run();
}

} // namespace

void launch(const Kernel &kernel, const Launch &launch, const Options &options) {
    check_launch(kernel, launch);
    if (is_collective(kernel))
        return run_collective(kernel, launch, options);
    Dispatch dispatch(kernel, launch, options);
    auto run = [](const Dispatch &dispatched) { Grid(dispatched).run(); };
    sanitizer::enabled() ? sanitizer::watch_launch(dispatch, run) : run(dispatch);
}

} // namespace gfxisa
