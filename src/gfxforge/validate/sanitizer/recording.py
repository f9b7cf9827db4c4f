"""The folder into which every emulated process of a run writes its faults and the sanitizer's findings.

A run is judged by this, as an exit status is lost by `os._exit`, by a pipe, and by a parent that never asks for it.
"""

import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from gfxforge.core.errors import NotValidatedError
from gfxforge.core.findings import Finding
from gfxforge.core.scratch import scratch_folder
from gfxforge.validate.sanitizer.findings import KernelFinding
from gfxforge.validate.sanitizer.suppression import Suppression

SWITCH = "GFXFORGE_EMULATOR_SANITIZE"
FOLDER = "GFXFORGE_EMULATOR_FINDINGS"
VERSION = 1
# How long processes may outlive the command that started them.
GRACE_SECONDS = 30
NOTHING_WATCHED = Finding.error(
    "nothing-watched",
    "no kernel ran under the sanitizer, so it has shown nothing.",
    "Check that the command launches a kernel of its own: PyTorch's operators run on the CPU here.",
)
_WATCHED = "kernels-were-watched"
_EXPECTED = "GFXFORGE_EMULATOR_FAULT_STATUS=0 says that it is expected."


@dataclass
class Recording:
    folder: Path
    sanitizes: bool
    _taken: dict[str, int] = field(default_factory=dict)
    # By site: why its faults fail nothing, or None once one of them does.
    _excuses: dict[str, str | None] = field(default_factory=dict)

    @property
    def variables(self) -> dict[str, str]:
        """Under these, the sanitizer's findings neither print nor fail their process."""
        return {SWITCH: str(int(self.sanitizes)), FOLDER: str(self.folder)}

    def watched_a_kernel(self, prefix: Path) -> bool:
        """An emulator that was installed by an earlier gfxforge does not say, and gets the benefit of the doubt."""
        return (self.folder / _WATCHED).exists() or not _runtime_has(prefix, _WATCHED)

    def take_faults(self, sizes: Mapping[str, int] | None = None, excuse: str | None = None) -> list[KernelFinding]:
        """The unexpected faults since the last call, up to when the files had these `sizes`. Each site comes once."""
        faults = {}
        for file in self._files():
            start = self._taken.get(file.name, 0)
            with file.open("rb") as opened:
                opened.seek(start)
                data = opened.read(None if sizes is None else max(sizes.get(file.name, 0) - start, 0))
            self._taken[file.name] = start + data.rfind(b"\n") + 1
            for site, finding in _records(data):
                if finding.fault:
                    if reason := finding.suppressed or excuse:
                        self._excuses.setdefault(site, reason)
                    else:
                        self._excuses[site], faults[site] = None, finding
        return list(faults.values())

    def findings(self, suppressions: Sequence[Suppression] = ()) -> list[KernelFinding]:
        """Each site once, over all processes. Those that fail come first. What the emulator lacks is no finding."""
        by_site: dict[str, KernelFinding] = {}
        for site, finding in (record for file in self._files() for record in _records(file.read_bytes())):
            if first := by_site.get(site):
                finding = first.model_copy(update={"count": first.count + finding.count})
            by_site[site] = finding
        judged = [
            finding.model_copy(update={"suppressed": self._reason(site, finding, suppressions)})
            for site, finding in by_site.items()
            if not finding.unsupported
        ]
        return sorted(judged, key=lambda finding: not finding.fails)

    def wait_for_processes(self, seconds: float = GRACE_SECONDS) -> list[Finding]:
        """One that runs on in the background may yet fault. Gives an error for each that still has the emulator."""
        deadline = time.monotonic() + seconds
        while (left := list(self._processes())) and time.monotonic() < deadline:
            time.sleep(0.1)
        return [
            Finding.error(
                "still-running",
                f"{name} (process {process.name}) was still running {seconds:g} s after the rest had ended.",
                "Wait for it or end it, so that all its kernels are judged.",
            )
            for process in left
            if (name := _name_if_emulated(process))
        ]

    def _reason(self, site: str, finding: KernelFinding, suppressions: Iterable[Suppression]) -> str | None:
        if finding.fault:
            return self._excuses.get(site, finding.suppressed)
        return next((suppression.reason for suppression in suppressions if suppression.covers(finding)), None)

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob("*.jsonl"), key=lambda path: path.stat().st_mtime_ns)

    def _processes(self) -> Iterator[Path]:
        entry = os.fsencode(f"{FOLDER}={self.folder}")
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if entry in (process / "environ").read_bytes().split(b"\0"):
                    yield process


@contextmanager
def recording(sanitizes: bool) -> Iterator[Recording]:
    with scratch_folder() as folder:
        yield Recording(folder, sanitizes)


def is_switched_on() -> bool:
    return os.environ.get(SWITCH, "").strip() == "1"


def is_in(prefix: Path) -> bool:
    return (prefix / "lib/gfx-emulator").is_dir() and _runtime_has(prefix, SWITCH)


def require(prefix: Path) -> None:
    """A runtime that does not know the variable would find nothing, which must not pass for a clean run."""
    if not is_in(prefix):
        raise NotValidatedError(
            f"--sanitize needs the emulator, and {prefix} has none that is new enough.",
            "Make an environment with gfxforge install --runtime emulator.",
        )


def _runtime_has(prefix: Path, word: str) -> bool:
    runtime = prefix / "lib/libamdhip64.so.7"
    return runtime.is_file() and word.encode() in runtime.read_bytes()


def _records(data: bytes) -> Iterator[tuple[str, KernelFinding]]:
    # A process that is killed can cut its last line short.
    for record in map(json.loads, data.split(b"\n")[:-1]):
        if record["version"] > VERSION:
            raise NotValidatedError("the emulator's findings are in a newer format.", "Upgrade gfxforge.")
        expected = {"suppressed": _EXPECTED} if record.get("expected") else {}
        yield record["site"], KernelFinding.model_validate(record | expected)


def _name_if_emulated(process: Path) -> str | None:
    with suppress(OSError):
        if b"/libamdhip64.so" in (process / "maps").read_bytes():
            return (process / "comm").read_text(errors="replace").strip()
    return None
