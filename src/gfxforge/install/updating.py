"""Bringing a prefix up to its lock by changing only the packages that differ.

New packages are added in place. If any must go, the rest are linked into a new folder, which is swapped in.
"""

import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from gfxforge.conda import package_cache, permissions
from gfxforge.conda.installer import link_packages
from gfxforge.conda.package_cache import Artifact, CachedPackage
from gfxforge.core import space
from gfxforge.core.errors import GfxforgeError
from gfxforge.core.progress import counted, log, step
from gfxforge.install import adding, forecast, glibc, inventory, notes, owners, pypi_install, staging, wheel_tags
from gfxforge.install.adding import ConflictError
from gfxforge.install.notes import Holdings
from gfxforge.install.own_channel import OwnChannel, own_packages
from gfxforge.install.pypi_install import Distribution
from gfxforge.install.selection import Selection
from gfxforge.lock.pypi import uv

Written = Mapping[str, inventory.Stamp]

_NATIVE = (".so", ".a", ".h", ".hpp")


@dataclass(frozen=True)
class _Change:
    selection: Selection
    artifacts: Sequence[Artifact]  # all of the lock's
    conda: Sequence[CachedPackage]  # the new ones
    pypi: Sequence[Distribution]
    removed: Mapping[str, Sequence[str]]  # the files of each package that goes


def update(selection: Selection, prefix: Path, own_channel: OwnChannel) -> bool:
    """Returns False, having changed nothing, if the prefix must be installed whole."""
    with staging.exclusively(prefix):
        adding.finish(prefix)
        held, written = notes.holdings(prefix, selection), inventory.if_untouched(prefix)
        if not held or not written:
            return False
        try:
            change = _gather(selection, prefix, own_channel, held)
            # uv puts a wheel's headers elsewhere when it is given a folder, and a source builds on what is new.
            plain = all(found.pin.is_wheel and ".data/headers/" not in " ".join(found.files) for found in change.pypi)
            added = len(change.conda) + len(change.pypi)
            if added or change.removed:
                log.info("adding %d packages and removing %d; the rest stay as they are", added, len(change.removed))
            if change.removed or not plain:
                _swap(change, prefix, written)
            elif added or not inventory.is_marked(prefix, selection.lock.env, selection.identity):
                _add(change, prefix, written)
        except ConflictError as conflict:
            log.info("installing it whole, as %s", conflict)
            return False
    return True


def _gather(selection: Selection, prefix: Path, own_channel: OwnChannel, held: Holdings) -> _Change:
    def fetch(names: Collection[str]) -> list[Distribution]:
        return pypi_install.fetch(selection.with_pypi([pins[name] for name in pins if name in names]))

    pins = {str(canonicalize_name(pin.name)): pin for pin in selection.pins.pypi}
    wanted = Holdings.of([], selection).pypi
    same = {name for name, identity in held.pypi.items() if identity and wanted.get(name) == identity}
    # The wheels come first: one that needs CUDA should not be found out after minutes of compiling.
    distributions = fetch(pins.keys() - same)
    artifacts = [listed.artifact for listed in own_packages(selection, own_channel)]
    artifacts += forecast.artifacts(selection.pins.conda)
    packages = package_cache.fetch(found for found in artifacts if held.conda.get(found.stem) != found.sha256)
    glibc.check_packages(packages)

    stems = {artifact.stem: artifact.sha256 for artifact in artifacts}
    removed = {stem: owners.conda_files(prefix, stem) for stem in held.conda if held.conda[stem] != stems.get(stem)}
    removed |= _pypi_files(prefix, held.pypi.keys() - same)
    if any(path.endswith(_NATIVE) or ".so." in path for files in removed.values() for path in files):
        # What was compiled here may have been compiled against those.
        built = _pypi_files(prefix, [name for name in same if not pins[name].is_wheel])
        stale = {
            name: files
            for name, files in built.items()
            if pins[name].editable or any(path.endswith(_NATIVE) for path in files)
        }
        removed |= stale
        distributions += fetch(stale)
    if removed:
        _check_unshared(prefix, held, removed)
    return _Change(selection, artifacts, packages, distributions, removed)


def _pypi_files(prefix: Path, names: Collection[str]) -> dict[str, list[str]]:
    found = owners.distributions(prefix) if names else {}
    if unknown := set(names) - found.keys():
        raise ConflictError(f"{min(unknown)} left no record of its files")
    return {name: owners.distribution_files(prefix, found[name]) for name in names}


