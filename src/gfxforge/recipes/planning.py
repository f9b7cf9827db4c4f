"""Which builds a request needs, in what order, and the hash of what goes into each."""

import difflib
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from rattler import MatchSpec, PackageRecord

from gfxforge import matrix
from gfxforge.core.errors import InputError
from gfxforge.matrix import Architecture, Stack
from gfxforge.pins import toolchains
from gfxforge.pins.toolchains import Needs, Toolchain, ToolchainPins
from gfxforge.recipes.local import LocalSource
from gfxforge.recipes.native import Site
from gfxforge.recipes.rendering import INPUTS, Rendered, render
from gfxforge.recipes.sources import BundledSource, Source, contents, files_under, read_sources
from gfxforge.recipes.upstream import UpstreamSource

INPUTS_DIGITS = 12
# Raise it when the same inputs would give other bytes, as after a change to how a package is sealed or described.
PACKAGER_VERSION = 2

# By a folder of sources: the sha256 of each of its files. Plans that are made together share it.
Digests = dict[Path, dict[str, str]]


@dataclass(frozen=True)
class Planned:
    """One package, described fully enough to be solved against before it is built."""

    name: str
    version: str
    subdir: str
    noarch: str | None
    inputs: str
    build_prefix: str
    depends: tuple[str, ...]
    constrains: tuple[str, ...]
    recipe_dir: Path = field(compare=False)
    sources: tuple[Source, ...] = field(compare=False)
    variables: Mapping[str, str] = field(compare=False)
    extra: Mapping[str, Any] = field(compare=False)
    # Our own packages in its build and host environments.
    built_with: tuple["Planned", ...] = field(compare=False, repr=False)
    toolchains: Mapping[str, Toolchain] = field(compare=False, repr=False)
    rattler_build: str = field(compare=False)
    site: Site | None = field(compare=False, default=None)

    @property
    def label(self) -> str | None:
        return self.extra.get("label")

    @property
    def gfx(self) -> str | None:
        return self.variables.get("gfx")

    def __str__(self) -> str:
        variant = self.build_prefix.rpartition("_")[0]
        return f"{self.name} {self.version}" + (f" ({variant})" if variant else "")


@dataclass(frozen=True)
class Supplied:
    """What a lock holds for a recipe, in place of a sources.yaml and of the toolchains' file."""

    source: Source
    host: ToolchainPins


def plan_among(
    folders: list[Path],
    packages: Sequence[str],
    architectures: Sequence[Architecture],
    stack: Stack,
    site: Site | None = None,
    digests: Digests | None = None,
    supplied: Mapping[Path, Supplied] | None = None,
) -> list[Planned]:
    """`packages` (all, if empty) and what they need, from the recipes in `folders`, in the order of building."""
    variables = {
        **matrix.load().variables(stack),
        "stack": stack.name,
        "rocm": stack.rocm,
        "pytorch": site.pytorch if site else stack.pytorch,
        "python": site.python if site else stack.python,
        "route": "native" if site else "cross",
    }
    digests = {} if digests is None else digests
    graphs = [_Graph(folders, variables | {"gfx": architecture.name}, site, digests) for architecture in architectures]
    for graph in graphs:
        graph.supplied = supplied or {}
    if site and (site.pytorch, site.python) != (stack.pytorch, stack.python):
        # The emulator's PyTorch is conda-forge's CPU build, which need not exist for a site's versions.
        for graph in graphs:
            graph.leave_out("emulator")
    for name in packages:
        if not any(graph.named(name) for graph in graphs):
            raise _no_recipe(name, sorted({recipe.name for graph in graphs for recipe in graph.recipes}))
    planned: list[Planned] = []
    for graph in graphs:
        wanted = [recipe for name in packages for recipe in graph.named(name)] if packages else graph.recipes
        planned += map(graph.planned, graph.with_run_requirements(wanted))
    return in_build_order(planned)


def in_build_order(packages: Iterable[Planned]) -> list[Planned]:
    """`packages`, each after what it is built with."""
    ordered: dict[Planned, None] = {}

    def visit(package: Planned) -> None:
        if package not in ordered:
            for tool in package.built_with:
                visit(tool)
            ordered[package] = None

    for package in packages:
        visit(package)
    return list(ordered)


def _no_recipe(name: str, known: list[str]) -> InputError:
    guess = "".join(f"Did you mean {close}? " for close in difflib.get_close_matches(name.lower(), known, 1, 0.5))
    return InputError(f"there is no recipe for {name!r}.", f"{guess}The recipes give {', '.join(known)}.")


