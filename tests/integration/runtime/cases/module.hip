// A code object that tells which target it was built for. It has no includes, to compile in a moment.
#ifdef __gfx9_4_generic__
#define FACTOR 3
#else
#define FACTOR 2
#endif

extern "C" {
__attribute__((device)) int factor = FACTOR;
__attribute__((global)) void scale(int *data) { *data *= factor; }
}
