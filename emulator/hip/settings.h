// Which card is emulated, and how: read once from the environment and the prefix.
#pragma once

#include <gfxisa/machine.h>

#include <string>

namespace gfxhip {

struct Card {
    std::string_view processor;
    std::string_view generic; // the generic processor whose code it also loads
    int major, minor;
    int compute_units, dies;
    size_t lds_bytes;
};

struct Settings {
    const Card *card = nullptr; // null when there is no device
    std::string why_no_device;
    bool sramecc = true, xnack = false; // as cards start
    gfxisa::Options machine;
    int fault_status = 1;

    std::string target_id() const;
};

const Settings &settings();

// The real path of the library or program that holds `address`.
std::string file_of(const void *address);

} // namespace gfxhip
