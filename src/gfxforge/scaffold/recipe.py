"""The recipe of an extension: what goes into it, and its text."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import jinja2

from gfxforge.conda.closure import name_of
from gfxforge.core.documents import quoted
from gfxforge.core.findings import Finding
from gfxforge.matrix import Stack
from gfxforge.scaffold import backend, metadata, requirements
from gfxforge.scaffold.metadata import Project
from gfxforge.scaffold.requirements import NO_OVERRIDES, Overrides
from gfxforge.scaffold.scan import WITH_HEADERS, SourceScan, scan

LAYER = "gfx-cuda-compat"
# A native build has a ROCm of its own in their place.
_CROSS_ONLY = (LAYER, *WITH_HEADERS)


def project(tree: Path, stack: Stack, overrides: Overrides = NO_OVERRIDES, stock: bool | None = None) -> Project:
    """Its setup.py is run, in `tree`, only if its metadata is not static."""
    return metadata.read(tree, lambda: described(tree, stack, overrides, stock).dist_info)


def described(
    tree: Path, stack: Stack, overrides: Overrides = NO_OVERRIDES, stock: bool | None = None
) -> backend.Described:
    """Unless `stock` says otherwise, what looked like a ROCm path is none if it leads to no kernel."""
    prefix = backend.toolkit(stack, _build_needs(tree, stack, overrides).specs)
    describe = partial(backend.describe, tree, prefix, backend.one_of_each_width(stack)[0])
    if stock is not None or not scan(tree).stock:
        return describe(bool(stock))
    try:
        first = describe(True)
    except backend.FailedBuild:
        return describe(False)
    with suppress(backend.FailedBuild):
        return first if first.lists_gpu_sources else describe(False)
    return first


def host_specs(
    tree: Path, found: SourceScan, stack: Stack, overrides: Overrides = NO_OVERRIDES
) -> tuple[list[str], list[Finding]]:
    """The conda packages that it is built with. The layer is among them unless it is built with AMD's tools alone."""
    needs = _build_needs(tree, stack, overrides)
    tools = [name for name in ("cmake", "make") if found.cmake and name not in map(name_of, needs.specs)]
    ours = [*([] if found.stock else [LAYER]), *(name for name in found.libraries if name in WITH_HEADERS)]
    return [*needs.specs, *tools, *ours], needs.findings


def run_specs(found: SourceScan) -> list[str]:
    """What it needs in order to make kernels as it runs."""
    compilers = "gfx-toolkit" if found.stock else LAYER
    return [compilers, "setuptools"] * found.compiles_at_import + ["triton-rocm"] * found.triton


def recipe_text(
    *, package: str, project: Project, staged_name: str, host: Sequence[str], run: Sequence[str], ships_kernels: bool
) -> str:
    return render(
        "recipe.yaml",
        package=package,
        project=project,
        staged_name=staged_name,
        host=[spec for spec in host if spec not in _CROSS_ONLY],
        host_names=[name_of(spec) for spec in host if spec not in _CROSS_ONLY],
        ours=[spec for spec in host if spec in _CROSS_ONLY],
        run=run,
        stock=LAYER not in host,
        ships_kernels=ships_kernels,
        replaces=sorted({project.name, project.name.replace("-", "_")} - {package}),
    )


def as_text(value: object) -> str:
    """As YAML and Python read it, and with nothing that rattler-build or GitHub would take for an expression."""
    text = quoted(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return re.sub(r"\{(?=[{%#])", "{ ", text)


def render(name: str, **values: object) -> str:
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
    templates.filters["quoted"] = as_text
    return templates.get_template(f"{name}.jinja").render(values)


def _build_needs(tree: Path, stack: Stack, overrides: Overrides) -> requirements.Translated:
    found = requirements.for_conda(metadata.build_requirements(tree), stack, overrides=overrides)
    # A setup.py often imports these without declaring them.
    undeclared = [name for name in ("pip", "setuptools", "wheel") if name not in map(name_of, found.specs)]
    return requirements.beside_pytorch(requirements.Translated([*undeclared, *found.specs], found.findings), stack)
