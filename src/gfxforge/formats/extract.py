"""The one place that unpacks zip and tar archives. No member lands outside the target."""

import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.core.files import MAX_TEXT_BYTES
from gfxforge.formats.region import MalformedError
from gfxforge.formats.zips import MAX_MEMBERS, open_zip

MAX_BYTES = 4 * 2**30


def extract(
    archive: Path,
    target: Path,
    shown: object = None,
    *,
    wanted: Callable[[str], bool] = bool,
    max_bytes: int = MAX_BYTES,
) -> None:
    """Unpacks the members whose names are `wanted` into `target`. Messages call the archive `shown`."""
    shown = shown or archive

    def check_limits(files: int, size: int) -> None:
        if files > MAX_MEMBERS or size > max_bytes:
            limit = f"the limit of {MAX_MEMBERS} files or {max_bytes >> 30} GiB"
            raise InputError(f"{shown} unpacks to more than {limit}.", "Is it the right file?")

    target.mkdir(parents=True, exist_ok=True)
    try:
        if _is_zip(archive):
            with open_zip(archive, MAX_MEMBERS) as zipped:
                check_limits(len(zipped.infolist()), sum(entry.file_size for entry in zipped.infolist()))
                zipped.extractall(target, [name for name in zipped.namelist() if wanted(name)])
        else:
            with tarfile.open(archive) as tar:
                size = 0
                for count, member in enumerate(tar, 1):
                    size += member.size
                    check_limits(count, size)
                    if wanted(member.name):
                        tar.extract(member, target, filter="data")
    except MalformedError:
        check_limits(MAX_MEMBERS + 1, 0)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, KeyError) as error:
        cause = re.split(r":?\n", str(error))[0]
        raise InputError(f"cannot unpack {shown}: {cause}.", "It must be a whole zip or tar archive.") from None


def top_folder(unpacked: Path) -> Path:
    """The one folder that holds all of an unpacked archive, or else `unpacked` itself."""
    children = list(unpacked.iterdir())
    return children[0] if len(children) == 1 and children[0].is_dir() else unpacked


def read_member(archive: Path, member: str) -> bytes:
    """A file of an sdist by its path under the top folder, or nothing if there is none."""

    def wanted(name: str) -> bool:
        return name.removeprefix("./").partition("/")[2] == member

    if _is_zip(archive):
        with zipfile.ZipFile(archive) as zipped:
            name = next(filter(wanted, zipped.namelist()), None)
            return zipped.open(name).read(MAX_TEXT_BYTES) if name else b""
    try:
        with tarfile.open(archive) as tar:
            file = next((tar.extractfile(info) for info in tar if wanted(info.name)), None)
            return file.read(MAX_TEXT_BYTES) if file else b""
    except tarfile.TarError as error:
        raise GfxforgeError(f"{archive.name} is not an sdist: {error}.", "Ask for another release.") from None


def _is_zip(archive: Path) -> bool:
    # zipfile.is_zipfile would take a tar that ends with a zip for one.
    with archive.open("rb") as file:
        return file.read(2) == b"PK"
