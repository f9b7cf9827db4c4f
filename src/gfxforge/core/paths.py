"""Where the bundled data and the user's cache are."""

import errno
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from gfxforge.core.cache_layout import RECORDS, is_anothers_channel, is_unused_by_its_tool
from gfxforge.core.errors import InputError, disk_full

PACKAGE = Path(__file__).resolve().parents[1]


def bundled(name: str) -> Path:
    """A file or folder that ships with gfxforge, by its path in the checkout (`recipes`, `src/gfxforge/hipcc`)."""
    if name.startswith("src/gfxforge/"):
        return PACKAGE / name.removeprefix("src/gfxforge/")
    in_wheel = PACKAGE / "data"
    return (in_wheel if in_wheel.is_dir() else PACKAGE.parent.parent) / name


def layers(name: str, project: Path | None = None) -> list[Path]:
    """The bundled `name`, then the project's (by default the current directory's), which takes precedence."""
    candidates = (bundled(name), (project or Path.cwd()) / name)
    return list(dict.fromkeys(path.resolve() for path in candidates if path.exists()))


def user_path(text: str | Path, origin: str = "") -> Path:
    """A path as a user wrote it, made absolute. `origin` is the option or variable that gave it."""
    try:
        path = Path(text).expanduser().absolute()
    except RuntimeError:
        raise no_such_home(str(text), origin) from None
    refuse_loop(str(path), origin)
    return path


def refuse_loop(path: str, origin: str) -> None:
    try:
        os.stat(path)  # noqa: PTH116
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise link_loop(path, origin) from None


def link_loop(path: str, origin: str = "") -> InputError:
    message = f"{origin + ': ' if origin else ''}{path} leads into a loop of symbolic links."
    return InputError(message, "Check the path.")


def no_such_home(text: str, origin: str) -> InputError:
    user = text.partition("/")[0].removeprefix("~")
    cause = f"there is no user {user!r}" if user else "this user has no home folder"
    return InputError(f"{origin + ': ' if origin else ''}{text}: {cause}.", "Give the path in full.")


def cache_root() -> Path:
    """Where the user's cache is. It may not exist."""
    if chosen := os.environ.get("GFXFORGE_CACHE"):
        return user_path(chosen, "GFXFORGE_CACHE")
    return user_caches() / "gfxforge"


def user_caches() -> Path:
    chosen = os.environ.get("XDG_CACHE_HOME")
    return user_path(chosen, "XDG_CACHE_HOME") if chosen else user_path("~/.cache", "the cache (see GFXFORGE_CACHE)")


def cache_dir(*parts: str) -> Path:
    """A folder of the user's cache, created if need be. It may hold a user's files too: see `cache_entry`."""
    path = cache_root().joinpath(*parts)
    if os.path.isdir(path):  # noqa: PTH112 - pathlib's raises behind a folder that cannot be entered
        return path
    names = path.relative_to(cache_root()).parts
    new = [names[:end] for end in range(1, len(names) + 1) if not os.path.lexists(cache_root().joinpath(*names[:end]))]
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise disk_full(str(error), path) or _unusable(path, error) from None
    for folder in new:
        record_in_cache("/".join(folder) + "/")
    return path


def cache_entry(*parts: str) -> Path:
    """The place of a file or tree in the cache. If nothing is there yet, `cache --clean` may remove what comes."""
    path = cache_dir(*parts[:-1]) / parts[-1]
    if not os.path.lexists(path):
        record_in_cache("/".join(parts))
    return path


def cache_tree(*parts: str) -> Path:
    """A `cache_entry` that is a folder, created if need be: for another tool to fill, say."""
    name, beside = "/".join(parts), (*parts[:-1], f"{parts[-1]}.gfxforge")
    if os.path.lexists(cache_root().joinpath(*beside)) or is_anothers_channel(cache_root(), name):
        parts = beside
    elif is_unused_by_its_tool(cache_root(), name):
        record_in_cache(name)
    cache_entry(*parts)
    return cache_dir(*parts)


def record_in_cache(name: str) -> None:
    """A record is an empty file, as nodes that append to one list on NFS lose lines. A shared folder's ends in /."""
    record = cache_root() / RECORDS / quote(name, safe="")
    with suppress(OSError):  # a cache that cannot be written can still be read
        if not record.exists():
            with suppress(FileExistsError):
                record.parent.mkdir()
                record.parent.chmod(cache_root().stat().st_mode & 0o7777)
            record.touch()


def _unusable(path: Path, error: OSError) -> InputError:
    blocker = next(folder for folder in path.parents if os.access(folder, os.F_OK))
    cause = f"{path}: {error.strerror}"
    if isinstance(error, PermissionError):
        what = "your home folder (HOME) " if str(blocker) == os.environ.get("HOME", "").rstrip("/") else ""
        cause = f"{what}{blocker} cannot be {'written' if os.access(blocker, os.X_OK) else 'entered'}"
    return InputError(f"cannot use the cache {cache_root()}: {cause}.", "Set GFXFORGE_CACHE to a folder of your own.")
