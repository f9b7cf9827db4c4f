"""Target IDs, such as `gfx942:sramecc+:xnack-`, and which code loads on which device."""

import re
from dataclasses import dataclass
from typing import Self

from gfxforge.core.errors import InputError

# From "AMDGPU Generic Processors" in LLVM's AMDGPUUsage.
GENERIC_PROCESSORS = {
    "gfx9-generic": ("gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"),
    "gfx9-4-generic": ("gfx942", "gfx950"),
    "gfx10-1-generic": ("gfx1010", "gfx1011", "gfx1012", "gfx1013"),
    "gfx10-3-generic": ("gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"),
    "gfx11-generic": ("gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"),
    "gfx12-generic": ("gfx1200", "gfx1201"),
}

_PROCESSOR = re.compile(r"gfx(?:[6-9]|1\d)\d[0-9a-f]|gfx\d+(?:-\d+)?-generic")
_FEATURE = re.compile(r"(sramecc|xnack)([+-])")


def is_processor(name: str) -> bool:
    """Whether `name` has the form of an AMD processor's."""
    return bool(_PROCESSOR.fullmatch(name))


@dataclass(frozen=True)
class Target:
    """A processor and its features. A feature that is None is not stated, and means either mode."""

    processor: str
    sramecc: bool | None = None
    xnack: bool | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        processor, *features = text.strip().lower().split(":")
        if not _PROCESSOR.fullmatch(processor):
            raise InputError(f"{text!r} is not an AMD target ID.", "Write it as gfx942 or gfx942:sramecc+:xnack-.")
        modes: dict[str, bool] = {}
        for feature in features:
            match = _FEATURE.fullmatch(feature)
            if not match or match[1] in modes:
                raise InputError(
                    f"{text!r} has an unknown or repeated feature, {feature!r}.",
                    "The features are sramecc and xnack, each at most once and followed by + or -.",
                )
            modes[match[1]] = match[2] == "+"
        return cls(processor, **modes)

    def __str__(self) -> str:
        modes = (("sramecc", self.sramecc), ("xnack", self.xnack))
        return self.processor + "".join(f":{name}{'+' if on else '-'}" for name, on in modes if on is not None)

    def runs_on(self, device: "Target") -> bool:
        """Whether code for this target can load on `device`, in some mode that `device` leaves open."""
        if device.processor not in (self.processor, *GENERIC_PROCESSORS.get(self.processor, ())):
            return False
        pairs = ((self.sramecc, device.sramecc), (self.xnack, device.xnack))
        return all(ours is None or theirs is None or ours == theirs for ours, theirs in pairs)
