"""One file's facts: how it links, and what GPU code it holds."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Literal

from gfxforge.audit.libraries import TORCH_SYMBOL, is_bundled
from gfxforge.audit.occupancy import SMALLEST_LDS_BYTES, badness, most_relevant
from gfxforge.formats import bundle, code_object, elf, kpack
from gfxforge.formats.code_object import CodeObject, Kernel
from gfxforge.formats.elf import Elf, Image
from gfxforge.formats.region import Allowance, MalformedError, Region, opened
from gfxforge.matrix import Target

MAGICS = (elf.MAGIC, bundle.PLAIN, bundle.COMPRESSED, kpack.MAGIC)
HEAD_BYTES = max(map(len, MAGICS))
SAMPLE = 3
QUICK_UNITS = 4

_SECTIONS = {".hip_fatbin", ".hipFatBinSegment", ".rocm_kpack_ref", ".nv_fatbin", "__nv_relfatbin", ".llvm.offloading"}
_OPENS_HIP = (b"libamdhip64.", b"libhiprtc.", b"hipModuleLoad")
_BLOCK_BYTES = 2**20
_WORTH_READING = (b"3c10", b"N2at", b"5torch", b"aoti_torch_", b"hipLaunchKernel", b"hipRegister", b"libamdhip64")


@dataclass
class Unit:
    """A translation unit. The runtime picks a code object for each on its own."""

    key: str = ""  # in a kernel pack
    kernels: Counter[Target] = field(default_factory=Counter)  # has an entry for every code object, even an empty one
    sample: list[str] = field(default_factory=list)  # a few of its kernels' names
    portable: bool = False  # holds SPIR-V, which the runtime compiles for the card

    def runs_on(self, device: Target) -> bool:
        return any(target.runs_on(device) for target in self.kernels)


@dataclass(eq=False)
class Binary:
    path: str  # as it is shown
    location: str  # absolute; for a package's member, where it would be installed
    kind: Literal["host", "code", "pack"] = "host"
    elf: Elf = field(default_factory=Elf)  # with PyTorch's and HIP's symbols only
    units: list[Unit] = field(default_factory=list)
    reference: kpack.Reference | None = None
    versions: set[tuple[Target, int]] = field(default_factory=set)
    worst: list[Kernel] = field(default_factory=list)
    large_lds: list[Kernel] = field(default_factory=list)
    spilling: Counter[Target] = field(default_factory=Counter)
    mislabelled: tuple[Target, Target] | None = None  # what a code object is filed under, and what it is
    cuda: bool = False
    problem: str = ""  # why some or all of it could not be read
    opens_hip: bool = False

    @property
    def name(self) -> str:
        return self.location.rpartition("/")[2]

    @property
    def kernel_counts(self) -> dict[Target, int]:
        counts: Counter[Target] = Counter()
        for unit in self.units:
            counts.update(unit.kernels)
        return dict(sorted(counts.items(), key=lambda item: _natural(str(item[0]))))

    @cached_property
    def exports(self) -> frozenset[str]:
        return frozenset(symbol.name for symbol in self.elf.defined)

    @property
    def has_gpu_code(self) -> bool:
        return bool(self.units or self.reference)

    def runs_on(self, device: Target) -> bool:
        return any(unit.runs_on(device) for unit in self.units)


def _natural(text: str) -> tuple[bool, int, str]:
    return "generic" in text, len(text.partition(":")[0]), text


@dataclass(frozen=True)
class Scanner:
    """Reads files. Of each, it keeps the `keep` worst kernels (None for all) for `devices`, or else for one target."""

    devices: Sequence[Target] = ()
    keep: int | None = None
    # Reads only the first translation units of a library, and none of a bundled one: RCCL's one unit is gigabytes.
    quick: bool = False
    # Also searches the constants of a library with no GPU code for signs that it opens HIP as it runs.
    strings: bool = False

    def scan(self, region: Region, path: str, location: str, allowance: Allowance) -> Binary:
        """A file whose headers make no sense raises MalformedError. Damage further in is the result's `problem`."""
        binary = Binary(path, location)
        tally = _Tally(binary, self)
        head = region.peek(0, HEAD_BYTES)
        if head.startswith(kpack.MAGIC):
            binary.kind = "pack"
            units: dict[str, Unit] = {}
            for key, label, code in kpack.code_objects(region, allowance):
                tally.add(units.setdefault(key, Unit(key)), [tally.read(Image(code), label)])
            binary.units = list(units.values())
        elif not head.startswith(elf.MAGIC):
            binary.kind = "code"
            tally.add_bundles(region, allowance)
        elif head[4:5] != b"\1" and head[5:6] != b"\2":  # 32-bit and big-endian files have nothing to do with ROCm
            _scan_elf(Image(region), tally, allowance)
        binary.worst = tally.ranked()
        return binary


