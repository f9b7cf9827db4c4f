"""Runs rattler-build on one planned package."""

import json
import os
import re
import shutil
import socket
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from gfxforge.builder import pinned_recipe, sbom
from gfxforge.builder.provenance import Provenance
from gfxforge.builder.seal import seal
from gfxforge.conda import clients, tools
from gfxforge.conda.channel import Channel
from gfxforge.conda.installer import check_characters
from gfxforge.conda.reading import members, read_index
from gfxforge.core import process
from gfxforge.core.errors import GfxforgeError, disk_full
from gfxforge.core.files import decode, locked, read_text
from gfxforge.core.paths import cache_entry, cache_tree
from gfxforge.core.scratch import scratch_folder
from gfxforge.envs.toolchain_lock import Solver
from gfxforge.net.urls import redact, split_login
from gfxforge.pins import toolchains
from gfxforge.recipes.native import Site
from gfxforge.recipes.planning import INPUTS_DIGITS, Planned
from gfxforge.recipes.rendering import rattler_build, write_variants
from gfxforge.recipes.sources import copy_files

# Every build runs at a path of this length. The names that rattler-build derives from it are then always the same.
WORK_PATH_BYTES = 160
BYTES_PER_JOB = 4 * 2**30

# What a build may see of the user's environment: the way to the network, and nothing that a compiler reads.
_INHERITED = re.compile(r"HOME|USER|TMPDIR|XDG_\w+|SSL_CERT_\w+|RATTLER_\w+|(?i:\w+_proxy)|CCACHE_(DIR|MAXSIZE)|NETRC")
_COMPILER_ERROR = re.compile(r":\d+(:\d+)?: (fatal )?error: |^[\w.+-]+: (fatal )?error: ")
_OTHER_ERROR = re.compile(r"^\w*Error: |^CMake Error|command not found")


class BuildError(GfxforgeError):
    """The build itself failed, as opposed to the machine that it ran on."""


def stage(package: Planned, number: int, folder: Path) -> None:
    """Writes a recipe folder that rattler-build or `conda build` can build with no help."""
    copy_files(package.recipe_dir, folder)
    recipe = folder / "recipe.yaml"
    recipe.write_text(read_text(recipe).replace("\r\n", "\n"), encoding="utf-8")
    for source in package.sources:
        (folder / "sources").mkdir(exist_ok=True)
        source.stage(folder / "sources")
    write_variants(folder, {**package.variables, "inputs": package.inputs[:INPUTS_DIGITS], "number": str(number)})


def solved(package: Planned) -> Planned:
    """`package`, with files chosen for any toolchain that no lock covers."""
    if all(toolchain.pins is not None for toolchain in package.toolchains.values()):
        return package
    solver = Solver(toolchains.locked().values())
    try:
        chosen = {
            kind: replace(toolchain, pins=solver.solve(toolchain.needs)) if toolchain.pins is None else toolchain
            for kind, toolchain in package.toolchains.items()
        }
    except GfxforgeError as error:
        error.message = f"cannot get what {package} is built with: {error.message}"
        raise
    return replace(package, toolchains=chosen)


def fetch(package: Planned) -> None:
    """Fills the cache with all that the build of a solved package would download."""
    rattler_build(package.rattler_build)
    pinned_recipe.fetch(dict.fromkeys(pin for toolchain in package.toolchains.values() for pin in toolchain.pins or ()))
    with work_folder() as work:
        stage(package, 0, work / "recipe")


@contextmanager
def built(package: Planned, built_with: Sequence[Path]) -> Iterator[Path]:
    """Builds `package` from the files of `package.built_with`, and yields its own, with the build number 0."""
    log = cache_entry("logs", f"{package.name}-{package.version}-{package.build_prefix}.log")
    with work_folder() as work:
        stage(package, 0, work / "recipe")
        provenance = Provenance.of(solved(package), work / "recipe", built_with)
        yield _build_staged(str(package), provenance, work, built_with, _environment(package.site, work), log)


