"""The one place that writes conda packages into a prefix."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import rattler

from gfxforge.conda import clients, package_cache, permissions, rattler_loop
from gfxforge.conda.package_cache import CachedPackage
from gfxforge.core.errors import GfxforgeError, InputError, disk_full
from gfxforge.core.progress import step
from gfxforge.net.urls import redact, without_login

_RECORDS = "conda-meta/*.json"
_PROBE_BYTES = 8 * 2**20


def check_characters(prefix: Path, fix: str = "Choose a path without it.") -> None:
    """Packages have their prefix written between quotes, in Python's own modules and in shell scripts."""
    if found := re.search(r"""['"\\$`\x00-\x1f\x7f\ud800-\udfff]""", str(prefix)):
        name = {"'": "an apostrophe (')", '"': 'a quotation mark (")'}.get(found[0], f"the character {found[0]!r}")
        raise InputError(
            f"the path {str(prefix)!r} has {name}, which breaks Python and scripts in a conda prefix.", fix
        )


def link_packages(
    packages: Sequence[CachedPackage],
    folder: Path,
    final: Path,
    *,
    settle: bool = True,
    python_record: Path | None = None,
) -> None:
    """Installs exactly `packages` into `folder`, for use at the path `final`.

    Without `settle`, the caller has more to add and then sees to the files' modes and group. `python_record` is that
    of the Python which `final` has already: it tells where the files of a noarch package go.
    """
    records, cache = [package.record() for package in packages], package_cache.unpacked_folder()
    present = []
    if python_record:
        (folder / "conda-meta").mkdir(exist_ok=True)
        present = [rattler.PrefixRecord.from_path(Path(shutil.copy(python_record, folder / "conda-meta")))]
    linking = rattler.install(
        [*records, *present],
        folder,
        cache,
        client=clients.client(),
        show_progress=False,
        alternative_target_prefix=final,
    )
    try:
        # rattler writes each package's record once it has linked the files.
        with step("linking", len(records), "packages", quiet=True, measure=lambda: len(list(folder.glob(_RECORDS)))):
            rattler_loop.run(linking)
    except Exception as error:  # py-rattler's exceptions share no base class
        cause = redact(str(error))
        # rattler's message often stops short of the system's error, so meet that error ourselves.
        for place in filter(Path.is_dir, (folder, cache)):
            _probe(place)
        raise disk_full(cause, folder.parent) or GfxforgeError(f"cannot write the prefix: {cause}") from None
    if python_record:
        (folder / "conda-meta" / python_record.name).unlink()
    for package in packages:
        if not package.location.is_dir():  # rattler noted the archive's path in the cache as its origin
            path = folder / "conda-meta" / f"{package.artifact.stem}.json"
            path.write_text(
                json.dumps(json.loads(path.read_bytes()) | {"url": without_login(package.artifact.url)}, indent=2)
            )
    if settle:
        permissions.settle(folder)


def _probe(folder: Path) -> None:
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(os.urandom(_PROBE_BYTES))
            os.fsync(file.fileno())
    except OSError as error:
        error.filename = str(folder)
        raise
