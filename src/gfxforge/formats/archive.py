"""The members of wheels and conda packages, in one pass. Nothing is ever written under a member's name."""

import bz2
import copy
import stat
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

import zstandard
from isal import isal_zlib

from gfxforge.formats.region import Allowance, MalformedError
from gfxforge.formats.zips import MAX_MEMBERS, open_zip

SUFFIXES = (".conda", ".tar.bz2", ".whl")
MAX_HEADER_BYTES = 2**16
MAX_NAME = 4096

_CHUNK = 2**18
_EXTENDED = (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE, tarfile.GNUTYPE_LONGNAME, b"K")
# zipfile raises RuntimeError for what is encrypted or too new, and tarfile recurses on chained headers.
_DAMAGE: tuple[Any, ...] = (
    RuntimeError,
    OverflowError,
    OSError,
    zipfile.BadZipFile,
    tarfile.TarError,
    zstandard.ZstdError,
    isal_zlib.error,
    EOFError,
    ValueError,
)


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    chunks: Iterator[bytes]  # can be read until the next member is asked for
    link: str | None = None  # where a symbolic link points
    copy_of: str | None = None  # the earlier member that a hard link names


def members(path: Path, allowance: Allowance) -> Iterator[Member]:
    with path.open("rb") as file, _damage():
        if path.name.lower().endswith(".tar.bz2"):
            found = _tar(bz2.BZ2File(file), allowance)
        else:
            found = (_conda if path.suffix.lower() == ".conda" else _wheel)(open_zip(file), allowance)
        for count, member in enumerate(found):
            if count >= MAX_MEMBERS:
                raise MalformedError(f"it has more members than the limit of {MAX_MEMBERS}")
            if max(len(member.name), len(member.link or "")) > MAX_NAME:
                raise MalformedError(f"a member's name is longer than the limit of {MAX_NAME}")
            allowance.spend(8 * len(member.name))  # names are kept in memory, so they cost more than contents
            yield member


@contextmanager
def _damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno not in (None, 22):  # bz2's have none; 22 is a seek to nowhere
            raise
        raise MalformedError(f"the archive is damaged or cut short ({str(error)[:120]})") from None


def _chunks(stream: IO[bytes] | None) -> Iterator[bytes]:
    with _damage():
        while stream and (chunk := stream.read(_CHUNK)):
            yield chunk


def _zip_entries(archive: zipfile.ZipFile, allowance: Allowance) -> list[zipfile.ZipInfo]:
    entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
    allowance.spend(sum(entry.file_size for entry in entries))
    for entry in entries:
        # zipfile puts no bound on what bzip2 and LZMA expand to, and neither format is used for packages.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise MalformedError(f"{entry.filename} is compressed with the unsupported method {entry.compress_type}")
    return entries


def _wheel(archive: zipfile.ZipFile, allowance: Allowance) -> Iterator[Member]:
    for entry in _zip_entries(archive, allowance):
        chunks = _inflated(archive, entry)
        if stat.S_ISLNK(entry.external_attr >> 16) and entry.file_size <= MAX_NAME:
            yield Member(entry.filename, 0, iter(()), link=b"".join(chunks).decode(errors="replace"))
        else:
            yield Member(entry.filename, entry.file_size, chunks)


def _inflated(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    """Inflating is most of an audit's time, and ISA-L is four times as fast as zlib. So zipfile reads the raw bytes."""
    raw = copy.copy(entry)
    raw.compress_type, raw.file_size = zipfile.ZIP_STORED, entry.compress_size
    del raw.CRC
    decoder = isal_zlib.decompressobj(-15) if entry.compress_type == zipfile.ZIP_DEFLATED else None
    checksum = size = 0
    with _damage(), archive.open(raw) as stream:
        while size <= entry.file_size and not (decoder and decoder.eof):
            feed = (decoder and decoder.unconsumed_tail) or stream.read(2**16)
            if chunk := decoder.decompress(feed, _CHUNK) if decoder else feed:
                checksum, size = isal_zlib.crc32(chunk, checksum), size + len(chunk)
                yield chunk
            elif not feed:
                break
    if (checksum, size) != (entry.CRC, entry.file_size):
        raise MalformedError(f"the archive is damaged ({entry.filename} has not the size and CRC that it states)")


def _conda(archive: zipfile.ZipFile, allowance: Allowance) -> Iterator[Member]:
    entries = _zip_entries(archive, allowance)
    for part in ("info-", "pkg-"):
        tars = [entry for entry in entries if entry.filename.startswith(part) and entry.filename.endswith(".tar.zst")]
        if len(tars) != 1:
            raise MalformedError(f"it is not a conda package: it needs exactly one {part}*.tar.zst")
        with archive.open(tars[0]) as packed:
            yield from _tar(zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True), allowance)


class _Header(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            # tarfile takes a damaged header for the end of the archive, which would hide the rest.
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise MalformedError(f"the archive is damaged or cut short ({error})") from None

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """tarfile's hook for subclasses. It reads long names and sparse maps whole, whatever their size."""
        if self.type == tarfile.GNUTYPE_SPARSE or (self.type in _EXTENDED and not 0 <= self.size <= MAX_HEADER_BYTES):
            raise MalformedError(f"it has a sparse member, or a header past the limit of {MAX_HEADER_BYTES} bytes")
        return super()._proc_member(archive)  # type: ignore[misc]

    def _proc_gnusparse_10(self, *_: object) -> None:
        raise MalformedError("it has a sparse member")


def _tar(stream: Any, allowance: Allowance) -> Iterator[Member]:
    # Read in order, the archive only seeks forwards, which decompressors can do.
    with tarfile.TarFile(fileobj=stream, tarinfo=_Header) as archive:
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # it keeps every header
            if entry.size < 0 or len(archive.pax_headers) > 64:
                raise MalformedError("the archive is damaged (a header makes no sense)")
            allowance.spend(entry.size + 2**10)
            if entry.issym():
                yield Member(entry.name, 0, iter(()), link=entry.linkname)
            elif entry.islnk():
                yield Member(entry.name, 0, iter(()), copy_of=entry.linkname)
            elif entry.isreg():
                yield Member(entry.name, entry.size, _chunks(archive.extractfile(entry)))
    for chunk in _chunks(stream):  # checksums come last
        allowance.spend(len(chunk))
