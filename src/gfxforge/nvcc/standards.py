"""Which C++ standard a file is compiled under, where the project's and PyTorch's differ."""

import re
from pathlib import Path

from ..hipcc.invocation import Invocation
from ..hipcc.preprocessed import Preprocessed

# rocPRIM and Thrust need it.
OLDEST = 17
_STANDARD = re.compile(r"-std=(?:c|gnu)\+\+(\w+)")
_YEARS = {"98": 0, "03": 3, "0x": 11, "1y": 14, "1z": 17, "2a": 20, "2b": 23, "2c": 26}
_PYTORCHS = re.compile(r"(.*/include)/(?:ATen|c10|torch)/")
# What C++20 added to the language, and to namespace std, that older code is apt to have defined for itself.
_NEW_IN_20 = re.compile(
    r"error[: ].*(?:\n.*){0,2}?\b(lerp|midpoint|span|bit_cast|bit_width|bit_ceil|bit_floor|popcount|rotl|rotr|ssize"
    r"|identity|type_identity|remove_cvref(?:_t)?|numbers|ranges|endian|barrier|concept|requires|consteval|constinit"
    r"|char8_t|integral|floating_point|erase_if)\b"
)


def asked(invocation: Invocation) -> int:
    named = [match[1] for option in invocation.options if (match := _STANDARD.fullmatch(option[0]))]
    return _YEARS.get(named[-1], int(named[-1]) if named[-1].isdigit() else 20) if named else OLDEST


def least(unit: Preprocessed, include: Path) -> int:
    """`include` has PyTorch's headers, which say what they need."""
    header = include / "ATen/ATen.h"
    if not (header.exists() and any(_PYTORCHS.match(file) and "/libexec/" not in file for file in unit.files)):
        return OLDEST
    match = re.search(r"__cplusplus < 20(\d\d)", header.read_text())
    return int(match[1]) if match else OLDEST


def under(year: int, invocation: Invocation) -> Invocation:
    return invocation.without("-std=").adding(f"-std=c++{year}")


def clash_with_20(invocation: Invocation, said: str) -> str | None:
    clash = _NEW_IN_20.search(said) if asked(invocation) == 20 else None
    return clash[1] if clash else None
