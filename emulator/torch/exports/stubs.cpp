// What the stubs of generate.py do when they are called. One for a ROCm library loads it, and from then on jumps
// straight there. Any other says that the emulator lacks the function.
#include "common/lacking.h"

#include <c10/util/Type.h>

#include <atomic>
#include <cstdio>
#include <dlfcn.h>

namespace gfxtorch {

struct Stub {
    std::atomic<void *> target;
    const char *symbol, *library;
    uint64_t returns_status; // a function in C, whose caller expects no exception
};

namespace {

// A failure in the stable ABI and in each of ROCm's libraries.
int failure() { return 1; }

} // namespace

extern "C" [[gnu::used]] void *gfxtorch_resolve_stub(Stub &stub) {
    std::string why = "is not emulated";
    if (*stub.library) {
        void *library = dlopen(stub.library, RTLD_NOW);
        if (void *function = library ? dlsym(library, stub.symbol) : nullptr)
            return stub.target = function;
        std::string error = dlerror();
        bool absent = !library && error.starts_with(stub.library);
        why = c10::str("needs ", stub.library, absent ? ", which is not installed" : ": " + error);
    }
    latest_lack = unsupported(c10::demangle(stub.symbol) + " " + why);
    // Printed too, for a caller that drops the status or cannot pass an exception on.
    std::fprintf(stderr, "%s\n", latest_lack.c_str());
    TORCH_CHECK_NOT_IMPLEMENTED(stub.returns_status, latest_lack);
    return reinterpret_cast<void *>(failure);
}

} // namespace gfxtorch

// A stub arrives with its record in r11. Whatever the arguments were, they are kept for the function that it resolves
// to.
asm(R"(
    .pushsection .text
    .globl gfxtorch_enter_stub
    .hidden gfxtorch_enter_stub
    .type gfxtorch_enter_stub, @function
gfxtorch_enter_stub:
    .cfi_startproc
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    sub $128, %rsp
    .cfi_adjust_cfa_offset 128
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movups %xmm\n, 16*\n(%rsp)
    .endr
    mov %r11, %rdi
    call gfxtorch_resolve_stub
    mov %rax, %r11
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movups 16*\n(%rsp), %xmm\n
    .endr
    add $128, %rsp
    .cfi_adjust_cfa_offset -128
    .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11
    .cfi_endproc
    .popsection
)");
