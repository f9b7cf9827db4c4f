"""MONAI for every architecture: `gfxforge build` against upstream's own setup.py, by CPU time and peak memory.

All builds use the same compilers, flags and headers. The toolkit is built beforehand, and downloads are not counted.
Peak memory is that of the largest process. It takes over two CPU-hours, most of them for the baselines.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gfxforge import matrix
from gfxforge.builder import build_planned, plan, runner
from gfxforge.builder.prefixes import emulated_prefix
from gfxforge.conda import clients
from gfxforge.conda.archive import write_conda
from gfxforge.conda.reading import members
from gfxforge.core import paths, process

PACKAGE = "monai-rocm"
SMALL_KERNEL_FILE = "monai/csrc/lltm/lltm_cuda.cu"
EDIT = ("return 1.0 / (1.0 + exp(-z));", "return 1.0 / (exp(-z) + 1.0 + 1e-30);")
# The recipe's and the driver's flags. Given -Xarch_host, the driver leaves the whole compile to clang, uncached.
PLAIN_FLAGS = "-ffp-contract=on -Wno-unused-value -O3 -Xarch_host -O3"


@dataclass(frozen=True)
class Cost:
    cpu: float
    peak: int


def measure(title: str, command: process.Command, cwd: Path, env: Mapping[str, str]) -> Cost:
    log, started = cwd / "benchmark.log", time.monotonic()
    with log.open("wb") as sink:
        child = subprocess.Popen(command, cwd=cwd, env=env, stdout=sink, stderr=sink)
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{title} failed:\n{runner.first_error(log.read_text(errors='replace'))}")
    cost = Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
    print(f"{title:44} {cost.cpu:7.1f} CPU-s {time.monotonic() - started:6.0f} s {cost.peak / 1e9:5.2f} GB", flush=True)
    return cost


def unpack(sdist: Path, folder: Path) -> Path:
    with tarfile.open(sdist) as archive:
        archive.extractall(folder, filter="data")
    return folder / sdist.name.removesuffix(".tar.gz")


def ours(title: str, project: Path, architectures: Sequence[str]) -> Cost:
    env = process.environment(PYTHONPATH=str(paths.PACKAGE.parent))
    command = [sys.executable, "-m", "gfxforge", "build", PACKAGE, "--gfx", ",".join(architectures)]
    return measure(title, command, project, env)


def edit_one_kernel(sdist: Path, project: Path) -> None:
    """Gives the project the bundled recipe, with an edited copy of the sdist."""
    recipe = shutil.copytree(paths.bundled("recipes") / PACKAGE, project / "recipes" / PACKAGE)
    tree = unpack(sdist, project / "edited")
    text = (tree / SMALL_KERNEL_FILE).read_text()
    assert EDIT[0] in text
    (tree / SMALL_KERNEL_FILE).write_text(text.replace(*EDIT))
    with tarfile.open(project / sdist.name, "w:gz") as archive:
        archive.add(tree, tree.name)
    (recipe / "sources.yaml").write_text(f"version: 1\nsources: [{{path: ../../{sdist.name}}}]\n")


def upstream(sdist: Path, prefix: Path, architectures: Sequence[str], work: Path) -> tuple[Cost, Path]:
    """The emulator's PyTorch is taken for a ROCm build, and its prefix sets ROCM_HOME and the compilers."""
    tree = unpack(sdist, work / "-".join(architectures))
    env = {
        "PATH": f"{prefix / 'bin'}:{os.defpath}",
        "HOME": str(work),
        "BUILD_MONAI": "1",
        "FORCE_CUDA": "1",
        "PYTORCH_ROCM_ARCH": ";".join(architectures),
        "MAX_JOBS": str(runner.jobs()),
        "HIPCC_COMPILE_FLAGS_APPEND": PLAIN_FLAGS,
        "CCACHE_DISABLE": "1",
    }
    command: process.Command = [prefix / "bin/python", "setup.py", "build"]
    return measure(f"setup.py, {' '.join(architectures)}", command, tree, env), next(
        tree.glob("build/lib*/monai/_C*.so")
    )


