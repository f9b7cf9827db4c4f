"""`lock` on a real project against `uv lock` plus one rattler solve, and the size of the emulated `monai` env.

usage: python benchmarks/projects.py REQUIREMENTS.TXT [--rounds 3]

The file should lead to 100 or more PyPI packages. Every tool starts with no lock and with warm caches.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from locks import GFXFORGE, compare, run

from gfxforge import matrix
from gfxforge.conda import clients, package_cache, tools
from gfxforge.conda.package_cache import Artifact
from gfxforge.core import paths, process
from gfxforge.filter import load_rules, read_dependencies
from gfxforge.net.settings import NetworkSettings
from gfxforge.pins import lockfile
from gfxforge.pins.variants import Variant

SOLVE = """
import asyncio, os, sys
from rattler import Gateway, VirtualPackage, solve
gateway = Gateway(cache_dir=sys.argv[1])
system = VirtualPackage.detect()
asyncio.run(solve([sys.argv[2]], sys.argv[3:], gateway, ["linux-64", "noarch"], virtual_packages=system))
os._exit(0)
"""


def locking(requirements: Path, work: Path, rounds: int) -> None:
    stack, network = matrix.load().stack(), NetworkSettings()
    (work / "envs").mkdir()
    env = {"requirements": str(requirements), "stacks": stack.name, "architectures": "gfx942"}
    (work / "envs/both.yaml").write_text(json.dumps(env))
    (work / "envs/rocm.yaml").write_text(json.dumps(env | {"runtimes": "rocm"}))
    needs = [entry.text for entry in read_dependencies(requirements, load_rules(stack)).pypi]
    (work / "pyproject.toml").write_text(
        f'[project]\nname = "bench"\nversion = "1"\nrequires-python = "=={stack.python}.*"\n'
        f"dependencies = {json.dumps(needs)}\n"
        "[tool.uv]\nenvironments = [\"sys_platform == 'linux' and platform_machine == 'x86_64'\"]\n"
    )
    variables = clients.client_environment() | network.pip.uv_environment()
    variables |= {"UV_CACHE_DIR": str(paths.cache_dir("uv")), "UV_INDEX_STRATEGY": "unsafe-best-match"}

    def the_others() -> None:
        uv = [tools.program("uv", "uv 0.12.*"), "lock", "--python", sys.executable]
        specs = [f"python {stack.python}.*", f"pytorch =={stack.pytorch} cpu*", "torchvision"]
        solve = [sys.executable, "-c", SOLVE, clients.rattler_cache() / "repodata", network.channel_url(), *specs]
        for command in (uv, solve):
            process.run(command, cwd=work, env=process.environment(**variables)).check()

    def reset() -> None:
        shutil.rmtree(work / "lockfiles", ignore_errors=True)
        (work / "uv.lock").unlink(missing_ok=True)

    jobs = {
        "uv lock and one rattler solve": the_others,
        "gfxforge lock, ROCm and the emulator": lambda: run(*GFXFORGE, "lock", "both", cwd=work),
        "gfxforge lock, ROCm alone": lambda: run(*GFXFORGE, "lock", "rocm", cwd=work),
    }
    print(f"locking {requirements} for gfx942")
    compare(jobs, reset, rounds, "at least 0.67, which is 1.5 times the first")
    (pins,) = lockfile.read(work / "lockfiles/rocm.lock").pins.values()
    print(f"  {len(pins.pypi)} PyPI packages")


def size(lock: Path) -> None:
    pins = lockfile.read(lock).pins[Variant("rocm72", "gfx942", "emulator")].conda
    channel = NetworkSettings().channel_url()
    packages = package_cache.fetch(Artifact(channel, pin.file, pin.sha256, pin.size) for pin in pins)
    entries = [entry for package in packages for entry in package.paths]
    # paths.json gives a symbolic link the size of its target.
    files = [entry for entry in entries if entry.get("path_type") != "softlink"]
    on_disk, listed = (sum(entry.get("size_in_bytes", 0) for entry in some) / 2**30 for some in (files, entries))
    print(f"{lock}: conda-forge's packages hold {on_disk:.2f} GiB, or {listed:.2f} with links counted as their targets")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("requirements", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--lock", type=Path, action="append", help="Also size this lock of monai, such as an older one."
    )
    arguments = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; medians of {arguments.rounds}")
    for lock in (paths.bundled("lockfiles/monai.lock"), *(arguments.lock or ())):
        size(lock)
    with tempfile.TemporaryDirectory() as work:
        locking(arguments.requirements.absolute(), Path(work), arguments.rounds)


if __name__ == "__main__":
    main()
