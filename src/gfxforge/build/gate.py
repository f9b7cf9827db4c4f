"""What a package must show before it is published."""

from pathlib import Path

from gfxforge.build.planning import Planned
from gfxforge.errors import GfxforgeError
from gfxforge.matrix import Target


def count_kernels(package: Planned, file: Path) -> int | None:
    """The kernels in `file`, read from its ELF files; None for a recipe that promises no GPU code.

    Raises unless there is code for the package's architecture and no other, and the audit finds no error.
    """
    if not package.extra.get("gpu_code") or not package.gfx:
        return None
    from gfxforge.audit import audit

    result = audit(file, Target(package.gfx)).to_json()
    found = sorted({Target.parse(target).processor for each in result["files"] for target in each["targets"]})
    if found != [package.gfx]:
        held = f"code for {', '.join(found)}" if found else "no GPU code"
        raise GfxforgeError(
            f"{package} holds {held}; it must hold code for {package.gfx} alone. It was not published.",
            "Check that the project builds its GPU sources (some need FORCE_CUDA=1) and sets no --offload-arch itself.",
        )
    if errors := [finding for finding in result["findings"] if finding["severity"] == "error"]:
        raise GfxforgeError(
            f"{package} failed its audit and was not published:\n" + "\n".join(each["message"] for each in errors),
            errors[0]["fix"],
        )
    return sum(each["kernels"] for each in result["files"])
