// What all of the layer's headers use.
#pragma once

// The layer's own version of a name of CUDA's. The translation gives a project this one, and never HIP's namesake.
#define GFXFORGE_OWN(name) __gfxforge_##name

// For a function with no body: a call that is left in the machine code fails the compile, at the caller's line.
#define GFXFORGE_LACKS(what) __attribute__((error("gfxforge compiler: unsupported: " what)))
