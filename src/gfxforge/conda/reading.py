"""Reading conda packages that we built or pinned. Anyone else's go through the bounded readers in `formats`."""

import json
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

from rattler import package_streaming
from rattler.package_streaming import PackageArchive

from gfxforge.conda import rattler_loop
from gfxforge.core.errors import GfxforgeError, disk_full
from gfxforge.core.scratch import scratch_folder

T = TypeVar("T")


def read_index(file: Path) -> dict[str, Any]:
    return read_info(file, "index.json")


def read_info(file: Path, wanted: str) -> dict[str, Any]:
    """One of the JSON files in a package's `info/`."""
    for data in read_files(file, [f"info/{wanted}"]).values():
        return dict(json.loads(data))
    raise GfxforgeError(f"{file} has no info/{wanted}.", "Remove it, and build again.")


def read_files(file: Path, paths: Sequence[str]) -> dict[str, bytes]:
    """Those of `paths` that the package has."""
    try:
        found = _reading(file, lambda archive: archive.read_files(paths))
    except GfxforgeError:
        # rattler's seeking reader refuses the zip64 fields of some of conda-forge's packages, which it can unpack.
        with scratch_folder() as folder:
            extract(file, folder)
            return {path: (folder / path).read_bytes() for path in paths if (folder / path).is_file()}
    return {path: data for path, data in found.items() if data is not None}


def members(file: Path, part: Literal["info", "pkg"]) -> Iterator[tuple[str, bytes]]:
    """The files in one half of a package."""

    async def collect(archive: PackageArchive) -> list[tuple[str, bytes]]:
        return [(entry.name, await entry.read()) async for entry in archive.stream(part) if entry.is_file]

    return iter(_reading(file, collect))


def extract(file: Path, folder: Path) -> None:
    """Both halves of a package, as rattler's cache would hold them."""
    try:
        package_streaming.extract(file, folder)
    except Exception as error:  # py-rattler's exceptions share no base class
        raise disk_full(str(error), folder) or _damaged(file, error) from None


def _reading(file: Path, read: Callable[[PackageArchive], Awaitable[T]]) -> T:
    async def opened() -> T:
        return await read(await PackageArchive.from_path(file))

    file.open("rb").close()  # the system's own error says more than rattler's
    try:
        return rattler_loop.run(opened())
    except Exception as error:  # py-rattler's exceptions share no base class
        raise _damaged(file, error) from None


def _damaged(file: Path, error: Exception) -> GfxforgeError:
    return GfxforgeError(f"{file} is not a whole conda package ({error}).", "Remove it, and build or fetch it again.")