def rebuild(what: str, provenance: Provenance, work: Path, ours: Sequence[Path], site: Site | None) -> Path:
    """The same for a recipe that is staged in `work`. Nothing that was compiled before is used."""
    env = _environment(site, work) | {"CCACHE_DIR": str(work.parent / "ccache")}
    return _build_staged(what, provenance, work, ours, env, cache_entry("logs", f"verify-{provenance.inputs[:12]}.log"))


def _build_staged(
    what: str, provenance: Provenance, work: Path, ours: Sequence[Path], env: dict[str, str], log: Path
) -> Path:
    def call(*arguments: str | Path) -> None:
        plain = ("--log-style=simple", "--color=never", "--wrap-log-lines=false", f"--output-dir={work / 'out'}")
        try:
            result = process.run([builder, *arguments, *plain], env=env, cwd=work, log_file=log)
        finally:
            log.write_text(redact(decode(log.read_bytes())).replace(str(work), "WORK"))
        if not result.ok:
            raise failure(what, log, work.parent)

    if any(pin.name == "python" for pin in provenance.conda):
        check_characters(work.parents[3], "Set GFXFORGE_CACHE to a path without it.")
    log.unlink(missing_ok=True)  # it may be a teammate's
    log.write_text("")
    builder, recipe = rattler_build(provenance.rattler_build), work / "recipe"
    # rattler-build needs the patchelf that came with it, whatever this machine has.
    env["PATH"] = os.pathsep.join([str(_folder_with(builder.with_name("patchelf"), work)), env.get("PATH", os.defpath)])
    recorded = provenance.files(recipe)
    pinned_recipe.rewrite(recipe / "recipe.yaml", provenance)
    pinned_recipe.write_channel(work / "pins", provenance, ours)
    options = ("--no-build-id", "--no-include-recipe", "--env-isolation=none", "--package-format=conda:1")
    call("build", "--recipe", recipe, "--channel", (work / "pins").as_uri(), "--test=skip", *options)
    (raw,) = (work / "out").glob("*/*.conda")
    # Tests other than of the contents need the run requirements, which the pins do not cover.
    if dict(members(raw, "info")).get("info/tests/tests.yaml", b"").strip() not in (b"", b"[]"):
        offered = Channel(work / "ours")
        offered.publish_all((file, None) for file in ours)
        with scratch_folder() as private:
            address, variables = _for_rattler_build(tools.conda_forge(), private)
            env |= variables
            channels = ("--channel", offered.path.as_uri(), "--channel", address)
            call("test", "--package-file", raw, *channels, "--config-file", private / "config.toml")
    added = {**recorded, sbom.FILE: sbom.of_recipe(read_index(raw), provenance)}
    seal(raw, work, added, work / raw.name, provenance.packager)
    return work / raw.name


def _for_rattler_build(url: str, private: Path) -> tuple[str, dict[str, str]]:
    """A channel's address, and variables for its secrets. A command line would show them, and a cache keep them."""
    address, (bare, login) = clients.address(url), split_login(url)
    mirrors = f"[mirrors]\n{json.dumps(address + '/')} = [{json.dumps(bare + '/')}]\n"
    (private / "config.toml").write_text(mirrors if address != bare else "")
    if not login:
        return address, {}
    stored = {urlsplit(bare).hostname: {"BasicHTTP": {"username": login[0], "password": login[1]}}}
    (private / "logins.json").write_text(json.dumps(stored))
    return address, {"RATTLER_AUTH_FILE": str(private / "logins.json")}


def _folder_with(program: Path, work: Path) -> Path:
    (work / "bin").mkdir()
    (work / "bin" / program.name).symlink_to(program)
    return work / "bin"


def failure(what: str, log: Path, folder: Path) -> GfxforgeError:
    text = redact(decode(log.read_bytes()))
    compile_error = BuildError(f"{what} failed to build:\n{first_error(text)}", f"The whole log is {log}")
    return disk_full(text, folder) or compile_error


