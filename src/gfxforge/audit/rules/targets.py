"""Will every part run on the card?"""

import re
from collections.abc import Iterator
from dataclasses import replace

from gfxforge.audit.binary import Binary, Unit
from gfxforge.audit.libraries import is_bundled, processors_in
from gfxforge.audit.occupancy import lds_limit
from gfxforge.audit.subject import Subject
from gfxforge.audit.wording import some, some_symbols
from gfxforge.core.findings import Finding
from gfxforge.matrix import Target

GENERIC_SINCE = 6

# An index that names no architecture is the older kind, which holds them all.
_TENSILE_INDEX = re.compile(r"TensileLibrary(?:(?:_lazy)?_(gfx[0-9a-f]+)(?:-xnack[+-])?)?\.(?:dat|yaml)(?:\.\w+)?")


def as_started(device: Target) -> Target:
    """`device` in the modes that cards start in, where it states none."""
    return replace(device, sramecc=device.sramecc is not False, xnack=bool(device.xnack))


def rebuild(device: Target) -> str:
    return f"Install a build for {device.processor}, or build it with PYTORCH_ROCM_ARCH={device.processor}."


def unreadable(subject: Subject) -> Iterator[Finding]:
    for binary in subject.binaries:
        if binary.problem:
            message = f"what {binary.path} holds is unknown: {binary.problem}."
            yield Finding.error("unreadable", message, "If it is damaged, fetch or build it again.")
        portable = [unit for unit in binary.units if unit.portable]
        if not all(unit.kernels and all(map(unit.runs_on, subject.devices)) for unit in portable):
            message = f"{binary.path} holds SPIR-V, which is compiled when it is loaded; whether it runs is unknown."
            yield Finding.warning("unknown-code", message, "Try it on the card, or build it for the card's own target.")


def invalid_code_objects(subject: Subject) -> Iterator[Finding]:
    for binary in subject.binaries:
        faults = [
            f"{target} code in a code object of version {version}; generic targets need {GENERIC_SINCE}"
            for target, version in sorted(binary.versions, key=str)
            if "generic" in target.processor and version < GENERIC_SINCE
        ]
        if binary.mislabelled:
            faults.append("a code object that is filed under {} and is for {}".format(*binary.mislabelled))
        for fault in faults:
            yield Finding.error("invalid-code-object", f"{binary.path} has {fault}.", "Build it again.")


def _one_of_a_set(binary: Binary, subject: Subject) -> bool:
    """Kernel libraries keep a file for each architecture, and only one of them has to fit."""
    return subject.kind != "file" and (binary.kind != "host" or bool(processors_in(binary.path)))


def missing_targets(subject: Subject) -> Iterator[Finding]:
    # Where a library points at kernel packs, their own rules say more.
    packed = any(binary.reference for binary in subject.binaries)
    with_code = [
        binary
        for binary in subject.binaries
        if not all(unit.portable for unit in binary.units)
        and not (binary.reference or (packed and binary.kind == "pack"))
    ]
    for device in subject.devices:
        served = any(binary.runs_on(device) for binary in subject.binaries)
        lacking: dict[tuple[Target, ...], list[Binary]] = {}
        optional = []
        for binary in with_code:
            if binary.runs_on(device):
                yield from _partial(binary, device, subject) if binary.kind != "pack" else ()
            elif served and binary.kind == "host" and is_bundled(binary.location):
                optional += [] if _one_of_a_set(binary, subject) else [binary]
            elif not _one_of_a_set(binary, subject):
                lacking.setdefault(tuple(binary.kernel_counts), []).append(binary)
            elif not served:
                lacking.setdefault((), []).append(binary)
        if optional:
            yield for_other_cards(optional, device)
        for binaries in lacking.values():
            held = some((target for binary in binaries for target in binary.kernel_counts), 40)
            message = f"there is no code for {device} in {some(holder.path for holder in binaries)}, only for {held}."
            yield Finding.error("missing-target", message, rebuild(device))


def kernels_of(units: list[Unit]) -> str:
    total = sum(max(unit.kernels.values(), default=0) for unit in units)
    return some_symbols([name for unit in units for name in unit.sample], total)


def for_other_cards(libraries: list[Binary], device: Target) -> Finding:
    return Finding.note(
        "for-other-cards",
        f"there is code for other cards than {device} in {some(library.path for library in libraries)}. "
        "The vendors build some kernels for a few cards only, and only what calls those fails.",
    )


