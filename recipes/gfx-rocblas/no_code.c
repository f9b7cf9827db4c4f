// rocBLAS aborts the process when it has no kernel files for the card. Its build for such a card calls this in place of
// hipGetDevice, so that making a handle fails as using a kernel does in any library that has no code for the card.

void **__hipRegisterFatBinary(const void *wrapper);
void __hipRegisterFunction(void **module, const void *host, const char *function, const char *name, unsigned threads,
                           void *thread, void *block, void *block_size, void *grid_size, int *wavefront);
int hipGetFuncBySymbol(void **function, const void *host);

// An offload bundle with no entries.
static const char bundle[32] = "__CLANG_OFFLOAD_BUNDLE__";
static const struct {
    unsigned magic, version;
    const void *image, *unused;
} wrapper = {0x48495046, 1, bundle};

__attribute__((constructor)) static void register_kernel(void) {
    const char *name = "rocblas_create_handle";
    __hipRegisterFunction(__hipRegisterFatBinary(&wrapper), bundle, name, name, -1, 0, 0, 0, 0, 0);
}

// Its name is as long as hipGetDevice.
int gfxLacksCode(int *device) {
    void *function;
    return hipGetFuncBySymbol(&function, bundle);
}
