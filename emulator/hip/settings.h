// Which card is emulated, and how: read once from the environment and the prefix.
#pragma once

#include <gfxisa/machine.h>
#include <gfxisa/processor.h>

#include <string>

namespace gfxhip {

struct Settings {
    const gfxisa::Processor *card = nullptr; // null when there is no device
    std::string why_no_device;
    unsigned installed = 1;             // how many such cards the node has
    std::vector<unsigned> agents;       // by HSA's order, each card's number in the node
    std::vector<unsigned> visible;      // the same by HIP's ordinal
    bool sramecc = true, xnack = false; // as cards start
    gfxisa::Options machine;
    int fault_status = 1;

    std::string target_id() const;
};

// HSA's cards stay when HIP's own mask hides them all.
enum class Layer { hip, hsa };
Settings read_settings(Layer layer = Layer::hip);

// The end of a bad access's message. `grant` is the function that would have given access.
std::string explain_trespass(const std::string &allocation, int owner, int trespasser, const std::string &grant);

// The 16 hexadecimal digits that follow "GPU-" in a mask.
std::string uuid_of(unsigned number);

// The real path of the library or program that holds `address`.
std::string file_of(const void *address);

} // namespace gfxhip
