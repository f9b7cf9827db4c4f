"""A source on this machine: a project's working tree, or an archive."""

import hashlib
import os
import re
import shutil
from pathlib import Path

from gfxforge.core.documents import Model
from gfxforge.core.errors import InputError
from gfxforge.core.files import sha256_of
from gfxforge.recipes import working_tree

# What editors, patch and Windows leave beside a file.
_LITTER = re.compile(r".*(~|\.(bak|orig|rej|sw[op])|:Zone\.Identifier)|#.*#|Thumbs\.db", re.DOTALL)


class LocalSource(Model):
    path: Path

    def files(self) -> list[Path]:
        """The archive, or the files of the tree."""
        if self.path.is_file():
            return [self.path]
        if not self.path.is_dir():
            raise InputError(
                f"the source {self.path} does not exist.", "Correct the path in the recipe's sources.yaml."
            )
        return working_tree.files(self.path)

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
