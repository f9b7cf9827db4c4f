"""The files under `lockfiles/`. A package stands once, on one line, with the variants that hold it."""

import hashlib
import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, StringConstraints, model_validator

from gfxforge.core.documents import Model, check_version, validate
from gfxforge.core.errors import InputError
from gfxforge.core.files import read_text
from gfxforge.core.paths import layers
from gfxforge.net.condarc import CONDA_FORGE
from gfxforge.pins.variants import Variant, abbreviate

FORMAT = 1
SUFFIX = ".lock"
SUBDIRS: tuple[Literal["linux-64", "noarch"], ...] = ("linux-64", "noarch")

# These become parts of paths, URLs and other tools' files, so nothing else may stand in them.
_WORD = r"[A-Za-z0-9_][A-Za-z0-9_.+!-]*"
_FIELD = r"[A-Za-z0-9_][A-Za-z0-9_.+!]*"
_SUBDIR = "|".join(SUBDIRS)
_ARCHIVE = re.compile(rf"({_SUBDIR})/({_WORD})-({_FIELD})-({_FIELD})\.(?:conda|tar\.bz2)")
Word = Annotated[str, StringConstraints(pattern=rf"^{_WORD}$")]
Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
Url = Annotated[str, StringConstraints(pattern=r"^([a-z+]+://\S+|\$\{\w+\}\S*)$")]
VariantText = Annotated[str, AfterValidator(lambda text: str(Variant.parse(text)))]


class CondaPin(Model):
    """A file of conda-forge's, or of another channel that the env names."""

    file: Annotated[str, StringConstraints(pattern=rf"^{_ARCHIVE.pattern}$")]
    size: int
    sha256: Sha256
    channel: Word = CONDA_FORGE

    @property
    def name(self) -> str:
        return self._part(2)

    @property
    def version(self) -> str:
        return self._part(3)

    @property
    def build(self) -> str:
        return self._part(4)

    def _part(self, number: int) -> str:
        match = _ARCHIVE.fullmatch(self.file)
        assert match
        return match[number]


class WheelPin(Model):
    """A vendor's wheel inside one of our packages. It has no hash until somebody has fetched it."""

    name: Word
    version: Word
    sha256: Sha256 | None = None
    unresolved: bool = False

    @model_validator(mode="after")
    def _hashed_or_marked(self) -> Self:
        if self.unresolved == bool(self.sha256):
            raise ValueError("a wheel has either a sha256 or `unresolved = true`")
        return self


class OwnPin(Model):
    """A package from our recipes, pinned by its inputs. `build` lacks the build number, which the channel gives.

    Once it has been built, `sha256` is that of its file with the build number `number`.
    """

    name: Word
    version: Word
    build: Word
    subdir: Annotated[str, StringConstraints(pattern=rf"^({_SUBDIR})$")]
    label: Word | None = None
    inputs: Sha256
    number: NonNegativeInt = 0
    sha256: Sha256 | None = None
    wheels: tuple[WheelPin, ...] = ()


class PypiPin(Model):
    """A Python distribution: a file on an index or at `url` or `path`, a git commit, or a folder."""

    name: Word
    version: Word | None = None
    file: Word | None = None
    size: int | None = None
    sha256: Sha256 | None = None
    url: Url | None = None
    git: Url | None = None
    ref: str | None = None
    commit: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40,64}$")] | None = None
    path: str | None = None  # from the folder of the lockfile
    subdirectory: str | None = None
    editable: bool = False

    @model_validator(mode="after")
    def _pinned(self) -> Self:
        if not (self.sha256 if self.file else self.commit if self.git else self.path):
            raise ValueError("a distribution needs `file` and `sha256`, or `git` and `commit`, or `path`")
        return self

    @property
    def is_wheel(self) -> bool:
        return bool(self.file and self.file.endswith(".whl"))


class PortedPin(PypiPin):
    """A source with GPU code. It is installed as `package`, one of the lock's own, which `recipe` builds from it."""

    package: Word
    recipe: str
    toolchain: tuple[CondaPin, ...] = ()  # what it is built with, unless the catalogue is built with the same

    @property
    def source(self) -> PypiPin:
        return PypiPin(**{key: getattr(self, key) for key in PypiPin.model_fields})


