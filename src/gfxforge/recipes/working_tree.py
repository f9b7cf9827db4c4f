"""The files that make up a project's working tree, committed or not."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gfxforge.core import process
from gfxforge.core.errors import InputError
from gfxforge.core.paths import cache_root

MAX_FILES = 200_000
_HISTORY = {".git", ".hg", ".svn"}
# Tools' folders, by name; and by a file that marks an environment, a cache, a build folder or a conda channel.
_TOOLS = {
    *("__pycache__", "node_modules", "_skbuild", ".eggs", ".tox", ".nox", ".pixi", ".cache", ".ccache"),
    *(".hypothesis", ".ipynb_checkpoints", ".idea", ".vscode"),
}
_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt", ".ninja_log", "noarch/repodata.json")
_OUTPUT_SUFFIXES = (".so", ".o", ".pyc", "~", ".swp")  # a project's own tests may have a file called .orig or .bak
_REPORTS = {"report.json", "junit.xml"}


@dataclass(frozen=True)
class _Listing:
    """What git says of a folder: its files that are not ignored, those that are tracked, and the folders above both."""

    known: set[Path]
    tracked: set[Path]


def files(tree: Path, with_ignored_tests: bool = False) -> list[Path]:
    """Linked folders, submodules and nested clones are followed. What git ignores, or a tool has made, is left out.

    `with_ignored_tests` adds what pytest would use whatever git says: Python files, and all in a folder of tests.
    """
    found = []
    for file in _walk(tree, tree, _listing(tree), (tree.resolve(),), with_ignored_tests, among_tests=False):
        found.append(file)
        if len(found) > MAX_FILES:
            fix = "Name the project's own folder, or have git ignore its data."
            raise InputError(f"{tree} has more than the limit of {MAX_FILES} files.", fix)
    return sorted(found)


def _walk(
    tree: Path, folder: Path, git: _Listing | None, above: tuple[Path, ...], wants_tests: bool, among_tests: bool
) -> Iterator[Path]:
    entries = [entry for entry in folder.iterdir() if entry.name not in _HISTORY]
    among_tests |= folder != tree and any(_is_test(entry.name) for entry in entries)
    for entry in entries:
        ignored, tracked = bool(git and entry not in git.known), bool(git and entry in git.tracked)
        if not os.access(entry, os.R_OK) and (ignored or not entry.exists()):
            continue
        if entry.is_file():
            wanted = not ignored or (wants_tests and (among_tests or entry.suffix == ".py"))
            if wanted and (tracked or not entry.name.endswith(_OUTPUT_SUFFIXES)):
                yield entry
        elif entry.is_dir() and (real := entry.resolve()) not in above and not _is_output(entry, tree, tracked):
            if ignored and not (wants_tests and (among_tests or not entry.is_symlink())):
                continue
            # git lists these as one entry, and knows nothing of what is in them.
            apart = entry.is_symlink() or (entry / ".git").exists()
            inner = _listing(entry) if apart and not ignored else git
            yield from _walk(tree, entry, inner, (*above, real), wants_tests, among_tests)


def _is_test(name: str) -> bool:
    return name.endswith("_test.py") or name == "conftest.py" or (name.startswith("test") and name.endswith(".py"))


def _is_output(folder: Path, tree: Path, tracked: bool) -> bool:
    place = folder.relative_to(tree).parts
    # A recipe and a lock hold the digest of the tree, and so cannot be a part of it.
    if (place[0], len(place)) == ("recipes", 2) and (folder / "sources.yaml").exists():
        return True
    if place == ("lockfiles",) and any(folder.glob("*.lock")):
        return True
    if folder.name.endswith(".egg-info") or folder.resolve() == cache_root().resolve():
        return True
    if tracked:
        return False
    if folder.name in _TOOLS or any(os.path.lexists(folder / mark) for mark in _MARKS):
        return True
    names = {entry.name for entry in folder.iterdir()}
    if place == ("build",):
        return any(name.startswith(("lib.", "temp.", "bdist.", "cp3")) or name == "lib" for name in names)
    return place == ("dist",) or names >= _REPORTS


def _listing(folder: Path) -> _Listing | None:
    """None outside a repository, and in a folder that its repository ignores whole."""
    if not shutil.which("git"):
        return None
    tracked, others = (_listed(folder, options) for options in (["--cached"], ["--others", "--exclude-standard"]))
    return _Listing(tracked | others, tracked) if tracked or others else None


def _listed(folder: Path, options: list[str]) -> set[Path]:
    names = [
        Path(name) for name in process.run(["git", "ls-files", "-z", *options], cwd=folder).stdout.split("\0") if name
    ]
    return {folder / part for part in {part for name in names for part in (name, *name.parents)}}
