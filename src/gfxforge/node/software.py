"""Rules for an environment on this node."""

from collections.abc import Iterator
from dataclasses import replace

from gfxforge.audit.loader import glibc_of
from gfxforge.audit.package import release
from gfxforge.audit.rules import claims, conflicts, linkage, segments, symbols, targets
from gfxforge.audit.wording import some
from gfxforge.core.findings import Finding
from gfxforge.matrix import Target
from gfxforge.node.devices import only
from gfxforge.node.installation import Installation
from gfxforge.node.machine import Machine
from gfxforge.node.topology import Gpu

# AMD's driver releases, and the version that the kernel module of each states.
_MODULE_OF_RELEASE = {
    (6, 2): (6, 8, 5),
    (6, 3): (6, 10, 5),
    (6, 4): (6, 12, 12),
    (30, 10): (6, 14, 14),
    (30, 20): (6, 16, 6),
    (30, 30): (6, 16, 13),
}
# Those that need no more than the start of each library, and nothing of the machine that doctor itself runs on.
_AUDIT_RULES = (
    claims.cuda_code,
    targets.other_modes,
    targets.blas_kernels,
    symbols.torch_symbols,
    *segments.RULES,
    *conflicts.RULES,
)


def _cards(machine: Machine, integrated: bool = True) -> dict[Gpu, Target]:
    gpus = (gpu for gpu in machine.visible or machine.allowed if integrated or not gpu.integrated)
    return {gpu: machine.mode_of(target) for gpu in gpus if (target := machine.runs(gpu))}


def _install(machine: Machine) -> str:
    cards = [target for gpu in machine.visible if not gpu.integrated and (target := machine.runs(gpu))]
    return f"gfxforge install monai --prefix NEW_DIR --gfx {cards[0] if cards else 'auto'}"


def pytorch(machine: Machine, installation: Installation) -> Iterator[Finding]:
    torch, fix = installation.torch, _install(machine)
    if installation.has("gfx-emulator"):
        message = "the prefix has the emulator runtime, which never uses a GPU."
        yield Finding("emulator-runtime", "error" if machine.visible else "note", message, f"{fix} --runtime rocm")
    elif torch and torch.cuda and not torch.hip:
        yield Finding.error("cuda-pytorch", f"PyTorch {torch.version} is a CUDA build, and sees no AMD GPU.", fix)
    elif torch and not torch.hip:
        yield Finding.error("cpu-pytorch", f"PyTorch {torch.version} is a CPU build, and sees no GPU.", fix)
    elif not installation.prefix.is_environment:
        message = f"{installation.prefix.root} has no conda-meta or site-packages, so little in it was checked."
        yield Finding.warning("not-a-prefix", message, 'gfxforge doctor --prefix "$CONDA_PREFIX"')


def other_card(machine: Machine, installation: Installation) -> Iterator[Finding]:
    if not (cards := _cards(machine)):
        return
    builds = installation.builds
    served = {
        name: [gpu for gpu, card in cards.items() if any(target.runs_on(card) for target in built)]
        for name, built in builds.items()
    }
    if useless := [name for name, gpus in served.items() if not gpus]:
        listed = some(f"{name} ({some(builds[name], 8) or 'not installed'})" for name in useless)
        message = f"this node has {some(cards.values())}, and the prefix has no code for that in {listed}."
        yield Finding.error("wrong-card", message, _install(machine))
        return
    usable = [gpu for gpu in cards if all(gpu in gpus for gpus in served.values())]
    # An integrated GPU is idle unless it comes first, which has a finding of its own.
    if rest := [card for gpu, card in cards.items() if gpu not in usable and not gpu.integrated]:
        message = f"the prefix lacks code for {some(rest)}, one of the kinds of GPU here."
        fix = only(machine, usable) if usable and machine.visible else _install(machine)
        yield Finding.warning("wrong-card", message, fix)


def old_driver(machine: Machine, installation: Installation) -> Iterator[Finding]:
    stack, module = installation.stack, release(machine.driver or "")
    if not stack or not stack.min_driver or not module or installation.has("gfx-emulator"):
        return
    # A release that is newer than the table needs at least the table's last.
    known = [version for name, version in _MODULE_OF_RELEASE.items() if name <= release(stack.min_driver)]
    if known and module[:3] < known[-1][: len(module)]:
        yield Finding.error(
            "old-driver",
            f"the amdgpu module is {machine.driver}, and ROCm {stack.rocm} needs driver {stack.min_driver} "
            f"(module {'.'.join(map(str, known[-1]))}) or later.",
            f"sudo amdgpu-install --usecase=dkms  # from release {stack.min_driver} or later; or use an older --stack",
        )


def placeholder(_: Machine, installation: Installation) -> Iterator[Finding]:
    return claims.placeholders(installation.packages)


def audited(machine: Machine, installation: Installation) -> Iterator[Finding]:
    """What `audit` says of the prefix itself, for this node's cards."""
    cards = list(dict.fromkeys(_cards(machine, integrated=False).values() or _cards(machine).values()))
    subject = replace(installation.subject, asked=cards, glibc=glibc_of(machine.library_folders))
    found = (*subject.findings, *(finding for rule in _AUDIT_RULES for finding in rule(subject)))
    return (finding for finding in found if finding.severity != "note")


def old_glibc(machine: Machine, installation: Installation) -> Iterator[Finding]:
    """Wheels that are built outside manylinux often need more than their tag says, and clusters keep an old one."""
    glibc = glibc_of(machine.library_folders)
    libraries = (host for host in installation.subject.hosts if claims.uses_rocm(host) or claims.uses_torch(host))
    needs = {library.path: linkage.newest_version(library, "GLIBC") for library in libraries}
    if glibc and (over := [f"{path} ({name})" for path, (version, name) in needs.items() if version > glibc]):
        message = f"this node's glibc ends at {'.'.join(map(str, glibc))}, which is too old for {some(over)}."
        yield Finding.error("glibc-floor", message, "Use a build for an older glibc, or run it in a newer container.")


RULES = (pytorch, other_card, old_driver, old_glibc, placeholder, audited)
