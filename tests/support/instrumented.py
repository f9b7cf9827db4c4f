"""The emulator built with ASan and UBSan, for `pixi run sanitizers`."""

import os

from gfxforge import matrix
from gfxforge.builder import plan
from gfxforge.conda import tools
from gfxforge.conda.package_cache import Artifact
from gfxforge.core.paths import cache_dir
from support.commands import ROOT, run

FLAGS = "-fsanitize=address,undefined -fno-sanitize-recover=all -g1 -fno-omit-frame-pointer"
# No test expects this status, so a report cannot pass for a fault that a test provokes.
OPTIONS = "exitcode=99"


def toolchain():
    """One prefix with the locked build and host environments of the emulator's recipe."""
    data = matrix.load()
    (recipe,) = (p for p in plan(["gfx-emulator"], data.select(["gfx942"], data.stack()), data.stack()) if p.label)
    pins = {pin.name: pin for kind in recipe.toolchains.values() for pin in kind.pins}.values()
    artifacts = [Artifact(tools.conda_forge(), pin.file, pin.sha256, pin.size) for pin in pins]
    return tools.cached_prefix("the emulator's toolchain", [pin.sha256 for pin in pins], lambda: artifacts)


def variables(rocm_home):
    """Builds it, and returns what makes a HIP program use it."""
    prefix, folder = toolchain(), cache_dir("instrumented")
    env = {"PATH": f"{prefix}/bin:{os.defpath}", "CXX": "x86_64-conda-linux-gnu-g++"}
    settings = {
        "CMAKE_CXX_FLAGS": FLAGS,
        "CMAKE_PREFIX_PATH": prefix,
        "CMAKE_BUILD_TYPE": "None",
        "ROCM_HOME": rocm_home,
    }
    # The last level counts, and the targets' own would take several times as long to compile with these checks.
    settings["CMAKE_CXX_COMPILER_LAUNCHER"] = ROOT / "tests/support/unoptimised.sh"
    defines = (f"-D{name}={value}" for name, value in settings.items())
    run(prefix / "bin/cmake", "--fresh", "-S", ROOT / "emulator", "-B", folder, "-GNinja", *defines, env=env)
    run(prefix / "bin/cmake", "--build", folder, "--target", "amdhip64", "-j", len(os.sched_getaffinity(0)), env=env)
    return {
        "LD_PRELOAD": f"{prefix}/lib/libasan.so {folder}/hip/libamdhip64.so.7",
        # The runtime keeps its device to the end, and answers a request for too much memory with an error.
        "ASAN_OPTIONS": f"{OPTIONS}:detect_leaks=0:detect_stack_use_after_return=0:allocator_may_return_null=1",
        "UBSAN_OPTIONS": f"{OPTIONS}:print_stacktrace=1",
    }
