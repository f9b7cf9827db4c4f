"""`pixi run demo`: builds MONAI, installs it from the channel and runs a kernel, with a user's own commands."""

import json
import os
import shlex
import sys
from pathlib import Path

from gfxforge.cli import output
from gfxforge.core import process

GFX = "gfx942"
FOLDER = Path("demo")
TEST = "test_linear_pull_is_pytorchs_grid_sample"


def _gfxforge(*arguments: object) -> None:
    words = list(map(str, arguments))
    output.say(f"\n$ gfxforge {shlex.join(words)}")
    if status := process.attach([sys.executable, "-m", "gfxforge", *words], env=os.environ):
        sys.exit(status)


def main() -> None:
    prefix, reports = FOLDER / "env", FOLDER / "report"
    _gfxforge("build", "monai", "--gfx", GFX)
    _gfxforge("install", "monai", "--gfx", GFX, "--runtime", "emulator", "--prefix", prefix)
    _gfxforge("test", "--prefix", prefix, "--suite", "monai", "-k", TEST, "--output", reports)

    report = json.loads((reports / "report.json").read_text())
    package = next(entry for entry in report["packages"] if entry["name"] == "monai-rocm")
    row = [
        f"{package['name']} {package['version']} {package['build']}",
        report["gfx"],
        report["kernels"]["total"],
        report["kernels"]["launched"],
        report["evidence"],
    ]
    output.say()
    output.table(["package", "architecture", "kernels", "launched", "evidence"], [row])


if __name__ == "__main__":
    main()
