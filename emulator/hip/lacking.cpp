// Every function of HIP's API that no other file defines. A program that links to one loads, and calling it is
// a fault that names it. These ignore their arguments, so HIP's own declarations are left out.
namespace gfxhip {
int lacks(const char *function);
}

#define FUNCTION(name)                                                                                                 \
    extern "C" [[gnu::weak]] int name() { return gfxhip::lacks(#name); }
#define PER_THREAD(name)
#include "functions.inc"
