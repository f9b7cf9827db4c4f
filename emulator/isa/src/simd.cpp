#include "simd.h"

#include "fault.h"

#include <cstdlib>
#include <strings.h>

namespace gfxisa {

Simd detect_simd() {
    Simd best = __builtin_cpu_supports("x86-64-v4")   ? Simd::Avx512
                : __builtin_cpu_supports("x86-64-v3") ? Simd::Avx2
                                                      : Simd::Sse2;
    const char *wanted = std::getenv("GFXFORGE_EMULATOR_SIMD");
    if (!wanted || !*wanted)
        return best;
    const char *names[] = {"sse2", "avx2", "avx512"};
    for (int level = 0; level < 3; ++level)
        if (strcasecmp(wanted, names[level]) == 0)
            return std::min(best, static_cast<Simd>(level));
    fail(FaultKind::BadLaunch, "GFXFORGE_EMULATOR_SIMD is '%s'; use sse2, avx2 or avx512", wanted);
}

} // namespace gfxisa