def _scan_elf(image: Image, tally: "_Tally", allowance: Allowance) -> None:
    binary = tally.binary
    if image.header.e_machine in ("EM_AMDGPU", "EM_CUDA"):
        binary.kind, binary.cuda = "code", image.header.e_machine == "EM_CUDA"
        if not binary.cuda:
            binary.units.append(Unit())
            tally.add(binary.units[0], [tally.read(image)])
        return
    binary.elf = _linking(image)
    sections = _gpu_sections(image)
    binary.cuda = bool({".nv_fatbin", "__nv_relfatbin"} & sections.keys())
    if tally.scanner.quick and is_bundled(binary.location):
        return
    try:
        if tally.scanner.strings and tally.scanner.devices and not sections:
            binary.opens_hip = _names_hip(image)
        if marker := sections.get(".rocm_kpack_ref"):
            binary.reference = kpack.reference(marker, sections.get(".hipFatBinSegment"))
        elif (fat := sections.get(".hip_fatbin")) and fat.size:
            if not tally.add_bundles(fat, allowance):
                binary.problem = "its fat binary is blank"
        elif any(name == ".llvm.offloading" or name.startswith(bundle.PLAIN.decode()) for name in sections):
            binary.problem = "its device code is OpenMP's or not yet linked, which cannot be read"
        elif fat or (not image.header.e_shoff and any("libamdhip64" in name for name in binary.elf.needed)):
            binary.problem = "its fat binary, or the section table that locates it, has been stripped"
    except MalformedError as error:
        binary.problem = str(error)


def _names_hip(image: Image) -> bool:
    constants = (image.contents(section, name) for name, section in image.sections(".rodata".__eq__))
    blocks = (part.peek(at, _BLOCK_BYTES + 64) for part in constants for at in range(0, part.size, _BLOCK_BYTES))
    return any(word in block for block in blocks for word in _OPENS_HIP)


def _gpu_sections(image: Image) -> dict[str, Region]:
    found = image.sections(lambda name: name in _SECTIONS or name.startswith(bundle.PLAIN.decode()))
    return {name: image.contents(section, name) for name, section in found}


def _linking(image: Image) -> Elf:
    facts = image.linking(lambda strings: any(word in strings for word in _WORTH_READING))
    return replace(
        facts, undefined=tuple(filter(_watched, facts.undefined)), defined=tuple(filter(_watched, facts.defined))
    )


def _watched(symbol: elf.Symbol) -> bool:
    return symbol.name.startswith(("hip", "__hip")) or bool(TORCH_SYMBOL.match(symbol.name))


def linking_only(location: str) -> Binary:
    """A library that something audited depends on. Its own GPU code is not read."""
    try:
        with opened(location) as region:
            return Binary(location, location, elf=_linking(Image(region)))
    except (MalformedError, OSError) as error:
        return Binary(location, location, problem=str(error))


def first_targets(location: str) -> list[Target]:
    """What a library was built for, by its first translation unit: quick, however large it is. Empty if unknown."""
    with suppress(MalformedError, OSError), opened(location) as region:
        sections = _gpu_sections(Image(region))
        if ".hip_fatbin" in sections and ".rocm_kpack_ref" not in sections:
            for entries in filter(None, bundle.bundles(sections[".hip_fatbin"], Allowance(region.size))):
                return [code_object.parse_target(label) for label, _ in entries]
    return []


