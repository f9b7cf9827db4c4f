"""The files under `envs/`: what an environment should hold."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from pydantic import BeforeValidator, StringConstraints

from gfxforge.core.documents import Model, check_version, read_yaml, validate
from gfxforge.core.errors import InputError
from gfxforge.core.files import read_text
from gfxforge.core.paths import layers
from gfxforge.matrix import Matrix, Stack
from gfxforge.pins.variants import EVERYWHERE, RUNTIMES, Runtime, Variant

FORMAT = 1
MAX_EXTENDS = 16
NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,63}")
_RULES = "rules"  # the filter's file lies among the envs
_TITLES = {"pytorch": "PyTorch", "python": "Python"}

T = TypeVar("T")


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value or []


def _as_glibc(value: Any) -> Any:
    text = f"{value:.2f}" if isinstance(value, float) else value  # YAML reads 2.30 as 2.3
    if text is not None and not (re.fullmatch(r"2\.\d\d", str(text)) and str(text) >= "2.17"):
        raise ValueError('write a version from "2.17" on, as `ldd --version` prints it')
    return text


def _as_day(value: Any) -> Any:
    try:
        return value if value is None else date.fromisoformat(str(value)).isoformat()  # YAML may have read a date
    except ValueError:
        raise ValueError("write a day as 2024-03-31") from None


Line = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00-\x1f]+$")]
Several = Annotated[tuple[T, ...], BeforeValidator(_as_list)]


class EnvFile(Model):
    version: int = FORMAT
    summary: Line | None = None
    extends: Line | None = None
    conda: Several[Line] = ()
    pip: Several[Line] = ()
    requirements: Several[Line] = ()
    channels: Several[Line] = ()
    where_available: Several[Line] = ()
    architectures: Several[Line] = ()
    stacks: Several[Line] = ()
    runtimes: Several[Runtime] = ()
    gpu: bool | None = None
    pixi: Line | None = None
    pytorch: Line | None = None
    python: Line | None = None
    overrides: Several[Line] = ()
    exclude: Several[Line] = ()
    public: Several[Line] = ()
    accept_cpu: Several[Line] = ()
    glibc: Annotated[str | None, BeforeValidator(_as_glibc)] = None
    as_of: Annotated[str | None, BeforeValidator(_as_day)] = None

    def adding(self, key: str, *lines: str) -> Self:
        return self.model_copy(update={key: (*getattr(self, key), *lines)})


@dataclass(frozen=True)
class Env:
    name: str
    path: Path
    file: EnvFile
    parent: "Env | None"

    @property
    def lineage(self) -> list["Env"]:
        """The envs that this one extends, the oldest first, and itself."""
        return [*(self.parent.lineage if self.parent else []), self]

    @property
    def gpu(self) -> bool:
        return self.file.gpu if self.file.gpu is not None else not self.parent or self.parent.gpu

    def stacks(self, matrix: Matrix) -> list[Stack]:
        """Those that `stacks`, `pytorch` and `python` leave."""
        stacks = [matrix.stack(name) for name in self._narrowed("stacks") or matrix.stacks]
        asked = {key: bound for key in ("pytorch", "python") if (bound := self.bound(key))}
        fitting = [stack for stack in stacks if all(self._allows(key, stack) for key in asked)]
        if not fitting:
            wanted = " and ".join(f"{_TITLES[key]} {bound}" for key, bound in asked.items())
            among = f" among {', '.join(stack.name for stack in stacks)}" if self.names("stacks") else ""
            raise InputError(
                f"{self.path}: no stack{among} has {wanted}.",
                f"There are {matrix.offered()}.\nA matrix.yaml here can add others.",
            )
        return fitting

    def bound(self, key: str) -> str | None:
        """Its `pytorch`, `python`, `glibc` or `as_of`, or that of the nearest env that it extends."""
        return next((bound for env in reversed(self.lineage) if (bound := getattr(env.file, key))), None)

    def names(self, key: str) -> bool:
        """Whether it lists its `stacks`, `architectures` or `runtimes`, instead of leaving them to the matrix."""
        return bool(self._narrowed(key))

    def _allows(self, key: str, stack: Stack) -> bool:
        bound = (self.bound(key) or "").removeprefix("v")
        if re.fullmatch(r"\d+(\.\d+)*(\.\*)?", bound):
            # A stack sets no more than two numbers of Python's version.
            numbers = bound.removesuffix(".*").split(".")[: 2 if key == "python" else None]
            bound = f"=={'.'.join(numbers)}.*"
        try:
            return SpecifierSet(bound).contains(getattr(stack, key))
        except InvalidSpecifier:
            raise InputError(
                f"{self.path}: {key}: {bound!r} is no version.", 'Write it as "2.13" or ">=2.12".'
            ) from None

    def variants(self, matrix: Matrix) -> list[Variant]:
        if not self.gpu:
            return [EVERYWHERE]
        stacks = self.stacks(matrix)
        wanted = {target.processor for target in matrix.targets(self._narrowed("architectures"))}
        runtimes = [runtime for runtime in RUNTIMES if runtime in (self._narrowed("runtimes") or RUNTIMES)]
        found = [
            Variant(stack.name, architecture.name, runtime)
            for runtime in runtimes
            for stack in stacks
            for architecture in matrix.select([], stack)
            if not wanted or architecture.name in wanted
        ]
        # The matrix says why an architecture that was asked for has no variant.
        matrix.select(wanted - {variant.gfx for variant in found}, stacks[0])
        # A variant needs a vendor's build of each package that is not under `where_available`.
        names = [name for env in self.lineage for spec in env.file.conda for name in NAME.findall(spec.lower())[:1]]
        served = [
            variant for variant in found if all(matrix.stack(variant.stack).has(name, variant.gfx) for name in names)
        ]
        for variant in found:
            if not served or variant.gfx in wanted - {variant.gfx for variant in served}:
                for name in names:
                    matrix.require(name, matrix.stack(variant.stack), [variant.gfx])
        return list(dict.fromkeys(served))

    def _narrowed(self, key: str) -> Sequence[str]:
        return next((values for env in reversed(self.lineage) if (values := getattr(env.file, key))), ())


def files(folders: Sequence[Path] | None = None) -> dict[str, Path]:
    """Every env's file by its name. The project's hide the bundled ones."""
    found = (
        path
        for folder in (layers("envs") if folders is None else folders)
        for path in sorted(folder.glob("*.y*ml"))
        if not path.name.startswith(".")
    )
    return {path.stem.lower(): path for path in found if path.stem != _RULES}


def local_names() -> list[str]:
    """The envs of the project in the current directory, which may keep conda's environment files in that folder too."""
    found = files([Path("envs")])
    return [name for name, path in found.items() if not re.search(r"(?m)^dependencies:", read_text(path))]


