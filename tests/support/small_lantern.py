"""Stand-ins for what R torch is built from: a small project in lantern's place, and an emulated ROCm libtorch."""

import re
import shutil
from pathlib import Path

from gfxforge.core import process

PROJECT = Path(__file__).parents[1] / "integration/recipes/small_lantern"
# What R calls as it loads or frees things, and a short test can do without.
IGNORED = re.compile(
    r".*(delete|_pyobj|Configure|_allocator\w*|_lambda_fun|Generator\w*|Unit_new|memory_format|MemoryFormat_Preserve)"
)
_STUBS = r"""
#pragma GCC optimize("O0")
#include <stdio.h>
#include <stdlib.h>
#define IGNORED(name) __attribute__((weak)) void *name(void) { return 0; }
#define LACKING(name) __attribute__((weak)) void name(void) { fputs("not implemented: " #name, stderr); abort(); }
"""


def checkout(root, r_prefix):
    """A tree laid out like R torch's repository, for the r-torch that is installed in `r_prefix`."""
    package = r_prefix / "lib/R/library/torch"
    shutil.copytree(PROJECT, root / "src/lantern")
    for name in ("DESCRIPTION", "LICENSE"):
        shutil.copy(package / name, root)
    header = (package / "include/lantern/lantern.h").read_text()
    names = re.findall(r"^\s*LOAD_SYMBOL\((\w+)\)", header, re.MULTILINE)
    for kind in re.findall(r"^\s*LANTERN_OPTIONAL_LOAD_SYMBOL\((\w+)\)", header, re.MULTILINE):
        names += [f"_lantern_optional_{kind}{suffix}" for suffix in ("", "_has_value", "_value", "_delete")]
    lines = [_STUBS, *(f"{'IGNORED' if IGNORED.fullmatch(name) else 'LACKING'}({name})" for name in sorted(set(names)))]
    (root / "src/lantern/src/unused.c").write_text("\n".join(lines))
    return root


def libtorch(root, prefix, version):
    """A folder laid out like pytorch.org's ROCm libtorch. `prefix` has CPU libtorch, the emulator and the toolkit."""
    (root / "lib").mkdir(parents=True)
    (root / "build-version").write_text(f"{version}\n")
    for top in ("ATen", "c10", "torch"):
        (root / "include" / top).mkdir(parents=True)
        for child in (prefix / "include" / top).iterdir():
            if child.name != "hip":
                (root / "include" / top / child.name).symlink_to(child)
    for folder in ("ATen/hip", "c10/hip"):
        shutil.copytree(prefix / "rocm/include" / folder, root / "include" / folder)

    # Links, as the files come to a gigabyte. Each finds the others through $ORIGIN.
    emulated = list(prefix.glob("lib/python3.??/site-packages/torch/lib/lib*_hip.so"))
    loaded = process.run(["ldd", prefix / "lib/libtorch.so", *emulated]).check().stdout
    needed = {Path(path).name for path in re.findall(rf"=> ({re.escape(str(prefix))}\S+)", loaded)} | {"libtorch.so"}
    for file in [*(prefix / "lib").glob("lib*.so*"), *emulated]:
        if file in emulated or file.name in needed or file.name.startswith("libmkl"):
            (root / "lib" / file.name).symlink_to(file)
    (root / "lib/libamdhip64.so.7").rename(root / "lib/libamdhip64.so")
    for name in ("hipblas", "hipfft", "hiprand", "hipsparse"):
        command = ["-shared", "-xc", "/dev/null", f"-Wl,-soname,lib{name}.so.0", "-o", root / f"lib/lib{name}.so"]
        process.run([prefix / "rocm/bin/gfx-gcc", *command]).check()
    return root
