"""What a conda package or a Python distribution says about itself."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from email.parser import HeaderParser
from pathlib import Path
from typing import Any, Literal

from gfxforge.audit.libraries import VENDOR_NAME, processors_in
from gfxforge.audit.ownership import recorded
from gfxforge.audit.prefix import Prefix
from gfxforge.core.files import decode
from gfxforge.formats.region import MalformedError, opened
from gfxforge.matrix import Target

DOCUMENTS = re.compile(r"info/index\.json|[^/]+\.dist-info/(METADATA|WHEEL)")
MAX_DOCUMENT_BYTES = 4 * 2**20
STUB_BYTES = 4096

_OLD_MANYLINUX = {"1": (2, 5), "2010": (2, 12), "2014": (2, 17)}
_NOT_PAYLOAD = re.compile(r"info/|.*\.(dist-info|egg-info)/|.*\.pyc$|(.*/)?(README|LICEN[SC]E|py\.typed)[^/]*$")
_REAL_CODE = re.compile(rb"^\s*((async )?def |class |(import|from) (?!warnings|sys|os|__future__))", re.MULTILINE)


@dataclass
class PackageMetadata:
    kind: Literal["conda", "wheel"]
    name: str
    version: str = ""
    build: str = ""
    depends: dict[str, str] = field(default_factory=dict)  # name to version constraint
    optional: set[str] = field(default_factory=set)  # what extras or markers would add
    glibc: tuple[int, ...] | None = None  # the oldest that it promises to run on
    has_payload: bool = True
    files: frozenset[str] | None = None  # locations, where it is one of many in a prefix

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()

    @property
    def named_targets(self) -> list[Target]:
        return processors_in(f"{self.name} {self.version} {self.build}")

    @property
    def targets(self) -> list[Target]:
        """The architectures that it claims, by its name and build string or else by what it depends on."""
        pinned = [name for name in self.depends if re.fullmatch("gfx[0-9a-f]+", name)]
        return self.named_targets or processors_in(" ".join(pinned))

    @property
    def says_rocm(self) -> bool:
        return bool(self.targets or re.search(r"rocm|\b(amd|hip)\b", f"{self.name} {self.version} {self.build}"))


def is_payload(name: str, small_source: bytes | None) -> bool:
    """Whether a file is more than metadata. `small_source` is the text of a Python file under STUB_BYTES."""
    return not _NOT_PAYLOAD.match(name) and (small_source is None or bool(_REAL_CODE.search(small_source)))


def from_documents(filename: str, documents: Mapping[str, bytes]) -> PackageMetadata:
    if not filename.lower().endswith(".whl"):
        if "info/index.json" not in documents:
            raise MalformedError("it is not a conda package: it has no info/index.json")
        return from_conda_record(_json(documents["info/index.json"]))
    texts = {name.rpartition("/")[2]: decode(data) for name, data in documents.items()}
    if "METADATA" not in texts:
        raise MalformedError("it is not a wheel: it has no .dist-info/METADATA")
    package = _from_metadata(texts["METADATA"], filename.partition("-")[0])
    package.version = package.version or "".join(filename.split("-")[1:2])
    package.glibc = _oldest_glibc(filename) or _oldest_glibc(texts.get("WHEEL", ""))
    return package


def _oldest_glibc(tags: str) -> tuple[int, ...] | None:
    found = re.findall(r"manylinux(?:_(\d{1,3})_(\d{1,3})|(1|2010|2014))_", tags)
    return min((_OLD_MANYLINUX[old] if old else (int(major), int(minor)) for major, minor, old in found), default=None)


def _json(data: bytes) -> dict[str, Any]:
    try:
        record = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise MalformedError(f"its metadata is not valid JSON ({str(error)[:80]})") from None
    if not isinstance(record, dict):
        raise MalformedError("its metadata is not a JSON object")
    return record


def _texts(record: Mapping[str, Any], key: str) -> list[str]:
    values = record.get(key) or []
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise MalformedError(f'its metadata has a "{key}" that is not a list of text')
    return values


def _requirement(text: str) -> tuple[str, str]:
    name = re.match(r"\s*(?:\S*::)?([\w.-]*)", text)
    assert name
    return name[1].lower(), text[name.end() :].strip()


def from_conda_record(record: Mapping[str, Any]) -> PackageMetadata:
    depends: dict[str, str] = {}
    for name, constraint in map(_requirement, _texts(record, "depends")):
        depends[name] = f"{depends[name]},{constraint}" if name in depends else constraint
    name, version, build = (str(record.get(key, "")) for key in ("name", "version", "build"))
    return PackageMetadata(
        "conda", name.lower(), version, build, depends, glibc=lower_bound(depends.get("__glibc", ""))
    )


def lower_bound(constraint: str) -> tuple[int, ...] | None:
    return max(map(release, re.findall(r"(?:>=|==|^)\s*(\d[\d.]*)", constraint)), default=None)


def release(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d{1,9}", text))


def _from_metadata(text: str, fallback_name: str) -> PackageMetadata:
    headers = HeaderParser().parsestr(text.lstrip("\ufeff"))
    package = PackageMetadata(
        "wheel", _normal(str(headers.get("Name", fallback_name))), str(headers.get("Version", ""))
    )
    for line in headers.get_all("Requires-Dist", []):
        name, rest = _requirement(str(line))
        if "extra" in rest.partition(";")[2]:
            package.optional.add(_normal(name))
        else:
            package.depends[_normal(name)] = rest
    return package


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.strip().lower())


def _read(path: Path, limit: int = 64 * 2**20) -> bytes:
    with opened(path) as region:
        return region.peek(0, limit)


def installed(prefix: Prefix) -> list[PackageMetadata]:
    return [
        *_conda_records(prefix.root),
        *(distribution for folder in prefix.site_packages for distribution in _distributions(folder)),
    ]


def _conda_records(prefix: Path) -> Iterator[PackageMetadata]:
    """The packages in a prefix that name an architecture or a vendor. The others claim nothing that we check."""
    for path in sorted(prefix.glob("conda-meta/*.json")):
        if re.search("gfx|rocm", path.stem) or VENDOR_NAME.match(path.stem):
            try:
                record = dict(zip(("name", "version", "build"), path.stem.rsplit("-", 2), strict=False))
                record |= _json(_read(path))
                package, files = from_conda_record(record), _texts(record, "files")
            except MalformedError as error:
                raise MalformedError(f"{path.relative_to(prefix)}: {error}") from None
            package.files = frozenset(str(prefix / name) for name in files)
            package.has_payload = "files" not in record or _any_payload(prefix, files)
            yield package


def _distributions(site_packages: Path) -> Iterator[PackageMetadata]:
    """PyTorch, and the distributions under a vendor's name."""
    for folder in sorted(site_packages.glob("*.dist-info")):
        name = _normal(folder.name.partition("-")[0])
        if (name == "torch" or VENDOR_NAME.match(name)) and (folder / "METADATA").is_file():
            package = _from_metadata(decode(_read(folder / "METADATA", MAX_DOCUMENT_BYTES)), name)
            files = list(recorded(folder))
            package.files = frozenset(str(site_packages / name) for name in files)
            package.has_payload = not files or _any_payload(site_packages, files)
            yield package


def _any_payload(root: Path, files: list[str]) -> bool:
    def source(path: Path) -> bytes | None:
        small = path.suffix == ".py" and path.is_file() and path.stat().st_size < STUB_BYTES
        return _read(path) if small else None

    return any(is_payload(name, source(root / name)) for name in files)
