"""What an install notes in `conda-meta`: for conda, and for the next install."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from gfxforge import __version__
from gfxforge.conda.package_cache import Artifact
from gfxforge.install.inventory import HOLDINGS, MARKER
from gfxforge.install.selection import Selection
from gfxforge.pins import lockfile
from gfxforge.pins.lockfile import PypiPin

FILES = ("conda-meta/pinned", "conda-meta/history", HOLDINGS, MARKER)
FORMAT = 1

# What an editable project's build reads. Its Python files are read where they lie.
_BUILD_INPUTS = (
    ".c",
    ".cc",
    ".cpp",
    ".cxx",
    ".cu",
    ".cuh",
    ".h",
    ".hpp",
    ".hip",
    ".pyx",
    ".pxd",
    ".rs",
    ".f90",
    ".cmake",
)
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "CMakeLists.txt", "meson.build", "Cargo.toml")


@dataclass(frozen=True)
class Holdings:
    """The packages of a prefix, each with what tells it from any other build."""

    conda: dict[str, str]  # by the stem of its file
    pypi: dict[str, str | None]  # by canonical name; None for a folder, which may have changed in any way

    @classmethod
    def of(cls, artifacts: Iterable[Artifact], selection: Selection) -> "Holdings":
        pypi = {str(canonicalize_name(pin.name)): _identity(pin, selection) for pin in selection.pins.pypi}
        return cls({artifact.stem: artifact.sha256 for artifact in artifacts}, pypi)


def write(selection: Selection, folder: Path) -> None:
    """Tells conda and mamba what a later `install` must keep, and marks the prefix as ours."""
    pins, meta = selection.pins, folder / "conda-meta"
    meta.mkdir(parents=True, exist_ok=True)
    kept = [f"{pin.name} =={pin.version} {pin.build}_*" for pin in pins.own]
    kept += [f"{pin.name} =={pin.version} {pin.build}" for pin in pins.conda if pin.name == "pytorch" and pins.own]
    (meta / "pinned").write_text("".join(f"{spec}\n" for spec in kept))
    names = [pin.name for pin in pins.own]
    (meta / "history").write_text(
        f"==> {time.strftime('%F %T')} <==\n# cmd: gfxforge install\n# update specs: {names}\n"
    )
    marker = {"version": 1, "gfxforge": __version__, "env": selection.lock.env, **selection.variant._asdict()}
    (folder / MARKER).write_text(json.dumps(marker | {"pins": selection.identity}, indent=2) + "\n")


def write_holdings(holdings: Holdings, selection: Selection, folder: Path, final: Path, model: Path) -> None:
    """`model` has the mode and the group that the prefix will have."""
    document = {"version": FORMAT, "setting": _setting(selection, final, model), **asdict(holdings)}
    (folder / HOLDINGS).write_text(json.dumps(document, indent=1))


def holdings(prefix: Path, selection: Selection) -> Holdings | None:
    """Those of `prefix`, if installing them now for `selection` would write the same files."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        document = json.loads((prefix / HOLDINGS).read_bytes())
        if document["version"] == FORMAT and document["setting"] == _setting(selection, prefix, prefix):
            return Holdings(dict(document["conda"]), dict(document["pypi"]))
    return None


def _setting(selection: Selection, final: Path, model: Path) -> str:
    os.umask(umask := os.umask(0o022))
    status, acls = model.stat(), []
    with suppress(OSError):
        acls = [os.getxattr(model, name).hex() for name in sorted(os.listxattr(model)) if "acl" in name]
    permissions = [os.geteuid(), os.getegid(), umask, status.st_gid, status.st_mode, acls]
    return lockfile.digest([__version__, str(final), selection.variant, selection.python, permissions])


def _identity(pin: PypiPin, selection: Selection) -> str | None:
    if fixed := pin.sha256 or pin.commit:
        return f"{fixed} {pin.subdirectory}" if pin.subdirectory else fixed
    folder = (selection.lock.path.parent / (pin.path or "")).resolve()
    return lockfile.digest([str(folder), pin.version, sorted(_build_inputs(folder))]) if pin.editable else None


def _build_inputs(project: Path) -> Iterator[tuple[str, int, int]]:
    for parent, folders, names in os.walk(project):
        is_prefix = "conda-meta" in folders or "pyvenv.cfg" in names
        folders[:] = [] if is_prefix else [name for name in folders if name[0] != "." and name != "build"]
        for name in names:
            if name.endswith(_BUILD_INPUTS) or name in _BUILD_FILES:
                with suppress(OSError):
                    status = Path(parent, name).stat()
                    yield f"{parent}/{name}", status.st_size, status.st_mtime_ns
