"""Installs each PyTorch extension of a channel as a user would, runs its suites, and keeps the reports in the channel.

Usage: test_channel.py CHANNEL ARCH STACK
"""

import sys
import tempfile
from pathlib import Path

from gfxforge import matrix
from gfxforge.builder.prefixes import EMULATOR_LABEL
from gfxforge.conda import tools
from gfxforge.conda.channel import Channel
from gfxforge.core import process
from gfxforge.envs.all_recipes import plan


def main(folder: str, gfx: str, stack_name: str) -> int:
    data, channel = matrix.load(), Channel(Path(folder).absolute())
    stack = data.stack(stack_name)
    channels = [channel.folder(EMULATOR_LABEL).as_uri(), tools.conda_forge(), channel.path.as_uri()]
    gfxforge = [sys.executable, "-m", "gfxforge"]
    for package in plan([], data.select([gfx], stack), stack):
        if package.extra.get("gpu_code") and package.extra.get("pypi") and (file := channel.find(package)):
            prefix = tools.environment(["{} =={} {}".format(*file.stem.rsplit("-", 2)), "pytest"], channels)
            with tempfile.TemporaryDirectory() as reports:
                test: process.Command = [*gfxforge, "test", "--prefix", prefix, "--require", "emulator", "--quick"]
                keep: process.Command = [*gfxforge, "report", "--channel", folder, "--add", f"{reports}/report.json"]
                if status := process.attach([*test, "--output", reports]) or process.attach(keep):
                    return status
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
