"""Packages that hold one build of a library for each kind of GPU or ROCm release, and load only the one that fits."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass

from gfxforge.audit.libraries import TORCH_LIBRARY
from gfxforge.audit.package import release
from gfxforge.audit.pytorch import Torch, installed_torch
from gfxforge.audit.subject import Subject
from gfxforge.audit.wording import some
from gfxforge.core.findings import Finding

# As libbitsandbytes_cuda128.so beside libbitsandbytes_rocm72.so, or libggml-cuda.so beside libggml-hip.so.
_BUILD = re.compile(r"(?P<stem>.+)[-_](?P<kind>rocm|hip|cuda|xpu|sycl|musa)(?P<version>\d*)(?:_\w+)?\.(.*\.)?so\b.*")
_BITSANDBYTES = "libbitsandbytes"
_BITSANDBYTES_CPU = "libbitsandbytes_cpu.so"


@dataclass(frozen=True)
class Build:
    location: str
    kind: str
    digits: str

    @property
    def for_amd(self) -> bool:
        return self.kind in ("rocm", "hip")

    @property
    def rocm(self) -> tuple[int, ...]:
        """`7` is 7, `72` is 7.2, `714` is 7.14 and `100` is 10.0."""
        cut = 2 if self.digits.startswith("1") else 1
        return release(f"{self.digits[:cut]}.{self.digits[cut:]}")


def _families(subject: Subject) -> dict[tuple[str, str], list[Build]]:
    """By folder and stem. Links count, as a link under the missing name is the usual repair."""
    families: dict[tuple[str, str], list[Build]] = {}
    for location in (path for path in subject.paths if ".so" in path):
        folder, name = posixpath.split(location)
        if name == _BITSANDBYTES_CPU:
            families.setdefault((folder, _BITSANDBYTES), [])
        # PyTorch's CUDA libraries beside its HIP ones are what is left of another install.
        elif (match := _BUILD.fullmatch(name)) and not TORCH_LIBRARY.match(name) and subject.loader.file(location):
            families.setdefault((folder, match["stem"]), []).append(Build(location, match["kind"], match["version"]))
    return families


def _bitsandbytes_version(subject: Subject) -> tuple[int, ...]:
    if subject.kind == "package":
        return release(subject.packages[0].version)
    sites = subject.prefix.site_packages if subject.prefix else []
    records = (path.stem for site in sites for path in site.glob("bitsandbytes-*.dist-info"))
    return max(map(release, records), default=())


def _for_bitsandbytes(subject: Subject, builds: list[Build], torch: Torch, environ: Mapping[str, str]) -> list[Build]:
    """What its `get_cuda_bnb_library_path` opens. It goes by HIP's version, and before 0.50 takes no other."""
    major, minor = (*release(torch.hip or ""), 0, 0)[:2]
    has_fallback = _bitsandbytes_version(subject) >= (0, 50)
    asked = environ.get("BNB_ROCM_VERSION") if has_fallback else None
    digits = asked if asked is not None else f"{major}{minor}" if has_fallback else str(10 * major + minor)
    if exact := [build for build in builds if build.digits == digits]:
        return exact
    related = [build for build in builds if build.rocm[:1] == (major,)] if has_fallback and asked is None else []
    related.sort(key=lambda build: build.rocm)
    if nearest := [build for build in related if build.rocm < (major, minor)][-1:] or related[:1]:
        return nearest
    wanted = f"BNB_ROCM_VERSION={asked}" if asked is not None else f"PyTorch's HIP {major}.{minor}"
    held = f"only {some((f'rocm{build.digits}' for build in builds), 8)}" if builds else "no build for ROCm"
    fix = "pip install --upgrade --no-deps bitsandbytes  # or build it with -DCOMPUTE_BACKEND=hip for this ROCm"
    subject.findings.append(
        Finding.error(
            "no-build-for-rocm",
            f"bitsandbytes opens {_BITSANDBYTES}_rocm{digits}.so for {wanted}, and has {held}. "
            "It imports, and its first operator on the GPU fails.",
            fix if asked is None else "unset BNB_ROCM_VERSION",
        )
    )
    return []


def _for_release(subject: Subject, builds: list[Build], torch: Torch) -> list[Build]:
    """Those that name the environment's ROCm or HIP, or else no release."""
    releases = (torch.rocm, release(torch.hip or "")[:2])
    fitting = [build for build in builds if any(build.rocm == known[: len(build.rocm)] for known in releases)]
    # Digits after "hip" are as often a word size, and a library that another links to is not chosen by name.
    named = [build for build in builds if build.kind == "rocm" and not _is_needed(subject, build)]
    if named and not fitting:
        subject.findings.append(
            Finding.warning(
                "no-build-for-rocm",
                f"PyTorch is for ROCm {'.'.join(map(str, torch.rocm))}, and a package that names its library by "
                f"ROCm's version has only {some((subject.shown(build.location) for build in named), 8)}.",
                "Install a release of that package for this ROCm, or a PyTorch for one of those.",
            )
        )
    return [build for build in fitting if len(build.rocm) == max(len(other.rocm) for other in fitting)]


def _is_needed(subject: Subject, build: Build) -> bool:
    return any(posixpath.basename(build.location) in binary.elf.needed for binary in subject.hosts)


def set_aside(subject: Subject, environ: Mapping[str, str]) -> None:
    """Takes out the builds that would not be loaded, and says if none would be. `environ` is the job's, if known."""
    if subject.exact or subject.kind == "file":
        return
    torch = installed_torch(subject.prefix) if subject.prefix else None
    others: set[str | None] = set()
    for (_, stem), family in _families(subject).items():
        for_amd, chosen = [build for build in family if build.for_amd], []
        if torch and torch.hip and stem == _BITSANDBYTES:
            chosen = _for_bitsandbytes(subject, for_amd, torch, environ)
        elif torch and torch.hip:
            chosen = _for_release(subject, for_amd, torch)
        if for_amd:
            newest = max(build.rocm for build in for_amd)
            chosen = chosen or [build for build in for_amd if build.rocm == newest]
            chosen += [build for build in family if _is_needed(subject, build)]
            kept = {subject.loader.file(build.location) for build in chosen}
            others |= {subject.loader.file(build.location) for build in family} - kept
    if unused := [binary for binary in subject.hosts if binary.location in others]:
        subject.binaries = [binary for binary in subject.binaries if binary.location not in others]
        del subject.loader  # it knows the binaries that have gone
        message = f"not checked, as builds for other GPUs or ROCm releases: {some(binary.path for binary in unused)}."
        subject.findings.append(Finding.note("other-builds", message))