class Pins(Model):
    """All that one variant holds."""

    own: tuple[OwnPin, ...] = ()
    conda: tuple[CondaPin, ...] = ()
    pypi: tuple[PypiPin, ...] = ()
    # Distributions that those under `pypi` need and that a conda package brings.
    from_conda: tuple[Word, ...] = ()
    # These two say why `own` holds what it does. They install nothing more, so a dump leaves them out.
    ported: tuple[PortedPin, ...] = Field(default=(), exclude=True)
    compile_at_import: tuple[Word, ...] = Field(default=(), exclude=True)

    @property
    def distributions(self) -> tuple[PypiPin, ...]:
        """All that was resolved as Python's, however it is installed."""
        return (*self.pypi, *(pin.source for pin in self.ported))

    def versions(self) -> dict[str, str]:
        """What a person would compare, by package."""
        packages: list[OwnPin | CondaPin] = [*self.own, *self.conda]
        from_pypi = {f"{pin.name} (PyPI)": pin.commit or pin.version or pin.path or "" for pin in self.distributions}
        return {pin.name: f"{pin.version} {pin.build}" for pin in packages} | from_pypi

    def unresolved(self) -> list[WheelPin]:
        return [wheel for pin in self.own for wheel in pin.wheels if wheel.unresolved]


class _Group(Pins):
    variants: tuple[VariantText, ...]


class _Document(Model):
    version: int
    env: Word
    request: Sha256
    checksum: Sha256
    variants: tuple[VariantText, ...]
    group: tuple[_Group, ...] = ()


@dataclass(frozen=True)
class Lock:
    path: Path
    env: str
    request: str  # the digest of what was asked for
    pins: Mapping[Variant, Pins]
    edited: bool = False

    def require_whole(self) -> Self:
        """A lock that has lost its end or a line is still valid TOML, and would install less."""
        if self.edited:
            raise InputError(
                f"{self.path} does not match its checksum: it was cut short, edited or merged since it was written.",
                f"Restore it, or run `gfxforge lock {self.env}`, which keeps the pins that still fit.",
            )
        return self


def output_path(env: str) -> Path:
    return Path("lockfiles", env + SUFFIX).absolute()


def find(env: str) -> Path | None:
    """The project's lockfile for `env`, or else the bundled one."""
    candidates = (folder / (env + SUFFIX) for folder in reversed(layers("lockfiles")))
    return next((path for path in candidates if path.is_file()), None)


def read(path: Path) -> Lock:
    try:
        data = tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a lockfile of gfxforge's: {error}.", "Restore it, or write it anew with `gfxforge lock`."
        ) from None
    check_version(data, FORMAT, path)
    document = validate(_Document, data, path)
    pins = {}
    for variant in map(Variant.parse, document.variants):
        groups = [group for group in document.group if any(Variant.parse(p).covers(variant) for p in group.variants)]
        merged = {key: _ordered(item for group in groups for item in getattr(group, key)) for key in Pins.model_fields}
        pins[variant] = Pins(**merged)
        if len(pins[variant].versions()) != sum(len(merged[key]) for key in ("own", "conda", "pypi", "ported")):
            raise InputError(f"{path} pins a package twice for {variant}.", "Restore it, or run `gfxforge lock`.")
    return Lock(path.resolve(), document.env, document.request, pins, edited=document.checksum != _checksum(data))


def render(lock: Lock) -> str:
    holders: dict[tuple[str, Any], list[Variant]] = defaultdict(list)
    for variant, pins in lock.pins.items():
        for key, items in pins:
            for item in items:
                holders[key, item].append(variant)
    groups: dict[tuple[Variant, ...], dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for (key, item), holding in holders.items():
        groups[tuple(holding)][key].append(item)
    everything = list(lock.pins)
    body = ["variants = [", *(f'  "{variant}",' for variant in everything), "]"]
    for variants in sorted(groups, key=lambda variants: (-len(variants), variants)):
        body += ["", "[[group]]", f"variants = {toml([*map(str, abbreviate(variants, everything))])}"]
        for key in (key for key in Pins.model_fields if key in groups[variants]):
            body.append(f"{key} = {toml(_ordered(groups[variants][key]))}")
    head = [f"version = {FORMAT}", f"env = {toml(lock.env)}", f"request = {toml(lock.request)}"]
    checksum = _checksum(tomllib.loads("\n".join(head + body)))
    comment = "# Written by `gfxforge lock`. A variant is STACK/ARCH/RUNTIME, and holds every group that matches it."
    return "\n".join([comment, *head, f'checksum = "{checksum}"', *body, ""])


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _checksum(data: dict[str, Any]) -> str:
    return digest({key: value for key, value in data.items() if key != "checksum"})


def _ordered(items: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(sorted(items, key=lambda item: item if isinstance(item, str) else item.name))


def toml(value: Any, indent: str = "") -> str:
    if isinstance(value, Model):
        value = value.model_dump(exclude_defaults=True)
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml(item, indent)}" for key, item in value.items()) + " }"
    if isinstance(value, list | tuple):
        if any(isinstance(item, dict | Model) for item in value):
            return "[\n" + "".join(f"{indent}  {toml(item, indent + '  ')},\n" for item in value) + f"{indent}]"
        return f"[{', '.join(map(toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
