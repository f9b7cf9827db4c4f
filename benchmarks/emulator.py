"""The emulator's speed against the same source as a scalar -O2 loop on the host, and its gain from a second core.

The goals: a float kernel takes at most 2 times the host's time on one core with AVX2, and is 1.7 times faster on two;
saxpy takes at most 4 times; a kernel on 32 lanes takes at most 1.5 times as long as on 64; and allocating 4 GiB does
not touch it. The gain from two cores needs a quiet machine.
"""

import argparse
import tempfile
from pathlib import Path

from gfxforge import matrix
from gfxforge.builder.prefixes import emulated_prefix
from gfxforge.core import process

SOURCE = Path(__file__).parent / "programs" / "kernels.hip"
SCALAR_HOST = ["-Xarch_host", "-fno-vectorize", "-Xarch_host", "-fno-slp-vectorize"]


def timings(program: Path, gfx: str, threads: int, simd: str = "", **variables: str) -> dict[str, tuple[float, float]]:
    """Each kernel's seconds on the host and in the emulator."""
    env = process.environment(
        GFXFORGE_EMULATOR_GFX=gfx, GFXFORGE_EMULATOR_THREADS=str(threads), GFXFORGE_EMULATOR_SIMD=simd, **variables
    )
    rows = map(str.split, process.run([program], env=env).check().stdout.splitlines())
    return {name: (float(host), float(device)) for name, host, device in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gfx", default="gfx942")
    parser.add_argument("--narrow", default="gfx1100", help="the 32-lane card to compare with it")
    parser.add_argument("--baseline", type=Path, metavar="PREFIX", help="also compare with the emulator installed here")
    arguments = parser.parse_args()
    gfx = arguments.gfx
    data = matrix.load()
    stack = data.stack()
    packages = ["gfx-toolkit", "gfx-emulator"]
    prefix = emulated_prefix(packages, data.select([gfx], stack)[0], stack)
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "kernels"
        flags = ["-std=c++20", "-O2", f"--offload-arch={gfx},{arguments.narrow}", *SCALAR_HOST]
        process.run([prefix / "bin/hipcc", *flags, SOURCE, "-o", program]).check()
        one, two = timings(program, gfx, 1), timings(program, gfx, 2)
        avx2, sse2 = timings(program, gfx, 1, "avx2"), timings(program, gfx, 1, "sse2")
        narrow, before = timings(program, arguments.narrow, 1), {}
        if arguments.baseline:
            before = timings(program, gfx, 1, LD_LIBRARY_PATH=str(arguments.baseline.absolute() / "lib/gfx-emulator"))
        process.run([prefix / "bin/hipcc", *flags, SOURCE.with_name("footprint.hip"), "-o", program]).check()
        allocating = process.run([program, "allocate", "4096"], env=process.environment(GFXFORGE_EMULATOR_GFX=gfx))
    headings = f"{'emulator / host':>17}{'with AVX2':>11}{'with SSE2':>11}{'2 cores gain':>14}{'32 / 64 lanes':>15}"
    print(f"{'kernel':16}{'host ms':>9}{headings}")
    for name, (host, device) in one.items():
        ratios = f"{device / host:17.2f}{avx2[name][1] / host:11.2f}{sse2[name][1] / host:11.2f}"
        print(f"{name:16}{host * 1e3:9.1f}{ratios}{device / two[name][1]:14.2f}{narrow[name][1] / device:15.2f}")
    for name, (_, device) in before.items():
        print(f"{name}: {one[name][1] / device:.2f} of the baseline's time")
    print(f"a process that has allocated 4096 MiB has {int(allocating.check().stdout) >> 20} MiB resident")


if __name__ == "__main__":
    main()
