"""`matrix.yaml`, and choosing architectures and a stack from it."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from packaging.version import Version
from pydantic import Field, StringConstraints, model_validator

from gfxforge.core.documents import Model, check_version, read_yaml, validate
from gfxforge.core.errors import InputError
from gfxforge.core.paths import layers
from gfxforge.matrix.companions import UNKNOWN, Companions, Release
from gfxforge.matrix.r_torch import RTorch
from gfxforge.matrix.target import Target, is_processor

Name = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$")]
# pytorch.org has ROCm inside `torch`. AMD has it in wheels of its own, and the kernels in one for each card.
Layout = Literal["bundled", "sdk"]

_FIRST_SDK = Version("7.9")
_CARD = re.compile(r"(mi|rx|[wrv])?\d{2,4}[a-z]*")


class Architecture(Model):
    name: Annotated[str, StringConstraints(pattern=r"^gfx[0-9a-f]{3,4}$")]
    cards: tuple[str, ...] = ()
    wavefront: int
    lds_bytes: int
    min_rocm: Release
    emulated: bool = False
    extends_locks: bool = True


class Offer(Model):
    """A package of the vendor layer whose wheel serves only some architectures."""

    title: str
    wheel: str
    version: str
    architectures: tuple[str, ...]
    otherwise: str

    def lack(self, processors: Sequence[str]) -> str:
        return f"{self.title} has no build for {', '.join(processors)} (it has {', '.join(self.architectures)})"


class Stack(Model):
    """A ROCm version with its PyTorch, Python, vendors' packages and the drivers that it runs on."""

    name: Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*(-[a-z0-9_]+)*$")]
    rocm: Release
    pytorch: Release
    python: Release
    min_driver: Release | None = None
    vendor: dict[str, Offer] = Field(default_factory=dict)
    indexes: dict[Name, str] = Field(default_factory=dict)
    toolchain: dict[Name, Release] = Field(default_factory=dict)
    extends_locks: bool = True
    layout: Layout | None = None
    build: Annotated[str, StringConstraints(pattern=r"^[a-z0-9]+(\.[a-z0-9]+)*$")] | None = None
    # Its row of the matrix's table, which `load` fills in.
    companions: Companions | None = None

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def tag(self) -> str:
        """The name in a build string, which cannot hold `-`. With `_` in its place, `rocm72_*` would match it too."""
        return self.name.replace("-", "")

    @property
    def wheel_layout(self) -> Layout:
        return self.layout or ("sdk" if Version(self.rocm) >= _FIRST_SDK else "bundled")

    @property
    def rocm_release(self) -> str:
        """With three numbers, as AMD's wheels have it."""
        return ".".join([*self.rocm.split("."), "0", "0"][:3])

    @property
    def wheel_build(self) -> str:
        """What follows the `+` in the version of its `torch`."""
        return self.build or f"rocm{self.rocm_release if self.wheel_layout == 'sdk' else self.rocm}"

    def __str__(self) -> str:
        return f"{self.name} (PyTorch {self.pytorch}, Python {self.python})"

    def has(self, package: str, processor: str) -> bool:
        """False if the vendor's `package` serves only other architectures."""
        return package not in self.vendor or processor in self.vendor[package].architectures

    def supports(self, architecture: Architecture) -> bool:
        return Version(self.rocm) >= Version(architecture.min_rocm)


