"""A whole prefix in one file, for a node that has neither a network nor gfxforge."""

import bz2
import functools
import gzip
import itertools
import json
import lzma
import mmap
import os
import tarfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import zstandard

from gfxforge.conda import permissions, tools
from gfxforge.conda.installer import check_characters
from gfxforge.core import process
from gfxforge.core.errors import InputError, disk_full
from gfxforge.core.outputs import Output
from gfxforge.core.paths import cache_dir
from gfxforge.core.progress import BYTES, Step, counted, step
from gfxforge.core.scratch import scratch_folder
from gfxforge.install import activation, forecast, installing, pypi_install
from gfxforge.install.own_channel import OwnChannel
from gfxforge.install.selection import Selection

FORMATS = ("tar", "squashfs")
# What the packed files take for their prefix. In binaries it is also the room that there is for the real one.
PLACEHOLDER = Path("/opt/gfxforge-placeholder".ljust(220, "_"))
_SQUASHFS_SUFFIXES = (".sqfs", ".sqsh", ".squashfs")
_COMPRESSORS: dict[tuple[str, ...], Callable[[Any], Any]] = {
    (".zst", ".tzst", ".zstd"): lambda file: zstandard.ZstdCompressor(threads=-1).stream_writer(file),
    (".gz", ".tgz"): lambda file: gzip.GzipFile("", "wb", 1, file),
    (".xz", ".txz"): functools.partial(lzma.LZMAFile, mode="wb", preset=1),
    (".bz2", ".tbz", ".tbz2"): lambda file: bz2.BZ2File(file, "wb"),
}
_OTHER_FORMATS = (".7z", ".br", ".conda", ".cpio", ".iso", ".lz", ".lz4", ".lzma", ".lzo", ".rar", ".sif", ".z", ".zip")
# What a compressed prefix takes at the least.
_COMPRESSED_SHARE = 0.25


def require_python(selection: Selection) -> str:
    if not selection.python:
        raise InputError(f"{selection} has no Python, which moves a packed prefix.", "Add `python` to the env.")
    return selection.python


def pack(
    selection: Selection,
    own_channel: OwnChannel,
    output: Path,
    form: str | None,
    mount_point: Path | None,
    *,
    force: bool = False,
) -> None:
    """With `mount_point`, the prefix is ready for that path, and can no longer be moved."""
    form = _format(output, form)
    if output.is_dir():
        raise InputError(f"{output} is a folder.", "Give --output the name of a file.")
    if mount_point and (not mount_point.is_absolute() or len(bytes(mount_point)) > len(bytes(PLACEHOLDER))):
        raise InputError(
            f"{mount_point} cannot be a prefix.", f"Give an absolute path of up to {len(bytes(PLACEHOLDER))} bytes."
        )
    if mount_point:
        check_characters(mount_point)
    require_python(selection)
    # Beside the package cache, the prefix is hard links and takes next to no room.
    with Output(output, force, _is_pack).replacing() as partial, scratch_folder(cache_dir("pack")) as scratch:
        partial.touch()  # fail now if it cannot be written
        folder = scratch / "prefix"
        coming = forecast.forecast(selection, own_channel, cache_dir("pack"))
        compressed = form != "tar" or _compressor(output.name.lower())
        coming.needs.append(
            (output.absolute().parent, round(coming.prefix_bytes * (_COMPRESSED_SHARE if compressed else 1)))
        )
        installing.announce(f"packing {selection}", coming)
        folder.mkdir()
        installing.link(installing.gather(selection, own_channel), folder, PLACEHOLDER, editable=False)
        _make_movable(folder)
        python = folder / "bin/python"
        if mount_point:
            process.run([python, "-I", "-S", folder / "bin/gfx-relocate", mount_point]).check()
        with step(f"writing {output}") as progress:
            if form == "tar":
                _write_tar(folder, partial, output.name.lower(), progress)
            else:
                # Python cannot add its bytecode to an image later. Some packages hold files that do not compile.
                process.run(
                    [python, "-I", "-m", "compileall", "-qq", "-j0", "-s", folder, *folder.glob("lib/python3.*/")]
                )
                permissions.settle(folder, 0o755)  # root owns the image's files, and others use them
                folder.chmod(0o755)
                _write_squashfs(folder, partial, output)


