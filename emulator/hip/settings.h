// Which card is emulated, and how: read once from the environment and the prefix.
#pragma once

#include <gfxisa/machine.h>
#include <gfxisa/processor.h>

#include <string>

namespace gfxhip {

struct Settings {
    const gfxisa::Processor *card = nullptr; // null when there is no device
    std::string why_no_device;
    bool sramecc = true, xnack = false; // as cards start
    gfxisa::Options machine;
    int fault_status = 1;

    std::string target_id() const;
};

Settings read_settings();

// The real path of the library or program that holds `address`.
std::string file_of(const void *address);

} // namespace gfxhip
