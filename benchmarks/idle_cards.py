"""What eight cards cost a process that uses one. The goal: at most a tenth more start-up time and memory."""

import argparse
import os
import statistics
import subprocess
from pathlib import Path

from gfxforge import matrix
from gfxforge.core import process
from gfxforge.validate.emulate import cached_prefix

PROGRAMS = {
    "HIP alone": "from ctypes import *; assert not CDLL('libamdhip64.so.7').hipMalloc(byref(c_void_p()), 4)",
    "PyTorch": "import torch; torch.ones(2, device='cuda', requires_grad=True).sum().backward()",
}


def cost(prefix: Path, program: str, cards: int) -> tuple[float, float]:
    """CPU seconds, and the most MiB resident."""
    env = process.environment(GFXFORGE_EMULATOR_DEVICES=str(cards), LD_LIBRARY_PATH=str(prefix / "lib/gfx-emulator"))
    child = subprocess.Popen([prefix / "bin/python", "-c", program], env=env)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{program} failed with {cards} cards")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, help="an environment with the emulator; by default one in the cache")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    data = matrix.load()
    prefix = arguments.prefix or cached_prefix(data.architectures["gfx942"], data.stack())
    print(f"{'':12}{'CPU s, 1 card':>15}{'8 / 1':>7}{'MiB, 1 card':>13}{'8 / 1':>7}")
    for name, program in PROGRAMS.items():
        runs = [(*cost(prefix, program, 1), *cost(prefix, program, 8)) for _ in range(arguments.runs)]
        seconds, memory, seconds_of_8, memory_of_8 = map(statistics.median, zip(*runs, strict=True))
        print(f"{name:12}{seconds:15.2f}{seconds_of_8 / seconds:7.2f}{memory:13.0f}{memory_of_8 / memory:7.2f}")


if __name__ == "__main__":
    main()
