"""Builds a package again from what it records, and compares the two."""

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from gfxforge import matrix
from gfxforge.builder import provenance, runner
from gfxforge.builder.job import at_hand, stock
from gfxforge.builder.provenance import Own, Provenance, RecordedSource
from gfxforge.builder.vendor.repackage import WHEELS, Repackager
from gfxforge.conda.archive import numbered, sha256_as
from gfxforge.conda.channel import Channel, build_number
from gfxforge.core.documents import check_version, validate
from gfxforge.core.errors import InputError, NotValidatedError
from gfxforge.core.files import sha256_of
from gfxforge.core.progress import step
from gfxforge.envs.all_recipes import plan
from gfxforge.formats import archive
from gfxforge.formats.region import Allowance, MalformedError
from gfxforge.net.download import HashMismatchError
from gfxforge.recipes import native
from gfxforge.recipes.local import LocalSource
from gfxforge.recipes.planning import Planned
from gfxforge.recipes.sources import BundledSource
from gfxforge.recipes.vendor.layer import REPACKAGER_VERSION, Layer
from gfxforge.recipes.vendor.records import Record

MAX_RECORD_BYTES = 64 * 2**20

_NAME = re.compile(r"[\w.-]+-[\w.+!]+-\w*h[0-9a-f]+_\d+\.conda")


@dataclass(frozen=True)
class Places:
    """Where to find what a package cannot say where to fetch."""

    channel: Path | None = None
    sources: Sequence[Path] = ()
    native: str | None = None
    vendor_wheels: Path | None = None


@dataclass(frozen=True)
class Verdict:
    sha256: str
    rebuilt_sha256: str
    differences: Mapping[str, str]  # by file

    @property
    def ok(self) -> bool:
        return self.sha256 == self.rebuilt_sha256


@dataclass(frozen=True)
class _Contents:
    digests: Mapping[str, str]
    records: Mapping[str, bytes]  # index.json and gfxforge/, by their names under info/


def verify(file: Path, places: Places, keep: Path | None = None) -> Verdict:
    """This runs the recipe that `file` holds. `keep` is a folder for the rebuilt package."""
    if not file.is_file():
        raise InputError(f"{file} is not a file.", "Name a .conda package of a channel.")
    given = _read(file)
    index = _json(given, "index.json", file)
    stem = "-".join(str(index.get(key)) for key in ("name", "version", "build"))
    if not _NAME.fullmatch(f"{stem}.conda") or not (provenance.FILE in given.records or WHEELS in index):
        raise NotValidatedError(f"{file} records no provenance.", "Only what `gfxforge build` made can be verified.")
    if keep and (keep / f"{stem}.conda").exists():
        raise InputError(f"{keep} holds {stem}.conda already.", "Give --keep another folder.")
    with runner.work_folder() as work:
        fresh = _repackage(index, places, work) if WHEELS in index else _rebuild(file, given, places, work)
        with numbered(fresh, build_number(Path(f"{stem}.conda"))) as rebuilt:
            if keep:
                keep.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(rebuilt, keep / rebuilt.name)
            differences = dict(_differences(given.digests, _read(rebuilt).digests))
            return Verdict(sha256_of(file), sha256_of(rebuilt), differences)


def _read(file: Path) -> _Contents:
    digests, records, room = {}, {}, MAX_RECORD_BYTES
    try:
        if file.suffix.lower() != ".conda":
            raise MalformedError("it is not a .conda package")
        for member in archive.members(file, Allowance(file.stat().st_size)):
            digest = hashlib.sha256(f"{member.link} {member.copy_of} ".encode(errors="replace"))
            chunks: Iterator[bytes] | list[bytes] = member.chunks
            if member.name == "info/index.json" or member.name.startswith("info/gfxforge/"):
                if (room := room - member.size) < 0:
                    raise MalformedError(f"its recipe is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB")
                chunks = list(chunks)
                records[member.name.removeprefix("info/")] = b"".join(chunks)
            for chunk in chunks:
                digest.update(chunk)
            digests[member.name] = digest.hexdigest()
    except MalformedError as error:
        raise InputError(f"cannot read {file}: {error}.", "Fetch it again.") from None
    return _Contents(digests, records)


def _json(contents: _Contents, name: str, file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(contents.records[name]))
    except (KeyError, ValueError, TypeError, RecursionError):
        raise InputError(f"{file} has no whole info/{name}.", "Fetch it again.") from None


