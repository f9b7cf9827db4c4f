"""The env that a project is built and tested in. It is locked and installed as any other, into the cache."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from pydantic import TypeAdapter
from rattler import MatchSpec
from rattler.exceptions import InvalidMatchSpecError

from gfxforge import __version__, matrix
from gfxforge.builder.prefixes import cached_channel, locked_pins
from gfxforge.conda.closure import name_of
from gfxforge.core.errors import DiskFullError, GfxforgeError, InputError, NotValidatedError
from gfxforge.core.files import locked, write_text
from gfxforge.core.findings import Finding
from gfxforge.core.paths import cache_entry
from gfxforge.core.progress import step
from gfxforge.envs.catalog import Catalog
from gfxforge.envs.spec import EnvFile
from gfxforge.install import installing, staging
from gfxforge.install.own_channel import OwnChannel
from gfxforge.install.selection import Selection
from gfxforge.lock.wishes import Granter, Wish, granting, requests_of
from gfxforge.matrix import Architecture, Stack
from gfxforge.net.download import UnreachableError
from gfxforge.net.urls import redact
from gfxforge.pins import lockfile
from gfxforge.pins.lockfile import Lock, Pins
from gfxforge.pins.variants import Variant
from gfxforge.recipes.local import LocalSource
from gfxforge.scaffold import backend, requirements
from gfxforge.scaffold.requirements import Overrides
from gfxforge.scaffold.scan import WITH_HEADERS, SourceScan

# The stack sets the versions of these, whatever a project asks for.
_OF_THE_STACK = ("torch", "torchvision", "torchaudio", "triton", "pybind11")
# The env has these as programs, and PyPI's would take their place.
_PROGRAMS = ("cmake", "ninja")
_FINDINGS = TypeAdapter(list[Finding])


class Installed(NamedTuple):
    prefix: Path
    findings: list[Finding]


@dataclass(frozen=True)
class Environment:
    architecture: Architecture
    stack: Stack
    # What it must hold.
    file: EnvFile
    # Where our own packages come from. By default they are built here.
    channel: str | None = None
    overrides: Overrides = requirements.NO_OVERRIDES
    # The tests show whether one that cannot be met mattered.
    wishes: tuple[Wish, ...] = ()
    findings: tuple[Finding, ...] = ()

    @classmethod
    def of(
        cls, architecture: Architecture, stack: Stack, scan: SourceScan, overrides: Overrides, channel: str | None
    ) -> Self:
        """The toolkit and the emulator, with those of our packages that the project's code calls for."""
        wanted = [*scan.libraries, *["triton-rocm"] * scan.triton]
        excluded = {canonicalize_name(Requirement(line).name) for line in overrides.excluded} - {"torch", "python"}
        replaced = {canonicalize_name(Requirement(line).name): line for line in overrides.replaced}
        lifted = {name: name for name in _OF_THE_STACK} | replaced | {"torch": "torch"}
        file = EnvFile(
            conda=(
                *backend.TOOLKIT,
                *backend.UNDECLARED,
                *(name for name in wanted if architecture.emulated or name in WITH_HEADERS),
            ),
            architectures=(architecture.name,),
            stacks=(stack.name,),
            runtimes=("emulator",),
            overrides=tuple(line for name, line in lifted.items() if name not in excluded),
            exclude=tuple(sorted(excluded - {*backend.UNDECLARED, *_PROGRAMS, *_OF_THE_STACK})),
        )
        return cls(architecture, stack, file, channel, overrides)

    def with_asked(self, specs: Iterable[str]) -> Self:
        """What the user names comes from conda-forge, or as with pip if it is not there."""
        file = self.file
        for spec in specs:
            if "/" in spec or spec.endswith((".whl", ".tar.gz")):
                file = file.adding("pip", str(Path(spec).resolve()) if Path(spec).exists() else spec)
            elif known := requirements.conda_names([_conda_name(spec)], self.stack):
                file = file.adding("conda", "".join(known.values()) + spec[len(name_of(spec)) :])
            else:
                file = file.adding("pip", spec)
        return replace(self, file=file)

    def with_requirements(self, wanted: Sequence[Requirement]) -> Self:
        wanted = self.overrides.apply(wanted)
        named = ((str(canonicalize_name(requirement.name)), str(requirement)) for requirement in wanted)
        wishes = [Wish("pip", name, line) for name, line in named if name not in (*_PROGRAMS, "torch", "pybind11")]
        return self._with(wishes, requirements.other_pytorch(wanted, self.stack))

    def with_modules(self, modules: Sequence[str]) -> Self:
        """For what is imported and not declared. Only conda-forge is asked: a guess is not taken from PyPI."""
        names = requirements.conda_names([module for module in modules if module[0] != "_"], self.stack).values()
        notes = (
            Finding.note("undeclared", f"{name} is imported and not declared, and was installed.") for name in names
        )
        return self._with([Wish("conda", name, name) for name in names], notes)

    def _with(self, wishes: Iterable[Wish], findings: Iterable[Finding]) -> Self:
        # What the env holds anyway needs no second prefix.
        new = (wish for wish in wishes if wish.line not in self.file.conda)
        return replace(
            self,
            wishes=tuple(dict.fromkeys([*self.wishes, *new])),
            findings=tuple(dict.fromkeys([*self.findings, *findings])),
        )

    @property
    def variant(self) -> Variant:
        return Variant(self.stack.name, self.architecture.name, "emulator")

    def install(self) -> Installed:
        """Whatever goes wrong here says nothing about the project."""
        selection = None
        try:
            selection, findings = self._locked()
            return Installed(self._installed(selection), [*self.findings, *findings])
        except (InputError, DiskFullError):
            raise
        except GfxforgeError as error:
            sources = [pin.name for pin in selection.pins.pypi if not pin.is_wheel] if selection else []
            if sources and not self.file.pip and not isinstance(error, UnreachableError):
                return self._without(sources, error).install()
            fix = "To do without a requirement, pass --exclude NAME; to replace it, --override."
            raise NotValidatedError(error.message, fix if selection and selection.pins.pypi else error.fix) from None

    def _without(self, names: Sequence[str], error: GfxforgeError) -> Self:
        """For distributions that have no wheel, and one of which does not build."""
        file = self.file.adding("exclude", *names)
        return replace(self, file=file, findings=(*self.findings, _left_out(", ".join(names), error.message)))

    def _locked(self) -> tuple[Selection, list[Finding]]:
        """The lock is kept, so that a second check needs no network."""
        base = Pins(conda=locked_pins(self.stack))
        asked = [__version__, self.file.model_dump(), self.wishes, base.model_dump()]
        folder = cache_entry("extensions", "locks", lockfile.digest([*asked, self._local_files()])[:16])
        path, notes = folder / "check.lock", folder / "findings.json"
        if notes.exists() and self._is_current(lock := lockfile.read(path)):
            findings = _FINDINGS.validate_json(notes.read_bytes())
        else:
            with step("choosing the packages that the project needs"):
                lock, findings = self._lock(Granter(_catalog(), base, path))
            write_text(path, lockfile.render(lock))
            write_text(notes, _FINDINGS.dump_json(findings).decode())
        # A lock holds no logins, so those in the requirements' URLs are given beside it.
        remote = [wish for wish in self.wishes if "://" in wish.line and "file://" not in wish.line]
        request = requests_of(granting(self.file, remote), _catalog()).of(self.variant)
        return Selection(lock, self.variant, request.locations), findings

    def _lock(self, granter: Granter) -> tuple[Lock, list[Finding]]:
        if isinstance(granted := granter.lock(self.file, self.wishes), GfxforgeError):
            if self.file.pip or not all(
                spec.startswith(("gfx-", "triton", *backend.UNDECLARED)) for spec in self.file.conda
            ):
                raise InputError(f"--with cannot be met: {granted.message}", "Check the name and version.")
            raise granted
        lock, file = granted
        return lock, [
            *(Finding.note("filtered", change) for change in requests_of(file, _catalog()).of(self.variant).changes),
            *(requirements.relaxed(wish.line, self.stack) for wish in granter.unbounded),
            *(_left_out(wish.line, error.message) for wish, error in granter.refused.items()),
        ]

    def _local_files(self) -> list[str]:
        return [LocalSource(path=Path(line)).digest() for line in self.file.pip if line.startswith("/")]

    def _is_current(self, lock: Lock) -> bool:
        current = _catalog().packages(self.variant)
        own = (pin for pin in lock.pins[self.variant].own if pin.name in current)
        return all(current[pin.name].pin.inputs == pin.inputs for pin in own)

    def _installed(self, selection: Selection) -> Path:
        held = selection.pins.model_dump(exclude={"from_conda"})
        prefix = cache_entry("extensions", "envs", lockfile.digest([held, self._local_files()])[:12])
        with locked(prefix.with_suffix(".lock"), "the project's environment"):
            if not (prefix / staging.MARKER).exists():
                installing.install(selection, prefix, OwnChannel(self.channel or str(cached_channel())))
        return prefix.resolve()


def _left_out(what: str, cause: str) -> Finding:
    message = f"{redact(what)} could not be installed, and is left out: {' '.join(cause.split())[:300]}"
    return Finding.warning("not-installed", message, "To take it from elsewhere, pass --override.")


@cache
def _catalog() -> Catalog:
    return Catalog(matrix.load())


def _conda_name(spec: str) -> str:
    try:
        return MatchSpec(spec).name.normalized
    except InvalidMatchSpecError:
        raise InputError(f"--with {spec!r} is no package spec.", "Write it as conda does: 'scipy>=1.14'.") from None
