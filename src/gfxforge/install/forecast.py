"""What an install will compile, download and write, worked out before it starts."""

import re
from collections.abc import Collection, Iterator, Sequence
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
from gfxforge.pins.lockfile import CondaPin, PypiPin

# What a package that has not been downloaded yet is taken to unpack to. monai's conda packages come to 4.8.
CONDA_EXPANSION, WHEEL_EXPANSION = 4.5, 2.5
# For wheels of unknown size. ROCm 7.2's torch, with ROCm's libraries in it, is reported at 5.8 GiB; AMD's index has the
# same in several wheels. The other figures are round guesses.
_ROCM_AND_TORCH_BYTES, _ROCM_AND_TORCH = round(5.8 * 2**30), re.compile(r"torch|rocm-sdk-.*|amd-torch-device-.*")
_VENDOR_WHEEL_BYTES, _NATIVE_WHEEL_BYTES, _PURE_WHEEL_BYTES = 200 * 2**20, 20 * 2**20, 2**20


@dataclass
class Forecast:
    compiled: list[str] = field(default_factory=list)
    downloads: dict[str, list[int]] = field(default_factory=dict)  # the sizes, by kind
    guessed: list[str] = field(default_factory=list)  # the downloads whose size nobody has told
    guessed_needs: list[tuple[Path, int]] = field(default_factory=list)  # what they add to `needs`
    prefix_bytes: int = 0
    guessed_bytes: int = 0  # of those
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
        for place, size in self.needs + self.guessed_needs:
            place = cache_dir() if place.is_relative_to(cache_dir()) else place
            places[place] = places.get(place, 0) + size
        where = ", ".join(f"{amount(size)} in {place}" for place, size in places.items() if size)
        yield f"  disk:     about {amount(sum(places.values()))} more" + (f": {where}" if where else "")
        if self.guessed:
            names = ", ".join(self.guessed[:5]) + (", ..." if self.guessed[5:] else "")
            yield f"  these figures are an estimate, as the size of {len(self.guessed)} downloads is unknown ({names})"


def artifacts(pins: Sequence[CondaPin]) -> list[Artifact]:
    urls = {name: NetworkSettings().channel_url(name) for name in {pin.channel for pin in pins}}
    return [Artifact(urls[pin.channel], pin.file, pin.sha256, pin.size) for pin in pins]


def forecast(selection: Selection, own_channel: OwnChannel, prefix: Path, held: Collection[str] = ()) -> Forecast:
    """`held` has the sha256, or the commit, of each package that the prefix keeps."""
    found, index = Forecast(), ChannelIndex(own_channel.location)
    missing = missing_from(index, selection, own_channel)
    found.compiled += dict.fromkeys(package.name for package in missing.to_compile)
    installed = [listed.artifact for pin in selection.pins.own if (listed := index.find(pin))]
    installed += artifacts(selection.pins.conda)
    if index.folder:
        installed += _built_before(missing, Channel(index.folder))
    found.prefix_bytes += sum(
        _conda(found, artifact, "conda packages") for artifact in installed if artifact.sha256 not in held
    )
    toolchains = (toolchain for package in missing.to_compile for toolchain in package.toolchains.values())
    tools = {pin for toolchain in toolchains for pin in toolchain.pins or ()} - set(selection.pins.conda)
    for artifact in artifacts(list(tools)):
        _conda(found, artifact, "more to compile with")
    if missing.vendors and index.folder:
        _vendors(found, missing, selection, own_channel, index.folder)
    _pypi(found, [pin for pin in selection.pins.pypi if (pin.sha256 or pin.commit) not in held])
    # On the disk of the cache, a prefix is hard links.
    if not space.same_disk(prefix, package_cache.unpacked_folder()):
        found.needs.append((prefix, found.prefix_bytes - found.guessed_bytes))
        found.guessed_needs.append((prefix, found.guessed_bytes))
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
    wheels = [wheel for package in missing.vendors for wheel in package.wheels]
    large = [wheel for wheel in wheels if _ROCM_AND_TORCH.fullmatch(wheel.name)]
    guessed = {}
    for wheel in (wheel for wheel in wheels if wheel not in known):
        packed = _ROCM_AND_TORCH_BYTES // len(large) if wheel in large else _VENDOR_WHEEL_BYTES
        guessed[wheel] = sizes.WheelSize(packed, packed, round(packed * WHEEL_EXPANSION))
    cache = package_cache.unpacked_folder()
    for group, needs in ((known, found.needs), (guessed, found.guessed_needs)):
        for size in group.values():
            if size.download:
                found.download("vendors' wheels", size.download)
        unpacked = sum(size.unpacked for size in group.values())
        by_package = [[group[wheel] for wheel in package.wheels if wheel in group] for package in missing.vendors]
        needs += sizes.room(by_package, channel, unpacked if space.same_disk(cache, cache_dir()) else 0)
        needs.append((cache, unpacked))
        found.prefix_bytes += unpacked
    found.guessed += map(str, guessed)
    found.guessed_bytes += sum(size.unpacked for size in guessed.values())


def _pypi(found: Forecast, pins: Sequence[PypiPin]) -> None:
    for pin in pins:
        if not pin.is_wheel:
            found.compiled.append(f"{pin.name} (from its source)")
        if not (pin.file and pin.sha256):
            continue
        cached = cache_dir("downloads") / pin.sha256 / pin.file
        known = cached.stat().st_size if cached.is_file() else pin.size
        size = known or (_NATIVE_WHEEL_BYTES if "linux" in pin.file else _PURE_WHEEL_BYTES)
        unpacked = round(size * WHEEL_EXPANSION)
        found.prefix_bytes += unpacked
        if known is None:
            found.guessed.append(pin.file)
            found.guessed_bytes += unpacked
        if not cached.is_file():
            found.download("Python distributions", size)
            (found.needs if known else found.guessed_needs).append((cache_dir(), size + unpacked))
