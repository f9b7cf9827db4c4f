// A graph's structure, and running it.
#include "graphs.h"

#include "capture.h"
#include "device.h"

#include <llvm/ADT/ScopeExit.h>

#include <algorithm>

namespace gfxhip {
namespace {

namespace sanitizer = gfxisa::sanitizer;

// HIP's way to give a list: its length if there is no array, and otherwise as much as fits.
void give_nodes(const std::vector<hipGraphNode_t> &all, hipGraphNode_t *array, size_t *count) {
    size_t room = out(count);
    *count = array ? std::min(room, all.size()) : all.size();
    if (array)
        std::fill(std::copy_n(all.begin(), *count, array), array + room, nullptr);
}

std::vector<hipGraphNode_t> nodes_where(hipGraph_t graph, llvm::function_ref<bool(const GraphNode &)> wanted) {
    std::vector<hipGraphNode_t> found = graphs().graphs.get(graph)->nodes;
    std::erase_if(found, [&](hipGraphNode_t node) { return !wanted(*graphs().nodes.get(node)); });
    return found;
}

hipError_t change_edges(hipGraph_t graph, const hipGraphNode_t *from, const hipGraphNode_t *to, size_t count,
                        bool adding) {
    return on_device([&] {
        require(count == 0 || (from && to));
        for (size_t i = 0; i < count; ++i) {
            std::shared_ptr<GraphNode> later = graphs().nodes.get(to[i]);
            require(later->graph == graph && graphs().nodes.get(from[i])->graph == graph && from[i] != to[i]);
            require(std::ranges::count(later->dependencies, from[i]) != adding);
            adding ? later->dependencies.push_back(from[i]) : void(std::erase(later->dependencies, from[i]));
        }
    });
}

void forget_node(hipGraphNode_t node) {
    if (hipGraph_t child = graphs().nodes.get(node)->work.child)
        destroy_graph(child);
    graphs().nodes.destroy(node);
}

} // namespace

void Work::run_in_turn() const {
    if (is_collective)
        return start_collective(card, run);
    if (type != hipGraphNodeTypeEventRecord && type != hipGraphNodeTypeWaitEvent && type != hipGraphNodeTypeEmpty)
        finish_collective_on(card);
    run();
}

Graphs &graphs() {
    static auto *all = new Graphs;
    return *all;
}

hipGraphNode_t add_node(hipGraph_t graph, std::span<const hipGraphNode_t> dependencies, Work work) {
    std::shared_ptr<Graph> owner = graphs().graphs.get(graph);
    for (hipGraphNode_t earlier : dependencies)
        require(graphs().nodes.get(earlier)->graph == graph && std::ranges::count(dependencies, earlier) == 1);
    GraphNode node{graph, std::move(work), {dependencies.begin(), dependencies.end()}};
    return owner->nodes.emplace_back(graphs().nodes.create(std::make_shared<GraphNode>(std::move(node))));
}

hipGraph_t clone_graph(hipGraph_t graph) {
    std::shared_ptr<Graph> original = graphs().graphs.get(graph);
    hipGraph_t clone = graphs().graphs.create(std::make_shared<Graph>(Graph{{}, original->memory, {}}));
    std::map<hipGraphNode_t, hipGraphNode_t> twins;
    for (hipGraphNode_t node : original->nodes) {
        Work work = graphs().nodes.get(node)->work;
        work.child = work.child ? clone_graph(work.child) : nullptr;
        twins[node] = add_node(clone, {}, std::move(work));
    }
    for (auto [node, twin] : twins)
        for (hipGraphNode_t earlier : graphs().nodes.get(node)->dependencies)
            graphs().nodes.get(twin)->dependencies.push_back(twins[earlier]);
    return clone;
}

void destroy_graph(hipGraph_t graph) {
    std::shared_ptr<Graph> doomed = graphs().graphs.get(graph);
    std::ranges::for_each(doomed->nodes, forget_node);
    graphs().graphs.destroy(graph);
}

Executable::Executable(hipGraph_t graph) : memory(graphs().graphs.get(graph)->memory) {
    std::map<hipGraphNode_t, size_t> placed;
    for (std::vector<hipGraphNode_t> left = graphs().graphs.get(graph)->nodes; !left.empty();) {
        size_t ready = std::erase_if(left, [&](hipGraphNode_t handle) {
            std::shared_ptr<GraphNode> node = graphs().nodes.get(handle);
            Step step{handle, node->work, {}};
            for (hipGraphNode_t earlier : node->dependencies) {
                if (!placed.contains(earlier))
                    return false;
                step.after.push_back(placed[earlier]);
            }
            if (step.work.child)
                step.work.run = [inner = Executable(step.work.child)] { inner.run(*replayed_on); };
            placed[handle] = steps.size();
            steps.push_back(std::move(step));
            return true;
        });
        require(ready > 0); // a cycle
    }
}

void Executable::run(sanitizer::Stream launched_on) const {
    sanitizer::Moment start = sanitizer::record(launched_on);
    std::vector<sanitizer::Moment> ends(steps.size());
    // A step goes on the timeline of a step that it follows, if that is still the last there.
    std::map<size_t, sanitizer::Stream> last_on;
    auto finish = llvm::scope_exit([&, outer = replayed_on, card = current_card] {
        replayed_on = outer;
        current_card = card;
        for (auto [last, timeline] : last_on)
            if (timeline != launched_on) {
                sanitizer::stream_waits(launched_on, sanitizer::record(timeline));
                sanitizer::destroy(timeline);
            }
    });
    for (size_t index = 0; index < steps.size(); ++index) {
        const Step &step = steps[index];
        auto followed = std::ranges::find_if(step.after, [&](size_t earlier) { return last_on.contains(earlier); });
        sanitizer::Stream timeline = followed != step.after.end() ? last_on.extract(*followed).mapped()
                                     : index == 0                 ? launched_on
                                                                  : new_timeline(step.work.card);
        last_on[index] = timeline;
        sanitizer::stream_waits(timeline, start);
        for (size_t earlier : step.after)
            sanitizer::stream_waits(timeline, ends[earlier]);
        replayed_on = timeline;
        current_card = step.work.card;
        if (step.enabled)
            step.work.run_in_turn();
        ends[index] = sanitizer::record(timeline);
    }
}

} // namespace gfxhip

