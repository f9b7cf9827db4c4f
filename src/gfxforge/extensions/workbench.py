"""Builds a source tree directly, in a cached prefix with the toolkit, with no recipe."""

import os
import re
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from gfxforge import matrix
from gfxforge.builder import runner
from gfxforge.conda.closure import name_of
from gfxforge.core import process
from gfxforge.core.paths import cache_entry
from gfxforge.core.progress import log, step
from gfxforge.extensions import metadata, requirements
from gfxforge.extensions.supplies import Bench
from gfxforge.hipcc import switches
from gfxforge.matrix import Architecture, Stack
from gfxforge.nvcc import compilers, mirror, presenting

# The driver's lines, then those of ninja and of make under CMake.
_PROGRESS = re.compile(
    r"^(?:(compiling file \d+ of \d+: .*)|\[\s*(\d+/\d+|\d+%)\] Building \w+ object (?:.*?\.dir/)?(.*)\.o)$",
    re.MULTILINE,
)


class FailedBuild(runner.BuildError):
    output = ""
    # The project's files that the compilers came to.
    compiled: Sequence[str] = ()


def build_requirements(
    tree: Path, stack: Stack, overrides: requirements.Overrides = requirements.NO_OVERRIDES
) -> requirements.Translated:
    lines = [*metadata.build_requirements(tree)]
    if re.search(r"(?m)^\s*(from|import) pkg_resources\b", switches.build_script(tree)):
        lines.append("setuptools<82")  # which dropped that module
    found = requirements.for_conda(lines, stack, overrides=overrides)
    # A setup.py often imports these without declaring them.
    undeclared = [name for name in ("pip", "setuptools", "wheel") if name not in map(name_of, found.specs)]
    return requirements.Translated([*undeclared, *found.specs], found.findings, found.elsewhere)


def prefix(architecture: Architecture, stack: Stack, specs: Sequence[str]) -> Path:
    """The toolkit and the emulator runtime, with `specs` from conda-forge."""
    return Bench.of(architecture, stack).with_specs(specs).prefix


def dist_info(tree: Path, stack: Stack, specs: Sequence[str]) -> Path:
    architecture = matrix.load().select((), stack)[0]
    return run(tree, prefix(architecture, stack, specs), architecture, "metadata")


def wheel(tree: Path, toolkit: Path, architecture: Architecture) -> Path:
    return run(tree, toolkit, architecture, "wheel")


def record_of(tree: Path) -> Path:
    """Where `run` has the compilers note each source."""
    return tree.with_name(f"{tree.name}.compiled")


def run(
    tree: Path,
    toolkit: Path,
    architecture: Architecture,
    what: Literal["wheel", "metadata"],
    python_path: Sequence[Path] = (),
    shows_cuda: bool = False,
) -> Path:
    results = tree.with_name(f"{what}-{architecture.name}")
    log_file = cache_entry("logs", f"{uuid.uuid4().hex[:8]}-{results.name}.log")
    command: process.Command = [toolkit / "bin/gfx-build-extension", architecture.name, f"--{what}", results]
    # Unlike a recipe's build, this one sees the user's variables: the project may have switches of its own.
    env = process.environment(CPU_COUNT=str(runner.jobs()), PYTHONNOUSERSITE="1")
    env |= {compilers.LINE_TABLES_VARIABLE: "1", mirror.RECORD_VARIABLE: str(record_of(tree))}
    env |= {"PYTHONPATH": os.pathsep.join(map(str, python_path))} if python_path else {}
    env |= {presenting.VARIABLE: "cuda"} if shows_cuda else {}
    with step(f"making the project's {what} for {architecture.name}"), _following(log_file):
        built = process.run(command, env=env, cwd=tree, log_file=log_file).ok
    if not built:
        error = runner.failure(f"the project ({architecture.name})", log_file, tree)
        if isinstance(error, runner.BuildError):
            error = FailedBuild(error.message.replace(f"{tree}/", ""), error.fix)
            error.output = log_file.read_text(errors="replace")
        raise error
    log_file.unlink()
    return next(results.glob("*.whl" if what == "wheel" else "*.dist-info"))


@contextmanager
def _following(log_file: Path) -> Iterator[None]:
    finished = threading.Event()
    log_file.touch()

    def follow() -> None:
        with log_file.open(errors="replace") as file:
            rest, last = "", False
            while not last:
                last = finished.wait(0.5)
                lines, _, rest = (rest + file.read()).rpartition("\n")
                for ours, share, name in _PROGRESS.findall(lines):
                    log.info("%s", re.sub(r"\.unit\.\w+$", "", ours) or f"compiling [{share}]: {name}")

    follower = threading.Thread(target=follow)
    follower.start()
    try:
        yield
    finally:
        finished.set()
        follower.join()
