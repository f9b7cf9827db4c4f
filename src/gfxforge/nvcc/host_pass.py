"""Kernels in the host's pass, where nvcc checks the names in a template's body but does not instantiate it.

So a template may use what exists only under `__CUDA_ARCH__`. clang would instantiate it, and fail.
"""

from collections.abc import Iterator

from .lexer import Token, tokens

_KERNEL = ["__attribute__", "(", "(", "global", ")", ")"]
_BEFORE_A_BODY = {")", "void", "noexcept"}
_DEPTH = {"(": 1, "{": 1, ")": -1, "}": -1}


def with_kernels_discarded(text: str) -> str:
    """`text` has its macros expanded. Every line stays where it was."""
    found = list(tokens(text))
    result, code = [token.text for token in found], list(_outside_directives(found))
    words = [result[index] for index in code]
    for start, word in enumerate(words):
        if word == _KERNEL[0] and words[start : start + len(_KERNEL)] == _KERNEL and (body := _body(words, start)):
            result[code[body[0]]] = "{ if constexpr (false) {"
            result[code[body[1]]] = "} }"
    return "".join(result)


def _outside_directives(found: list[Token]) -> Iterator[int]:
    first = ""
    for index, token in enumerate(found):
        if token.kind == "newline":
            first = ""
        elif token.is_code and (first := first or token.text) != "#":
            yield index


def _body(words: list[str], start: int) -> tuple[int, int] | None:
    """The places of its braces. A declaration has none, and other braces before them leave the kernel as it is."""
    depth, opening = 0, None
    for place in range(start, len(words)):
        if not depth and words[place] in (";", "{"):
            if words[place] == ";" or words[place - 1] not in _BEFORE_A_BODY:
                return None
            opening = place
        depth += _DEPTH.get(words[place], 0)
        if opening and not depth:
            return opening, place
    return None
