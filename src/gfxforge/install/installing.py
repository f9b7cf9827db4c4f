"""Installing exactly what a lock holds."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gfxforge.conda import package_cache, permissions
from gfxforge.conda.installer import check_characters, link_packages
from gfxforge.conda.package_cache import CachedPackage
from gfxforge.core import space
from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.core.paths import cache_dir, user_path
from gfxforge.core.progress import log, step
from gfxforge.install import activation, adding, forecast, glibc, notes, pypi_install, staging, updating
from gfxforge.install.own_channel import OwnChannel, own_packages
from gfxforge.install.selection import Selection
from gfxforge.net import condarc
from gfxforge.net.urls import local_path

# conda leaves this much room for the prefix inside a package's binaries.
MAX_PREFIX_BYTES = 255


@dataclass(frozen=True)
class FetchedPackages:
    """A lock's packages, fetched and checked."""

    selection: Selection
    conda: Sequence[CachedPackage]
    pypi: Sequence[pypi_install.Distribution]


def install(
    selection: Selection, prefix: Path, own_channel: OwnChannel, *, dry_run: bool = False, whole: bool = False
) -> forecast.Forecast:
    """With `dry_run`, it only says what it would do, and checks that there is room. With `whole`, no package stays."""
    prefix = real_path(prefix)
    _check_prefix(prefix, selection, own_channel)
    glibc.check_wheels(selection.pins)
    held = None if whole else notes.holdings(prefix, selection)
    kept = {*held.conda.values(), *filter(None, held.pypi.values())} if held else ()
    coming = forecast.forecast(selection, own_channel, prefix, kept)
    announce(f"installing {selection}", coming)
    if dry_run:
        # An install goes on where only a guess says that it will not fit: it learns the sizes as it downloads.
        space.require(coming.needs + coming.guessed_needs)
    elif not (held and updating.update(selection, prefix, own_channel)):
        fetched = gather(selection, own_channel)
        glibc.check_packages(fetched.conda)
        with staging.exclusively(prefix):
            adding.finish(prefix)
            with staging.swapped(prefix) as folder:
                link(fetched, folder, prefix)
                artifacts = [package.artifact for package in fetched.conda]
                notes.write_holdings(notes.Holdings.of(artifacts, selection), selection, folder, prefix, folder)
    return coming


def real_path(prefix: Path) -> Path:
    return Path(os.path.realpath(user_path(prefix)))


def _check_prefix(prefix: Path, selection: Selection, own_channel: OwnChannel) -> None:
    if len(bytes(prefix)) > MAX_PREFIX_BYTES:
        raise InputError(f"{prefix} is longer than the limit of {MAX_PREFIX_BYTES} bytes.", "Choose a shorter path.")
    check_characters(prefix)
    staging.check_replaceable(prefix)
    for path in (Path.cwd(), cache_dir(), selection.lock.path, local_path(condarc.as_url(own_channel.location))):
        if path and path.resolve().is_relative_to(prefix):
            raise InputError(f"{path} lies in the prefix, which installing replaces.", "Keep them apart.")
    if os.pathsep in str(prefix):
        log.warning("%s has a colon, so it cannot stand on PATH: activating it will not work", prefix)


def announce(work: str, coming: forecast.Forecast) -> None:
    log.info("%s", "\n".join([f"{work} takes:", *coming.lines()]))
    space.require(coming.needs)


def gather(selection: Selection, own_channel: OwnChannel) -> FetchedPackages:
    # The wheels come first: one that needs CUDA should not be found out after minutes of compiling.
    distributions = pypi_install.fetch(selection)
    artifacts = [listed.artifact for listed in own_packages(selection, own_channel)]
    artifacts += forecast.artifacts(selection.pins.conda)
    fetched = FetchedPackages(selection, package_cache.fetch(artifacts), distributions)
    _check_clobbering(fetched)
    return fetched


def link(fetched: FetchedPackages, folder: Path, final: Path, *, editable: bool = True) -> None:
    """Fills the empty `folder` with a prefix that will work at the path `final`."""
    sizes = [size for package in fetched.conda for size in package.sizes]
    sizes += [size for distribution in fetched.pypi for size in distribution.files.values()]
    cache = package_cache.unpacked_folder()
    packed = sum(size for package in fetched.conda if package.location.is_file() for size in package.sizes)
    space.require([(cache, packed), (folder.parent, 0 if space.same_disk(folder, cache) else sum(sizes))])
    built = sum(not distribution.pin.is_wheel for distribution in fetched.pypi)
    count = len(fetched.conda) + len(fetched.pypi)
    with step(
        f"writing {count} packages: {len(sizes):,} files, {sum(sizes):,} bytes ({sum(sizes) / 2**30:.2f} GiB)"
        + (f", and what {built} source builds give" if built else "")
    ):
        link_packages(fetched.conda, folder, final, settle=False)
        pypi_install.install(fetched.pypi, fetched.selection, folder, editable=editable)
        activation.write(folder, final)
        permissions.settle(folder)
        notes.write(fetched.selection, folder)
    if scripts := sorted(path.name[1:].removesuffix("-post-link.sh") for path in folder.glob("bin/.*-post-link.sh")):
        log.info("post-link scripts are not run, as no lock covers what they do: %s", ", ".join(scripts))


def _check_clobbering(fetched: FetchedPackages) -> None:
    """A wheel under another name, such as a nightly build, may still bring a `torch/` of its own."""
    guarded = {pin.name for pin in fetched.selection.pins.own} | {"pytorch"}
    for package in fetched.conda if fetched.pypi else ():
        if (name := package.artifact.stem.rsplit("-", 2)[0]) in guarded:
            files = {entry["_path"].partition("site-packages/")[2] for entry in package.paths}
            for distribution in fetched.pypi:
                if shared := files & distribution.files.keys():
                    raise GfxforgeError(
                        f"{distribution.pin.name} from PyPI would overwrite {min(shared)} of {name}.",
                        "Remove it, or what needs it, from the env and lock again.",
                    )
