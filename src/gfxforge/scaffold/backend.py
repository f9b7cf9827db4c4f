"""Runs a project's build backend directly, in a prefix with the toolkit, with no recipe."""

import json
import re
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from gfxforge import matrix
from gfxforge.builder import runner
from gfxforge.builder.prefixes import emulated_prefix
from gfxforge.core import process
from gfxforge.core.paths import cache_entry
from gfxforge.core.progress import log, step
from gfxforge.hipcc import record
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


class Described(NamedTuple):
    dist_info: Path
    stock: bool
    lists_gpu_sources: bool  # in a CUDAExtension


class FailedBuild(runner.BuildError):
    def __init__(self, message: str, fix: str, output: str) -> None:
        super().__init__(message, fix)
        self.output = output


def one_of_each_width(stack: Stack) -> list[Architecture]:
    """An emulated card with 64 lanes, and then one with 32. Most faults of a port show on one or the other."""
    cards = [card for card in matrix.load().select((), stack) if card.emulated]
    best_known_last = sorted(cards, key=lambda card: card.name in ("gfx942", "gfx1100"))
    return sorted({card.wavefront: card for card in best_known_last}.values(), key=lambda card: -card.wavefront)


def toolkit(stack: Stack, specs: Sequence[str]) -> Path:
    """A cached prefix in which a setup.py runs as in a recipe's build, with `specs` from conda-forge."""
    ours = ["gfx-toolkit", "gfx-cuda-compat", "gfx-torch-headers"]
    others = [f"pytorch =={stack.pytorch} cpu*", "pybind11", *UNDECLARED, *specs]
    return emulated_prefix(ours, one_of_each_width(stack)[0], stack, others)


def describe(tree: Path, prefix: Path, architecture: Architecture, stock: bool) -> Described:
    """Runs the project's setup.py, which compiles nothing for this."""
    (listed := tree.with_name("listed")).write_text("")
    info = run(tree, prefix, architecture, "metadata", stock, {record.VARIABLE: str(listed)})
    sources = (json.loads(line)["source"] for line in listed.read_bytes().splitlines())
    return Described(info, stock, any(source.endswith((".cu", ".hip")) for source in sources))


def run(
    tree: Path, prefix: Path, architecture: Architecture, what: Product, stock: bool, variables: Mapping[str, str]
) -> Path:
    """Writes into `tree` and beside it. Unlike a recipe's build, it sees the user's variables."""
    results = tree.with_name(f"{what}-{architecture.name}")
    log_file = cache_entry("logs", f"{uuid.uuid4().hex[:8]}-{results.name}.log")
    way = "--stock" if stock else "--as-cuda"
    command: process.Command = [prefix / "bin/gfx-build-extension", architecture.name, way, f"--{what}", results]
    env = process.environment(CPU_COUNT=str(runner.jobs()), PYTHONNOUSERSITE="1", **variables)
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
