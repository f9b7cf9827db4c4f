"""Keeps each released module, function and class importable from its old path."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# `module`: the modules that have its names now, the main one first. `module:name`: where that one name is now.
MOVED = {
    "audit.formats": "formats",
    "audit.formats.archive": "formats.archive",
    "audit.formats.bundle": "formats.bundle",
    "audit.formats.code_object": "formats.code_object",
    "audit.formats.elf": "formats.elf",
    "audit.formats.kpack": "formats.kpack",
    "audit.formats.region": "formats.region",
    "audit.package:Package": "audit.package:PackageMetadata",
    "build": "builder",
    "build.archive": "conda.archive",
    "build.artifacts": "builder.artifacts",
    "build.channel": "conda.channel conda.reading",
    "build.cluster": "builder.cluster",
    "build.debian": "recipes.debian",
    "build.gate": "builder.inspection",
    "build.job": "builder.job",
    "build.local": "recipes.local",
    "build.native": "recipes.native",
    "build.pinned_recipe": "builder.pinned_recipe",
    "build.planning": "recipes.planning envs.all_recipes",
    "build.prefixes": "builder.prefixes",
    "build.preflight": "recipes.preflight",
    "build.provenance": "builder.provenance",
    "build.provenance:Source": "builder.provenance:RecordedSource",
    "build.recipes": "recipes.rendering envs.all_recipes",
    "build.request": "builder.request",
    "build.request:Request": "builder.request:BuildRequest",
    "build.runner": "builder.runner",
    "build.sbom": "builder.sbom",
    "build.seal": "builder.seal",
    "build.sources": "recipes.sources",
    "build.toolchains": "pins.toolchains",
    "build.toolchains:Pins": "pins.toolchains:ToolchainPins",
    "build.upstream": "recipes.upstream",
    "build.vendor": "recipes.vendor builder.vendor",
    "build.vendor.checks": "builder.vendor.checks",
    "build.vendor.fetch": "builder.vendor.fetch",
    "build.vendor.layer": "recipes.vendor.layer",
    "build.vendor.recipes": "recipes.vendor.recipes",
    "build.vendor.records": "recipes.vendor.records",
    "build.vendor.supply": "builder.vendor.repackage",
    "build.vendor.supply:Supply": "builder.vendor.repackage:Repackager",
    "build.vendor.unpack": "builder.vendor.unpack",
    "build.verify": "builder.verify",
    "build.wheels": "builder.wheels",
    "condarc": "net.condarc net.urls conda.clients _retired",
    "deps": "",
    "deps.access": "lock.pypi_locations",
    "deps.access:Access": "lock.pypi_locations:PypiLocations",
    "deps.catalog": "envs.catalog",
    "deps.channel_index": "pins.channel_index",
    "deps.closure": "conda.closure",
    "deps.conda_solve": "envs.conda_solve",
    "deps.envs": "envs.spec",
    "deps.export": "install.export",
    "deps.export.clients": "install.export.clients",
    "deps.export.containers": "install.export.containers",
    "deps.filter": "filter",
    "deps.filter.edits": "filter.edits",
    "deps.filter.entries": "filter.entries",
    "deps.filter.entries:Sieve": "filter.entries:EntryFilter",
    "deps.filter.environment": "filter.environment",
    "deps.filter.pyproject": "filter.pyproject",
    "deps.filter.requirements": "filter.requirements",
    "deps.filter.rules": "filter.rules",
    "deps.filter.setup_cfg": "filter.setup_cfg",
    "deps.filter.toml_spans": "filter.toml_spans",
    "deps.fitness": "lock.cuda_check",
    "deps.install": "install.installing",
    "deps.lock": "lock.locking",
    "deps.lockfile": "pins.lockfile",
    "deps.metapackages": "envs.metapackages",
    "deps.pack": "install.pack",
    "deps.pack.relocate": "install.pack.relocate",
    "deps.package_cache": "conda.package_cache",
    "deps.package_cache:Package": "conda.package_cache:CachedPackage",
    "deps.pixi_manifest": "lock.pixi_manifest",
    "deps.pypi_install": "install.pypi_install",
    "deps.pypi_layer": "lock.pypi_layer",
    "deps.pypi_solve": "lock.pypi_solve",
    "deps.request": "lock.request",
    "deps.request:Request": "lock.request:VariantRequest",
    "deps.request:Requests": "lock.request:EnvRequests",
    "deps.resolver": "lock.resolver",
    "deps.selection": "install.selection",
    "deps.sources": "lock.build_needs formats.extract",
    "deps.staging": "install.staging",
    "deps.stand_ins": "lock.stand_ins",
    "deps.supply": "install.own_channel",
    "deps.supply:Source": "install.own_channel:OwnChannel",
    "deps.toolchain_lock": "envs.toolchain_lock",
    "deps.uv": "lock.uv",
    "deps.variants": "pins.variants",
    "documents": "core.documents",
    "download": "net.download net.urls",
    "errors": "core.errors",
    "files": "core.files",
    "findings": "core.findings",
    "indexes": "net.indexes",
    "paths": "core.paths",
    "pip_settings": "net.pip_settings",
    "process": "core.process",
    "progress": "core.progress",
    "node.software:hipcim": "node.host_files:hipcim",
    "node.software:shadowing_rocm": "node.library_path:shadowing_rocm",
    "rattler_loop": "conda.rattler_loop",
    "slurm": "core.slurm",
    "tools": "conda.tools",
    "validate.report:Package": "validate.report:ReportedPackage",
    "validate.run:Request": "validate.run:RunRequest",
}

_ROOT = "gfxforge."
_WITH_MOVED_NAMES = {key.partition(":")[0] for key in MOVED if ":" in key}


def _successors(old: str) -> list[ModuleType]:
    return [import_module(_ROOT + name) for name in MOVED.get(old, "").split()]


def _forward(module: ModuleType, old: str) -> None:
    """Lets `module` answer for the names that the module `old` had."""

    def look_up(name: str) -> Any:
        if f"{old}.{name}" in MOVED:
            return import_module(f"{_ROOT}{old}.{name}")
        if place := MOVED.get(f"{old}:{name}"):
            home, _, new_name = place.partition(":")
            return getattr(import_module(_ROOT + home), new_name)
        for successor in _successors(old):
            if name in vars(successor) and name != "__path__":
                return vars(successor)[name]
        raise AttributeError(f"module {_ROOT + old!r} has no attribute {name!r}")

    def listing() -> list[str]:
        renamed = (key.partition(":")[2] for key in MOVED if key.startswith(f"{old}:"))
        return sorted({*renamed, *(name for holder in (module, *_successors(old)) for name in vars(holder))})

    vars(module).update(__getattr__=look_up, __dir__=listing)


class _InPlace(SourceFileLoader):
    """For a module that has stayed, while some of its names have not."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _forward(module, self.name.removeprefix(_ROOT))


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        old = name.removeprefix(_ROOT)
        if old == name or not (old in MOVED or old in _WITH_MOVED_NAMES):
            return None
        if (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _InPlace(name, spec.origin)
            return spec
        is_package = any(key.startswith(f"{old}.") for key in MOVED)
        return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name, old = module.__name__, module.__name__.removeprefix(_ROOT)
        if not hasattr(module, "__path__"):
            # The very same object, so that a setting changed under one name is seen under the other.
            module = sys.modules[name] = _successors(old)[0]
        _forward(module, old)


def install() -> None:
    sys.meta_path.insert(0, _Finder())
