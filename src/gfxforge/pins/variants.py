"""What an env is locked for: a stack, an architecture and a runtime."""

import itertools
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple, Self, get_args

Runtime = Literal["emulator", "rocm"]
RUNTIMES: tuple[Runtime, ...] = get_args(Runtime)
ANY = "*"


class Variant(NamedTuple):
    """A variant, or with `*` in some fields a pattern for several."""

    stack: str
    gfx: str
    runtime: str

    @classmethod
    def parse(cls, text: str) -> Self:
        fields = text.split("/")
        if len(fields) != len(cls._fields):
            raise ValueError(f"{text!r} is not STACK/ARCH/RUNTIME")
        return cls(*fields)

    def __str__(self) -> str:
        return "/".join(self)

    def covers(self, other: "Variant") -> bool:
        return all(ours in (ANY, theirs) for ours, theirs in zip(self, other, strict=True))


# The only variant of an env that has nothing to do with a GPU.
EVERYWHERE = Variant(ANY, ANY, ANY)


def abbreviate(chosen: Collection[Variant], among: Sequence[Variant]) -> list[Variant]:
    """A few patterns that cover `chosen` and nothing else of `among`."""

    def covered(pattern: Variant) -> set[Variant]:
        return set(filter(pattern.covers, among))

    exact = [pattern for pattern in _patterns(chosen) if covered(pattern) <= set(chosen)]
    left, found = set(chosen), []
    while left:
        best = max(exact, key=lambda pattern: (len(covered(pattern) & left), pattern.count(ANY)))
        found.append(best)
        left -= covered(best)
    return sorted(found)


def _patterns(variants: Iterable[Variant]) -> list[Variant]:
    choices = (itertools.product(*((field, ANY) for field in variant)) for variant in variants)
    return sorted({Variant(*fields) for fields in itertools.chain.from_iterable(choices)})
