"""Messages that are short, and safe to print."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import get_args

from gfxforge.audit.demangle import demangle
from gfxforge.core.findings import Finding, Severity

MAX_NAME = 200


def some(items: Iterable[object], most: int = 3, total: int | None = None) -> str:
    names = list(dict.fromkeys(map(str, items)))
    more = (len(names) if total is None else total) - len(names[:most])
    return ", ".join(names[:most]) + (f" and {more} more" if more > 0 else "")


def some_symbols(mangled: Sequence[str], total: int | None = None, most: int = 5) -> str:
    distinct = list(dict.fromkeys(mangled))
    names = [name if len(name) <= MAX_NAME else f"{name[:MAX_NAME]}..." for name in demangle(distinct[:most])]
    return some(names, most, len(distinct) if total is None else total)


def printable(text: str) -> str:
    """Names come from anyone's files, and must not steer a terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def tidy(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Each finding once, the errors first."""
    clean = (replace(finding, message=printable(finding.message), fix=_lines(finding.fix)) for finding in findings)
    return tuple(sorted(dict.fromkeys(clean), key=lambda finding: get_args(Severity).index(finding.severity)))


def verdict(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    listed = ", ".join(f"{count} {severity}{'s' * (count > 1)}" for severity, count in counts.items())
    return f"{'failed' if counts['error'] else 'ok'}: {listed or 'no findings'}"