class _Graph:
    """All recipes, rendered for one architecture and stack."""

    def __init__(self, folders: list[Path], variables: dict[str, str], site: Site | None, digests: Digests) -> None:
        self.recipes = [recipe for folder in folders if (recipe := render(folder, variables))]
        self.by_name: dict[str, list[Rendered]] = {}
        for recipe in self.recipes:
            self.by_name.setdefault(recipe.name, []).append(recipe)
        self.digests = digests
        self.variables = variables
        self.site = site
        self.locked = toolchains.locked()
        self.supplied: Mapping[Path, Supplied] = {}
        self.done: dict[Path, Planned] = {}

    def leave_out(self, label: str) -> None:
        for recipes in (self.recipes, *self.by_name.values()):
            recipes[:] = [recipe for recipe in recipes if recipe.extra.get("label") != label]

    def named(self, name: str) -> list[Rendered]:
        name = name.strip().lower()
        exact = [recipe for recipe in self.recipes if recipe.name == name]
        return exact or [
            recipe for recipe in self.recipes if f"{name}-rocm" == recipe.name or name == recipe.folder.name
        ]

    def providers(self, specs: Iterable[str]) -> Iterator[Rendered]:
        for spec in specs:
            for recipe in self.by_name.get(_name_in(spec), ()):
                if _matches(spec, recipe.name, recipe.version, recipe.build_string, recipe.subdir):
                    yield recipe

    def with_run_requirements(self, recipes: Iterable[Rendered]) -> list[Rendered]:
        found: dict[Path, Rendered] = {}
        seen: set[Path] = set()

        def visit(recipe: Rendered) -> None:
            if recipe.folder not in seen:
                seen.add(recipe.folder)
                for provider in self.providers(recipe.requirements["run"]):
                    visit(provider)
                found[recipe.folder] = recipe

        for recipe in recipes:
            visit(recipe)
        return list(found.values())

    def toolchain(self, specs: Sequence[str]) -> Toolchain:
        ours = self.with_run_requirements(self.providers(specs))
        asked = {*specs, *(spec for recipe in ours for spec in recipe.requirements["run"])}
        limits = {spec for recipe in ours for spec in recipe.requirements["run_constraints"]}
        names = {recipe.name for recipe in self.recipes}
        needs = Needs(
            tuple(sorted(spec for spec in asked if not any(self.providers([spec])))),
            tuple(sorted(spec for spec in limits if _name_in(spec) not in names)),
        )
        return Toolchain(needs, tuple(recipe.name for recipe in ours), self.locked.get(needs) if needs.specs else ())

    def planned(self, recipe: Rendered, chain: tuple[str, ...] = ()) -> Planned:
        if recipe.folder in self.done:
            return self.done[recipe.folder]
        if recipe.name in chain:
            cycle = " -> ".join([*chain[chain.index(recipe.name) :], recipe.name])
            raise InputError(f"these recipes need each other to build: {cycle}.", "Remove one of the requirements.")
        needs = self.with_run_requirements(self.providers(recipe.requirements["build"] + recipe.requirements["host"]))
        built_with = tuple(self.planned(tool, (*chain, recipe.name)) for tool in needs)
        sources = read_sources(recipe.folder, self.variables)
        site = self.site if "route" in recipe.variables else None
        tools = {kind: self.toolchain(recipe.requirements[kind]) for kind in toolchains.ENVIRONMENTS}
        if supplied := self.supplied.get(recipe.folder):
            sources = (supplied.source,)
            tools["host"] = replace(tools["host"], pins=supplied.host or tools["host"].pins)
        builder = self.variables["rattler_build"]
        others = {
            "built_with": sorted(package.inputs for package in built_with),
            "toolchains": {kind: [pin.sha256 for pin in toolchain.pins or ()] for kind, toolchain in tools.items()},
            "packager": [builder, PACKAGER_VERSION],
            "site": site and site.identity,
        }
        inputs = _hash_of_inputs(recipe, sources, others, self.digests)
        self.done[recipe.folder] = Planned(
            name=recipe.name,
            version=recipe.version,
            subdir=recipe.subdir,
            noarch=recipe.noarch,
            inputs=inputs,
            build_prefix=recipe.build_string.removesuffix(f"{INPUTS}_0") + inputs[:INPUTS_DIGITS],
            depends=recipe.requirements["run"],
            constrains=recipe.requirements["run_constraints"],
            recipe_dir=recipe.folder,
            sources=sources,
            variables=recipe.variables,
            extra=recipe.extra,
            built_with=built_with,
            toolchains=tools,
            rattler_build=builder,
            site=site,
        )
        return self.done[recipe.folder]


@cache
def _matches(spec: str, name: str, version: str, build: str, subdir: str) -> bool:
    return MatchSpec(spec).matches(PackageRecord(name, version, build, 0, subdir))


@cache
def _name_in(spec: str) -> str:
    return re.split(r"[\s<>=!~\[]", spec, maxsplit=1)[0]


def _hash_of_inputs(recipe: Rendered, sources: Sequence[Source], others: Mapping[str, Any], digests: Digests) -> str:
    """Downloaded sources count through their sha256 in sources.yaml."""
    roots = [recipe.folder, *(source.path for source in sources if isinstance(source, BundledSource))]
    for root in (root for root in roots if root not in digests):
        digests[root] = {
            str(file.relative_to(root)): hashlib.sha256(contents(file)).hexdigest() for file in files_under(root)
        }
    texts = [digests[root] for root in roots]
    files = [*texts, *(source.digest() for source in sources if isinstance(source, LocalSource | UpstreamSource))]
    inputs = {"files": files, "variables": dict(recipe.variables), **others}
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()
