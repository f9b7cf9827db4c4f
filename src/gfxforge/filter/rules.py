"""`envs/rules.yaml`: what becomes of each dependency on a stack and its architectures."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import translate
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from pydantic import AfterValidator, BeforeValidator, model_validator

from gfxforge import matrix
from gfxforge.core.documents import Model, check_version, read_yaml, validate
from gfxforge.core.paths import layers
from gfxforge.matrix import Stack
from gfxforge.recipes.vendor.layer import Layer, Wheel

Ecosystem = Literal["pypi", "conda"]
Action = Literal["keep", "drop", "replace"]

# In a local version (2.5.1+cu121, 2.1.2+pt25cu121), and in a conda build string (cuda129_mkl, py312_cu121, *cuda*).
_CUDA_VERSION = re.compile(r"\+[^+]*cu(da)?\.?\d")
_CUDA_BUILD = re.compile(r"(?<![a-z])(cuda(?!_?none)|cu\d\d|gpu(?![a-z]))", re.IGNORECASE)


def _as_bounds(text: str) -> str:
    return str(SpecifierSet(text))


def _as_pairs(value: object) -> object:
    return list(value.items()) if isinstance(value, dict) else value


Bounds = Annotated[str, AfterValidator(_as_bounds)]


class Rule(Model):
    pypi: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    when: Literal["cuda-build", "cuda-or-cpu-build"] | None = None
    action: Action
    reason: str
    package: str | None = None
    with_: str | None = None
    index: str | None = None
    same_version: bool = False
    drop_extras: tuple[str, ...] = ()
    cuda_only: bool = True
    placeholder: bool = False
    otherwise: str | None = None
    builds_from_source: bool = False
    dispensable: bool = False
    on_cpu: bool = False
    libraries: tuple[str, ...] = ()  # conda's packages for those that its wheel expects of the system
    # Pairs of PyTorch's versions, and those of PyPI's releases that load with them.
    releases: Annotated[tuple[tuple[Bounds, Bounds], ...], BeforeValidator(_as_pairs)] = ()

    model_config = Model.model_config | {"alias_generator": lambda name: name.removesuffix("_")}

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.pypi and not self.conda:
            raise ValueError("a rule needs names under pypi or conda")
        if self.action == "replace" and not (self.package or self.with_ or self.when):
            raise ValueError("a rule that replaces needs `package` or `with`")
        if self.on_cpu and not self.with_:
            raise ValueError("`on_cpu` is said of the package under `with`")
        return self


class SourceRule(Model):
    match: re.Pattern[str]
    action: Action
    index: str | None = None
    reason: str


class RulesFile(Model):
    version: int
    packages: tuple[Rule, ...] = ()
    sources: tuple[SourceRule, ...] = ()
    clashes: tuple[tuple[str, ...], ...] = ()
    cpu_only: tuple[str, ...] = ()


@dataclass(frozen=True)
class Verdict:
    action: Action = "keep"
    reason: str = ""
    cuda_only: bool = False
    placeholder: bool = False  # what PyPI has under this name is empty
    package: str | None = None  # the package of the vendor layer that supplies or replaces it
    rule: Rule | None = None
    otherwise: str | None = None  # our conda package, where the vendor has none


class Rules:
    def __init__(self, files: Sequence[RulesFile], stack: Stack, processors: Sequence[str]) -> None:
        self.stack, self.processors = stack, tuple(processors)
        rules = (rule for file in files for rule in file.packages)
        self.packages = [rule for rule in rules if not rule.only or set(processors) <= set(rule.only)]
        self.sources = [rule for file in files for rule in file.sources]
        self.clashes = [names for file in files for names in file.clashes]
        self.cpu_only = glob_pattern(tuple(name for file in files for name in file.cpu_only))

    @cached_property
    def layer(self) -> Layer:
        return Layer(self.stack)

    def verdict(self, name: str, ecosystem: Ecosystem, version: str = "", build: str = "") -> Verdict:
        """`version` and `build` may be a requirement's, or a package's own."""
        key = canonicalize_name(name)
        cuda = bool(_CUDA_VERSION.search(version.lower()) or _CUDA_BUILD.search(build))
        holds = {
            None: True,
            "cuda-build": cuda,
            "cuda-or-cpu-build": cuda or "+cpu" in version.lower() or "cpu" in build,
        }
        for rule in self.packages:
            # A rule that keeps a name does not vouch for a CUDA build of it.
            waived = cuda and rule.action == "keep" and not rule.when
            waived |= rule.builds_from_source and "rocm" in version.lower()
            if holds[rule.when] and not waived and glob_pattern(getattr(rule, ecosystem)).match(key):
                return self._verdict(rule)
        return Verdict()

    def cuda_build(self, name: str, ecosystem: Ecosystem, version: str, build: str = "") -> bool:
        """Whether a version or a build string marks a CUDA build, of a package that has others."""
        marked = _CUDA_VERSION.search(version.lower()) or _CUDA_BUILD.search(build)
        return bool(marked) and self.verdict(name, ecosystem, version, build).action != "keep"

    def releases(self) -> dict[str, str]:
        """By name: the bounds on a distribution of which only some releases load with this stack's PyTorch."""
        return {
            canonicalize_name(name): bounds
            for rule in self.packages
            for pytorch, bounds in rule.releases
            for name in rule.pypi
            if self.stack.pytorch in SpecifierSet(pytorch) and self.verdict(name, "pypi").rule is rule
        }

    def libraries(self, name: str) -> tuple[str, ...]:
        return next((rule.libraries for rule in self.packages if glob_pattern(rule.pypi).match(name)), ())

    def source(self, location: str) -> SourceRule | None:
        """The rule for an index, a find-links page or a conda channel."""
        return next((rule for rule in self.sources if rule.match.search(location)), None)

    def wheel(self, package: str) -> Wheel:
        """The wheel that a package of the vendor layer is named for."""
        return self.layer.package(package, None).wheels[0]

    def substitutes(self) -> dict[str, str]:
        """By a package of the vendor layer: ours that stands in for it where it cannot be had."""
        return {rule.package: rule.otherwise for rule in reversed(self.packages) if rule.package and rule.otherwise}

    def supplier(self, name: str) -> str | None:
        """The name of the vendor's wheel that stands for this PyPI name."""
        package = self.verdict(name, "pypi").package
        return self.wheel(package).name if package else None

    def _verdict(self, rule: Rule) -> Verdict:
        cuda_only = rule.cuda_only and rule.action != "keep"
        lack = self._lack(rule.package) if rule.package else None
        if not lack:
            return Verdict(rule.action, rule.reason, cuda_only, rule.placeholder, rule.package, rule)
        if rule.on_cpu:
            return Verdict(
                rule.action, f"that build is CUDA-only, and {lack}; this one runs on the CPU", True, rule=rule
            )
        if rule.action == "keep" and not rule.placeholder:
            return Verdict("keep", rule.reason, rule=rule)
        reason = f"{rule.reason}, but {lack}" if cuda_only else lack
        reason += f"; gfxforge's conda package {rule.otherwise} stands in for it" if rule.otherwise else ""
        return Verdict("drop", reason, cuda_only, rule.placeholder, otherwise=rule.otherwise)

    def _lack(self, package: str) -> str | None:
        if package not in self.layer.names:
            return f"the stack {self.stack.name} has no {package}"
        return self.layer.lack(package, self.processors)


@cache
def glob_pattern(globs: tuple[str, ...]) -> re.Pattern[str]:
    """Matches the normalised names that any of `globs` does."""
    return re.compile("|".join(translate(canonicalize_name(glob)) for glob in globs) or "(?!)")


def load_rules(stack: Stack, processors: Sequence[str] = ()) -> Rules:
    """The rules that hold on all of `processors`, by default on every architecture of the stack."""
    files = [_read(path, path.stat().st_mtime_ns) for path in reversed(layers("envs/rules.yaml"))]
    return Rules(files, stack, processors or [architecture.name for architecture in matrix.load().select((), stack)])


@cache
def _read(path: Path, _modified: int) -> RulesFile:
    data = read_yaml(path)
    check_version(data, 1, path)
    return validate(RulesFile, data, path)
