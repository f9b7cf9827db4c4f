"""`gfxforge add`: a recipe, a place for its suite, and a workflow."""

import json
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import jinja2

from gfxforge import matrix
from gfxforge.conda.closure import name_of
from gfxforge.core.documents import quoted
from gfxforge.core.errors import InputError
from gfxforge.core.files import write_text
from gfxforge.core.findings import Finding, no_errors
from gfxforge.core.paths import cache_dir
from gfxforge.core.scratch import scratch_folder
from gfxforge.extensions import compiled, metadata, origin, portability, requirements, workbench
from gfxforge.extensions.survey import WITH_HEADERS, Survey, survey
from gfxforge.matrix import Stack
from gfxforge.nvcc import presenting


@dataclass(frozen=True)
class Added:
    package: str
    files: list[Path]
    findings: list[Finding]


def add(
    text: str,
    stack: Stack,
    root: Path,
    overrides: requirements.Overrides = requirements.NO_OVERRIDES,
    ignored: Sequence[str] = (),
) -> Added:
    """Writes under `root`, and never over a file that is there. Findings whose code is `ignored` are left out."""
    with scratch_folder(cache_dir("extensions")) as scratch:
        source = origin.obtain(text, scratch)
        found = survey(source.tree, text)
        tests = [name for name in ("tests", "test") if any((source.tree / name).glob("**/test_*.py"))]
        host = requirements.beside_pytorch(workbench.build_requirements(source.tree, stack, overrides), stack)
        findings = _scan(source.tree, found, stack, host.specs)
        project = metadata.read(source.tree, lambda: workbench.dist_info(source.tree, stack, host.specs))
    run = requirements.beside_pytorch(requirements.for_conda(project.requirements, stack, overrides=overrides), stack)
    tools = [name for name in ("cmake", "make") if found.cmake and name not in map(name_of, host.specs)]
    late = ["gfx-cuda-compat", "setuptools"] * found.compiles_at_import + ["triton-rocm"] * found.triton
    findings += dict.fromkeys([*host.findings, *run.findings])
    if not project.licence or not project.licence_files:
        lack = "licence file" if project.licence else "licence that could be recognised"
        findings.append(Finding.warning("licence", f"{project.name} has no {lack}.", "Complete `about` in the recipe."))

    package = f"{project.name.removesuffix('-rocm')}-rocm"
    recipe, suite = root / "recipes" / package, root / "tests/kernels" / project.name
    values = {
        "project": project,
        "package": package,
        "origin": source,
        "host": [*host.specs, *tools],
        "host_names": [*map(name_of, host.specs), *tools],
        "run": [*run.specs, *late],
        "ships_kernels": found.ships_kernels,
        # With the compilers that `check` uses, even where setup.py knows ROCm: its sources may not.
        "ours": ["gfx-cuda-compat", *(name for name in found.libraries if name in WITH_HEADERS)],
        "replaces": sorted({project.name, project.name.replace("-", "_")} - {package}),
        "tests": tests,
        "source": source.source(suite.with_name(f"{suite.name}-upstream")),
        "architectures": [
            architecture.name for architecture in matrix.load().select((), stack) if architecture.emulated
        ],
        "target": source.reference(root, f"{project.name}=={project.version}"),
    }
    entry = "\n    ".join(f"{key}: {_quoted(value)}" for key, value in source.source(recipe).items())
    files = {
        recipe / "recipe.yaml": _render("recipe.yaml", values),
        recipe / "sources.yaml": f"version: 1\nsources:\n  - {entry}\n",
        suite / "suite.yaml": _render("suite.yaml", values),
        suite / "test_kernels.py": _render("test_kernels.py", values),
        root / f".github/workflows/{package}.yml": _render("workflow.yml", values),
    }
    if tests:
        files[suite.with_name(f"{suite.name}-upstream") / "suite.yaml"] = _render("upstream-suite.yaml", values)
    if (recipe / "recipe.yaml").exists():
        raise InputError(f"{recipe} exists already, and was left as it is.", "Remove it to have it written again.")
    new = [path for path in files if not path.exists()]
    for path in reversed(new):  # the recipe last, so that an interrupted run can be repeated
        write_text(path, files[path])
    return Added(package, new, [finding for finding in findings if finding.code not in ignored])


def _scan(tree: Path, found: Survey, stack: Stack, specs: Sequence[str]) -> list[Finding]:
    """A project with a ROCm path may leave files out of it, and then its setup.py is run to tell which."""
    if not found.ships_kernels and not found.compiles_at_import:
        return []
    findings = portability.scan(tree)
    if no_errors(findings) or not presenting.knows_rocm(presenting.scripts_of(tree)):
        return findings
    copy = shutil.copytree(tree, tree.parent / "asked/tree", symlinks=True)
    with suppress(workbench.FailedBuild):
        workbench.dist_info(copy, stack, specs)
    only = compiled.files(workbench.record_of(copy), copy)
    return portability.scan(tree, only) if only else findings


def _quoted(value: object) -> str:
    """As YAML and Python read it, and with nothing that rattler-build or GitHub would take for an expression."""
    text = quoted(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return re.sub(r"\{(?=[{%#])", "{ ", text)


def _render(name: str, values: dict[str, object]) -> str:
    # Square brackets, as the output has expressions in braces of its own.
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        block_start_string="[%",
        block_end_string="%]",
        variable_start_string="[[",
        variable_end_string="]]",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["quoted"] = _quoted
    return templates.get_template(f"{name}.jinja").render(values)
