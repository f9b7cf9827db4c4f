#include "epochs.h"

#include "fault.h"

namespace gfxisa::sanitizer {
namespace {

constexpr Node most_nodes = 1 << 28; // 6 GiB

} // namespace

Node Epochs::add(Epoch epoch) {
    if (nodes.size() == most_nodes)
        fail(FaultKind::Unsupported, "the sanitizer follows at most %u waves, barriers and flags in one launch",
             most_nodes);
    nodes.push_back(epoch);
    return nodes.size() - 1;
}

Node Epochs::join(Node one, Node other) {
    return !one || !other || one == other ? std::max(one, other) : add({.parents = {one, other}});
}

void Knowledge::clear() {
    if (root)
        *this = {};
}

bool Knowledge::reach(Node node) {
    if (!node || !reached.insert(node).second)
        return false;
    unexplored.push(node);
    return true;
}

bool Knowledge::learn(Epochs &epochs, Node node) {
    if (!reach(node))
        return false;
    root = epochs.join(root, node);
    return true;
}

void Knowledge::replace(Node joined) { reach(root = joined); }

bool Knowledge::follows(Epochs &epochs, Node earlier, bool needs_fence) {
    const Epoch &wanted = epochs[earlier];
    if (!root || (needs_fence && !wanted.fenced_at))
        return false;
    Node least = needs_fence ? wanted.fenced_at : earlier;
    auto shows_it = [&](Node node) { return node >= least && wanted.leads_to(epochs[node]); };
    if (auto known = latest.find(wanted.workgroup);
        known != latest.end() && std::ranges::any_of(known->second, shows_it))
        return true;
    while (!unexplored.empty() && unexplored.top() >= least) {
        Node node = unexplored.top();
        unexplored.pop();
        const Epoch &epoch = epochs[node];
        reach(epoch.parents[0]);
        reach(epoch.parents[1]);
        if (epoch.workgroup == Epoch::no_workgroup)
            continue;
        auto &of_waves = latest[epoch.workgroup];
        auto same = std::ranges::find(of_waves, epoch.wave, [&](Node other) { return epochs[other].wave; });
        if (same == of_waves.end())
            of_waves.push_back(node);
        else
            *same = std::max(*same, node);
        if (shows_it(node))
            return true;
    }
    return false;
}

} // namespace gfxisa::sanitizer
