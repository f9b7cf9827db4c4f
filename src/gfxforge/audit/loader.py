"""Where the dynamic loader would find a library, worked out without loading anything."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from gfxforge.audit.binary import Binary, linking_only
from gfxforge.audit.package import release
from gfxforge.audit.prefix import Prefix, is_link_only
from gfxforge.core.files import decode

MAX_LINKS = 40  # as in Linux

_DEFAULT_FOLDERS = ("/lib64", "/usr/lib64", "/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu", "/lib", "/usr/lib")


class Found(NamedTuple):
    location: str  # with links followed
    # "nearby" is in the package or prefix and on no search path, so it is found only once something else has loaded it.
    where: Literal["path", "nearby", "system"]


@cache
def system_folders(root: Path = Path("/")) -> tuple[str, ...]:
    """Where the system under `root` keeps its libraries."""
    listed: list[str] = []
    for file in (root / "etc/ld.so.conf", *sorted(root.glob("etc/ld.so.conf.d/*.conf"))):
        with suppress(OSError):
            listed += re.findall(r"^\s*(/[^\s#]*)", decode(file.read_bytes()), re.MULTILINE)
    return tuple(str(root / folder.lstrip("/")) for folder in dict.fromkeys([*listed, *_DEFAULT_FOLDERS]))


def glibc_of(folders: Iterable[Path] | None = None) -> tuple[int, ...]:
    """The release of the C library in `folders`, or else this system's, by its newest symbol version."""
    libraries = (Path(folder, "libc.so.6") for folder in (system_folders() if folders is None else folders))
    versions = (name for path in libraries if path.is_file() for name in linking_only(str(path)).elf.defined_versions)
    return max((release(name) for name in versions if name.startswith("GLIBC_2.")), default=())


class Loader:
    """Sees a package's `members` laid over the disk. With `on_disk` off, it sees nothing of this machine."""

    def __init__(
        self,
        binaries: Iterable[Binary],
        members: Iterable[str],
        links: Mapping[str, str],
        prefix: Prefix | None,
        on_disk: bool,
    ) -> None:
        self.known = {binary.location: binary for binary in binaries}
        self.members, self.links, self.prefix, self.on_disk = set(members), links, prefix, on_disk
        self.found: dict[tuple[str, str], Found | None] = {}

    def follow(self, location: str) -> str | None:
        """`location` with the package's links followed; None for a loop."""
        done, todo, hops = "", location.split("/")[::-1], 0
        while todo:
            part = todo.pop()
            if part == "..":
                done = done.rpartition("/")[0]
            elif (link := self.links.get(f"{done}/{part}")) is not None:
                if (hops := hops + 1) > MAX_LINKS:
                    return None
                todo += link.split("/")[::-1]
                done = "" if link.startswith("/") else done
            elif part not in ("", "."):
                done = f"{done}/{part}"
        return done or "/"

    def file(self, location: str) -> str | None:
        """The real location of the file at `location`, if there is one."""
        followed = self.follow(location) if self.members else location
        if followed is None or followed in self.members:
            return followed
        return os.path.realpath(followed) if self.on_disk and os.path.isfile(followed) else None  # noqa: PTH113

    def identity(self, location: str) -> object:
        """Equal for two names of one file, which the loader loads once."""
        if location in self.members:
            return location
        status = Path(location).stat()
        return status.st_dev, status.st_ino

    def binary(self, location: str) -> Binary:
        if location not in self.known:
            unread = Binary(location, location, problem="it is not an ELF file")
            self.known[location] = unread if location in self.members else linking_only(location)
        return self.known[location]

    @cached_property
    def libraries(self) -> dict[str, list[str]]:
        """The loadable libraries of the package and the prefix, by file name and by SONAME."""
        root = f"{self.prefix.root}/" if self.prefix else "/\0/"
        ours = [path for path in sorted(self.members) if ".so" in path and not is_link_only(path.removeprefix(root))]
        by_name: dict[str, list[str]] = {}
        for path in [*ours, *(self.prefix.libraries if self.prefix else ())]:
            if real := self.file(path):
                name = posixpath.basename(path)
                # PyTorch's wheels keep libamdhip64.so.7 under the name libamdhip64.so.
                unversioned = name.endswith(".so") and "/torch/lib/" in path
                soname = self.binary(real).elf.soname if unversioned or real in self.known else None
                for alias in {name, soname or name}:
                    by_name.setdefault(alias, []).append(real)
        return by_name

    def search_path(self, binary: Binary) -> list[str]:
        origin = posixpath.dirname(binary.location)
        folders = (re.sub(r"\$ORIGIN|\$\{ORIGIN\}", lambda _: origin, entry) for entry in binary.elf.search_path)
        return [folder for folder in folders if folder.startswith("/")]

    def find(self, binary: Binary, name: str) -> Found | None:
        key = (binary.location, name)
        if key not in self.found:
            self.found[key] = next(self.candidates(binary, name), None)
        return self.found[key]

    def candidates(self, binary: Binary, name: str) -> Iterator[Found]:
        # conda's Python has its prefix's lib in its RPATH, and lends that to what it loads.
        folders = self.search_path(binary) + ([f"{self.prefix.root}/lib"] if self.prefix else [])
        for folder in folders:
            if real := self.file(posixpath.join(folder, name)):
                yield Found(real, "path")
        yield from (Found(real, "nearby") for real in self.libraries.get(name, ()))
        if self.on_disk:
            for folder in (*os.environ.get("LD_LIBRARY_PATH", "").split(":"), *system_folders()):
                if folder.startswith("/") and (real := self.file(f"{folder}/{name}")):
                    yield Found(real, "system")

    def closure(self, binary: Binary) -> Iterator[tuple[Binary, str, Found | None]]:
        """Each library that loading `binary` would load: who needs it, its name, and where it is."""
        queue, seen = [binary], {binary.elf.soname}
        for needer in queue:
            for name in needer.elf.needed:
                if name not in seen:
                    seen.add(name)
                    found = self.find(needer, name)
                    # RPATH, unlike RUNPATH, also serves the libraries further down.
                    if binary.elf.rpath and not binary.elf.runpath and (not found or found.where != "path"):
                        found = self.find(binary, name) or found
                    yield needer, name, found
                    queue += [self.binary(found.location)] if found else []
