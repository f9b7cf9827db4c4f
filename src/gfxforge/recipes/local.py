"""A source on this machine: a project's working tree, or an archive."""

import hashlib
import os
import re
import shutil
from pathlib import Path

from gfxforge.core import process
from gfxforge.core.documents import Model
from gfxforge.core.errors import InputError
from gfxforge.core.files import sha256_of

MAX_FILES = 200_000
# What builds and gfxforge itself leave at the top of a project, and what they leave anywhere.
_OUTPUT_AT_TOP = {"build", "dist", "channel", "test-report", "recipes", "lockfiles"}
_OUTPUT_SUFFIXES = (".so", ".o", ".pyc", ".egg-info", "__pycache__")
# What editors, patch and Windows leave beside a file.
_LITTER = re.compile(r".*(~|\.(bak|orig|rej|sw[op])|:Zone\.Identifier)|#.*#|Thumbs\.db", re.DOTALL)


class LocalSource(Model):
    path: Path

    def files(self) -> list[Path]:
        """The archive, or the files of the tree that git does not ignore, committed or not, less build output."""
        if self.path.is_file():
            return [self.path]
        if not self.path.is_dir():
            raise InputError(
                f"the source {self.path} does not exist.", "Correct the path in the recipe's sources.yaml."
            )
        names = _known_to_git(self.path) or _all_files(self.path)
        return [self.path / name for name in sorted(names) if not _is_output(name) and (self.path / name).is_file()]

    def digest(self) -> str:
        lines = (f"{file.relative_to(self.path)} {sha256_of(file)}\n" for file in self.files())
        return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()

    def copy_to(self, target: Path) -> None:
        for file in self.files():
            copy = target / file.relative_to(self.path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
            copy.chmod(0o755 if os.access(file, os.X_OK) else 0o644)

    @property
    def staged_name(self) -> str:
        return self.path.name if self.path.is_file() else "tree"

    def stage(self, folder: Path) -> None:
        self.copy_to(folder / self.staged_name)


def is_litter(name: str) -> bool:
    return bool(_LITTER.fullmatch(name))


def _is_output(name: Path) -> bool:
    if name.name.endswith(("~", ".swp")):  # a project's own tests may have a file called .orig or .bak
        return True
    return name.parts[0] in _OUTPUT_AT_TOP or any(part.endswith(_OUTPUT_SUFFIXES) for part in name.parts)


def _known_to_git(tree: Path) -> set[Path]:
    if not shutil.which("git"):
        return set()
    listings = (["--cached", "--recurse-submodules"], ["--others", "--exclude-standard"])
    found = (process.run(["git", "ls-files", "-z", *options], cwd=tree).stdout for options in listings)
    return {Path(name) for listing in found for name in listing.split("\0") if name}


def _all_files(tree: Path) -> set[Path]:
    found: set[Path] = set()
    for folder, children, files in os.walk(tree):
        # Hidden folders hold caches, and a virtual environment is no source either.
        children[:] = [name for name in children if name[0] != "." and not Path(folder, name, "pyvenv.cfg").exists()]
        found.update(Path(folder, name).relative_to(tree) for name in files)
        if len(found) > MAX_FILES:
            raise InputError(f"{tree} has more than the limit of {MAX_FILES} files.", "Name the project's own folder.")
    return found