def extracted(package: Path, folder: Path) -> Path:
    """Unpacks the package, and returns its extension."""
    for name, data in members(package, "pkg"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return next(folder.rglob("_C.so"))


def machine_code(library: Path, gfx: str, prefix: Path) -> dict[str, list[str]]:
    """Each function's instructions. The distance to a constant is left out: source paths lie among the constants."""
    with tempfile.TemporaryDirectory() as folder:
        objdump = prefix / "bin/llvm-objdump"
        process.run([objdump, "--offloading", shutil.copy(library, folder)]).check()
        options = ("-d", "--no-leading-addr", "--no-show-raw-insn")
        listing = process.run([objdump, *options, *Path(folder).glob(f"*{gfx}")]).check().stdout
    functions = re.findall(r"^<(.+)>:\n((?:\t.*\n)+)", listing, re.MULTILINE)
    relative = re.compile(r"(s_getpc_b64 .*\n(?:.*\n)??\ts_add_u32 \w+, \w+, )\w+")
    found: dict[str, list[str]] = {}
    for name, body in functions:
        found.setdefault(name, []).append(relative.sub(r"\1", re.sub(r" *//.*", "", body)))
    return {name: sorted(bodies) for name, bodies in found.items()}


def ratio(title: str, value: float, goal: float) -> None:
    print(f"{title:44} {value:7.3f}   goal {goal:.3f}: {'met' if value <= goal else 'MISSED'}", flush=True)


def main(work: Path, gfx: Sequence[str]) -> None:
    known = matrix.load()
    stack = known.stack()
    chosen = known.select(gfx, stack)
    names = [architecture.name for architecture in chosen]
    planned = plan([PACKAGE, f"gfx-stack-{stack.name}"], chosen, stack)
    builds = [build for build in planned if build.name == PACKAGE]
    prefix = emulated_prefix(["gfx-toolkit", "gfx-runtime"], chosen[0], stack, ["numpy", "packaging", "setuptools"])
    project = work / "project"
    build_planned([build for build in planned if build not in builds], project / "channel")
    runner.fetch(builds[0])
    (source,) = builds[0].sources
    source.stage(work)
    sdist = work / source.staged_name

    # A cache with the user's downloads and tools, and nothing compiled.
    (work / "cache").mkdir()
    for name in ("downloads", "rendered", "tools"):
        (work / "cache" / name).symlink_to(paths.cache_dir(name))
    os.environ["RATTLER_CACHE_DIR"] = str(clients.rattler_cache())
    os.environ.update(GFXFORGE_CACHE=str(work / "cache"), CCACHE_DIR=str(work / "cache/ccache"))

    cold = ours("gfxforge, cold", project, names)
    packages = {build.gfx: next(project.glob(f"channel/*/{PACKAGE}-*-{build.build_prefix}_*")) for build in builds}
    unchanged = ours("gfxforge, nothing changed", project, names)
    edit_one_kernel(sdist, project)
    edited = ours("gfxforge, one small kernel file edited", project, names)
    ratio("edited / cold", edited.cpu / cold.cpu, 1 / 10)
    ratio("nothing changed / cold", unchanged.cpu / cold.cpu, 1 / 50)

    together, fat = upstream(sdist, prefix, names, work / "together")
    ratio("cold / setup.py with all at once", cold.cpu / together.cpu, 0.6)
    for name in names:
        library = extracted(packages[name], work / "packages" / name)
        mine, plain = machine_code(library, name, prefix), machine_code(fat, name, prefix)
        same = sum(plain.get(function) == body for function, body in mine.items())
        print(f"{name}: {same} of {len(mine | plain)} functions have the plain compile's instructions", flush=True)
    shutil.copyfile(fat, library)
    write_conda(work / "packages" / name, {}, whole := work / "whole.conda")
    sizes = ", ".join(f"{name} {file.stat().st_size / 1e6:.1f} MB" for name, file in packages.items())
    print(f"package: {sizes}; with all in one, {whole.stat().st_size / 1e6:.1f} MB", flush=True)

    apart = sum(upstream(sdist, prefix, [name], work / "apart")[0].cpu for name in names)
    ratio("cold / setup.py once for each", cold.cpu / apart, 1 / 3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gfx", action="append", default=[], help="by default all; the goals are for all four")
    parser.add_argument("--work", type=Path, metavar="DIR", help="a new folder to build in, which is kept")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=paths.cache_dir("benchmarks")) as scratch:
        main((options.work or Path(scratch)).absolute(), options.gfx)
