"""What the user's cache holds, and freeing it."""

import fcntl
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from gfxforge.core.errors import GfxforgeError
from gfxforge.core.files import open_lock
from gfxforge.core.paths import RECORDS, cache_dir, cache_root
from gfxforge.core.progress import log
from gfxforge.core.scratch import clear_abandoned, is_scratch, scratch_name

_IN_USE = ".gfxforge-in-use"
_HASH = r"[0-9a-f]{12,64}(\.\w+)*"
_TEMPORARY = r"tmp[a-z0-9_]{8}"

# What each folder holds, and the names in it that are ours to remove. GFXFORGE_CACHE may be a folder with other uses.
_AREAS: dict[str, tuple[str, str]] = {
    "downloads": ("packages and wheels, as downloaded", _HASH),
    "rattler": ("unpacked conda packages and indexes", r"pkgs|repodata"),
    "tools": ("the prefixes of emulate, check and the build tools", _HASH),
    "packages": ("our packages, as built here", r"linux-64|noarch|label"),
    "ccache": ("compiled objects", r"[0-9a-f]|lock|tmp"),
    "uv": ("unpacked wheels and PyPI's indexes", r"[a-z-]+-v\d+"),
    "debian": ("Debian's files", rf"{_HASH}|(experimental|sid)(-source)?"),
    "upstream": ("upstream sources", rf"{_HASH}|digests|unpacked"),
    "jit": ("extensions that PyTorch compiled at run time", r".*-torch.*-py3\.\d+"),
    "vendor": ("wheels being repackaged", rf"{_HASH}|{_TEMPORARY}"),
    "pack": ("prefixes being packed", _TEMPORARY),
    "extensions": ("projects being checked", _TEMPORARY),
    "rendered": ("rendered recipes", rf"{_HASH}|{_TEMPORARY}"),
    "metapackages": ("the envs' recipes", _HASH),
    "stand-ins": ("conda packages' metadata, for uv", rf"{_HASH}|v\d+"),
    "launches": ("the library that counts launches", r"[0-9a-f]{16}-.*\.so"),
    "work": ("builds in progress", ""),
    "logs": ("the logs of builds and checks", ""),
    "locks": ("lock files", ""),
    "channel": ("the channel of gfxforge's own tests", ""),
}


@dataclass(frozen=True)
class Area:
    path: Path
    holds: str
    size: int
    removable: Sequence[Path]


def hold(stack: ExitStack) -> None:
    """Keeps `clean` off the cache until `stack` closes. A command that needs no cache must work without one."""
    with suppress(OSError, GfxforgeError):
        if cache_root().is_dir():
            descriptor = open_lock(cache_root() / _IN_USE)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_SH)


def survey(elsewhere: Sequence[tuple[Path, str]] = ()) -> list[Area]:
    """The largest first. A file with several links counts once. `elsewhere` are caches that other tools share."""
    root, seen = cache_root(), set[tuple[int, int]]()
    others = sorted(
        path.name for path in root.glob("*") if path.name not in _AREAS and path.name not in (_IN_USE, RECORDS)
    )
    places = [(path, holds, "") for path, holds in elsewhere if not path.is_relative_to(root)]
    places += [(root / name, *_AREAS.get(name, ("", ""))) for name in (*_AREAS, *others)]
    areas = [
        Area(path, holds, sum(_sizes(path, seen)), _ours(path, names)) for path, holds, names in places if path.exists()
    ]
    return sorted(areas, key=lambda area: -area.size)


def clean() -> None:
    descriptor = open_lock(cache_dir() / _IN_USE)
    try:
        _lock_alone(descriptor)
        clear_abandoned(cache_root())
        for name, (_, names) in _AREAS.items():
            for path in _ours(cache_root() / name, names):
                _remove(path)
    finally:
        os.close(descriptor)


def _lock_alone(descriptor: int) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise GfxforgeError(f"another gfxforge is using {cache_root()}.", "Clean it once that has ended.") from None
    except OSError as error:
        log.warning("cannot tell whether another gfxforge is using the cache: %s", error.strerror)


def _remove(path: Path) -> None:
    """A folder loses its name first, so that half of one is never taken for a whole one."""
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            with scratch_name(path.parent) as doomed:
                path.rename(doomed)
        else:
            path.unlink()


def _ours(folder: Path, names: str) -> list[Path]:
    if not names or folder.is_symlink():
        return []
    return [path for path in folder.glob("*") if re.fullmatch(names, path.name) or is_scratch(path.name)]


def _sizes(path: Path, seen: set[tuple[int, int]]) -> Iterator[int]:
    files = (f"{parent}/{name}" for parent, _, names in os.walk(path) for name in names)
    for file in files if path.is_dir() and not path.is_symlink() else [str(path)]:
        with suppress(OSError):
            status = os.lstat(file)
            if (status.st_dev, status.st_ino) not in seen:
                seen.add((status.st_dev, status.st_ino))
                yield status.st_size
