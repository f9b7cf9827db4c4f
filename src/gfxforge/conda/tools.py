"""Prefixes that gfxforge installs for itself, into its cache."""

import hashlib
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gfxforge.conda import clients, rattler_loop
from gfxforge.core.errors import GfxforgeError, disk_full
from gfxforge.core.files import locked
from gfxforge.core.paths import cache_entry
from gfxforge.core.progress import step
from gfxforge.net.settings import NetworkSettings
from gfxforge.net.urls import redact

if TYPE_CHECKING:
    from gfxforge.conda.package_cache import Artifact


def conda_forge() -> str:
    """The URL at which this user reaches conda-forge."""
    return NetworkSettings().channel_url()


def program(name: str, spec: str) -> Path:
    """The program `name`: the one installed with gfxforge's own Python, or else that of the package `spec`."""
    beside = Path(sys.executable).with_name(name)
    return beside if beside.is_file() else environment([spec]) / "bin" / name


def environment(specs: Sequence[str], channels: Sequence[str] = ()) -> Path:
    """A prefix that holds `specs`, from `channels` or else conda-forge. It is made once."""
    names = ", ".join(spec.split()[0] for spec in specs)
    return cached_prefix(names, [*specs, *channels], lambda: _solved(specs, channels or [conda_forge()]))


def cached_prefix(title: str, identity: Sequence[str], choose: Callable[[], Iterable["Artifact"]]) -> Path:
    """The prefix that `identity` stands for. If there is none yet, it is made of the files that `choose` gives."""
    prefix = cache_entry("tools", hashlib.sha256("\n".join(identity).encode()).hexdigest()[:12])
    complete = prefix / ".complete"
    if complete.exists():
        return prefix
    with locked(prefix.with_suffix(".lock"), title):
        if not complete.exists():
            from gfxforge.conda import installer, package_cache  # slow to import, and seldom needed

            shutil.rmtree(prefix, ignore_errors=True)
            with step(f"installing {title}"):
                artifacts = list(choose())
                if any(artifact.stem.rsplit("-", 2)[0] == "python" for artifact in artifacts):
                    installer.check_characters(prefix, "Set GFXFORGE_CACHE to a path without it.")
                installer.link_packages(package_cache.fetch(artifacts), prefix, prefix)
            complete.touch()
    return prefix


def _solved(specs: Sequence[str], channels: Sequence[str]) -> Iterator["Artifact"]:
    import rattler

    from gfxforge.conda.package_cache import Artifact

    urls = {rattler.Channel(clients.address(url)).base_url.rstrip("/"): url for url in channels}
    solving = rattler.solve([*urls], specs, clients.gateway(channels), virtual_packages=rattler.VirtualPackage.detect())
    try:
        records = rattler_loop.run(solving)
    except Exception as error:  # py-rattler's exceptions share no base class
        cause = redact(str(error))
        raise disk_full(cause, clients.rattler_cache()) or GfxforgeError(
            f"cannot install {', '.join(specs)}: {cause}", "Check the network and your conda mirror settings."
        ) from None
    for record in records:
        if not record.sha256:
            raise GfxforgeError(f"its channel gives no sha256 for {record.file_name}.", "Use another mirror.")
        channel, subdir, _ = record.url.rsplit("/", 2)
        yield Artifact(
            urls[channel] if "://" in urls.get(channel, "") else channel,
            f"{subdir}/{record.file_name}",
            record.sha256.hex(),
            record.size or 0,
        )
