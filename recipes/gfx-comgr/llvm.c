// What Debian's comgr takes from Debian's LLVM that conda-forge's lacks: two targets that it registers and never uses,
// and the Polly optimiser, which is off unless asked for.
#include <stdint.h>

#define TARGET(name)                                                                                                   \
    void LLVMInitialize##name##TargetInfo(void) {}                                                                     \
    void LLVMInitialize##name##Target(void) {}                                                                         \
    void LLVMInitialize##name##TargetMC(void) {}                                                                       \
    void LLVMInitialize##name##AsmPrinter(void) {}                                                                     \
    void LLVMInitialize##name##AsmParser(void) {}
TARGET(M68k)
TARGET(Xtensa)

// llvm::PassPluginLibraryInfo
struct Plugin {
    uint32_t api_version;
    const char *name, *version;
    void (*register_passes)(void *);
    void *before_code_generation;
};

static void register_nothing(void *builder) {}

struct Plugin polly(void) __asm__("_Z18getPollyPluginInfov");
struct Plugin polly(void) { return (struct Plugin){2, "Polly", "", register_nothing, 0}; }