def is_optional_part(binary: Binary, lacking: list[Unit], subject: Subject) -> bool:
    """PyTorch itself builds a few of its files, such as MSLK's, for gfx942 and gfx950 alone."""
    few_of_pytorchs = binary.name == "libtorch_hip.so" and 3 * len(lacking) < len(binary.units)
    return not subject.exact and (few_of_pytorchs or (subject.kind != "file" and is_bundled(binary.location)))


def _partial(binary: Binary, device: Target, subject: Subject) -> Iterator[Finding]:
    if lacking := [unit for unit in binary.units if not unit.runs_on(device) and not unit.portable]:
        where = f"{len(lacking)} of the {len(binary.units)} translation units in {binary.path}"
        fix = f"Compile every source file with --offload-arch={device.processor}, from a clean build folder."
        if is_optional_part(binary, lacking, subject):
            yield for_other_cards([binary], device)
        elif kernels := kernels_of(lacking):
            yield Finding.error("partial-target", f"no {device} code in {where}; these would fail: {kernels}.", fix)
        else:
            yield Finding.warning("partial-target", f"no {device} code in {where}; they hold no kernels.", fix)


def other_modes(subject: Subject) -> Iterator[Finding]:
    for device in subject.devices:
        served = any(binary.runs_on(as_started(device)) for binary in subject.binaries)
        for binary in (binary for binary in subject.binaries if not (served and _one_of_a_set(binary, subject))):
            odd = [unit for unit in binary.units if not unit.runs_on(as_started(device))]
            if targets := [target for unit in odd for target in unit.kernels if target.runs_on(device)]:
                switch = "Run it with HSA_XNACK=1, or build" if targets[0].xnack else "Build"
                yield Finding.warning(
                    "target-features",
                    f"{binary.path} has code for {some(targets)} only, and cards start with xnack off and sramecc on.",
                    f"{switch} it for plain {device.processor}, which runs in every mode.",
                )


def lds_over_limit(subject: Subject) -> Iterator[Finding]:
    for binary in subject.binaries:
        for kernel in sorted(binary.large_lds, key=lambda kernel: -kernel.lds_bytes):
            cards = [device for device in subject.asked or [kernel.target] if kernel.target.runs_on(device)]
            for card in cards:
                if (limit := lds_limit(card.processor)) and kernel.lds_bytes > limit:
                    yield Finding.error(
                        "lds-over-limit",
                        f"{some_symbols([kernel.name])} in {binary.path} needs {kernel.lds_bytes} bytes of LDS, "
                        f"and {card.processor} has {limit}.",
                        "Give the kernel smaller __shared__ arrays on this card.",
                    )


def register_spills(subject: Subject) -> Iterator[Finding]:
    for binary in subject.hosts if subject.kind != "file" else subject.binaries:
        if count := max(binary.spilling.values(), default=0):
            yield Finding.note(
                "register-spills",
                f"vector registers spill to memory in {count} of the kernels in {binary.path}.",
                "Where one is slow, give it __launch_bounds__ with the block size that it is launched with.",
            )


def blas_kernels(subject: Subject) -> Iterator[Finding]:
    """rocBLAS and hipBLASLt load their kernels from a folder, through an index for each architecture."""
    if not subject.loader.on_disk and any(binary.reference for binary in subject.binaries):
        return  # the device package that has its kernel packs has the indexes too
    folders: dict[tuple[str, str], list[str]] = {}
    for location in subject.paths:
        if match := re.search(r"/(rocblas|hipblaslt)/library/", location):
            folders.setdefault((location[: match.end() - 1], match[1]), []).append(location.rpartition("/")[2])
    for (folder, library), names in folders.items():
        if subject.kind == "package" and subject.prefix:
            names += (entry.name for entry in subject.prefix.entries if entry.path.startswith(f"{folder}/"))
        indexes = [match for name in names if (match := _TENSILE_INDEX.fullmatch(name))]
        present = sorted({match[1] or "" for match in indexes})
        for device in subject.devices:
            if not {"", device.processor} & set(present):
                lack = (
                    f"{subject.shown(folder)} has no TensileLibrary_lazy_{device.processor}.dat "
                    f"(it has {some(present, 40) or 'none'})"
                )
                fix = f"Install a ROCm build with {device.processor} kernels (rocm-sdk-device-{device.processor})."
                if library == "rocblas":
                    yield Finding.error("missing-blas-kernels", f"{lack}: rocBLAS will abort.", fix)
                else:
                    yield Finding.note("missing-blas-kernels", f"{lack}: hipBLASLt cannot be used.", fix)


RULES = (unreadable, invalid_code_objects, missing_targets, other_modes, blas_kernels, lds_over_limit, register_spills)
