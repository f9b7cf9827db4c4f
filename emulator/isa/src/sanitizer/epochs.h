// Happens-before between the waves of one launch.
//
// A wave's run is cut into epochs, at barriers and wherever it signals or learns of another wave. Within a workgroup,
// an epoch follows those of earlier phases, a phase being the time between two barriers. Beyond that, a wave that reads
// a flag knows the epoch which wrote it, all that this follows and all that it knew. Vector clocks would be as long as
// the grid, so what is known is a graph, which a wave explores only as far back as it has to.
#pragma once

#include "simd.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SmallVector.h>
#include <queue>

namespace gfxisa::sanitizer {

// An index into the graph. A node's parents have lower ones, and 0 is none.
using Node = u32;

// A node is an epoch, or else only joins its parents.
struct Epoch {
    static constexpr u32 no_workgroup = ~0u;

    u32 workgroup = no_workgroup, phase = 0, wave = 0;
    Node parents[2] = {};
    Node fenced_at = 0; // its plain writes reach other workgroups through flags written from this node on

    // By program order or a barrier, given that it did not start later.
    bool leads_to(const Epoch &other) const {
        return workgroup == other.workgroup && (phase < other.phase || wave == other.wave);
    }
};

class Epochs {
public:
    Epochs() : nodes(1) {}

    Epoch &operator[](Node node) { return nodes[node]; }
    Node size() const { return nodes.size(); }
    Node add(Epoch epoch);
    Node join(Node one, Node other);

private:
    std::vector<Epoch> nodes;
};

// What one wave knows through flags.
class Knowledge {
public:
    Node root = 0;

    void clear();
    // Says whether it was news.
    bool learn(Epochs &epochs, Node node);
    // For a node that already leads to all that the wave knew.
    void replace(Node joined);
    // Whether `earlier` happens before the wave's next access.
    bool follows(Epochs &epochs, Node earlier, bool needs_fence);

private:
    bool reach(Node node);

    llvm::DenseSet<Node> reached;
    std::priority_queue<Node> unexplored;
    // By workgroup, the latest known epoch of each of its waves.
    llvm::DenseMap<u64, llvm::SmallVector<Node, 2>> latest;
};

} // namespace gfxisa::sanitizer