def _differences(given: Mapping[str, str], rebuilt: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for name in sorted(given.keys() | rebuilt.keys()):
        if given.get(name) != rebuilt.get(name):
            yield name, "only in the rebuild" if name not in given else "differs" if name in rebuilt else "not rebuilt"


def _rebuild(file: Path, given: _Contents, places: Places, work: Path) -> Path:
    data = _json(given, provenance.FILE, file)
    check_version(data, provenance.FORMAT, f"the provenance of {file}")
    recorded = validate(Provenance, data, f"the provenance of {file}")
    site = _site(recorded, places.native)
    for name, sha256 in recorded.recipe.items():
        content = given.records.get(f"{provenance.RECIPE}/{name}")
        if content is None or name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise InputError(f"{file} lacks the recipe file {name!r} that its provenance names.", "Fetch it again.")
        if (actual := hashlib.sha256(content).hexdigest()) != sha256:
            raise HashMismatchError(
                f"{name} of the recipe in {file}", sha256, actual, "The package was changed or damaged."
            )
        (work / "recipe" / name).parent.mkdir(parents=True, exist_ok=True)
        (work / "recipe" / name).write_bytes(content)
    for source in recorded.sources:
        _stage(source, places.sources, work / "recipe/sources")
    beside = file.absolute().parents[1]
    channel = Channel(places.channel or (beside.parents[1] if beside.parent.name == "label" else beside))
    ours = [_own_package(own, channel) for own in recorded.ours]
    with step(f"building {file.stem} again"):
        return runner.rebuild(file.stem, recorded, work, ours, site)


def _site(recorded: Provenance, python: str | None) -> native.Site | None:
    site = native.probe(python) if python and recorded.site else None
    if (site and site.identity) != recorded.site:
        described = "; ".join((recorded.site or "").splitlines())
        raise NotValidatedError(f"it was built natively, with {described}.", "Name that Python with --native.")
    return site


def _stage(source: RecordedSource, offered: Sequence[Path], folder: Path) -> None:
    target = folder / source.name
    folder.mkdir(parents=True, exist_ok=True)
    if source.origin:
        if not isinstance(source.origin, BundledSource):
            source.origin.stage(folder)
        if (actual := provenance.digest(target)) != source.sha256:
            raise HashMismatchError(
                f"the source {source.name}", source.sha256, actual, "Get the one that it was built from."
            )
        return
    in_recipes = (source for package in _planned() for source in package.sources if isinstance(source, LocalSource))
    for candidate in [LocalSource(path=path.absolute()) for path in offered] or in_recipes:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            candidate.copy_to(Path(scratch, "copy"))
            if provenance.digest(Path(scratch, "copy")) == source.sha256:
                Path(scratch, "copy").rename(target)
                return
    raise NotValidatedError(
        f"the source {source.name} lay on the builder's machine, and nothing here has its sha256 {source.sha256}.",
        "Name that archive or working tree with --source.",
    )


def _own_package(own: Own, channel: Channel) -> Path:
    current = (
        stock(candidate, channel)
        for candidate in _planned()
        if (candidate.name, candidate.build_prefix) == (own.name, own.build)
    )
    if not (file := at_hand(own, channel) or next(current, None)):
        raise NotValidatedError(
            f"it was built with {own.name}-{own.version}-{own.build}, which no recipe here gives any more.",
            "Name a channel that holds it with --channel.",
        )
    if (actual := sha256_as(file, 0)) != own.sha256:
        raise HashMismatchError(
            str(file), own.sha256, actual, "The package was built with another. Verify that one first."
        )
    return file


def _planned() -> Iterator[Planned]:
    known = matrix.load()
    for stack in known.stacks.values():
        yield from plan([], known.select([], stack), stack)


def _repackage(index: Mapping[str, Any], places: Places, work: Path) -> Path:
    """A vendor's package records its wheels. How they are laid out is said by the recipe with the same inputs."""
    known = matrix.load()
    records = [validate(Record, entry, f"{WHEELS} of {index['name']}") for entry in index[WHEELS] or ()]
    for stack in known.stacks.values():
        layer = Layer(stack, {record.key: record for record in records})
        processors = [
            architecture.name for architecture in known.select([], stack) if stack.has(index["name"], architecture.name)
        ]
        for gfx in (None, *processors) if index["name"] in layer.names else ():
            if gfx is None and layer.per_architecture(index["name"]):
                continue
            package = layer.package(index["name"], gfx, REPACKAGER_VERSION if "schema_version" in index else 1)
            if package.build_prefix == index["build"].rpartition("_")[0]:
                pins = {record.name: record.sha256 for record in records}
                supply = Repackager(stack, [gfx] if gfx else [], work, places.vendor_wheels, True, pins)
                return supply.repackage(package, 0, work)[0]
    raise NotValidatedError(
        f"no vendor recipe here gives {index['name']}-{index['build']}.",
        "Verify it with the gfxforge and the recipes that built it.",
    )
