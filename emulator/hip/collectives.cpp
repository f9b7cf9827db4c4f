#include "collectives.h"

#include "device.h"

#include <thread>

namespace gfxhip {
namespace {

struct Collectives {
    std::mutex mutex;
    std::array<Collective, most_cards> latest;
    std::atomic<int> running = 0;
};

Collectives &collectives() {
    static auto *all = new Collectives;
    return *all;
}

} // namespace

void start_collective(int card, std::function<void()> run) {
    std::promise<void> done;
    std::unique_lock lock(collectives().mutex);
    Collective earlier = std::exchange(collectives().latest[card], done.get_future().share());
    ++collectives().running;
    lock.unlock();
    std::thread([=, done = std::move(done)]() mutable {
        finish(earlier);
        current_card = card;
        (void)api(run);
        --collectives().running;
        done.set_value();
    }).detach();
}

Collective collective_on(int card) {
    if (!any_collective_is_running())
        return {};
    std::lock_guard lock(collectives().mutex);
    return collectives().latest[card];
}

bool is_running(const Collective &collective) {
    return collective.valid() && collective.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

bool any_collective_is_running() { return collectives().running > 0; }

void finish(const Collective &collective) {
    if (collective.valid())
        collective.wait();
}

} // namespace gfxhip
