"""`gfxforge audit` on the largest AMD-built wheel, against `unzip` and LLVM's tools, and at ten times the size.

    python benchmarks/audit.py

It needs `unzip`, and 8 GB in the temporary directory.
"""

import json
import shutil
import struct
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "src"), str(ROOT / "tests")]

from elftools.elf.elffile import ELFFile  # noqa: E402

from gfxforge import matrix  # noqa: E402
from gfxforge.conda import tools  # noqa: E402
from gfxforge.core import process  # noqa: E402
from support.real_wheels import real_wheel  # noqa: E402

LIBRARY = "onnxruntime/capi/libonnxruntime_providers_rocm.so"
RUNS = 3

# A child starts with its parent's peak memory, so a small process in between does the measuring.
_MEASURE = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:6.2f} s  {self.cpu:6.2f} CPU-s  {self.megabytes:5.0f} MB"


def measure(command: Sequence[str | Path]) -> tuple[Cost, str]:
    env = process.environment(PYTHONPATH=str(ROOT / "src"))
    result = process.run([sys.executable, "-I", "-S", "-c", _MEASURE, *command], env=env).check()
    return Cost(*map(float, result.stderr.splitlines()[-1].split())), result.stdout


def ours(wheel: Path) -> tuple[Cost, int]:
    runs = [measure([sys.executable, "-m", "gfxforge", "audit", wheel, "--json"]) for _ in range(RUNS)]
    return min(cost for cost, _ in runs), json.loads(runs[0][1])["files"][0]["kernels"]


def theirs(wheel: Path, scratch: Path) -> Cost:
    """Targets alone: reading each code object's kernels, as `audit` also does, would add to this."""
    objdump = tools.environment([f"llvm-tools {matrix.load().toolchain['llvm']}.*"]) / "bin/llvm-objdump"
    script = 'unzip -q "$1" -d "$2" && "$3" --offloading "$2"/onnxruntime/capi/*.so*'
    costs = []
    for _ in range(RUNS):
        costs.append(measure(["sh", "-c", script, "sh", wheel, scratch / "unzipped", objdump])[0])
        shutil.rmtree(scratch / "unzipped")
    return min(costs)


def enlarged(library: Path, times: int) -> Path:
    """A wheel of one library, whose fat binary is this one's `times` over."""
    with library.open("rb") as file:
        elf = ELFFile(file)
        index = elf.get_section_index(".hip_fatbin")
        section = elf.get_section(index)
        header, start, size = elf["e_shoff"] + 64 * index, section["sh_offset"], section["sh_size"]
    data = bytearray(library.read_bytes())
    fat = data[start : start + size]
    # The copies go at the end of the file, and the section's header is pointed at them.
    if times > 1:
        struct.pack_into("<QQ", data, header + 24, len(data), size * times)
        data[start : start + size] = bytes(size)
    path = library.with_name(f"times{times}-1-py3-none-any.whl")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as wheel:
        wheel.writestr("times-1.dist-info/METADATA", "Name: times\n")
        with wheel.open("library.so", "w", force_zip64=True) as member:
            for part in (data, *[fat] * times) if times > 1 else (data,):
                member.write(part)
    return path


def main() -> None:
    wheel = real_wheel("onnxruntime-rocm")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        (cost, kernels), baseline = ours(wheel), theirs(wheel, scratch)
        print(f"gfxforge audit        {cost}  (goal: under 300 MB)")
        print(f"unzip + llvm-objdump  {baseline}")
        print(f"ratio: {cost.wall / baseline.wall:.2f} wall, {cost.cpu / baseline.cpu:.2f} CPU  (goal: at most 0.5)\n")
        with zipfile.ZipFile(wheel) as archive:
            library = Path(archive.extract(LIBRARY, scratch))
        costs = {}
        for times in (1, 10):
            costs[times], counted = ours(enlarged(library, times))
            assert counted == kernels * times, "the enlarged wheel was not read whole"
            print(f"{times:2} x the fat binary   {costs[times]}")
        wall, cpu, memory = (large / small for large, small in zip(costs[10], costs[1], strict=True))
        print(f"growth: {wall:.1f} wall, {cpu:.1f} CPU (goal: at most 10), {memory:.2f} memory (goal: 1)")


if __name__ == "__main__":
    main()
