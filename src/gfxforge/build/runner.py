"""Runs rattler-build on one planned package."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import filelock

from gfxforge import condarc, matrix, process, tools
from gfxforge.build.channel import Channel
from gfxforge.build.planning import INPUTS_DIGITS, Planned
from gfxforge.build.recipes import rattler_build, write_variants
from gfxforge.build.sources import copy_files
from gfxforge.download import redact
from gfxforge.errors import GfxforgeError, disk_full
from gfxforge.files import link_or_copy, read_text
from gfxforge.paths import cache_dir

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


@contextmanager
def built(package: Planned, number: int, tools_of_ours: Sequence[Path]) -> Iterator[Path]:
    """Builds `package`, and yields its file. The solver is offered exactly `tools_of_ours`, then conda-forge."""
    log = cache_dir("logs") / f"{package.name}-{package.version}-{package.build_prefix}.log"
    log.write_text("")
    with _work_folder() as work:
        stage(package, number, work / "recipe")
        (work / "ours/linux-64").mkdir(parents=True)
        (work / "ours/noarch").mkdir()
        for file in tools_of_ours:
            link_or_copy(file, work / "ours" / file.parent.name / file.name)
        Channel(work / "ours").index()
        command: process.Command = [
            *(rattler_build(matrix.load().toolchain["rattler_build"]), "build", "--recipe", work / "recipe"),
            *("--channel", (work / "ours").as_uri(), "--channel", tools.conda_forge()),
            *("--output-dir", work / "out", "--no-build-id", "--no-include-recipe", "--env-isolation=none"),
            *("--package-format=conda:9", "--log-style=simple", "--color=never", "--wrap-log-lines=false"),
        ]
        try:
            result = process.run(command, env=_environment(package, work), cwd=work, log_file=log)
        finally:
            log.write_text(redact(log.read_text(errors="replace")))
        if not result.ok:
            raise failure(str(package), log, work)
        (file,) = (work / "out" / package.subdir).glob("*.conda")
        yield file


def failure(what: str, log: Path, folder: Path) -> GfxforgeError:
    text = redact(log.read_text(errors="replace"))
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
                    more = [each for each in more[:2] if re.match(r"[\s\d]*\|", each)]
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


def _environment(package: Planned, work: Path) -> dict[str, str]:
    if package.site:
        # A site's ROCm often works only with what its environment modules have set.
        env = process.environment(
            GFXFORGE_NATIVE_PYTHON=str(package.site.interpreter), ROCM_HOME=str(package.site.rocm_home)
        )
    else:
        env = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
        env |= {"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8"}
    fixed = {"CPU_COUNT": str(jobs()), "CCACHE_BASEDIR": str(work), "PYTHONNOUSERSITE": "1"}
    return {"CCACHE_DIR": str(cache_dir("ccache"))} | env | condarc.client_environment() | fixed


@contextmanager
def _work_folder() -> Iterator[Path]:
    """A folder of its own for each build. Those of builds that were killed are removed."""
    root = cache_dir("work")
    with filelock.FileLock(root / ".lock"):
        for abandoned in root.glob("*/"):
            try:
                with filelock.FileLock(abandoned / ".lock", blocking=False):
                    shutil.rmtree(abandoned, ignore_errors=True)
            except (filelock.Timeout, FileNotFoundError):
                continue
        work = Path(tempfile.mkdtemp(prefix="", dir=root))
        in_use = filelock.FileLock(work / ".lock")
        in_use.acquire()
    try:
        yield work
    finally:
        shutil.rmtree(work, ignore_errors=True)
        in_use.release()
