"""clang's precompiled headers, kept beside ccache's files, so that the build after an edit does not make them again."""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path

from . import depfiles

# Names the folder. ccache's own variables will not do: it tells the compilers that it starts that it is disabled.
VARIABLE = "GFXFORGE_KEPT_HEADERS"
# Each has about 170 MB, and an extension has one for its host side and one for each architecture.
KEPT = 12


def restore(header: Path) -> bool:
    """Brings back what belongs beside `header`, if every file that went into it still has the same contents."""
    if not (root := _root()):
        return False
    entry = root / header.parent.name
    try:
        state = (entry / "state").read_text()
        for file in _products(header):
            _copy(entry / file.name, file)
        if state == _state(header):
            entry.touch()
            return True
    except OSError:
        pass
    for file in _products(header):
        file.unlink(missing_ok=True)
    return False


def keep(header: Path) -> None:
    """Another build may be keeping or removing the same one, and then it is enough that either succeeds."""
    if not (root := _root()):
        return
    try:
        root.mkdir(exist_ok=True)
        entry = Path(tempfile.mkdtemp(dir=root))
        for file in _products(header):
            _copy(file, entry / file.name)
        (entry / "state").write_text(_state(header))
        shutil.rmtree(root / header.parent.name, ignore_errors=True)
        entry.rename(root / header.parent.name)
        for old in sorted(root.iterdir(), key=lambda kept: kept.stat().st_mtime)[:-KEPT]:
            shutil.rmtree(old)
    except OSError:
        return


def _root() -> Path | None:
    return Path(folder) if (folder := os.environ.get(VARIABLE)) else None


def _products(header: Path) -> list[Path]:
    return [header.with_suffix(suffix) for suffix in (".d", ".h.gch", ".words")]


def _state(header: Path) -> str:
    digest = hashlib.sha256(str(header.with_suffix(".h.gch").stat().st_size).encode())
    for name in depfiles.read(header.with_suffix(".d")):
        digest.update(hashlib.sha256(Path(name).read_bytes()).digest())
    return digest.hexdigest()


def _copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)
