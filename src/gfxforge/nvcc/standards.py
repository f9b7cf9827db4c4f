"""Which C++ standard a file is compiled under, where the project's and PyTorch's differ."""

import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from ..hipcc.programs import ProgramFailedError

# `gfxforge check` knows a line that begins so for a lack of ours, and no fault of the project's.
UNSUPPORTED = "gfxforge compiler: unsupported:"
_STANDARD = re.compile(r"-std=(?:c|gnu)\+\+(\w+)")
_YEARS = {"98": 0, "03": 3, "0x": 11, "1y": 14, "1z": 17, "2a": 20, "2b": 23, "2c": 26}
# What C++20 added to the language, and to namespace std, that older code is apt to have defined for itself.
_NEW_IN_20 = re.compile(
    r"error[: ].*(?:\n.*){0,2}?\b(lerp|midpoint|span|bit_cast|bit_width|bit_ceil|bit_floor|popcount|rotl|rotr|ssize"
    r"|identity|type_identity|remove_cvref(?:_t)?|numbers|ranges|endian|barrier|concept|requires|consteval|constinit"
    r"|char8_t|integral|floating_point|erase_if)\b"
)


def least_for_pytorch(include: Path) -> int:
    header = include / "ATen/ATen.h"
    match = header.exists() and re.search(r"__cplusplus < 20(\d\d)", header.read_text())
    return int(match[1]) if match else 17


def compile_under(least: int, flags: list[str], compile_with: Callable[[list[str]], None]) -> None:
    """Raises the standard to `least`, and goes back to C++17 if it is C++20 that the code clashes with."""
    named = [match[1] for flag in flags if (match := _STANDARD.fullmatch(flag))]
    asked = _YEARS.get(named[-1], int(named[-1]) if named[-1].isdigit() else 20) if named else 17
    others = [flag for flag in flags if not _STANDARD.fullmatch(flag)]
    status, said = _captured(compile_with, flags if asked >= least else [*others, f"-std=c++{least}"])
    if status and max(asked, least) == 20 and (clash := _NEW_IN_20.search(said)):
        if least > 17:
            said += f"{UNSUPPORTED} `{clash[1]}` may clash with C++20's, and this PyTorch's headers need C++20.\n"
        elif not _captured(compile_with, [*others, "-std=c++17", "-Wno-c++20-extensions"])[0]:
            status, said = 0, f"note: compiled as C++17, as the code's `{clash[1]}` clashes with C++20's.\n"
    print(said, end="", file=sys.stderr, flush=True)
    if status:
        raise ProgramFailedError(status)


def _captured(compile_with: Callable[[list[str]], None], flags: list[str]) -> tuple[int, str]:
    with tempfile.TemporaryFile("w+", errors="replace") as file:
        terminal, status = os.dup(2), 0
        os.dup2(file.fileno(), 2)
        try:
            compile_with(flags)
        except ProgramFailedError as failure:
            status = failure.status
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)
        file.seek(0)
        return status, file.read()
