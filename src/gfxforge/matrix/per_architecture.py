"""Options whose value may differ by architecture: `--partition gpu --partition gfx950=new`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from gfxforge.core.errors import InputError
from gfxforge.matrix import Matrix, Target


@dataclass(frozen=True)
class PerArchitecture:
    targets: list[Target]
    # By option, then by processor; None stands for the rest.
    options: dict[str, dict[str | None, str]]

    @classmethod
    def parse(cls, given: Mapping[str, Sequence[str] | None], gfx: Sequence[str], matrix: Matrix) -> Self:
        """The architectures are those in `gfx`, or else those that have a prefix of their own."""
        options = {name: _by_processor(name, texts or (), matrix) for name, texts in given.items()}
        targets = matrix.targets(gfx) or [Target(processor) for processor in options.get("prefix", ()) if processor]
        processors = [target.processor for target in targets]
        if len(set(processors)) < len(processors):
            raise InputError("--gfx names one processor twice.", "Test each of its modes in a run of its own.")
        for name, values in options.items():
            if strays := [processor for processor in values if processor not in (None, *processors)]:
                raise InputError(
                    f"--{name} names {strays[0]}, which is not among the architectures.", "Add it to --gfx."
                )
        return cls(targets, options)

    def values(self, target: Target | None, names: Iterable[str]) -> dict[str, str]:
        """The options that have a value for `target`, with `{gfx}` filled in."""
        processor = target.processor if target else None
        chosen = {name: self.options[name].get(processor, self.options[name].get(None)) for name in names}
        return {name: text.replace("{gfx}", processor or "{gfx}") for name, text in chosen.items() if text is not None}

    def prefix(self, target: Target | None) -> Path:
        if not (text := self.values(target, ["prefix"]).get("prefix")):
            raise InputError(
                f"there is no --prefix for {target or 'this run'}.", f"Add --prefix {target or 'ARCH'}=DIR."
            )
        return Path(text).expanduser().absolute()


def _by_processor(name: str, texts: Sequence[str], matrix: Matrix) -> dict[str | None, str]:
    found: dict[str | None, str] = {}
    for text in texts:
        processor, value = _split(text, matrix)
        if found.setdefault(processor, value) != value:
            raise InputError(f"--{name} has two values for {processor or 'every architecture'}.", "Give it one.")
    return found


def _split(text: str, matrix: Matrix) -> tuple[str | None, str]:
    head, equals, value = text.partition("=")
    if equals:
        try:
            return matrix.target(head).processor, value
        except InputError:
            # A path or a constraint may hold "=" too.
            if re.fullmatch(r"(gfx|mi\d)\w*", head, re.IGNORECASE):
                raise
    return None, text