def first_error(log: str) -> str:
    """The compiler's first error with the source lines that follow it; failing that, what else went wrong."""
    # The compilers see the source tree as src/.
    log = re.sub(r"(?m)^src/", "", log)
    lines = [line.lstrip(" \u2502\u26a0\u00d7") if ": " in line else line for line in log.splitlines()]
    for pattern in (_COMPILER_ERROR, _OTHER_ERROR):
        for index, line in enumerate(lines):
            if pattern.search(line):
                more = lines[index + 1 : index + 12]
                if pattern is _COMPILER_ERROR:
                    more = [excerpt for excerpt in more[:2] if re.match(r"[\s\d]*\|", excerpt)]
                elif line.startswith("Error: ") and "Script failed" in "".join(lines[index : index + 2]):
                    break
                return "\n".join([line, *more]).rstrip()
    script_end = next((index for index, line in enumerate(lines) if "Script failed" in line), len(lines))
    return "\n".join(lines[: script_end + 1][-12:])


def jobs() -> int:
    """The cores that this process was given (or CPU_COUNT), as far as the memory allows."""
    if (asked := os.environ.get("CPU_COUNT", "")).isdigit() and int(asked):
        return int(asked)
    cores, memory = len(os.sched_getaffinity(0)), os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if (granted := os.environ.get("SLURM_CPUS_PER_TASK", "")).isdigit():
        cores = min(cores, int(granted))
    for quota in _cgroup_limits("cpu.max"):
        cores = min(cores, -(-int(quota[0]) // int(quota[1])))
    memory = min([memory, *(int(limit[0]) for limit in _cgroup_limits("memory.max"))])
    return max(1, min(cores, round(memory / BYTES_PER_JOB)))


def _cgroup_limits(name: str) -> Iterator[list[str]]:
    """Slurm and container engines state their limits in this process's cgroup or one above it."""
    own = Path("/proc/self/cgroup").read_text().partition("0::")[2].strip()
    for group in (Path(own.lstrip("/")), *Path(own.lstrip("/")).parents):
        path = Path("/sys/fs/cgroup", group, name)
        if path.is_file() and (words := path.read_text().split())[0] != "max":
            yield words


def _environment(site: Site | None, work: Path) -> dict[str, str]:
    if site:
        # A site's ROCm often works only with what its environment modules have set.
        env = process.environment(GFXFORGE_NATIVE_PYTHON=str(site.interpreter), ROCM_HOME=str(site.rocm_home))
    else:
        env = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
        env |= {"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8"}
    fixed = {"CPU_COUNT": str(jobs()), "CCACHE_BASEDIR": str(work), "PYTHONNOUSERSITE": "1"}
    # Any install that links a header anew changes its ctime. ccache would then compile again, with absolute paths.
    fixed["CCACHE_SLOPPINESS"] = "include_file_ctime,include_file_mtime"
    return {"CCACHE_DIR": str(cache_tree("ccache"))} | env | clients.client_environment() | fixed


@contextmanager
def work_folder() -> Iterator[Path]:
    """A folder of its own for each build. Those of this machine's builds that were killed are removed."""
    root = cache_tree("work", socket.gethostname().partition(".")[0]).resolve()
    with ExitStack() as in_use:
        with locked(root / ".lock", "the build folders"):
            for abandoned in root.glob("*/"):
                # It may be in use, gone, or a teammate's.
                unfit = suppress(BlockingIOError, FileNotFoundError, PermissionError)
                with unfit, locked(abandoned / ".lock", "a build folder", wait=False):
                    shutil.rmtree(abandoned, ignore_errors=True)
            work = Path(tempfile.mkdtemp(prefix="", dir=root))
            in_use.enter_context(locked(work / ".lock", "a build folder"))
        in_use.callback(shutil.rmtree, work, ignore_errors=True)
        padded = work / "_".ljust(WORK_PATH_BYTES - len(bytes(work)) - 1, "_")
        padded.mkdir()
        yield padded
