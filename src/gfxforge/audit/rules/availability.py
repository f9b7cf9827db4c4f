"""Does a vendor's package serve the architectures that the matrix gives it?"""

from collections.abc import Iterator

from gfxforge import matrix
from gfxforge.audit.libraries import VENDOR_NAME
from gfxforge.audit.package import PackageMetadata
from gfxforge.audit.subject import Subject
from gfxforge.audit.wording import some
from gfxforge.core.findings import Finding
from gfxforge.matrix import Target
from gfxforge.matrix.model import Offer


def _is_offered(package: PackageMetadata, name: str, offer: Offer) -> bool:
    known = (offer.wheel, offer.version) if package.kind == "wheel" else (name, offer.version.partition("+")[0])
    return (package.name, package.version) == known


def offers(subject: Subject) -> Iterator[Finding]:
    """MIGraphX compiles its kernels on the node, so there may be no code to judge by, and only the matrix knows."""
    if not (packages := [package for package in subject.packages if VENDOR_NAME.match(package.name)]):
        return
    known = matrix.load()
    for name, offer in (pair for stack in known.stacks.values() for pair in stack.vendor.items()):
        for package in (candidate for candidate in packages if _is_offered(candidate, name, offer)):
            if unserved := [
                device.processor for device in subject.devices if device.processor not in offer.architectures
            ]:
                yield Finding.error("missing-target", f"{offer.lack(unserved)}.", known.instead(name, offer, unserved))
            held = [target for binary in subject.binaries_of(package) for target in binary.kernel_counts]
            lacking = [gfx for gfx in offer.architectures if not any(target.runs_on(Target(gfx)) for target in held)]
            if held and lacking:
                message = f"the matrix offers {package} for {some(lacking, 40)}, and it has no code for that."
                yield Finding.error("wrong-architecture", message, "Correct its `architectures` in matrix.yaml.")


RULES = (offers,)
