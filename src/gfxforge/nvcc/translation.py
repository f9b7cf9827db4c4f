"""CUDA source to HIP source, token by token, with every line where it was. No file's text affects another's."""

import re
from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

from .lexer import Token, tokens
from .names import OWN, Names, Renamed

# The only strings that change: a library's file, a symbol that is looked up by name, and source for NVRTC.
_LIBRARY_FILES = {
    r"libcuda(rt)?\.so[.\d]*": "libamdhip64.so.7",
    r"libnvrtc\.so[.\d]*": "libhiprtc.so.7",
}
_LOOKS_UP_A_SYMBOL = {"dlsym", "cuGetProcAddress", "cudaGetDriverEntryPoint"}
_HOLDS_A_KERNEL = re.compile(r"\b__(global|device)__\b")
_FOR_THE_READER = {"error", "warning"}
_LONGEST_NAME = 4


class Change(NamedTuple):
    kind: str
    line: int
    text: str


class Translated(NamedTuple):
    text: str
    # Those that PyTorch's hipify would not have made.
    changes: list[Change]


def translate(text: str, names: Names) -> Translated:
    found = list(tokens(text))
    result = [token.text for token in found]
    code = list(_code(found))
    changes, calls, done = [], [""], 0
    compiles_at_run_time = "nvrtcCreateProgram" in text
    for position, index in enumerate(code):
        token, new = found[index], None
        if token.text == "unroll" and _unrolls_no_loop(found, code, position):
            new = Renamed(f"{OWN}unroll")
        elif token.kind == "name" and index >= done:
            count, new = _longest_name(found, index, names)
            done = index + count
            result[index + 1 : done] = [""] * (count - 1)
        elif token.kind == "string":
            new = _string(token.text, names, calls[-1] in _LOOKS_UP_A_SYMBOL, compiles_at_run_time)
        elif token.text == "(":
            calls.append(found[code[position - 1]].text)
        elif token.text == ")" and len(calls) > 1:
            calls.pop()
        elif token.text == "<":
            for blank in _blanks_in_a_launch(found, code, position):
                result[blank] = "\\\n" * found[blank].text.count("\n")
        if new:
            result[index] = new.text
            changes += [Change(new.kind, token.line, token.text)] * bool(new.kind)
    return Translated("".join(result), changes)


def _code(found: list[Token]) -> Iterator[int]:
    """The tokens that are neither blank nor the words of an #error."""
    on_this_line: list[str] = []
    for index, token in enumerate(found):
        if token.kind == "newline":
            on_this_line = []
        elif token.is_code and not (on_this_line[:1] == ["#"] and _FOR_THE_READER & set(on_this_line[1:2])):
            on_this_line.append(token.text)
            yield index


def _longest_name(found: list[Token], index: int, names: Names) -> tuple[int, Renamed | None]:
    """PyTorch's table has names such as `thrust::cuda`. Returns how many tokens the one at `index` takes."""
    end = index + 1
    while end + 1 < len(found) and found[end].text == "::" and found[end + 1].kind == "name":
        end += 2
    for last in range(min(end, index + 2 * _LONGEST_NAME - 1), index, -2):
        if new := names.renamed("".join(token.text for token in found[index:last])):
            return last - index, new
    return 1, None


def _string(literal: str, names: Names, is_a_symbol: bool, may_be_source: bool) -> Renamed | None:
    for pattern, file in _LIBRARY_FILES.items():
        if re.fullmatch(f'"{pattern}"', literal):
            return Renamed(f'"{file}"', "name")
    if not (is_a_symbol or (may_be_source and _HOLDS_A_KERNEL.search(literal))):
        return None

    def for_hip(match: re.Match[str]) -> str:
        # HIP's compiler lacks the layer's headers. Code that names a warp then fails there, and does not get 64 lanes.
        new = names.renamed(match[0])
        return new.text if new and new.kind == "warp" else names.hipify.get(match[0], match[0])

    return Renamed(re.sub(r"\w+", for_hip, literal))


def _unrolls_no_loop(found: list[Token], code: list[int], position: int) -> bool:
    """nvcc ignores such a `#pragma unroll`, and clang refuses it. One before an #if or #endif is taken on trust."""
    if [found[index].text for index in code[max(position - 2, 0) : position]] != ["#", "pragma"]:
        return False
    end = next((index for index in range(code[position], len(found)) if found[index].kind == "newline"), len(found))
    after = [found[index].text for index in code[bisect(code, end) :][:3]]
    return after == ["#", "pragma", "unroll"] or (bool(after) and after[0] not in ("#", "for", "while", "do"))


def _blanks_in_a_launch(found: list[Token], code: list[int], position: int) -> Iterator[int]:
    """nvcc takes blanks between the brackets of a launch, and Visual Studio's formatter puts them there."""

    def texts(start: int, count: int) -> str:
        return "".join(found[index].text for index in code[start : start + count])

    if texts(position, 3) != "<<<" or found[code[position - 1]].text == "operator":
        return
    for end in range(position + 3, len(code)):
        if found[code[end]].text == ";":
            return
        if texts(end, 4) == ">>>(":
            for first in (position, end):
                yield from (index for index in range(code[first], code[first + 2]) if not found[index].is_code)
            return
