// Generic pointers, and the addresses within one space that PTX takes. Shared and local ones fit in 32 bits, as on
// NVIDIA's cards.
#pragma once
#ifdef __HIP__
#include "lanes.h"

namespace gfxforge {

enum AddressSpace { global_space = 1, shared_space = 3, local_space = 5 };

template <AddressSpace space> using ByteIn = __attribute__((address_space(space))) char;
template <AddressSpace space> using AddressIn = std::conditional_t<space == global_space, size_t, unsigned>;

template <AddressSpace space> GFXFORGE_INLINE size_t address_in(const void *pointer) {
    return AddressIn<space>((size_t)(ByteIn<space> *)pointer);
}
template <AddressSpace space> GFXFORGE_INLINE void *pointer_to(size_t address) {
    return (void *)(ByteIn<space> *)size_t(AddressIn<space>(address));
}

} // namespace gfxforge

#define GFXFORGE_SPACE(name, space)                                                                                    \
    GFXFORGE_INLINE size_t __cvta_generic_to_##name(const void *pointer) {                                             \
        return gfxforge::address_in<gfxforge::space>(pointer);                                                         \
    }                                                                                                                  \
    GFXFORGE_INLINE void *__cvta_##name##_to_generic(size_t address) {                                                 \
        return gfxforge::pointer_to<gfxforge::space>(address);                                                         \
    }
GFXFORGE_SPACE(global, global_space)
GFXFORGE_SPACE(constant, global_space)
GFXFORGE_SPACE(shared, shared_space)
GFXFORGE_SPACE(local, local_space)
#undef GFXFORGE_SPACE

// Projects declare this one of NVVM's for themselves, with C's linkage.
extern "C" GFXFORGE_INLINE unsigned __nvvm_get_smem_pointer(void *pointer) { return __cvta_generic_to_shared(pointer); }

GFXFORGE_INLINE unsigned __isShared(const void *pointer) {
    return __builtin_amdgcn_is_shared((const __attribute__((address_space(0))) void *)pointer);
}
GFXFORGE_INLINE unsigned __isLocal(const void *pointer) {
    return __builtin_amdgcn_is_private((const __attribute__((address_space(0))) void *)pointer);
}
GFXFORGE_INLINE unsigned __isGlobal(const void *pointer) { return !__isShared(pointer) && !__isLocal(pointer); }
__device__ unsigned __isConstant(const void *) GFXFORGE_LACKS("__isConstant: constants are in global memory here");
#endif
