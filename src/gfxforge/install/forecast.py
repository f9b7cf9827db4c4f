"""What an install will compile, download and write, worked out before it starts."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from gfxforge import matrix
from gfxforge.conda import package_cache
from gfxforge.conda.channel import Channel
from gfxforge.conda.package_cache import Artifact
from gfxforge.core import space
from gfxforge.core.errors import GfxforgeError
from gfxforge.core.paths import cache_dir
from gfxforge.core.space import amount
from gfxforge.install.own_channel import Missing, OwnChannel, missing_from, wheel_hashes
from gfxforge.install.selection import Selection
from gfxforge.net.settings import NetworkSettings
from gfxforge.pins.channel_index import ChannelIndex
from gfxforge.pins.lockfile import CondaPin

# What a package that has not been downloaded yet is taken to unpack to. monai's conda packages come to 4.8.
CONDA_EXPANSION, WHEEL_EXPANSION = 4.5, 2.5


@dataclass
class Forecast:
    compiled: list[str] = field(default_factory=list)
    downloads: dict[str, list[int]] = field(default_factory=dict)  # the sizes, by kind
    unmeasured: list[str] = field(default_factory=list)
    prefix_bytes: int = 0
    needs: list[tuple[Path, int]] = field(default_factory=list)

    def download(self, kind: str, size: int) -> None:
        self.downloads.setdefault(kind, []).append(size)

    def lines(self) -> Iterator[str]:
        yield f"  compile:  {', '.join(self.compiled) or 'nothing'}"
        kinds = [f"{len(sizes)} {kind} ({amount(sum(sizes))})" for kind, sizes in self.downloads.items()]
        yield f"  download: {', '.join(kinds) or 'nothing more'}"
        more = ", and what is compiled" if self.compiled else ""
        yield f"  write:    a prefix of about {amount(self.prefix_bytes)}{more}"
        places: dict[Path, int] = {}
        for place, size in self.needs:
            place = cache_dir() if place.is_relative_to(cache_dir()) else place
            places[place] = places.get(place, 0) + size
        where = ", ".join(f"{amount(size)} in {place}" for place, size in places.items() if size)
        yield f"  disk:     about {amount(sum(places.values()))} more" + (f": {where}" if where else "")
        if self.unmeasured:
            names = ", ".join(self.unmeasured[:5]) + (", ..." if self.unmeasured[5:] else "")
            yield f"  not counted, as their size is unknown: {len(self.unmeasured)} downloads ({names})"


def artifacts(pins: Sequence[CondaPin]) -> list[Artifact]:
    urls = {name: NetworkSettings().channel_url(name) for name in {pin.channel for pin in pins}}
    return [Artifact(urls[pin.channel], pin.file, pin.sha256, pin.size) for pin in pins]


def forecast(selection: Selection, own_channel: OwnChannel, prefix: Path) -> Forecast:
    found, index = Forecast(), ChannelIndex(own_channel.location)
    missing = missing_from(index, selection, own_channel)
    found.compiled += dict.fromkeys(package.name for package in missing.to_compile)
    installed = [listed.artifact for pin in selection.pins.own if (listed := index.find(pin))]
    installed += artifacts(selection.pins.conda)
    if index.folder:
        installed += _built_before(missing, Channel(index.folder))
    found.prefix_bytes += sum(_conda(found, artifact, "conda packages") for artifact in installed)
    toolchains = (toolchain for package in missing.to_compile for toolchain in package.toolchains.values())
    tools = {pin for toolchain in toolchains for pin in toolchain.pins or ()} - set(selection.pins.conda)
    for artifact in artifacts(list(tools)):
        _conda(found, artifact, "more to compile with")
    if missing.vendors and index.folder:
        _vendors(found, missing, selection, own_channel, index.folder)
    _pypi(found, selection)
    # On the disk of the cache, a prefix is hard links.
    if not space.same_disk(prefix, package_cache.unpacked_folder()):
        found.needs.append((prefix, found.prefix_bytes))
    return found


def _built_before(missing: Missing, channel: Channel) -> Iterator[Artifact]:
    """What the channel will get from the cache."""
    for package in missing.recipes:
        from gfxforge.builder.job import at_hand  # slow to import, and a channel that is complete does without

        if file := at_hand(package, channel):
            yield Artifact(file.parents[1].as_uri(), f"{file.parent.name}/{file.name}", "", file.stat().st_size)


def _conda(found: Forecast, artifact: Artifact, kind: str) -> int:
    """Notes what getting the package takes, and returns its size unpacked."""
    unpacked = round(artifact.size * CONDA_EXPANSION)
    if package := package_cache.peek(artifact):
        with suppress(GfxforgeError, OSError, ValueError):  # fetching reports the damage
            unpacked = sum(package.sizes)
    else:
        found.download(kind, artifact.size)
        found.needs.append((cache_dir(), artifact.size))
    if not (package and package.location.is_dir()):
        found.needs.append((package_cache.unpacked_folder(), unpacked))
    return unpacked


def _vendors(found: Forecast, missing: Missing, selection: Selection, own_channel: OwnChannel, channel: Path) -> None:
    from gfxforge.builder.vendor import sizes  # slow to import
    from gfxforge.builder.vendor.repackage import Repackager

    stack, processors = matrix.load().stack(selection.variant.stack), [selection.variant.gfx]
    repackager = Repackager(stack, processors, channel, own_channel.wheels, own_channel.frozen, wheel_hashes(selection))
    known = repackager.measure(missing.vendors)
    found.unmeasured += [str(wheel) for package in missing.vendors for wheel in package.wheels if wheel not in known]
    for size in known.values():
        if size.download:
            found.download("vendors' wheels", size.download)
    unpacked, cache = sum(size.unpacked for size in known.values()), package_cache.unpacked_folder()
    by_package = [[known[wheel] for wheel in package.wheels if wheel in known] for package in missing.vendors]
    found.needs += sizes.room(by_package, channel, unpacked if space.same_disk(cache, cache_dir()) else 0)
    found.needs.append((cache, unpacked))
    found.prefix_bytes += unpacked


def _pypi(found: Forecast, selection: Selection) -> None:
    for pin in selection.pins.pypi:
        unpacked = round((pin.size or 0) * WHEEL_EXPANSION)
        found.prefix_bytes += unpacked
        if not pin.is_wheel:
            found.compiled.append(f"{pin.name} (from its source)")
        if pin.file and pin.sha256 and not (cache_dir("downloads") / pin.sha256 / pin.file).is_file():
            if pin.size is None:
                found.unmeasured.append(pin.file)
            else:
                found.download("Python distributions", pin.size)
                found.needs.append((cache_dir(), pin.size + unpacked))
