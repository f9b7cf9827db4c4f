// Graphs: work with dependencies, which is kept to be run many times.
#pragma once

#include "streams.h"

#include <functional>
#include <set>

namespace gfxhip {

// A kernel node's parameters, with its own copy of the arguments.
struct KernelCall {
    hipKernelNodeParams parameters;
    std::vector<std::byte> packed;
    std::vector<void *> arguments = {}; // into `packed`
};

struct Work {
    hipGraphNodeType type = hipGraphNodeTypeEmpty;
    std::function<void()> run = [] {}; // throws HIP's error
    std::shared_ptr<const KernelCall> kernel = nullptr;
    hipGraph_t child = nullptr;
    int card = 0;
    bool is_collective = false;

    void run_in_turn() const;
};

struct GraphNode {
    hipGraph_t graph;
    Work work;
    std::vector<hipGraphNode_t> dependencies;
};

struct Graph {
    std::vector<hipGraphNode_t> nodes;
    // What was allocated and freed within it, and its user objects. They stay while the graph, or any made from it, can
    // still run.
    std::vector<std::shared_ptr<void>> memory;
    std::set<void *> allocated;
};

// A graph as it was when it was instantiated.
struct Executable {
    struct Step {
        hipGraphNode_t node;
        Work work;
        std::vector<size_t> after; // earlier steps
        bool enabled = true;
    };
    std::vector<Step> steps;
    std::vector<std::shared_ptr<void>> memory;

    explicit Executable(hipGraph_t graph);
    // As work of the timeline `launched_on`. Its branches are unordered, as they are on a card.
    void run(gfxisa::sanitizer::Stream launched_on) const;
};

struct Graphs {
    Handles<hipGraph_t, std::shared_ptr<Graph>, hipErrorInvalidValue> graphs;
    Handles<hipGraphNode_t, std::shared_ptr<GraphNode>, hipErrorInvalidValue> nodes;
    Handles<hipGraphExec_t, std::shared_ptr<Executable>, hipErrorInvalidValue> executables;
};
Graphs &graphs();

hipGraphNode_t add_node(hipGraph_t graph, std::span<const hipGraphNode_t> dependencies, Work work);
hipGraph_t clone_graph(hipGraph_t graph);
void destroy_graph(hipGraph_t graph);

// While a node runs, whatever this thread does on any stream is that node's work.
inline thread_local std::optional<gfxisa::sanitizer::Stream> replayed_on;
inline bool is_replaying() { return replayed_on.has_value(); }

} // namespace gfxhip
