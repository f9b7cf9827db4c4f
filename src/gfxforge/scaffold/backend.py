"""Runs a project's build backend directly, in a prefix with the toolkit, with no recipe."""

import re
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from gfxforge import matrix
from gfxforge.builder import runner
from gfxforge.builder.prefixes import emulated_prefix
from gfxforge.core import process
from gfxforge.core.paths import cache_entry
from gfxforge.core.progress import log, step
from gfxforge.matrix import Architecture, Stack
from gfxforge.net.urls import redact
from gfxforge.scaffold.sources import text_of

TOOLKIT = ("gfx-toolkit", "gfx-cuda-compat", "gfx-runtime")
# A setup.py often uses these without declaring them.
UNDECLARED = ("numpy", "pytest", "pip", "setuptools", "wheel", "cmake", "make")
# The driver's lines, then those of ninja and of make under CMake.
_PROGRESS = re.compile(
    r"^(?:(compiling file \d+ of \d+: .*)|\[\s*(\d+/\d+|\d+%)\] Building \w+ object (?:.*?\.dir/)?(.*)\.o)$",
    re.MULTILINE,
)

Product = Literal["wheel", "metadata"]


class FailedBuild(runner.BuildError):
    def __init__(self, message: str, fix: str, output: str) -> None:
        super().__init__(message, fix)
        self.output = output


def one_of_each_width(stack: Stack) -> list[Architecture]:
    """An emulated card with 64 lanes, and then one with 32. Most faults of a port show on one or the other."""
    cards = [card for card in matrix.load().select((), stack) if card.emulated]
    best_known_last = sorted(cards, key=lambda card: card.name in ("gfx942", "gfx1100"))
    return sorted({card.wavefront: card for card in best_known_last}.values(), key=lambda card: -card.wavefront)


def toolkit(architecture: Architecture, stack: Stack, specs: Sequence[str] = ()) -> Path:
    """A cached prefix with the compilers and the emulator, and `specs` from conda-forge."""
    return emulated_prefix([*TOOLKIT, architecture.name], architecture, stack, [*UNDECLARED, *specs])


def dist_info(tree: Path, stack: Stack, specs: Sequence[str], stock: bool) -> Path:
    architecture = one_of_each_width(stack)[0]
    return run(
        tree, toolkit(architecture, stack, specs), architecture, "metadata", ["--stock" if stock else "--as-cuda"]
    )


def run(
    tree: Path,
    prefix: Path,
    architecture: Architecture,
    what: Product,
    options: Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
) -> Path:
    """Writes into `tree` and beside it. Unlike a recipe's build, it sees the user's variables."""
    results = tree.with_name(f"{what}-{architecture.name}")
    log_file = cache_entry("logs", f"{uuid.uuid4().hex[:8]}-{results.name}.log")
    command: process.Command = [prefix / "bin/gfx-build-extension", architecture.name, *options, f"--{what}", results]
    env = process.environment(CPU_COUNT=str(runner.jobs()), PYTHONNOUSERSITE="1", **variables or {})
    with step(f"making the project's {what} for {architecture.name}"), _following(log_file):
        built = process.run(command, env=env, cwd=tree, log_file=log_file).ok
    if not built:
        error = runner.failure(f"the project ({architecture.name})", log_file, tree)
        if isinstance(error, runner.BuildError):
            output = redact(text_of(log_file)).replace(f"{tree}/", "")
            raise FailedBuild(error.message.replace(f"{tree}/", ""), error.fix, output)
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
