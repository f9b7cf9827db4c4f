"""What the user's cache holds, and freeing it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from gfxforge.core.cache_layout import AREAS, IN_USE, RECORDS, Sorted, sort_out
from gfxforge.core.errors import GfxforgeError
from gfxforge.core.files import locked
from gfxforge.core.paths import cache_root, record_in_cache
from gfxforge.core.progress import counted
from gfxforge.core.scratch import clear_abandoned, scratch_name


@dataclass(frozen=True)
class Area:
    path: Path
    holds: str
    size: int
    cleanable: bool


def hold(stack: ExitStack) -> None:
    """Keeps `clean` off the cache until `stack` closes. A command that needs no cache must work without one."""
    with suppress(OSError, GfxforgeError):
        if cache_root().is_dir():
            stack.enter_context(locked(cache_root() / IN_USE, str(cache_root()), shared=True))
    stack.callback(_claim_ccache, had_one=_has_ccache())


def _has_ccache() -> bool:
    with suppress(OSError, GfxforgeError):
        return (cache_root() / "ccache").exists()
    return False


def _claim_ccache(had_one: bool) -> None:
    """hipcc makes that folder by itself: it runs without gfxforge."""
    if _has_ccache() and not had_one:
        record_in_cache("ccache")


def areas(elsewhere: Sequence[tuple[Path, str]] = ()) -> list[Area]:
    """The largest first. A file with several links counts once. `elsewhere` are caches that other tools share."""
    root, seen = cache_root(), set[tuple[int, int]]()
    cleanable = {root / name.partition("/")[0] for name in _sort_out(quick=True).ours}
    others = sorted(path.name for path in root.glob("*") if path.name not in (*AREAS, IN_USE, RECORDS))
    places = [(path, holds) for path, holds in elsewhere if not path.is_relative_to(root)]
    places += [(root / name, AREAS.get(name, "")) for name in (*AREAS, *others)]
    found = [Area(path, holds, sum(_sizes(path, seen)), path in cleanable) for path, holds in places if path.exists()]
    return sorted(found, key=lambda area: -area.size)


def clean() -> None:
    if not (root := cache_root()).is_dir():
        return
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(root / IN_USE, str(root), wait=False))
        except BlockingIOError:
            raise GfxforgeError(f"another gfxforge is using {root}.", "Clean it once that has ended.") from None
        clear_abandoned(root)
        found = _sort_out()
        for name in counted("freeing the cache", found.ours, "entries"):
            _remove(root / name)
        for name in found.folders:
            with suppress(OSError):
                (root / name).rmdir()
        for record in (root / RECORDS).glob("*"):
            if not os.path.lexists(root / unquote(record.name)):
                _remove(record)
        with suppress(OSError):
            (root / RECORDS).rmdir()


def _sort_out(*, quick: bool = False) -> Sorted:
    return sort_out(cache_root(), is_default=not os.environ.get("GFXFORGE_CACHE"), quick=quick)


def _remove(path: Path) -> None:
    """A folder loses its name first, so that half of one is never taken for a whole one."""
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            with scratch_name(path.parent) as doomed:
                path.rename(doomed)
        else:
            path.unlink()


def _sizes(path: Path, seen: set[tuple[int, int]]) -> Iterator[int]:
    files = (f"{parent}/{name}" for parent, _, names in os.walk(path) for name in names)
    for file in files if path.is_dir() and not path.is_symlink() else [str(path)]:
        with suppress(OSError):
            status = os.lstat(file)
            if (status.st_dev, status.st_ino) not in seen:
                seen.add((status.st_dev, status.st_ino))
                yield status.st_size
