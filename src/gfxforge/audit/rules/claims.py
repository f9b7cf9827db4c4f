"""Is it what it says it is?"""

import posixpath
from collections.abc import Iterator

from gfxforge.audit.binary import Binary
from gfxforge.audit.libraries import CUDA_LIBRARY, CUDA_PACKAGE, ROCM_LIBRARY, TORCH_LIBRARY, TORCH_SYMBOL, VENDOR_NAME
from gfxforge.audit.package import PackageMetadata
from gfxforge.audit.rules.targets import rebuild
from gfxforge.audit.subject import Subject
from gfxforge.audit.wording import some
from gfxforge.core.findings import Finding

_CHECK_FLAGS = "Check that the build compiled its GPU sources, with an --offload-arch flag, and build it again."


def uses_rocm(binary: Binary) -> bool:
    return any(map(ROCM_LIBRARY.match, (binary.name, *binary.elf.needed)))


def uses_torch(binary: Binary) -> bool:
    linked = any(map(TORCH_LIBRARY.match, (binary.name, *binary.elf.needed)))
    return linked or any(TORCH_SYMBOL.match(symbol.name) for symbol in binary.elf.undefined)


def _launches(binary: Binary) -> bool:
    return any(symbol.name in ("hipLaunchKernel", "__hipRegisterFunction") for symbol in binary.elf.undefined)


def _may_have_code(binaries: list[Binary]) -> bool:
    return any(binary.has_gpu_code or binary.problem for binary in binaries)


def _empty_claim(package: PackageMetadata, subject: Subject) -> bool:
    binaries = subject.binaries_of(package)
    if _may_have_code(binaries) or not package.says_rocm:
        return False
    if package.targets and not binaries:  # an extension that was left out, unless this is a pin or holds only data
        files = subject.paths if package.files is None else package.files
        return bool(package.named_targets) and package.has_payload and any(path.endswith(".py") for path in files)
    return bool(package.targets) or (any(map(uses_torch, binaries)) and not any(map(uses_rocm, binaries)))


def no_gpu_code(subject: Subject) -> Iterator[Finding]:
    empty = [package for package in subject.packages if _empty_claim(package, subject)]
    for package in empty:
        claim = some(package.targets, 40) or "ROCm"
        yield Finding.error("no-gpu-code", f"{package} says it is for {claim}, and has no GPU code.", _CHECK_FLAGS)
    hollow = [host for host in subject.hosts if _launches(host) and not _may_have_code([host])]
    # Launching a kernel that another library holds is rare; registering one takes code of one's own.
    registering = [
        host.path for host in hollow if any("__hipRegisterF" in symbol.name for symbol in host.elf.undefined)
    ]
    if empty:
        return
    if registering:
        yield Finding.error(
            "no-gpu-code", f"{some(registering)}: kernels are declared, with no GPU code.", _CHECK_FLAGS
        )
    elif (subject.asked or subject.exact) and not _may_have_code(subject.binaries):
        message = f"there is no GPU code here, for {some(subject.asked, 40) or 'this card'} or any other."
        # A compiler, such as Triton, brings the device libraries that it links kernels with.
        compiles = subject.kind == "package" and any(path.endswith("/ockl.bc") for path in subject.paths)
        only_calls = (compiles or any(uses_rocm(host) or host.opens_hip for host in subject.hosts)) and not hollow
        if not subject.exact and (only_calls or not subject.binaries):
            yield Finding.note("no-gpu-code", message, "What it runs on depends on the libraries that it calls.")
        else:
            yield Finding.error("no-gpu-code", message, _CHECK_FLAGS)


def wrong_architecture(subject: Subject) -> Iterator[Finding]:
    for package in subject.packages:
        held = list(dict.fromkeys(target for binary in subject.binaries_of(package) for target in binary.kernel_counts))
        for claim in package.targets if held else ():
            if not any(target.runs_on(claim) for target in held):
                message = f"{package} says it is for {claim}, and holds code for {some(held, 40)}."
                yield Finding.error("wrong-architecture", message, rebuild(claim))
    if subject.exact:
        held = [target for binary in subject.binaries for target in binary.kernel_counts]
        if extra := [target for target in held if not any(map(target.runs_on, subject.devices))]:
            message = f"it should hold code for {some(subject.devices, 40)} alone, and holds {some(extra, 40)}."
            yield Finding.error("extra-target", message, "Remove the --offload-arch flags that the build adds itself.")


def cuda_code(subject: Subject) -> Iterator[Finding]:
    code, linked, libraries = [], [], []
    for binary in subject.binaries:
        # Triton ships every back end in each of its builds, and loads only the card's.
        if "triton/backends/nvidia/" in binary.location:
            continue
        names = [name for name in (binary.name, *binary.elf.needed) if CUDA_LIBRARY.match(name)]
        # An environment's MPI and UCX carry CUDA plug-ins that are skipped when they fail to load.
        optional = subject.kind == "prefix" and not uses_torch(binary) and "-packages/" not in binary.location
        if binary.cuda and not (optional and not names):
            code.append(binary.path)
        elif names and not (optional and not CUDA_LIBRARY.match(binary.name)):
            linked.append(binary.path)
            libraries += names
    fix = "Replace it with its ROCm build; `gfxforge filter` finds those for a list of requirements."
    if code:
        yield Finding.error("cuda-code", f"there is CUDA code, which no AMD GPU runs, in {some(code)}.", fix)
    if linked:
        verb = "is in" if all(map(CUDA_LIBRARY.match, map(posixpath.basename, linked))) else "is needed by"
        yield Finding.error("cuda-library", f"CUDA's {some(libraries)} {verb} {some(linked)}.", fix)
    for package in subject.packages:
        if required := [name for name in package.depends if CUDA_PACKAGE.match(name)]:
            yield Finding.error("cuda-library", f"{package} depends on CUDA's {some(required)}.", fix)


def placeholder(subject: Subject) -> Iterator[Finding]:
    return placeholders(subject.packages)


def placeholders(packages: list[PackageMetadata]) -> Iterator[Finding]:
    for package in packages:
        # One that only gathers other packages is no placeholder.
        gathers = any(name != "python" for name in package.depends) and not package.version.startswith("0.0.")
        if VENDOR_NAME.match(package.name) and not package.has_payload and not gathers:
            yield Finding.error(
                "placeholder",
                f"{package} is an empty placeholder: it has metadata and no code.",
                f"Remove it, and install {package.name} from the vendor's own index.",
            )


RULES = (placeholder, no_gpu_code, wrong_architecture, cuda_code)
