"""`gfxforge add`: a recipe, a place for its suite, and a workflow."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gfxforge import matrix
from gfxforge.core.errors import InputError
from gfxforge.core.files import write_text
from gfxforge.core.findings import Finding
from gfxforge.core.paths import cache_dir
from gfxforge.core.scratch import scratch_folder
from gfxforge.matrix import Stack
from gfxforge.scaffold import action, backend, origin, recipe, requirements
from gfxforge.scaffold.metadata import Project
from gfxforge.scaffold.origin import Origin
from gfxforge.scaffold.recipe import render
from gfxforge.scaffold.scan import blockers, scan


@dataclass(frozen=True)
class Options:
    stack: Stack
    overrides: requirements.Overrides = requirements.NO_OVERRIDES
    # Whether it is built with AMD's tools alone. By default, if it has a ROCm path.
    stock: bool | None = None
    # The action that the workflow uses, as OWNER/REPOSITORY@REF. By default, where this gfxforge came from.
    action: str | None = None


@dataclass(frozen=True)
class Added:
    package: str
    files: list[Path]
    findings: list[Finding]


def add(text: str, root: Path, options: Options) -> Added:
    """Writes under `root`, and never over a file that is there."""
    stack, overrides, uses = options.stack, options.overrides, action.reference(options.action)
    with scratch_folder(cache_dir("extensions")) as scratch:
        source = origin.obtain(text, scratch)
        found = scan(source.tree, options.stock).require_gpu_code(text)
        tests = [name for name in ("tests", "test") if any((source.tree / name).glob("**/test_*.py"))]
        host, findings = recipe.host_specs(source.tree, found, stack, overrides)
        findings = [*blockers(source.tree, found), *findings]
        project = recipe.project(source.tree, stack, overrides, found.stock)
    run = requirements.beside_pytorch(requirements.for_conda(project.requirements, stack, overrides=overrides), stack)
    package = f"{project.name.removesuffix('-rocm')}-rocm"
    folder = root / "recipes" / package
    if (folder / "recipe.yaml").exists():
        raise InputError(f"{folder} exists already, and was left as it is.", "Remove it to have it written again.")
    entry = "\n    ".join(f"{key}: {recipe.as_text(value)}" for key, value in source.source(folder).items())
    files = {
        folder / "recipe.yaml": recipe.recipe_text(
            package=package,
            project=project,
            staged_name=source.staged_name,
            host=host,
            run=[*run.specs, *recipe.run_specs(found)],
            ships_kernels=found.ships_kernels,
        ),
        folder / "sources.yaml": f"version: 1\nsources:\n  - {entry}\n",
        **dict(_suites(root / "tests/kernels", project, source, tests)),
        root / f".github/workflows/{package}.yml": _workflow(root, project, source, options, uses),
    }
    new = [path for path in files if not path.exists() and not path.is_symlink()]
    for path in reversed(new):  # the recipe last, so that an interrupted run can be repeated
        write_text(path, files[path])
    findings += [*run.findings, *_licence(project), *([] if uses else [action.UNKNOWN])]
    return Added(package, new, list(dict.fromkeys(findings)))


def _suites(root: Path, project: Project, source: Origin, tests: list[str]) -> Iterator[tuple[Path, str]]:
    for name in ("suite.yaml", "test_kernels.py"):
        yield root / project.name / name, render(name, project=project)
    if tests:
        folder = root / f"{project.name}-upstream"
        yield (
            folder / "suite.yaml",
            render("upstream-suite.yaml", project=project, source=source.source(folder), tests=tests),
        )


def _workflow(root: Path, project: Project, source: Origin, options: Options, uses: str | None) -> str:
    data = matrix.load()
    flags = [] if options.stock is None else ["--stock" if options.stock else "--as-cuda"]
    flags += [] if options.stack == data.stack() else ["--stack", options.stack.name]
    flags += [f"--override={line}" for line in options.overrides.replaced]
    flags += [f"--exclude={name}" for name in options.overrides.excluded]
    return render(
        "workflow.yml",
        project=project,
        action=uses or action.PLACEHOLDER,
        architectures=[card.name for card in backend.one_of_each_width(options.stack)],
        target=source.reference(root, f"{project.name}=={project.version}"),
        options=shlex.join(flags),
    )


def _licence(project: Project) -> Iterator[Finding]:
    if not project.licence or not project.licence_files:
        lack = "licence file" if project.licence else "licence that could be recognised"
        yield Finding.warning("licence", f"{project.name} has no {lack}.", "Complete `about` in the recipe.")