using namespace gfxhip;

hipError_t hipGraphCreate(hipGraph_t *graph, unsigned flags) {
    return on_device([&] {
        require(graph && flags == 0);
        *graph = graphs().graphs.create(std::make_shared<Graph>());
    });
}

hipError_t hipGraphClone(hipGraph_t *clone, hipGraph_t graph) {
    return on_device([&] { out(clone) = clone_graph(graph); });
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
    return on_device([&] { destroy_graph(graph); });
}

hipError_t hipGraphDestroyNode(hipGraphNode_t node) {
    return on_device([&] {
        std::shared_ptr<Graph> graph = graphs().graphs.get(graphs().nodes.get(node)->graph);
        std::erase(graph->nodes, node);
        for (hipGraphNode_t other : graph->nodes)
            std::erase(graphs().nodes.get(other)->dependencies, node);
        forget_node(node);
    });
}

hipError_t hipGraphAddDependencies(hipGraph_t graph, const hipGraphNode_t *from, const hipGraphNode_t *to,
                                   size_t count) {
    return change_edges(graph, from, to, count, true);
}

hipError_t hipGraphRemoveDependencies(hipGraph_t graph, const hipGraphNode_t *from, const hipGraphNode_t *to,
                                      size_t count) {
    return change_edges(graph, from, to, count, false);
}

hipError_t hipGraphGetNodes(hipGraph_t graph, hipGraphNode_t *nodes, size_t *count) {
    return on_device([&] { give_nodes(graphs().graphs.get(graph)->nodes, nodes, count); });
}

hipError_t hipGraphGetRootNodes(hipGraph_t graph, hipGraphNode_t *nodes, size_t *count) {
    auto is_root = [](const GraphNode &node) { return node.dependencies.empty(); };
    return on_device([&] { give_nodes(nodes_where(graph, is_root), nodes, count); });
}

hipError_t hipGraphGetEdges(hipGraph_t graph, hipGraphNode_t *from, hipGraphNode_t *to, size_t *count) {
    return on_device([&] {
        require(!from == !to);
        std::vector<hipGraphNode_t> starts, ends;
        for (hipGraphNode_t node : std::vector(graphs().graphs.get(graph)->nodes))
            for (hipGraphNode_t earlier : std::vector(graphs().nodes.get(node)->dependencies)) {
                starts.push_back(earlier);
                ends.push_back(node);
            }
        size_t room = out(count);
        give_nodes(starts, from, &room);
        give_nodes(ends, to, count);
    });
}

hipError_t hipGraphNodeGetDependencies(hipGraphNode_t node, hipGraphNode_t *nodes, size_t *count) {
    return on_device([&] { give_nodes(graphs().nodes.get(node)->dependencies, nodes, count); });
}

hipError_t hipGraphNodeGetDependentNodes(hipGraphNode_t node, hipGraphNode_t *nodes, size_t *count) {
    auto follows = [&](const GraphNode &other) { return std::ranges::count(other.dependencies, node) > 0; };
    return on_device([&] { give_nodes(nodes_where(graphs().nodes.get(node)->graph, follows), nodes, count); });
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *executable, hipGraph_t graph, unsigned long long) {
    return on_device([&] { out(executable) = graphs().executables.create(std::make_shared<Executable>(graph)); });
}

hipError_t hipGraphInstantiate(hipGraphExec_t *executable, hipGraph_t graph, hipGraphNode_t *, char *, size_t) {
    return hipGraphInstantiateWithFlags(executable, graph, 0);
}

hipError_t hipGraphExecUpdate(hipGraphExec_t executable, hipGraph_t graph, hipGraphNode_t *culprit,
                              hipGraphExecUpdateResult *result) {
    return on_device([&] {
        std::shared_ptr<Executable> old = graphs().executables.get(executable);
        Executable fresh(graph);
        out(culprit) = nullptr;
        auto agree = [&](auto part) { return std::ranges::equal(old->steps, fresh.steps, {}, part, part); };
        out(result) = !agree(&Executable::Step::after)                    ? hipGraphExecUpdateErrorTopologyChanged
                      : !agree([](auto &step) { return step.work.type; }) ? hipGraphExecUpdateErrorNodeTypeChanged
                                                                          : hipGraphExecUpdateSuccess;
        require(*result == hipGraphExecUpdateSuccess, hipErrorGraphExecUpdateFailure);
        for (size_t index = 0; index < fresh.steps.size(); ++index)
            old->steps[index].work = fresh.steps[index].work;
        old->memory = fresh.memory;
    });
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
    return on_device([&] {
        for (const Executable::Step &step : std::vector(graphs().executables.get(executable)->steps))
            finish_collective_on(step.work.card);
        graphs().executables.destroy(executable);
    });
}

hipError_t hipGraphUpload(hipGraphExec_t executable, hipStream_t stream) {
    return on_stream(stream, [&] { graphs().executables.get(executable); });
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
    return on_stream(stream, [&] {
        if (captured_graph(stream))
            fault(unsupported, "launching a graph on a stream that is capturing is not emulated");
        graphs().executables.get(executable)->run(timeline_of(stream));
    });
}