def load(name: str) -> Env:
    """The env called `name`, or the one in that file."""
    if name.endswith((".yaml", ".yml")):
        return _load(Path(name).resolve(), ())
    return _load(_find(name, files(), "there is no env"), ())


def _find(name: str, known: dict[str, Path], complaint: str) -> Path:
    key = name.strip().lower()
    if key not in known:
        guess = "".join(f"Did you mean {close}? " for close in difflib.get_close_matches(key, known, 1))
        raise InputError(f"{complaint} {name!r}.", f"{guess}Choose from {', '.join(known)}, or write envs/NAME.yaml.")
    return known[key]


def _load(path: Path, children: tuple[Path, ...]) -> Env:
    if path in children:
        circle = " -> ".join(file.stem for file in (*children, path))
        raise InputError(f"{children[-1]}: envs extend each other in a circle: {circle}.", "Remove one `extends`.")
    if len(children) > MAX_EXTENDS:
        raise InputError(f"{children[0]}: `extends` goes deeper than the limit of {MAX_EXTENDS}.", "Merge some envs.")
    name = path.stem.lower()
    if not NAME.fullmatch(name):
        raise InputError(f"{path}: {name!r} cannot name an env.", "Use up to 64 letters, digits, '-', '_' and '.'.")
    data = read_yaml(path)
    if isinstance(data, dict) and "dependencies" in data:
        raise InputError(
            f"{path} is a conda environment file, not an env of gfxforge's.",
            "Keep it outside envs/, and name it under `requirements:` in envs/NAME.yaml.",
        )
    if isinstance(data, dict) and "version" in data:
        check_version(data, FORMAT, path)
    file = validate(EnvFile, data, path)
    parent = None
    if file.extends:
        # A project's env may extend the bundled one that it hides.
        known = files(layers("envs")[:1]) if file.extends.lower() == name else files()
        parent = _load(_find(file.extends, known, f"{path} extends an env that does not exist:"), (*children, path))
    return Env(name, path, file, parent)