class Matrix(Model):
    version: int
    default_stack: str
    architectures: dict[str, Architecture]
    stacks: dict[str, Stack]
    toolchain: dict[Name, Release]
    r_torch: RTorch
    companions: dict[Release, Companions] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _tags_differ(self) -> Self:
        names: dict[str, str] = {}
        for stack in self.stacks.values():
            if (other := names.setdefault(stack.tag, stack.name)) != stack.name:
                raise ValueError(f"the stacks {other} and {stack.name} differ only by `-`, which build strings drop")
        return self

    def variables(self, stack: Stack | None = None) -> dict[str, str]:
        """What recipes may use, whatever the architecture. A stack's toolchain is laid over the common one."""
        companions = (stack or self.stack()).companions or UNKNOWN
        return self.toolchain | companions.variables() | (stack.toolchain if stack else {}) | self.r_torch.variables()

    def check_variables(self, variables: Mapping[str, str]) -> None:
        """Raises if a table rules out a build that uses these."""
        self.r_torch.check(variables)

    def require(self, package: str, stack: Stack, processors: Sequence[str]) -> None:
        """Raises if the vendor's `package` serves none of `processors`."""
        if processors and not any(stack.has(package, processor) for processor in processors):
            offer = stack.vendor[package]
            raise InputError(f"{offer.lack(processors)}.", self.instead(package, offer, processors))

    def instead(self, package: str, offer: Offer, processors: Sequence[str]) -> str:
        """What to do on cards that `offer` does not serve."""
        offering = (stack for stack in self.stacks.values() if package in stack.vendor)
        others = [other.name for other in offering if all(other.has(package, gfx) for gfx in processors)]
        return f"Use --stack {' or '.join(others)}, which has one. {offer.otherwise}" if others else offer.otherwise

    def offered(self) -> str:
        return ", ".join(map(str, self.stacks.values()))

    def stack(self, name: str | None = None) -> Stack:
        key = (name or self.default_stack).strip().lower()
        if key not in self.stacks:
            raise InputError(f"there is no stack {key!r}.", f"Choose from {self.offered()}.")
        return self.stacks[key]

    def target(self, text: str) -> Target:
        """A target ID or a card's name. The processor need not be in the matrix."""
        card = _card_key(text)
        for architecture in self.architectures.values():
            if card in map(_card_key, architecture.cards):
                return Target(architecture.name)
        try:
            Target.parse(text.partition(":")[0])
        except InputError:
            raise self._unknown(text) from None
        return Target.parse(text)

    def targets(self, arguments: Iterable[str]) -> list[Target]:
        """The targets in `--gfx` values, each of which may join several with `,` or `;`."""
        found: list[Target] = []
        for argument in arguments:
            items = [item for item in re.split("[,;]", argument) if item.strip()]
            found += map(self.target, items or [argument])
        return list(dict.fromkeys(found))

    def select(self, arguments: Iterable[str], stack: Stack) -> list[Architecture]:
        """The architectures that `--gfx` values name; with none named, all that the stack supports."""
        chosen = []
        for processor in dict.fromkeys(target.processor for target in self.targets(arguments)):
            if processor not in self.architectures:
                raise self._unknown(processor)
            architecture = self.architectures[processor]
            if not stack.supports(architecture):
                others = [other.name for other in self.stacks.values() if other.supports(architecture)]
                raise InputError(
                    f"{processor} is too new for the stack {stack.name}: "
                    f"it needs ROCm {architecture.min_rocm}, and that has {stack.rocm}.",
                    f"Use --stack {' or '.join(others)}." if others else "Add a newer stack to matrix.yaml.",
                )
            chosen.append(architecture)
        return chosen or [architecture for architecture in self.architectures.values() if stack.supports(architecture)]

    def _unknown(self, text: str) -> InputError:
        known = ", ".join(self.architectures)
        name = text.strip().lower()
        if re.match(r"(sm|compute)_?\d|\d+\.\d", name):
            return InputError(f"{text!r} is an NVIDIA architecture.", f"Choose an AMD one: {known}.")
        names = [
            *self.architectures,
            *(card.lower() for architecture in self.architectures.values() for card in architecture.cards),
        ]
        # The nearest name to a real card or processor is another card's, whose code would not load.
        real = is_processor(name) or _CARD.fullmatch(_card_key(name))
        guess = "".join(f"Did you mean {close}? " for close in difflib.get_close_matches(name, names, 1) if not real)
        cards = ", ".join(card for architecture in self.architectures.values() for card in architecture.cards)
        return InputError(
            f"unknown architecture {text!r}.",
            f"{guess}The matrix has {known}; a matrix.yaml here can add others.\nIts cards are {cards}.",
        )


def _card_key(name: str) -> str:
    return re.sub(r"amd|instinct|radeon|graphics|\bai\b|pro|[\s_-]", "", name.lower())


def load(project: Path | None = None) -> Matrix:
    """The bundled matrix, with that of `project` (by default the current directory) laid over it."""
    merged: dict[str, Any] = {}
    files = layers("matrix.yaml", project)
    for path in files:
        data = read_yaml(path)
        check_version(data, 1, path)
        merged = _overlay(merged, data)
    for section in ("architectures", "stacks"):
        if isinstance(entries := merged[section], dict):
            merged[section] = {name: _overlay(entry, {"name": name}) for name, entry in entries.items()}
    known = validate(Matrix, merged, files[-1])
    if stray := [stack.name for stack in known.stacks.values() if stack.companions]:
        raise InputError(
            f"{files[-1]}: the stack {stray[0]} has companions of its own.",
            "Put them in the table `companions`, under its PyTorch's version.",
        )
    rows = {Version(pytorch): row for pytorch, row in known.companions.items()}
    stacks = {
        name: stack.model_copy(update={"companions": rows.get(Version(stack.pytorch))})
        for name, stack in known.stacks.items()
    }
    return known.model_copy(update={"stacks": stacks})


def _overlay(base: Any, top: Any) -> Any:
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {key: _overlay(base.get(key), value) for key, value in top.items()}
    return base if top is None else top
