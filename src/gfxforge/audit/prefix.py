"""A folder on disk, usually an environment: its files, and the libraries among them."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Self

from gfxforge.core.errors import InputError

# A conda installation's own folders, which are no part of its base environment.
_OTHER_ENVIRONMENTS = ("pkgs", "envs", "conda-bld")
# Compilers link against these, and no process loads them. rocm/lib holds the toolkit's stubs.
_LINK_ONLY = re.compile(r"rocm/lib/[^/]+$|(.*/)?(stubs|sysroot)/")


def is_link_only(relative: str) -> bool:
    return bool(_LINK_ONLY.match(relative))


class Prefix:
    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise InputError(f"{root} is not a directory.", "Name the folder that holds the environment's bin and lib.")
        self.root = root.resolve()
        self.denied: list[str] = []
        self.empty: list[str] = []

    @classmethod
    def enclosing(cls, path: Path) -> Self | None:
        marked = (
            parent for parent in path.parents if (parent / "conda-meta").is_dir() or (parent / "pyvenv.cfg").is_file()
        )
        return next((cls(folder) for folder in marked), None)

    @cached_property
    def site_packages(self) -> list[Path]:
        patterns = ("lib*/python*/*-packages", "site-packages")
        found = [path.resolve() for pattern in patterns for path in sorted(self.root.glob(pattern)) if path.is_dir()]
        if any(self.root.glob("*.dist-info")) or (self.root / "torch/lib").is_dir():
            found.append(self.root)
        return list(dict.fromkeys(found))

    @property
    def is_environment(self) -> bool:
        return bool(self.site_packages) or (self.root / "conda-meta").is_dir()

    @cached_property
    def entries(self) -> list[os.DirEntry[str]]:
        """Everything but folders. Links to folders are not followed."""
        return sorted(self._walk(), key=lambda entry: entry.path)

    def _walk(self) -> Iterator[os.DirEntry[str]]:
        skipped = [str(self.root / name) for name in _OTHER_ENVIRONMENTS if (self.root / "conda-meta").is_dir()]
        folders = [str(self.root)]
        while folders:
            folder = folders.pop()
            try:
                with os.scandir(folder) as listing:
                    entries = list(listing)
            except OSError:
                self.denied.append(folder)
                continue
            self.empty += [] if entries else [folder]
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield entry
                elif entry.path not in skipped and entry.name not in ("__pycache__", ".git"):
                    folders.append(entry.path)

    def relative(self, location: str) -> str:
        return location.removeprefix(f"{self.root}/")

    @cached_property
    def libraries(self) -> list[str]:
        """The shared libraries that a process could load, and the links to them."""
        named = (entry.path for entry in self.entries if ".so" in entry.name)
        return [path for path in named if not is_link_only(self.relative(path)) and Path(path).is_file()]
