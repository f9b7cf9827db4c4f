"""Installing a lock's Python distributions into a prefix that has its conda packages."""

import json
import os
import re
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.utils import canonicalize_name

from gfxforge.conda.package_cache import PARALLEL_DOWNLOADS
from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.core.files import replacing
from gfxforge.core.parallel import in_parallel
from gfxforge.core.progress import step
from gfxforge.core.scratch import scratch_folder
from gfxforge.formats.region import MalformedError
from gfxforge.formats.zips import open_zip
from gfxforge.install import owners, wheel_tags
from gfxforge.install.selection import Selection
from gfxforge.lock.pypi import uv
from gfxforge.net.urls import local_path
from gfxforge.pins.lockfile import PypiPin

_MAX_SHEBANG_BYTES = 1024


@dataclass(frozen=True)
class Distribution:
    pin: PypiPin
    url: str = field(repr=False)  # it may hold a password
    files: Mapping[str, int]  # a wheel's, with their sizes


def fetch(selection: Selection) -> list[Distribution]:
    pins, folder = selection.pins.pypi, selection.lock.path.parent
    if not pins:
        return []

    def one(pin: PypiPin) -> Distribution:
        if pin.git:
            return Distribution(pin, f"git+{selection.locations.with_login(pin.git)}@{pin.commit}", {})
        path = selection.locations.fetch(pin, folder) if pin.file else (folder / (pin.path or "")).resolve()
        if not path.exists():
            raise InputError(f"the lock takes {pin.name} from {path}, which is not there.", "Restore that folder.")
        return Distribution(pin, path.as_uri(), _sizes(path) if pin.is_wheel else {})

    with step(f"fetching {len(pins)} Python distributions"):
        distributions = in_parallel(one, pins, PARALLEL_DOWNLOADS)
    native = [found for found in distributions if any(".so" in name for name in found.files)]
    if wheels := [(found.pin, path) for found in native if (path := local_path(found.url))]:
        from gfxforge.install import cuda_wheels  # slow to import

        with step(f"checking {len(wheels)} wheels for CUDA"):
            cuda_wheels.check(wheels, selection.lock.env)
    return distributions


def _sizes(wheel: Path) -> dict[str, int]:
    try:
        with open_zip(wheel) as archive:
            return {info.filename: info.file_size for info in archive.infolist() if not info.is_dir()}
    except zipfile.BadZipFile:
        raise GfxforgeError(f"{wheel.name} is not a wheel.", "Lock another release.") from None
    except MalformedError as error:
        raise GfxforgeError(f"{wheel.name} is refused: {error}.", "Lock another release.") from None


def install(distributions: Sequence[Distribution], selection: Selection, folder: Path, *, editable: bool) -> None:
    """Wheels go first, because the source builds run on them."""
    if not distributions:
        return
    common = ["--python", str(folder / "bin/python"), "--no-index", "--no-deps", "--no-build-isolation"]
    # Bytecode written now would name this folder, which is about to be moved.
    variables = {"PATH": f"{folder}/bin:{os.environ.get('PATH', '')}", "PYTHONDONTWRITEBYTECODE": "1"}
    if any(pin.name == "gfx-toolkit" for pin in selection.pins.own):  # a login node has no GPU to ask
        variables |= {"PYTORCH_ROCM_ARCH": selection.variant.gfx, "GPU_ARCHS": selection.variant.gfx, "FORCE_CUDA": "1"}
    with scratch_folder() as scratch:
        variables["TMPDIR"] = str(scratch)  # so that what a killed build leaves is cleared with it
        for is_wheel in (True, False):
            if lines := [
                _line(distribution, editable) for distribution in distributions if distribution.pin.is_wheel == is_wheel
            ]:
                (scratch / "requirements.txt").write_text("\n".join(lines), encoding="utf-8")
                # uv's cache of built wheels knows nothing of the architecture and the PyTorch they were built for.
                cache = [] if is_wheel else ["--no-cache"]
                try:
                    uv.run(["install", "-r", "requirements.txt", *common, *cache], scratch, **variables)
                except uv.UvError as error:
                    raise GfxforgeError(
                        f"cannot install the Python distributions of {selection}:\n{error.message}",
                        "Sources are built in the prefix itself. If one needs a package to build, add that to the env.",
                    ) from None
    wheel_tags.mend(folder, (found.pin.file or "" for found in distributions if found.pin.is_wheel))
    _hide_secrets(folder, [found.pin for found in distributions if found.pin.git])
    free_scripts(folder, folder)


def _hide_secrets(folder: Path, pins: Sequence[PypiPin]) -> None:
    """uv notes each repository's URL in the prefix, with its variables filled in."""
    locked = {pin.name: pin.git for pin in pins}
    for file in folder.glob("lib/python3.??/site-packages/*.dist-info/direct_url.json") if pins else ():
        note, url = json.loads(file.read_bytes()), locked.get(canonicalize_name(file.parent.name.partition("-")[0]))
        if url and note["url"] != url:
            owners.rewrite(file, json.dumps(note | {"url": url}))


def _line(distribution: Distribution, editable: bool) -> str:
    pin = distribution.pin
    url = distribution.url + (f"#subdirectory={pin.subdirectory}" if pin.subdirectory else "")
    return f"-e {url}" if pin.editable and editable else f"{pin.name} @ {url}"


def free_scripts(folder: Path, named: Path) -> None:
    """Makes the scripts that start the Python of the prefix `named` start the one beside them instead."""
    python = re.escape(bytes(named)) + rb"/bin/(python[\d.]*)"
    # The second form is for a path too long for the kernel, or with a space in it.
    shebang = re.compile(rb"#!(?:%b|/bin/sh\n'''exec' [\"']%b[\"'] \"\$0\" \"\$@\"(?: #|\n' )''')\n" % (python, python))
    for script in (folder / "bin").glob("*"):
        if script.is_symlink() or not script.is_file():
            continue
        with script.open("rb") as file:
            head = file.read(_MAX_SHEBANG_BYTES)
            if not (match := shebang.match(head)):
                continue
            rest = head[match.end() :] + file.read()
        # Python reads the second line as a comment (it skips a form feed), so a docstring stays the first statement.
        start = b'#!/bin/sh\n\x0c#/ 2>/dev/null; exec "$(dirname -- "$(realpath -- "$0")")/%b" "$0" "$@"\n'
        with replacing(script) as partial:
            partial.write_bytes(start % (match[1] or match[2]) + rest)
            partial.chmod(script.stat().st_mode)
