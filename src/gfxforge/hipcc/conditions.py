"""The simplest of the preprocessor's conditions: whether one macro is defined."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_DIRECTIVE = re.compile(r"#\s*(if|ifdef|ifndef|elif|else|endif)\b\s*(.*)")
_IS_DEFINED = re.compile(r"(!?)\s*defined\s*\(?\s*(\w+)\s*\)?")
# Names that no compiler or header of ours defines. Any other that the command line lacks could be either.
_NEVER_PREDEFINED = re.compile(r"_WIN32|_WIN64|WIN32|_MSC_VER|__APPLE__|WITH_[A-Z_]+|\w+_EXPORTS")

# True, False, or None for what may go either way.
Truth = bool | None


@dataclass
class Conditions:
    defined: dict[str, Truth]

    def taken(self, lines: Iterable[str]) -> Iterator[tuple[str, bool]]:
        """The lines that may be compiled, each with whether it certainly is."""
        # For each open #if: the conditions of its branches so far.
        stack: list[list[Truth]] = []
        for line in lines:
            directive = _DIRECTIVE.match(line)
            word, rest = directive.groups() if directive else ("", "")
            if word.startswith("if"):
                stack.append([])
            if not directive or not stack:
                if all(branches[-1] is not False and True not in branches[:-1] for branches in stack):
                    yield line, all(None not in branches for branches in stack)
            elif word == "endif":
                stack.pop()
            else:
                start = {"ifdef": "defined ", "ifndef": "!defined ", "else": "1"}.get(word, "")
                stack[-1].append(self._holds(start + rest))

    def _holds(self, condition: str) -> Truth:
        if condition in ("0", "1"):
            return condition == "1"
        if not (match := _IS_DEFINED.fullmatch(condition)):
            return None
        defined = self.defined.get(match[2], False if _NEVER_PREDEFINED.fullmatch(match[2]) else None)
        return None if defined is None else defined != bool(match[1])
