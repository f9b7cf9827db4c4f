"""`pixi run demo` from empty caches, in this checkout's last commit and in a released one, by CPU time.

Installing pixi's own environment is not counted. It takes half an hour on two cores.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from build import measure, ratio

from gfxforge.core import process

CHECKOUT = Path(__file__).parents[1]


def cold_demo(revision: str, work: Path) -> float:
    clone = work / "clone"
    process.run(["git", "clone", "--quiet", CHECKOUT, clone]).check()
    process.run(["git", "checkout", "--quiet", revision], cwd=clone).check()
    env = process.environment(GFXFORGE_CACHE=str(work / "cache"), RATTLER_CACHE_DIR=str(work / "rattler"))
    pixi = [sys.executable, clone / "scripts/pixi"]
    process.run([*pixi, "run", "python", "--version"], cwd=clone, env=env).check()
    return measure(revision, [*pixi, "run", "demo"], clone, env).cpu


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("released", nargs="?", default="3fbaf71", help="the commit to compare with")
    released = parser.parse_args().released
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        ratio(f"HEAD / {released}", cold_demo("HEAD", Path(ours)) / cold_demo(released, Path(theirs)), 0.6)
