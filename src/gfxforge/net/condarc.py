"""Reading this user's .condarc files."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gfxforge.core.documents import read_yaml
from gfxforge.core.errors import InputError
from gfxforge.core.paths import user_path
from gfxforge.net.urls import checked, expand

CONDA_FORGE = "conda-forge"

# Conda's and mamba's search path, the weakest first. A place whose variable is unset does not exist.
_FOLDERS = (
    "/etc/conda",
    "/var/lib/conda",
    "$CONDA_ROOT",
    "$MAMBA_ROOT_PREFIX",
    "$XDG_CONFIG_HOME/conda",
    "~/.config/conda",
    "~/.conda",
    "~",
    "$CONDA_PREFIX",
)


def mirror_of(name: str, settings: dict[str, Any]) -> str | None:
    """Where `settings` put the channel `name`, if anywhere."""
    for key in ("mirrored_channels", "custom_multichannels"):
        if mirrors := section(settings, key, dict).get(name):
            return as_url(mirrors[0] if isinstance(mirrors, list) else mirrors)
    if base := section(settings, "custom_channels", dict).get(name):
        return f"{as_url(base)}/{name}"
    for entry in map(str, section(settings, "channels", list)):
        if "://" in entry and entry.rstrip("/").endswith(f"/{name}"):
            return as_url(entry)
    alias = os.environ.get("CONDA_CHANNEL_ALIAS") or section(settings, "channel_alias", str)
    return f"{as_url(alias)}/{name}" if alias else None


def as_url(location: object) -> str:
    """A URL or a folder as a URL, without a final slash."""
    text = expand(str(location))
    return checked(text).rstrip("/") if "://" in text else Path(os.path.realpath(user_path(text))).as_uri()


def _files() -> Iterator[Path]:
    for pattern in _FOLDERS:
        # Unlike Path's, these calls pass over a home that does not exist or cannot be entered.
        folder = Path(os.path.expanduser(os.path.expandvars(pattern)))  # noqa: PTH111
        yield from (folder / name for name in (".condarc", "condarc", ".mambarc"))
        yield from (folder / name for name in sorted(glob.glob("condarc.d/*.y*ml", root_dir=folder)))  # noqa: PTH207
    yield from (user_path(os.environ[name], name) for name in ("CONDARC", "MAMBARC") if os.environ.get(name))


def read() -> dict[str, Any]:
    merged: dict[str, Any] = {}
    # os.path.isfile, unlike Path.is_file, takes a folder that we may not enter for an absent one.
    for path in filter(os.path.isfile, _files()):
        data = read_yaml(path) or {}
        if not isinstance(data, dict):
            raise InputError(f"{path} does not hold conda settings.", "Correct or remove it.")
        for key, value in data.items():
            earlier = merged.get(key)
            if isinstance(earlier, dict) and isinstance(value, dict):
                value = earlier | value
            elif isinstance(earlier, list) and isinstance(value, list):
                value = value + earlier
            merged[key] = value
    return merged


def section(settings: dict[str, Any], key: str, kind: type) -> Any:
    value = settings.get(key) or kind()
    if not isinstance(value, kind):
        raise InputError(f"the conda setting {key} is not a {kind.__name__}.", "Correct it in your .condarc.")
    return value
