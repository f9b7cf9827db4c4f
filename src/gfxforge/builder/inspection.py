"""What a package must show before it is published."""

from pathlib import Path

from gfxforge.audit import audit
from gfxforge.core.errors import GfxforgeError
from gfxforge.matrix import Target
from gfxforge.recipes.planning import Planned


def check(package: Planned, file: Path) -> None:
    """Raises unless the ELF files of a package with GPU code hold it for exactly its architecture, and audit clean."""
    if not package.extra.get("gpu_code"):
        return
    report = audit(file, Target(package.gfx) if package.gfx else None, exact=True, kernels=0)
    if errors := [finding for finding in report.findings if finding.severity == "error"]:
        causes = "".join(f"\n  [{finding.code}] {finding.message}" for finding in errors)
        raise GfxforgeError(f"{package} failed its audit, and was not published:{causes}", errors[0].fix)