class _Tally:
    """Sums up kernels as they stream past, so that memory does not grow with the file."""

    def __init__(self, binary: Binary, scanner: Scanner) -> None:
        self.binary, self.scanner = binary, scanner
        self.mildest_kept: tuple[float, ...] = ()
        self.by_name: dict[str, tuple[tuple[float, ...], Kernel]] = {}
        self.sampled: Counter[tuple[Target, ...]] = Counter()

    def add_bundles(self, region: Region, allowance: Allowance) -> int:
        count = 0
        for entries in islice(bundle.bundles(region, allowance), QUICK_UNITS if self.scanner.quick else None):
            count += 1
            unit, codes = Unit(), []
            for label, code in entries:
                if "spirv" in label:
                    unit.portable = True
                elif "nvptx" in label:
                    self.binary.cuda = True
                elif code.peek(0, 4) == b"BC\xc0\xde":
                    raise MalformedError("its device code is LLVM bitcode that has not been linked")
                else:
                    codes.append(self.read(Image(code), label))
            self.add(unit, codes)
            if unit.kernels or unit.portable:
                self.binary.units.append(unit)
            # Units with the same targets fail together, and a message names only the first few of their kernels.
            self.sampled[tuple(unit.kernels)] += bool(unit.sample)
            if self.sampled[tuple(unit.kernels)] > 2 * SAMPLE:
                unit.sample.clear()
        return count

    def read(self, image: Image, label: str = "") -> CodeObject:
        code = code_object.read(image)
        if label and (filed := code_object.parse_target(label)).processor != code.target.processor:
            self.binary.mislabelled = (filed, code.target)
        self.binary.versions.add((code.target, code.version))
        return code

    def add(self, unit: Unit, codes: list[CodeObject]) -> None:
        """Every code object is counted and checked for LDS. Resources are read for the cards of interest."""
        cards = self.scanner.devices or [most_relevant([code.target for code in codes])] if codes else []
        for code in codes:
            ranked = any(code.target.runs_on(card) for card in cards)
            if ranked or code.may_have_large_lds():
                unit.kernels[code.target] += self._read_kernels(code, ranked)
            else:
                unit.kernels[code.target] += code.count()
            unit.sample = unit.sample or [kernel.name for kernel in islice(code.kernels(), SAMPLE)]

    def _read_kernels(self, code: CodeObject, ranked: bool) -> int:
        count = 0
        for kernel in code.kernels():
            count += 1
            if kernel.lds_bytes > SMALLEST_LDS_BYTES:
                self._note_large(kernel)
            if ranked and kernel.vgpr_spills:
                self.binary.spilling[code.target] += 1
            if ranked and self.scanner.keep != 0:
                self._rank(kernel)
        return count

    def _note_large(self, kernel: Kernel) -> None:
        large = self.binary.large_lds
        large.append(kernel)
        if len(rivals := [rival for rival in large if rival.target == kernel.target]) > SAMPLE:
            large.remove(min(rivals, key=lambda kernel: kernel.lds_bytes))

    def _rank(self, kernel: Kernel) -> None:
        score, keep = badness(kernel), self.scanner.keep
        if score > self.mildest_kept and score > self.by_name.get(kernel.name, ((),))[0]:
            self.by_name[kernel.name] = (score, kernel)
            if keep is not None and len(self.by_name) > 2 * keep:
                self.by_name = {kernel.name: self.by_name[kernel.name] for kernel in self.ranked()}
                self.mildest_kept = min(score for score, _ in self.by_name.values())

    def ranked(self) -> list[Kernel]:
        worst_first = sorted(self.by_name.values(), key=lambda pair: pair[0], reverse=True)
        return [kernel for _, kernel in worst_first[: self.scanner.keep]]