def _format(output: Path, asked: str | None) -> str:
    """The file's name never says another format than it has."""
    name = output.name.lower()
    is_tar = name.endswith(".tar") or _compressor(name)
    named = "squashfs" if name.endswith(_SQUASHFS_SUFFIXES) else "tar" if is_tar else None
    form = (asked or named or "tar").strip().lower()
    if form not in FORMATS:
        raise InputError(f"there is no format {form!r}.", f"Choose from {', '.join(FORMATS)}.")
    if named not in (None, form) or (not named and (name.endswith(_OTHER_FORMATS) or Path(name).stem.endswith(".tar"))):
        raise InputError(
            f"{output.name} would not be what its name says, but in the format {form}.",
            "End the name with .tar, .tar.gz, .tar.zst, .tar.xz or .tar.bz2 for a tar, or with .sqfs for squashfs.",
        )
    return form


def _is_pack(path: Path) -> bool:
    """A tar of ours begins with the prefix's `bin`, which has the program that moves it."""
    with suppress(tarfile.TarError, zstandard.ZstdError, EOFError), path.open("rb") as file:
        is_zstd = file.peek(4).startswith(zstandard.FRAME_HEADER)
        stream: Any = zstandard.ZstdDecompressor().stream_reader(file) if is_zstd else file
        with tarfile.open(fileobj=stream, mode="r|*") as archive:
            leading = itertools.takewhile(lambda member: member.name < "c" and not member.uname, archive)
            return any(member.name == "bin/gfx-relocate" for member in leading)
    return False


def _compressor(name: str) -> Callable[[Any], Any] | None:
    return next((compressor for endings, compressor in _COMPRESSORS.items() if name.endswith(endings)), None)


def _make_movable(folder: Path) -> None:
    here = Path(__file__).parent
    activation.write(folder, None)
    relocate = folder / "bin/gfx-relocate"
    relocate.write_bytes(b"#!%b/bin/python\n%b" % (bytes(PLACEHOLDER), (here / "relocate.py").read_bytes()))
    relocate.chmod(0o755)
    pypi_install.free_scripts(folder, PLACEHOLDER)
    named = []
    for path in _naming_the_placeholder(folder):
        if path.suffix == ".pyc":
            path.unlink()  # it holds lengths, so it cannot be edited; Python writes it again
        elif path.parent.name != "conda-meta":
            named.append(str(path.relative_to(folder)))
    state = {"version": 1, "placeholder": str(PLACEHOLDER), "prefix": None, "files": sorted(named)}
    (folder / "conda-meta/gfxforge-relocation").write_text(json.dumps(state, indent=1))


def _naming_the_placeholder(folder: Path) -> Iterator[Path]:
    for entry in counted("looking for the prefix's path", _files(folder), "files"):
        if entry.stat().st_size:
            with Path(entry).open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                found = data.find(bytes(PLACEHOLDER)) >= 0
            if found:
                yield Path(entry)


def _files(folder: Path) -> list[os.DirEntry[str]]:
    return [entry for entry in permissions.walk(folder) if entry.is_file(follow_symlinks=False)]


def _write_tar(folder: Path, target: Path, name: str, progress: Step) -> None:
    sizes = {entry.inode(): entry.stat().st_size for entry in _files(folder)}
    progress.total, progress.unit = sum(sizes.values()), BYTES

    def unowned(info: tarfile.TarInfo) -> tarfile.TarInfo:
        progress.advance(info.size)
        # Our umask is no part of it: that of the user who unpacks it applies.
        mode = 0o777 if info.issym() else 0o755 if info.mode & 0o100 else 0o644
        return info.replace(uid=0, gid=0, uname="", gname="", mtime=int(info.mtime), mode=mode, deep=False)

    with ExitStack() as stack:
        stream: Any = stack.enter_context(target.open("wb"))
        if compressor := _compressor(name):
            stream = stack.enter_context(compressor(stream))
        with tarfile.open(fileobj=stream, mode="w|", bufsize=2**20) as archive:
            for child in sorted(folder.iterdir()):
                archive.add(child, child.name, filter=unowned)


def _write_squashfs(folder: Path, target: Path, output: Path) -> None:
    mksquashfs = tools.environment(["squashfs-tools >=4.5"]) / "bin/mksquashfs"
    # The kernels of some clusters read no other compression than gzip.
    options = ["-noappend", "-all-root", "-no-xattrs", "-quiet", "-no-progress", "-Xcompression-level", "3"]
    with step("compressing", unit=BYTES, quiet=True, measure=lambda: target.stat().st_size):
        result = process.run([mksquashfs, folder, target, *options])
    if not result.ok and (full := disk_full(result.stderr, output)):
        raise full
    result.check()
