"""`lock` against conda-lock, and `install` against micromamba, side by side with warm caches.

usage: python benchmarks/locks.py [--env monai] [--channel DIR] [--rounds 3]

The channel gets the env's packages built into it if it lacks them. Both lockers solve the same conda packages from
nothing, on every architecture of one stack and runtime.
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
from collections.abc import Callable
from pathlib import Path

from gfxforge import envs, matrix
from gfxforge.conda import clients
from gfxforge.core import paths, process
from gfxforge.envs.catalog import Catalog
from gfxforge.envs.conda_solve import GLIBC, write_index
from gfxforge.net.settings import NetworkSettings
from gfxforge.pins import lockfile
from gfxforge.pins.variants import Variant

GFXFORGE = [sys.executable, "-m", "gfxforge"]
Job = Callable[[], None]


def run(*command: str | Path, cwd: Path) -> None:
    variables = {
        "MAMBA_ROOT_PREFIX": str(paths.cache_dir("benchmarks", "mamba")),
        "PYTHONPATH": str(paths.PACKAGE.parent),
    }
    if bundle := clients.client_environment().get("SSL_CERT_FILE"):
        variables["MAMBA_SSL_VERIFY"] = bundle
    process.run(command, cwd=cwd, env=process.environment(**variables)).check()


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compare(jobs: dict[str, Job], reset: Job, rounds: int, goal: str) -> None:
    """Prints each job's median times, and the first job's as a share of each other's. Round 0 warms the caches."""
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in jobs}
    for _ in range(1 + rounds):
        for name, job in jobs.items():
            reset()
            wall, cpu = time.perf_counter(), cpu_seconds()
            job()
            times[name].append((time.perf_counter() - wall, cpu_seconds() - cpu))
    medians = {
        name: [statistics.median(timings) for timings in zip(*taken[1:], strict=True)] for name, taken in times.items()
    }
    ours = next(iter(medians.values()))
    for name, (wall, cpu) in medians.items():
        print(f"  {name:44} {wall:6.2f} s {cpu:6.2f} CPU-s   ratio {ours[0] / wall:.2f} ({ours[1] / cpu:.2f} by CPU)")
    print(f"  goal: {goal}")


def locking(name: str, work: Path, rounds: int) -> None:
    known = matrix.load()
    stack, catalog = known.stack(), Catalog(known)
    specs = [spec for ancestor in envs.load(name).lineage for spec in ancestor.file.conda]
    processors = [architecture.name for architecture in known.select([], stack)]
    (work / "envs").mkdir()
    (work / "envs/bench.yaml").write_text(json.dumps({"conda": specs, "stacks": stack.name, "runtimes": "emulator"}))
    # conda-lock gets our packages as the index of a channel, as it would from a built one.
    index = work / "index"
    index.mkdir()
    own = [catalog.packages(Variant(stack.name, gfx, "emulator")) for gfx in processors]
    write_index(index, [package for packages in own for package in packages.values()])
    for repodata in index.glob("*/repodata.json"):
        data = json.loads(repodata.read_text())
        for entry in data["packages.conda"].values():
            entry |= {"md5": "0" * 32, "sha256": "0" * 64, "size": 0}  # it insists on them, and fetches nothing
        repodata.write_text(json.dumps(data))
    system = {"subdirs": {"linux-64": {"packages": {"__glibc": GLIBC, "__unix": "0", "__linux": "4.18"}}}}
    (work / "virtual-packages.yml").write_text(json.dumps(system))
    (work / "names.json").write_text("{}")
    for gfx in processors:
        needs = [*specs, gfx, f"gfx-stack-{stack.name}", f"python {stack.python}.*"]
        channels = [index.as_uri(), NetworkSettings().channel_url()]
        (work / f"{gfx}.yml").write_text(
            json.dumps({"channels": channels, "dependencies": needs, "platforms": ["linux-64"]})
        )

    def conda_lock() -> None:
        options = [
            "--conda",
            str(shutil.which("micromamba")),
            "--pypi_to_conda_lookup_file",
            (work / "names.json").as_uri(),
        ]
        for gfx in processors:
            run("conda-lock", "lock", *options, "-f", f"{gfx}.yml", "--lockfile", f"lockfiles/{gfx}.yml", cwd=work)

    def reset() -> None:
        shutil.rmtree(work / "lockfiles", ignore_errors=True)
        (work / "lockfiles").mkdir()

    print(f"locking {name} for {', '.join(processors)}")
    jobs = {"gfxforge lock": lambda: run(*GFXFORGE, "lock", "bench", cwd=work), "conda-lock": conda_lock}
    compare(jobs, reset, rounds, "at most 0.33")


def installing(name: str, channel: Path, work: Path, rounds: int) -> None:
    options = [
        "--lock",
        str(lockfile.find(name)),
        "--gfx",
        "gfx942",
        "--runtime",
        "emulator",
        "--channel",
        str(channel),
    ]
    prefix = work / "prefix"

    def install() -> None:
        run(*GFXFORGE, "install", *options, "--prefix", prefix, cwd=work)

    def micromamba(*more: str) -> Job:
        return lambda: run("micromamba", "create", "-y", "-p", prefix, "-f", "explicit.txt", *more, cwd=work)

    install()
    run(*GFXFORGE, "export", *options, "--format", "explicit", "--output", "explicit.txt", cwd=work)
    print(f"installing {name}")
    jobs = {
        "gfxforge install": install,
        "micromamba create": micromamba(),
        "micromamba create --no-pyc (as we do)": micromamba("--no-pyc"),
    }
    compare(jobs, lambda: shutil.rmtree(prefix, ignore_errors=True), rounds, "at most 1.00")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="monai")
    parser.add_argument("--channel", type=Path, default=Path("channel"))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; medians of {arguments.rounds}")
    # Beside the caches, so that both installers can link files.
    with tempfile.TemporaryDirectory(dir=paths.cache_dir("benchmarks")) as work:
        locking(arguments.env, Path(work), arguments.rounds)
        installing(arguments.env, arguments.channel.absolute(), Path(work), arguments.rounds)


if __name__ == "__main__":
    main()
