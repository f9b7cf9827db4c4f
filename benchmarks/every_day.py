"""What `run` adds to a command, and adding one package to an env against installing it whole, with warm caches.

usage: python benchmarks/every_day.py [--rounds 3]

The env is conda-forge's CPU PyTorch with scientific packages, which comes to over 40,000 files.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from gfxforge.core import paths, process

GFXFORGE = [sys.executable, "-m", "gfxforge"]
CONDA = ["python 3.12.*", "pytorch-cpu", "scipy", "pandas", "scikit-learn", "matplotlib-base", "gxx_linux-64"]
ADDED = "tabulate"


def timed(*command: str | Path, cwd: Path) -> tuple[float, float]:
    """Seconds, and CPU seconds."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    process.run(command, cwd=cwd, env=process.environment(PYTHONPATH=str(paths.PACKAGE.parent))).check()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - began, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def medians(timings: list[tuple[float, float]]) -> tuple[float, float]:
    return statistics.median(wall for wall, _ in timings), statistics.median(cpu for _, cpu in timings)


def adding(project: Path, rounds: int) -> None:
    prefix, env, lock = project / "prefix", project / "envs/app.yaml", project / "lockfiles/app.lock"
    states = []
    for pip in ([], [ADDED]):
        env.write_text(json.dumps({"gpu": False, "conda": CONDA, "pip": pip}))
        timed(*GFXFORGE, "lock", cwd=project)
        states.append({env: env.read_text(), lock: lock.read_text()})

    def install(state: dict[Path, str], *options: str) -> tuple[float, float]:
        for path, text in state.items():
            path.write_text(text)
        return timed(*GFXFORGE, "install", "app", "--prefix", prefix, *options, cwd=project)

    install(states[1], "--import-timeout", "0")
    print(f"{sum(len(names) for _, _, names in os.walk(prefix)):,} files")
    for title, options in (("as it is", ()), ("without the import check", ("--import-timeout", "0"))):
        whole, added = [], []
        for _ in range(rounds):
            shutil.rmtree(prefix)
            whole.append(install(states[0], *options))
            added.append(install(states[1], *options))
        (wall, cpu), (all_wall, all_cpu) = medians(added), medians(whole)
        print(f"install, {title}: whole {all_wall:.1f} s, {all_cpu:.1f} CPU-s; adding {wall:.1f} s, {cpu:.1f} CPU-s")
        print(f"  ratio {wall / all_wall:.2f} ({cpu / all_cpu:.2f} by CPU); goal: at most 0.2")


def running(project: Path, rounds: int) -> None:
    timed(*GFXFORGE, "run", "--import-timeout", "0", "true", cwd=project)
    ours, bare = (
        medians([timed(*start, "true", cwd=project) for _ in range(5 * rounds)]) for start in ([*GFXFORGE, "run"], [])
    )
    print(f"run adds {ours[1] - bare[1]:.2f} CPU-s; goal: at most 0.3")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    count = parser.parse_args().rounds
    with tempfile.TemporaryDirectory(dir=paths.cache_dir("benchmarks")) as folder:
        Path(folder, "envs").mkdir()
        adding(Path(folder), count)
        running(Path(folder), count)
