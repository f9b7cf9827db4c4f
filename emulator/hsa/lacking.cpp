// Every function of HSA's API that no other file defines. A program that links to one loads, and calling it is
// a fault that names it. These ignore their arguments, so HSA's own declarations are left out.
namespace gfxhsa {
int lacks(const char *function);
}

#define FUNCTION(name)                                                                                                 \
    extern "C" [[gnu::weak]] int name() { return gfxhsa::lacks(#name); }
#include "functions.inc"
