"""What the sanitizer costs, in CPU time and memory.

The goals: MONAI's quick suite takes at most 3 times as long with it, and memory grows by at most 8 times the bytes that
kernels touch. benchmarks/emulator.py --baseline shows that it costs nothing when off.
"""

import argparse
import resource
import sys
import tempfile
from pathlib import Path

from gfxforge import matrix
from gfxforge.builder.prefixes import emulated_prefix
from gfxforge.core import paths, process

SOURCE = Path(__file__).parent / "programs" / "footprint.hip"
SIZES_MIB = (4, 40)


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def memory_growth(prefix: Path, gfx: str, folder: Path) -> None:
    program = folder / "footprint"
    process.run([prefix / "bin/hipcc", "-O2", f"--offload-arch={gfx}", SOURCE, "-o", program]).check()
    for work in ("copy", "share"):
        for mib in SIZES_MIB:
            peaks = []
            for switch in "01":
                env = process.environment(GFXFORGE_EMULATOR_GFX=gfx, GFXFORGE_EMULATOR_SANITIZE=switch)
                peaks.append(int(process.run([program, work, str(mib)], env=env).check().stdout))
            print(f"memory added / bytes touched, {work}, {mib} MiB: {(peaks[1] - peaks[0]) / (mib << 20):.1f}")


def suite_time(prefix: Path, keyword: str, folder: Path) -> None:
    command: list[str | Path] = [sys.executable, "-m", "gfxforge", "test", "--prefix", prefix, "--output", folder]
    command += ["--suite", "monai", "--quick", "-k", keyword]
    seconds = []
    # The first run compiles GMM, and is not counted.
    for options in (["--no-sanitizer"], ["--no-sanitizer"], ["--sanitize"]):
        before = children_seconds()
        done = process.run([*command, *options], env=process.environment(PYTHONPATH=str(paths.PACKAGE.parent)))
        if " 0 failed" not in done.stdout:
            sys.exit(f"the suite did not pass:\n{done.stdout}{done.stderr}")
        print(done.stdout)
        seconds.append(children_seconds() - before)
    print(
        f"MONAI's quick suite, CPU time with it / without: {seconds[2] / seconds[1]:.2f} ({seconds[1]:.0f} s without)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gfx", default="gfx942")
    parser.add_argument("--monai", type=Path, metavar="PREFIX", help="an emulated environment that already has MONAI")
    parser.add_argument("-k", default="", metavar="EXPRESSION", help="choose among the suite's tests")
    arguments = parser.parse_args()
    data = matrix.load()
    stack = data.stack()
    (architecture,) = data.select([arguments.gfx], stack)
    with tempfile.TemporaryDirectory() as folder:
        memory_growth(
            emulated_prefix(["gfx-toolkit", "gfx-emulator"], architecture, stack), arguments.gfx, Path(folder)
        )
        monai = arguments.monai or emulated_prefix(["monai-rocm"], architecture, stack, ["pytest"])
        suite_time(monai, arguments.k, Path(folder))


if __name__ == "__main__":
    main()
