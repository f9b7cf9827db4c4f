"""Making a list of dependencies fit for ROCm, by the rules in `envs/rules.yaml`."""

from collections.abc import Iterable
from pathlib import Path

from gfxforge.core.errors import InputError
from gfxforge.filter.detect import format_of
from gfxforge.filter.entries import Change, Dependencies, Entry, EntryFilter
from gfxforge.filter.requirements import filter_line, reading
from gfxforge.filter.rules import Ecosystem, Rules, Verdict, load_rules

__all__ = [
    "Change",
    "Dependencies",
    "Entry",
    "Rules",
    "Verdict",
    "filter_entries",
    "filter_file",
    "load_rules",
    "read_dependencies",
]


def filter_file(path: Path, rules: Rules) -> tuple[str, Dependencies]:
    """The file's filtered text, in the format that it came in, and what it lists."""
    if path.suffix.lower() == ".py":
        raise InputError(f"{path} is a program, which is not run.", "Filter the requirements.txt that it reads.")
    sieve = EntryFilter(rules, fit=True)
    with reading(path, sieve) as text:
        result = format_of(text)(text, sieve)
    sieve.warn_of_clashes()
    for url in sieve.take_missing_indexes():
        sieve.found.warnings.append(f"{path} cannot name indexes: install it with --extra-index-url {url}")
    return result, sieve.found


def read_dependencies(path: Path, rules: Rules) -> Dependencies:
    """Everything that a file and its includes require, filtered."""
    found = filter_file(path, rules)[1]
    if not found.complete:
        raise InputError(
            f"{path} has dependencies that cannot be listed: it includes a file by URL.",
            "Put them in a local requirements.txt.",
        )
    return found


def filter_entries(
    texts: Iterable[str], ecosystem: Ecosystem, rules: Rules, origin: str, *, fit: bool = False
) -> Dependencies:
    """The same for match specs, or for lines of a requirements file. Their bounds stand, unless they are to `fit`."""
    sieve = EntryFilter(rules, fit=fit)
    for text in texts:
        if ecosystem == "conda":
            sieve.conda(text, origin)
        else:
            filter_line(text, origin, sieve)
    return sieve.found
