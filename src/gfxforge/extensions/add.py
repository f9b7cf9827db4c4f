"""`gfxforge add`: a recipe, a place for its suite, and a workflow."""

import json
import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import jinja2

from gfxforge import matrix
from gfxforge.core.errors import InputError
from gfxforge.core.files import write_text
from gfxforge.core.findings import Finding
from gfxforge.core.paths import cache_dir
from gfxforge.extensions import metadata, origin, portability, requirements, workbench
from gfxforge.matrix import Stack


@dataclass(frozen=True)
class Added:
    package: str
    files: list[Path]
    findings: list[Finding]


def add(text: str, stack: Stack, root: Path) -> Added:
    """Writes under `root`, and never over a file that is there."""
    with tempfile.TemporaryDirectory(dir=cache_dir("extensions")) as scratch:
        source = origin.obtain(text, Path(scratch))
        if not portability.has_gpu_sources(source.tree):
            raise InputError(f"{text} has no .cu or .hip file.", "With no GPU code, it can be installed as it is.")
        findings = portability.scan(source.tree)
        tests = [name for name in ("tests", "test") if any((source.tree / name).glob("**/test_*.py"))]
        host = workbench.build_requirements(source.tree, stack)
        project = metadata.read(source.tree, lambda: workbench.dist_info(source.tree, stack, host.specs))
    run = requirements.for_conda(project.requirements, stack)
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
        "host": host.specs,
        "host_names": [spec.split()[0] for spec in host.specs],
        "run": run.specs,
        "replaces": sorted({project.name, project.name.replace("-", "_")} - {package}),
        "tests": tests,
        "source": source.source(suite.with_name(f"{suite.name}-upstream")),
        "architectures": [
            architecture.name for architecture in matrix.load().select((), stack) if architecture.emulated
        ],
        "target": os.path.relpath(source.local, root) if source.local else f"{project.name}=={project.version}",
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
    return Added(package, new, findings)


def _quoted(value: object) -> str:
    """As YAML and Python read it, and with nothing that rattler-build or GitHub would take for an expression."""
    return re.sub(r"\{(?=[{%#])", "{ ", json.dumps(value))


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