def _check_unshared(prefix: Path, held: Holdings, removed: Mapping[str, Sequence[str]]) -> None:
    def unclobbered(path: str) -> str:
        return path.split("/", 2)[-1] if path.startswith("__clobbers__/") else path

    going = {unclobbered(path) for files in removed.values() for path in files}
    staying = {stem: owners.conda_files(prefix, stem) for stem in held.conda if stem not in removed}
    for name, files in (staying | _pypi_files(prefix, held.pypi.keys() - removed.keys())).items():
        if shared := going.intersection(map(unclobbered, files)):
            raise ConflictError(f"{name} has {min(shared)} too")


def _add(change: _Change, prefix: Path, written: Written) -> None:
    with adding.workspace(prefix) as tree:
        _link_conda(change, tree, prefix, prefix)
        if change.pypi:
            _check_absent(change, tree)
            _unpack_wheels(change, tree, prefix)
        paths = list(adding.moves(tree, prefix, written))
        permissions.settle(tree)
        _write_notes(change, tree, prefix)
        inventory.write_with(tree, written, [*paths, *notes.FILES])
        adding.move_in(tree, prefix, paths)


def _unpack_wheels(change: _Change, tree: Path, prefix: Path) -> None:
    wheels = [f"{found.pin.name} @ {found.url}" for found in change.pypi]
    try:
        uv.run(
            ["install", "--no-index", "--no-deps", "--python", prefix / "bin/python", "--prefix", tree, *wheels], tree
        )
    except uv.UvError as error:
        raise GfxforgeError(
            f"cannot install the Python distributions of {change.selection}:\n{error.message}"
        ) from None
    wheel_tags.mend(tree, (found.pin.file or "" for found in change.pypi))
    pypi_install.free_scripts(tree, prefix)


def _swap(change: _Change, prefix: Path, written: Written) -> None:
    with staging.swapped(prefix) as folder:
        going = {path for files in change.removed.values() for path in files}
        _clone(prefix, folder, written, going | {*notes.FILES, ".lock"})
        with adding.workspace(prefix) as tree:
            _link_conda(change, tree, folder, prefix)
            for path in list(adding.moves(tree, folder, written)):
                (tree / path).rename(folder / path)
        _check_absent(change, folder)  # writing over a file would reach the old prefix through the link
        with step(f"installing {len(change.pypi)} Python distributions", quiet=True):
            pypi_install.install(change.pypi, change.selection, folder, editable=True)
        if (prefix / inventory.IMPORTED).exists():
            shutil.copyfile(prefix / inventory.IMPORTED, folder / inventory.IMPORTED)
        permissions.settle(folder)
        _write_notes(change, folder, prefix)


def _check_absent(change: _Change, folder: Path) -> None:
    site = folder / f"lib/python{change.selection.python}/site-packages"
    for name in (name for found in change.pypi for name in found.files):
        if os.path.lexists(site / name):
            raise ConflictError(f"{name} is there already")


def _clone(prefix: Path, folder: Path, written: Written, going: Collection[str]) -> None:
    """A folder that held only what goes is left out, with its bytecode: Python would import it as a namespace."""
    parents = {path.rpartition("/")[0] for path in written}
    kept = [path for path in written if path not in going and path not in parents]
    sources = {path.removesuffix(".py") for path in kept if path.endswith(".py")}
    for parent in {source.rpartition("/")[0] for source in sources}:
        for cached in (prefix / parent / "__pycache__").glob("*.pyc"):
            if f"{parent}/{cached.name.partition('.')[0]}" in sources:
                kept.append(f"{parent}/__pycache__/{cached.name}")
    for parent in sorted({path.rpartition("/")[0] for path in kept} | {"conda-meta"}):
        (folder / parent).mkdir(parents=True, exist_ok=True)
    for path in counted("keeping", list(dict.fromkeys(kept)), "files"):
        try:
            if written.get(path, "") is None:
                (folder / path).mkdir(exist_ok=True)
            else:
                os.link(f"{prefix}/{path}", f"{folder}/{path}", follow_symlinks=False)
        except OSError as error:
            if not (isinstance(error, FileNotFoundError) and path.endswith(".pyc")):
                raise ConflictError(f"its files cannot be linked ({error.strerror})") from None


def _link_conda(change: _Change, tree: Path, held_in: Path, final: Path) -> None:
    cache = package_cache.unpacked_folder()
    packed = sum(size for package in change.conda if package.location.is_file() for size in package.sizes)
    sizes = sum(sum(package.sizes) for package in change.conda) + sum(sum(one.files.values()) for one in change.pypi)
    space.require([(cache, packed), (final.parent, 0 if space.same_disk(tree, cache) else sizes)])
    if change.conda:
        records = held_in.glob("conda-meta/python-[0-9]*.json")
        link_packages(change.conda, tree, final, settle=False, python_record=next(records, None))


def _write_notes(change: _Change, folder: Path, prefix: Path) -> None:
    notes.write(change.selection, folder)
    notes.write_holdings(Holdings.of(change.artifacts, change.selection), change.selection, folder, prefix, prefix)
