// What a process leaves in the folder GFXFORGE_EMULATOR_FINDINGS, by which its run is judged whatever becomes of its
// exit status. docs/reference/sanitizer.md has the format.
#pragma once

#include <gfxisa/fault.h>

namespace gfxisa {

// A fault that a runtime met itself, such as a copy that overruns.
void record_fault(const char *kind, const std::string &message);
// One that the machine threw. Those of a running kernel are in the record already, with their places.
void record_fault(const Fault &fault);

// The variable `name`. A process that was started with an empty environment still belongs to the run that is being
// recorded, so it takes the variable from the nearest of its ancestors that names a folder.
std::string variable_of_run(const char *name);

} // namespace gfxisa
