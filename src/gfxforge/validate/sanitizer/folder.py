"""The folder into which each emulated process writes its findings."""

import json
from collections.abc import Sequence
from pathlib import Path

from gfxforge.core.errors import NotValidatedError
from gfxforge.validate.sanitizer.findings import KernelFinding
from gfxforge.validate.sanitizer.suppression import Suppression

SWITCH = "GFXFORGE_EMULATOR_SANITIZE"
VERSION = 1


def environment(folder: Path, sanitize: bool = True) -> dict[str, str]:
    """The variables under which findings go to `folder`, and neither print nor fail their process. Faults go too."""
    folder.mkdir(parents=True, exist_ok=True)
    return {SWITCH: str(int(sanitize)), "GFXFORGE_EMULATOR_FINDINGS": str(folder.absolute())}


def is_in(prefix: Path) -> bool:
    runtime = prefix / "lib/libamdhip64.so.7"
    return (prefix / "lib/gfx-emulator").is_dir() and runtime.is_file() and SWITCH.encode() in runtime.read_bytes()


def require(prefix: Path) -> None:
    """A runtime that does not know the variable would find nothing, which must not pass for a clean run."""
    if not is_in(prefix):
        raise NotValidatedError(
            f"--sanitize needs the emulator, and {prefix} has none that is new enough.",
            "Make an environment with gfxforge install --runtime emulator.",
        )


def read(folder: Path, suppressions: Sequence[Suppression] = ()) -> list[KernelFinding]:
    """Each site once, over all processes. Those that fail come first."""
    by_site: dict[str, KernelFinding] = {}
    for file in sorted(folder.glob("*.jsonl"), key=lambda path: path.stat().st_mtime_ns):
        # A process that is killed can cut its last line short.
        for record in map(json.loads, file.read_bytes().split(b"\n")[:-1]):
            if record["version"] > VERSION:
                raise NotValidatedError("the emulator's findings are in a newer format.", "Upgrade gfxforge.")
            finding = KernelFinding.model_validate(record)
            if first := by_site.get(record["site"]):
                finding = first.model_copy(update={"count": first.count + finding.count})
            by_site[record["site"]] = finding
    judged = [_judged(finding, suppressions) for finding in by_site.values()]
    return sorted(judged, key=lambda finding: not finding.fails)


def _judged(finding: KernelFinding, suppressions: Sequence[Suppression]) -> KernelFinding:
    reason = next((suppression.reason for suppression in suppressions if suppression.covers(finding)), None)
    return finding.model_copy(update={"suppressed": reason})
