// gfx-unsupported: lists the instructions of code objects that the emulator would stop at, without running them.
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <gfxisa/machine.h>

namespace {

// True if the emulator has every instruction in the file.
bool report(const char *path) {
    std::vector<char> contents(std::filesystem::file_size(path));
    if (!std::ifstream(path, std::ios::binary).read(contents.data(), contents.size()))
        throw std::runtime_error(std::strerror(errno));
    gfxisa::Memory memory;
    gfxisa::CodeObject code(memory, std::as_bytes(std::span(contents)));
    auto lacking = code.unsupported_instructions();
    std::printf("%s: %zu kernels, %zu unsupported mnemonics\n", path, code.kernels().size(), lacking.size());
    for (const auto &[mnemonic, count] : lacking)
        std::printf("  %s (%zu)\n", mnemonic.c_str(), count);
    return lacking.empty();
}

} // namespace

int main(int count, char **paths) {
    if (count < 2 || paths[1][0] == '-') {
        std::fputs("usage: gfx-unsupported CODE_OBJECT...\n"
                   "Lists the instructions that the emulator lacks.\n"
                   "`llvm-objdump --offloading LIBRARY` extracts the code objects of a library or a program.\n",
                   stderr);
        return 2;
    }
    int status = 0;
    for (int index = 1; index < count; ++index) {
        try {
            status = std::max(status, report(paths[index]) ? 0 : 1);
        } catch (const std::exception &error) {
            std::fprintf(stderr, "error: %s: %s\n", paths[index], error.what());
            status = 2;
        }
    }
    return status;
}
