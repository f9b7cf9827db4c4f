"""Libraries whose kernels are in kernel packs, which the runtime chooses as AMD's `rocm_kpack` loader does."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gfxforge.audit.binary import Binary, Scanner, Unit
from gfxforge.audit.libraries import is_bundled
from gfxforge.audit.rules.targets import as_started, for_other_cards, is_optional_part, kernels_of, rebuild
from gfxforge.audit.subject import Subject
from gfxforge.audit.wording import some
from gfxforge.core.findings import Finding
from gfxforge.formats.kpack import PLACEHOLDER
from gfxforge.formats.region import Allowance, opened
from gfxforge.matrix import Target


def attach(subject: Subject, scanner: Scanner) -> None:
    """Gives each library the translation units that its packs hold. Packs outside the subject are read for that."""
    for host in subject.hosts:
        if reference := host.reference:
            units = {key: Unit(key) for key in reference.keys}
            for pack in _packs_of(host, subject, scanner):
                for unit in pack.units:
                    if unit.key.rpartition("#")[0] == reference.name and (unit.key in units or not reference.keys):
                        merged = units.setdefault(unit.key, Unit(unit.key))
                        merged.sample = merged.sample or unit.sample
                        for target, count in unit.kernels.items():
                            merged.kernels[target] = count
            host.units = list(units.values())


def _packs_of(host: Binary, subject: Subject, scanner: Scanner) -> Iterator[Binary]:
    loader = subject.loader
    for path in host.reference.search_paths if host.reference else ():
        folder, name = posixpath.split(posixpath.join(posixpath.dirname(host.location), path))
        folder = loader.follow(folder) or folder
        # A .kpm file is the older design's list of the packs beside it.
        before, placeholder, after = (f"{PLACEHOLDER}.kpack" if name.endswith(".kpm") else name).partition(PLACEHOLDER)
        nearby = [member for member in loader.members if posixpath.dirname(member) == folder]
        if loader.on_disk and Path(folder).is_dir():
            nearby += map(str, Path(folder).iterdir())
        for location in sorted(nearby):
            base = posixpath.basename(location)
            fits = base.startswith(before) and base.endswith(after) if placeholder else base == name
            if fits and (real := loader.file(location)):
                if real not in loader.known and real not in loader.members:
                    with opened(real) as region:
                        subject.add(scanner, region, real, Allowance(region.size))
                    loader.known[real] = subject.binaries[-1]
                yield loader.binary(real)


def missing_packs(subject: Subject) -> Iterator[Finding]:
    hosts = [host for host in subject.hosts if host.reference]
    bare = [host.path for host in hosts if not host.kernel_counts]
    if bare and not subject.loader.on_disk:
        message = f"the kernels of {some(bare)} are in kernel packs of another package, so its targets are unknown."
        yield Finding.warning("unknown-code", message, "Audit it with --prefix, where its device package is installed.")
        hosts = [host for host in hosts if host.kernel_counts]
    elif bare and not subject.devices:
        yield _no_pack(bare, None)
    for device in subject.devices:
        # Where the device package serves one library of a folder, what it leaves out is left out by design.
        served = {posixpath.dirname(host.location) for host in hosts if host.runs_on(device)}
        unserved = [host for host in hosts if not host.runs_on(device)]
        optional = [
            host for host in unserved if is_bundled(host.location) and posixpath.dirname(host.location) in served
        ]
        if optional:
            yield for_other_cards(optional, device)
        if lacking := [host.path for host in unserved if host not in optional]:
            yield _no_pack(lacking, device)
        for host in (host for host in hosts if host not in unserved):
            gaps = [unit for unit in host.units if not unit.runs_on(device)]
            if gaps and is_optional_part(host, gaps, subject):
                yield for_other_cards([host], device)
            elif gaps:
                yield Finding.error(
                    "partial-target",
                    f"the {device} kernel pack lacks {len(gaps)} of the {len(host.units)} translation units in "
                    f"{host.path}; these would fail: {kernels_of(gaps) or some(unit.key for unit in gaps)}.",
                    f"Install the device package of the same version as the library. {rebuild(device)}",
                )


def _no_pack(paths: list[str], device: Target | None) -> Finding:
    arch = device.processor if device else "ARCH"
    names = (
        f"amd-{match[1]}-device-{arch}" if (match := re.search(r"\b(torch|torchvision)/", path)) else None
        for path in paths
    )
    wanted = " ".join(dict.fromkeys(name or f"rocm-sdk-device-{arch}" for name in names))
    return Finding.error(
        "missing-kernel-pack",
        f"there is no kernel pack{f' with {device} code' if device else ''} for {some(paths)}: every launch will fail.",
        f"pip install {wanted}  # from the index, and at the version, that the library came from",
    )


def missing_device_package(subject: Subject) -> Iterator[Finding]:
    """PyTorch's own metadata tells that it comes in parts, even where its libraries do not."""
    if subject.kind != "prefix" or any(host.reference and "torch/lib/" in host.path for host in subject.hosts):
        return
    installed = {package.name for package in subject.packages}
    for package in subject.packages:
        offered = {name for name in package.optional if name.startswith("amd-torch-device-")}
        if package.name == "torch" and offered:
            for device in subject.devices:
                if f"amd-torch-device-{device.processor}" not in installed:
                    yield _no_pack(["torch/"], device)
            if not subject.devices and not offered & installed:
                yield _no_pack(["torch/"], None)


def shadowed_packs(subject: Subject) -> Iterator[Finding]:
    """The runtime takes the pack whose features match most closely, and looks in no other for what that one lacks."""
    families: dict[tuple[str, str], dict[Target, tuple[Binary, set[str]]]] = {}
    for pack in (binary for binary in subject.binaries if binary.kind == "pack"):
        for target in pack.kernel_counts:
            family = families.setdefault((pack.location.rpartition(target.processor)[0], target.processor), {})
            family[target] = (pack, {unit.key for unit in pack.units if target in unit.kernels})
    for (_, processor), family in families.items():
        plain = Target(processor)
        devices = [device for device in subject.devices or [plain] if device.processor == processor]
        if plain not in family:
            continue
        plain_pack, keys = family[plain]
        for target, (pack, own) in family.items():
            used_on = [device for device in devices if target.runs_on(device)]
            if used_on and (lost := [unit for unit in plain_pack.units if unit.key in keys - own]):
                by_default = any(target.runs_on(as_started(device)) for device in used_on)
                finding = Finding.error(
                    "shadowed-kernel-pack",
                    f"the runtime prefers {pack.path} ({target}) to {plain_pack.path}, and it lacks "
                    f"{kernels_of(lost) or some(unit.key for unit in lost)}.",
                    f"Remove the {target} pack, or install one that holds every kernel.",
                )
                yield finding if by_default else replace(finding, severity="warning")


RULES = (missing_packs, missing_device_package, shadowed_packs)
