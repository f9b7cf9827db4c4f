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
    std::vector<unsigned> visible;      // by HIP's ordinal, each card's number in the node
    bool sramecc = true, xnack = false; // as cards start
    gfxisa::Options machine;
    int fault_status = 1;

    std::string target_id() const;
};

// With `one_card`, a node of several stops the process.
Settings read_settings(bool one_card = false);

// The 16 hexadecimal digits that follow "GPU-" in a mask.
std::string uuid_of(unsigned number);

// The real path of the library or program that holds `address`.
std::string file_of(const void *address);

} // namespace gfxhip
