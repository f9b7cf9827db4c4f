"""Making a list of dependencies fit for ROCm, by the rules in `envs/rules.yaml`."""

from collections.abc import Iterable
from pathlib import Path

from gfxforge.core.errors import InputError
from gfxforge.filter.detect import format_of
from gfxforge.filter.entries import CudaBuild, Dependencies, Entry, EntryFilter, Index
from gfxforge.filter.requirements import filter_line, reading
from gfxforge.filter.rules import Ecosystem, Rules, load_rules
from gfxforge.filter.setup_py import read_setup_py

__all__ = [
    "CudaBuild",
    "Dependencies",
    "Entry",
    "Index",
    "Rules",
    "filter_entries",
    "filter_file",
    "load_rules",
    "read_dependencies",
]


def filter_file(path: Path, rules: Rules) -> tuple[str, Dependencies]:
    """The file's filtered text, in the format that it came in, and what it lists."""
    result, entry_filter = _filtered(path, EntryFilter(rules, fit=True))
    # uv, Poetry and pixi stop at the first index that has a name, and pip does not.
    if entry_filter.has_rocm_beside_pypi and path.suffix.lower() != ".toml":
        result, entry_filter = _filtered(path, EntryFilter(rules, fit=True, exact=True))
    return result, entry_filter.found


def read_dependencies(path: Path, rules: Rules) -> Dependencies:
    """Everything that a file and its includes require, filtered."""
    if path.name == "setup.py":
        entry_filter = EntryFilter(rules, fit=True)
        with reading(path, entry_filter) as text:
            read_setup_py(text, entry_filter)
        entry_filter.warn_of_clashes()
        return entry_filter.found
    found = _filtered(path, EntryFilter(rules, fit=True))[1].found
    if not found.complete:
        raise InputError(
            f"{path} has dependencies that cannot be listed: it includes a file by URL.",
            "Put them in a local requirements.txt.",
        )
    return found


def _filtered(path: Path, entry_filter: EntryFilter) -> tuple[str, EntryFilter]:
    if path.suffix.lower() == ".py":
        raise InputError(f"{path} is a program, which is not run.", "Filter the requirements.txt that it reads.")
    with reading(path, entry_filter) as text:
        result = format_of(text)(text, entry_filter)
    entry_filter.warn_of_clashes()
    for url in entry_filter.take_missing_indexes():
        entry_filter.found.warnings.append(f"{path} cannot name indexes: install it with --extra-index-url {url}")
    return result, entry_filter


def filter_entries(
    texts: Iterable[str], ecosystem: Ecosystem, rules: Rules, origin: str, *, fit: bool = False
) -> Dependencies:
    """The same for match specs, or for lines of a requirements file. Their bounds stand, unless they are to `fit`."""
    entry_filter = EntryFilter(rules, fit=fit)
    for text in texts:
        if ecosystem == "conda":
            entry_filter.conda(text, origin)
        else:
            filter_line(text, origin, entry_filter)
    return entry_filter.found
