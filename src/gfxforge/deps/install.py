"""Installing exactly what a lock holds."""

import json
import os
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import rattler

from gfxforge import __version__, condarc, rattler_loop
from gfxforge.deps import package_cache, pypi_install, staging
from gfxforge.deps.package_cache import Artifact, Package
from gfxforge.deps.selection import Selection
from gfxforge.deps.supply import Source, own_packages
from gfxforge.download import local_path, redact
from gfxforge.errors import GfxforgeError, InputError, disk_full
from gfxforge.paths import cache_dir
from gfxforge.progress import log, step

# conda leaves this much room for the prefix inside a package's binaries.
MAX_PREFIX_BYTES = 255
_PROBE_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Contents:
    """A lock's packages, fetched and checked."""

    selection: Selection
    conda: Sequence[Package]
    pypi: Sequence[pypi_install.Distribution]


def install(selection: Selection, prefix: Path, source: Source) -> None:
    prefix = prefix.expanduser().resolve()
    if len(bytes(prefix)) > MAX_PREFIX_BYTES:
        raise InputError(f"{prefix} is longer than the limit of {MAX_PREFIX_BYTES} bytes.", "Choose a shorter path.")
    staging.check_replaceable(prefix)
    for path in (Path.cwd(), cache_dir(), selection.lock.path, local_path(condarc.as_url(source.channel))):
        if path and path.resolve().is_relative_to(prefix):
            raise InputError(f"{path} lies in the prefix, which installing replaces.", "Keep them apart.")
    contents = gather(selection, source)
    with staging.staged(prefix) as folder:
        link(contents, folder, prefix)


def gather(selection: Selection, source: Source) -> Contents:
    pins = selection.pins
    urls = {name: condarc.channel_url(name) for name in {pin.channel for pin in pins.conda}}
    artifacts = [listed.artifact for listed in own_packages(selection, source)]
    artifacts += [Artifact(urls[pin.channel], pin.file, pin.sha256, pin.size) for pin in pins.conda]
    contents = Contents(selection, package_cache.fetch(artifacts), pypi_install.fetch(selection))
    _check_clobbering(contents)
    return contents


def link(contents: Contents, folder: Path, final: Path, *, editable: bool = True) -> None:
    """Fills the empty `folder` with a prefix that will work at the path `final`."""
    sizes = [entry.get("size_in_bytes", 0) for package in contents.conda for entry in package.paths]
    sizes += [size for each in contents.pypi for size in each.files.values()]
    built = sum(not each.pin.is_wheel for each in contents.pypi)
    count = len(contents.conda) + len(contents.pypi)
    with step(
        f"writing {count} packages: {len(sizes):,} files, {sum(sizes):,} bytes ({sum(sizes) / 2**30:.2f} GiB)"
        + (f", and what {built} source builds give" if built else "")
    ):
        _link_conda(contents.conda, folder, final)
        pypi_install.install(contents.pypi, contents.selection, folder, editable=editable)
        _write_notes(contents.selection, folder)
    if scripts := sorted(path.name[1:].removesuffix("-post-link.sh") for path in folder.glob("bin/.*-post-link.sh")):
        log.info("post-link scripts are not run, as no lock covers what they do: %s", ", ".join(scripts))


def _check_clobbering(contents: Contents) -> None:
    """A wheel under another name, such as a nightly build, may still bring a `torch/` of its own."""
    guarded = {pin.name for pin in contents.selection.pins.own} | {"pytorch"}
    for package in contents.conda if contents.pypi else ():
        if (name := package.artifact.stem.rsplit("-", 2)[0]) in guarded:
            files = {entry["_path"].partition("site-packages/")[2] for entry in package.paths}
            for each in contents.pypi:
                if shared := files & each.files.keys():
                    raise GfxforgeError(
                        f"{each.pin.name} from PyPI would overwrite {min(shared)} of {name}.",
                        "Remove it, or what needs it, from the env and lock again.",
                    )


def _link_conda(packages: Sequence[Package], folder: Path, final: Path) -> None:
    records, cache = [package.record() for package in packages], package_cache.unpacked_folder()
    linking = rattler.install(
        records, folder, cache, client=condarc.client(), show_progress=False, alternative_target_prefix=final
    )
    try:
        rattler_loop.run(linking)
    except Exception as error:  # py-rattler's exceptions share no base class
        cause = redact(str(error))
        # rattler's message often stops short of the system's error, so meet that error ourselves.
        for place in filter(Path.is_dir, (folder, cache)):
            _probe(place)
        raise disk_full(cause, folder.parent) or GfxforgeError(f"cannot write the prefix: {cause}") from None
    for package in packages:
        if not package.location.is_dir():  # rattler noted the archive's path in the cache as its origin
            path = folder / "conda-meta" / f"{package.artifact.stem}.json"
            path.write_text(
                json.dumps(
                    json.loads(path.read_bytes()) | {"url": condarc.without_login(package.artifact.url)}, indent=2
                )
            )


def _probe(folder: Path) -> None:
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(os.urandom(_PROBE_BYTES))
            os.fsync(file.fileno())
    except OSError as error:
        error.filename = str(folder)
        raise


def _write_notes(selection: Selection, folder: Path) -> None:
    """Tells conda and mamba what a later `install` must keep, and marks the prefix as ours."""
    pins, meta = selection.pins, folder / "conda-meta"
    meta.mkdir(exist_ok=True)
    kept = [f"{pin.name} =={pin.version} {pin.build}_*" for pin in pins.own]
    kept += [f"{pin.name} =={pin.version} {pin.build}" for pin in pins.conda if pin.name == "pytorch" and pins.own]
    (meta / "pinned").write_text("".join(f"{spec}\n" for spec in kept))
    names = [pin.name for pin in pins.own]
    (meta / "history").write_text(
        f"==> {time.strftime('%F %T')} <==\n# cmd: gfxforge install\n# update specs: {names}\n"
    )
    marker = {"version": 1, "gfxforge": __version__, "env": selection.lock.env, **selection.variant._asdict()}
    (folder / staging.MARKER).write_text(json.dumps(marker | {"pins": selection.identity}, indent=2) + "\n")
