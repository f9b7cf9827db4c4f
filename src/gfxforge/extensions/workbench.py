"""Builds a source tree directly, in a cached prefix with the toolkit, with no recipe."""

import uuid
from collections.abc import Sequence
from pathlib import Path

from gfxforge import matrix
from gfxforge.builder import runner
from gfxforge.builder.prefixes import emulated_prefix
from gfxforge.core import process
from gfxforge.core.paths import cache_dir
from gfxforge.core.progress import step
from gfxforge.extensions import metadata, requirements
from gfxforge.matrix import Architecture, Stack


def build_requirements(tree: Path, stack: Stack) -> requirements.Translated:
    found = requirements.for_conda(metadata.build_requirements(tree), stack)
    # A setup.py often imports these without declaring them.
    undeclared = [
        name for name in ("pip", "setuptools", "wheel") if name not in (spec.split()[0] for spec in found.specs)
    ]
    return requirements.Translated([*undeclared, *found.specs], found.findings)


def prefix(architecture: Architecture, stack: Stack, specs: Sequence[str]) -> Path:
    """The toolkit and the emulator runtime, with `specs` from conda-forge."""
    packages = ["gfx-toolkit", "gfx-runtime", architecture.name]
    return emulated_prefix(packages, architecture, stack, ["numpy", "pytest", *specs])


def dist_info(tree: Path, stack: Stack, specs: Sequence[str]) -> Path:
    architecture = matrix.load().select((), stack)[0]
    return _run(tree, prefix(architecture, stack, specs), architecture, "metadata", "*.dist-info")


def wheel(tree: Path, toolkit: Path, architecture: Architecture) -> Path:
    return _run(tree, toolkit, architecture, "wheel", "*.whl")


def _run(tree: Path, toolkit: Path, architecture: Architecture, what: str, pattern: str) -> Path:
    results = tree.with_name(f"{what}-{architecture.name}")
    log = cache_dir("logs") / f"{uuid.uuid4().hex[:8]}-{results.name}.log"
    command: process.Command = [toolkit / "bin/gfx-build-extension", architecture.name, f"--{what}", results]
    # Unlike a recipe's build, this one sees the user's variables: the project may have switches of its own.
    env = process.environment(CPU_COUNT=str(runner.jobs()), PYTHONNOUSERSITE="1")
    with step(f"making the project's {what} for {architecture.name}"):
        if not process.run(command, env=env, cwd=tree, log_file=log).ok:
            raise runner.failure(f"the project ({architecture.name})", log, tree)
    log.unlink()
    return next(results.glob(pattern))
