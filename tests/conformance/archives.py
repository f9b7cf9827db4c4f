"""Takes test programs out of Debian's packages, which are gigabytes each."""

import lzma
import shutil
import tarfile
from collections.abc import Collection
from pathlib import Path
from typing import BinaryIO

from gfxforge.core.errors import GfxforgeError
from gfxforge.core.files import replacing
from gfxforge.core.paths import cache_dir
from gfxforge.core.progress import step
from gfxforge.formats.older_glibc import lower_glibc
from gfxforge.recipes import debian
from gfxforge.recipes.sources import DebianSource

AR_MAGIC_BYTES, AR_HEADER_BYTES = 8, 60


def unpack(packages: list[DebianSource], names: Collection[str]) -> Path:
    """The folder with the files of these names, which may begin with their folder's. Only what it lacks is fetched."""
    folder = cache_dir("conformance", "programs", packages[0].sha256[:12])
    missing = {name for name in names if not (folder / name).exists()}
    for package in packages:
        if missing:
            archive = debian.fetch(package.file, package.suite, package.sha256, package.sha1)
            with step(f"unpacking {package.file}"):
                missing = _take(archive, missing, folder)
    if missing:
        raise GfxforgeError(f"{packages[0].file} has no {', '.join(sorted(missing))}.", "Correct sample.yaml.")
    return folder


def _take(archive: Path, names: set[str], folder: Path) -> set[str]:
    """Stops reading at the last of `names`, and returns those that it did not find."""
    missing = set(names)
    # tarfile's own streaming takes quadratic time on rocBLAS's data, which shrinks 600 times.
    with archive.open("rb") as file, tarfile.open(fileobj=lzma.LZMAFile(_at_data(file)), mode="r:") as tar:
        for member in tar:
            name = next((name for name in missing if member.name.endswith(f"/{name}")), None)
            if name and member.isfile():
                (folder / name).parent.mkdir(exist_ok=True)
                with replacing(folder / name) as partial:
                    with partial.open("wb") as copy:
                        shutil.copyfileobj(tar.extractfile(member), copy)
                    if not name.endswith((".data", ".hsaco")):
                        lower_glibc(partial)
                        partial.chmod(0o755)
                missing.remove(name)
            if not missing:
                break
    return missing


def _at_data(deb: BinaryIO) -> BinaryIO:
    """A .deb is an ar archive, whose last member holds the files."""
    deb.seek(AR_MAGIC_BYTES)
    while not (header := deb.read(AR_HEADER_BYTES)).startswith(b"data.tar.xz"):
        size = int(header[48:58])
        deb.seek(size + size % 2, 1)
    return deb
