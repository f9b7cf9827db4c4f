// Nodes that a program adds by hand. Each holds the work that the stream's function of its kind would have queued.
#include "capture.h"
#include "device.h"

#include <algorithm>

namespace gfxhip {
namespace {

Work kernel_work(const hipKernelNodeParams *given) {
    const hipKernelNodeParams &call = out(given);
    return work_of([&] {
        return hipModuleLaunchKernel(static_cast<hipFunction_t>(call.func), call.gridDim.x, call.gridDim.y,
                                     call.gridDim.z, call.blockDim.x, call.blockDim.y, call.blockDim.z,
                                     call.sharedMemBytes, nullptr, call.kernelParams, call.extra);
    });
}

Work copy_work(void *to, const void *from, size_t size, hipMemcpyKind kind) {
    return work_of([&] { return hipMemcpyAsync(to, from, size, kind, nullptr); });
}

Work copy_work(const hipMemcpy3DParms *given) {
    return work_of([&] { return hipMemcpy3DAsync(given, nullptr); });
}

Work fill_work(const hipMemsetParams *given) {
    require(given);
    return work_of([&] { return fill_rows(*given, nullptr); });
}

Work host_work(const hipHostNodeParams *given) {
    require(given);
    return work_of([&] { return hipLaunchHostFunc(nullptr, given->fn, given->userData); });
}

hipError_t add(hipGraphNode_t *node, hipGraph_t graph, const hipGraphNode_t *dependencies, size_t count,
               llvm::function_ref<Work()> work) {
    return on_device([&] {
        require(node && (dependencies || count == 0));
        *node = add_node(graph, {dependencies, count}, work());
    });
}

Executable::Step &step_of(hipGraphExec_t executable, hipGraphNode_t node) {
    auto &steps = graphs().executables.get(executable)->steps;
    auto found = std::ranges::find(steps, node, &Executable::Step::node);
    require(found != steps.end());
    return *found;
}

// Of the node in its graph, or in `executable` if there is one.
hipError_t replace(std::optional<hipGraphExec_t> executable, hipGraphNode_t node, llvm::function_ref<Work()> make) {
    return on_device([&] {
        Work fresh = make(), &old = executable ? step_of(*executable, node).work : graphs().nodes.get(node)->work;
        require(fresh.type == old.type);
        fresh.card = old.card;
        old = std::move(fresh);
    });
}

} // namespace
} // namespace gfxhip

using namespace gfxhip;

#define PLACE hipGraphNode_t *node, hipGraph_t graph, const hipGraphNode_t *dependencies, size_t count
#define NODE_KIND(Kind, Parameters, ExecParameters, make)                                                              \
    hipError_t hipGraphAdd##Kind##Node(PLACE, const Parameters *given) {                                               \
        return add(node, graph, dependencies, count, [&] { return make(given); });                                     \
    }                                                                                                                  \
    hipError_t hipGraph##Kind##NodeSetParams(hipGraphNode_t node, const Parameters *given) {                           \
        return replace(std::nullopt, node, [&] { return make(given); });                                               \
    }                                                                                                                  \
    hipError_t hipGraphExec##Kind##NodeSetParams(hipGraphExec_t in, hipGraphNode_t node, ExecParameters *given) {      \
        return replace(in, node, [&] { return make(given); });                                                         \
    }
NODE_KIND(Kernel, hipKernelNodeParams, const hipKernelNodeParams, kernel_work)
NODE_KIND(Memcpy, hipMemcpy3DParms, hipMemcpy3DParms, copy_work)
NODE_KIND(Memset, hipMemsetParams, const hipMemsetParams, fill_work)
NODE_KIND(Host, hipHostNodeParams, const hipHostNodeParams, host_work)

hipError_t hipGraphAddMemcpyNode1D(PLACE, void *to, const void *from, size_t size, hipMemcpyKind kind) {
    return add(node, graph, dependencies, count, [&] { return copy_work(to, from, size, kind); });
}

hipError_t hipGraphMemcpyNodeSetParams1D(hipGraphNode_t node, void *to, const void *from, size_t size,
                                         hipMemcpyKind kind) {
    return replace(std::nullopt, node, [&] { return copy_work(to, from, size, kind); });
}

hipError_t hipGraphExecMemcpyNodeSetParams1D(hipGraphExec_t in, hipGraphNode_t node, void *to, const void *from,
                                             size_t size, hipMemcpyKind kind) {
    return replace(in, node, [&] { return copy_work(to, from, size, kind); });
}

hipError_t hipGraphAddEmptyNode(PLACE) {
    return add(node, graph, dependencies, count, [] { return Work{.card = current_card}; });
}

hipError_t hipGraphAddChildGraphNode(PLACE, hipGraph_t child) {
    return add(node, graph, dependencies, count,
               [&] { return Work{.type = hipGraphNodeTypeGraph, .child = clone_graph(child), .card = current_card}; });
}

hipError_t hipGraphAddEventRecordNode(PLACE, hipEvent_t event) {
    auto record = [&] { return hipEventRecordWithFlags(event, nullptr, hipEventRecordExternal); };
    return add(node, graph, dependencies, count, [&] { return work_of(record); });
}

hipError_t hipGraphAddEventWaitNode(PLACE, hipEvent_t event) {
    auto wait = [&] { return hipStreamWaitEvent(nullptr, event, hipEventWaitExternal); };
    return add(node, graph, dependencies, count, [&] { return work_of(wait); });
}
#undef NODE_KIND
#undef PLACE

hipError_t hipGraphNodeGetType(hipGraphNode_t node, hipGraphNodeType *type) {
    return on_device([&] { out(type) = graphs().nodes.get(node)->work.type; });
}

hipError_t hipGraphKernelNodeGetParams(hipGraphNode_t node, hipKernelNodeParams *parameters) {
    return on_device([&] { out(parameters) = out(graphs().nodes.get(node)->work.kernel.get()).parameters; });
}

hipError_t hipGraphChildGraphNodeGetGraph(hipGraphNode_t node, hipGraph_t *child) {
    return on_device([&] { require(out(child) = graphs().nodes.get(node)->work.child); });
}

hipError_t hipGraphNodeSetEnabled(hipGraphExec_t executable, hipGraphNode_t node, unsigned enabled) {
    return on_device([&] { step_of(executable, node).enabled = enabled; });
}

hipError_t hipGraphNodeGetEnabled(hipGraphExec_t executable, hipGraphNode_t node, unsigned *enabled) {
    return on_device([&] { out(enabled) = step_of(executable, node).enabled; });
}
