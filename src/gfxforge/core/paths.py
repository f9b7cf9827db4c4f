"""Where the bundled data and the user's cache are."""

import os
from pathlib import Path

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


def cache_dir(*parts: str) -> Path:
    """A folder of the user's cache, created if need be."""
    root = os.environ.get("GFXFORGE_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "gfxforge")
    path = Path(root).expanduser().absolute().joinpath(*parts)
    path.mkdir(parents=True, exist_ok=True)
    return path
