"""A 1024-cubed f16 product by Triton on the emulator, against NumPy's in f32, both on one core.

The goal is at most 10 times NumPy's CPU time.
"""

import argparse
from pathlib import Path

from gfxforge import matrix
from gfxforge.builder.prefixes import emulated_prefix
from gfxforge.core import process

PROGRAM = Path(__file__).parent / "programs" / "triton_product.py"
ONE_CORE = dict.fromkeys(
    ["GFXFORGE_EMULATOR_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gfx", default="gfx942")
    gfx = parser.parse_args().gfx
    data = matrix.load()
    stack = data.stack()
    prefix = emulated_prefix(["triton-rocm", "gfx-toolkit", gfx], data.select([gfx], stack)[0], stack, ["numpy"])
    output = process.run([prefix / "bin/python", PROGRAM], env=process.environment(**ONE_CORE)).check().stdout
    seconds = {name: float(value) for name, value in map(str.split, output.splitlines())}
    print(f"{'product':24}{'CPU ms':>8}{'/ NumPy':>9}")
    for name, taken in seconds.items():
        print(f"{name if name == 'NumPy' else 'Triton, ' + name:24}{taken * 1e3:8.1f}{taken / seconds['NumPy']:9.1f}")


if __name__ == "__main__":
    main()
