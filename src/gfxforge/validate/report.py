"""What a run showed, and what several Slurm jobs showed together."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from gfxforge.core.findings import Finding, no_errors
from gfxforge.validate.sanitizer import KernelFinding
from gfxforge.validate.suites import Backend

OK, FAILED, NOT_VALIDATED = 0, 1, 3
# The codes of findings that say why nothing could run, as opposed to something being wrong with a package.
NOTHING_TO_RUN = {
    *("no-device", "wrong-backend", "no-tests", "beyond-emulator", "beyond-gfxforge", "missing-module"),
    *("nothing-watched", "still-running"),
}


class Record(BaseModel):
    # The totals that `to_json` adds are ignored when a report is read back.
    model_config = ConfigDict(frozen=True, extra="ignore")


class Case(Record):
    suite: str
    name: str
    outcome: Literal["passed", "failed", "skipped", "xfailed"]
    message: str = ""
    seconds: float = 0
    launches: int = 0
    kernels: list[str] = []  # those that a failed test launched, by mangled name


class Count(Record):
    launched: int = 0
    total: int = 0


class Kernels(Count):
    """The extensions' kernels. Those built at run time are counted apart, and templates over both."""

    built_at_run_time: Count = Count()
    templates: Count = Count()
    not_launched: dict[str, str] = {}


class ReportedPackage(Record):
    name: str
    version: str
    build: str
    sha256: str | None


class Extension(Record):
    module: str
    path: str
    sha256: str
    launched: int = 0  # how many of its kernels


class SuiteRun(Record):
    name: str
    packages: list[str] = []  # the conda packages that it is about
    kernels: Count | None = None  # None where launches are not counted
    cpu_only: bool = False


class Report(Record):
    version: int = 1
    prefix: str
    host: str
    started: str
    backend: Backend = "none"
    gfx: str | None = None
    target: str | None = None
    card: str | None = None
    driver: str | None = None
    device_file: str | None = None  # the proof of hardware
    runtime: list[str] = []  # the HIP and HSA libraries that were loaded
    pytorch: str | None = None
    hip: str | None = None
    emulator_runtime: str | None = None  # whose HIP runtime drove the emulated card: "gfxforge" or "amd"
    cpu_only: bool = False
    selection: str = "all"
    packages: list[ReportedPackage] = []
    extensions: list[Extension] = []
    kernels: Kernels = Kernels()
    suites: list[SuiteRun] = []
    not_run: dict[str, str] = {}  # the suites that are installed and were left out, and why
    findings: list[Finding] = []
    tests: list[Case] = []
    kernel_findings: list[KernelFinding] | None = None  # None unless the sanitizer ran

    def with_changes(self, more_findings: Iterable[Finding] = (), **changes: object) -> Self:
        return self.model_copy(update={"findings": [*self.findings, *more_findings], **changes})

    def count(self, outcome: str) -> int:
        return sum(case.outcome == outcome for case in self.tests)

    @property
    def skip_reasons(self) -> list[tuple[str, int]]:
        """Why tests were skipped and how many for each reason, the commonest first."""
        reasons = (case.message.strip().partition("\n")[0] for case in self.tests if case.outcome == "skipped")
        return Counter(reason or "no reason was given" for reason in reasons).most_common()

    @property
    def status(self) -> int:
        errors = {finding.code for finding in self.findings if finding.severity == "error"}
        if self.count("failed") or "broken-extension" in errors:
            return FAILED
        # A timeout has failed its test, unless that was laid to the emulator's slowness.
        if any(finding.fails and finding.kind != "timeout" for finding in self.kernel_findings or ()):
            return FAILED
        if errors and not errors & NOTHING_TO_RUN:
            return FAILED
        return OK if self.count("passed") and not errors else NOT_VALIDATED

    @property
    def evidence(self) -> str | None:
        level = {"hardware": "hardware", "emulator": "emulated"}.get(self.backend) if self.status == OK else None
        return "cpu" if level and self.cpu_only else level

    def to_json(self) -> dict[str, object]:
        return _summary(self.status, [self]) | {"evidence": self.evidence} | self.model_dump(mode="json")


class Emulated(Record):
    """One command under `gfxforge emulate`."""

    command_status: int
    kernel_findings: list[KernelFinding]
    findings: list[Finding]  # why it has validated nothing

    @property
    def status(self) -> int:
        """The command's own, unless that hides something."""
        if self.command_status:
            return self.command_status
        if any(finding.fails for finding in self.kernel_findings):
            return FAILED
        return OK if no_errors(self.findings) else NOT_VALIDATED


class Job(Record):
    gfx: str
    id: str
    state: str
    log: str
    report: Report | None


class Jobs(Record):
    """One Slurm job for each architecture. `findings` has those that did not run to their end."""

    jobs: list[Job]
    findings: list[Finding]

    @property
    def reports(self) -> list[Report]:
        return [job.report for job in self.jobs if job.report]

    @property
    def status(self) -> int:
        statuses = [report.status for report in self.reports]
        return FAILED if FAILED in statuses or not no_errors(self.findings) else max(statuses)

    def to_json(self) -> dict[str, object]:
        backends = {report.backend for report in self.reports}
        return _summary(self.status, self.reports) | {
            # The weakest, so that the whole never claims more than a part.
            "backend": next((name for name in ("none", "cuda", "emulator", "hardware") if name in backends), "none"),
            "gfx": ",".join(job.gfx for job in self.jobs),
            "kernels": {
                key: sum(getattr(report.kernels, key) for report in self.reports) for key in Count.model_fields
            },
            "findings": [finding.to_json() for finding in self.findings],
            "jobs": [dict(job) | {"report": job.report and job.report.to_json()} for job in self.jobs],
        }


def _summary(status: int, reports: Sequence[Report]) -> dict[str, object]:
    outcomes = ("passed", "failed", "skipped", "xfailed")
    totals = {outcome: sum(report.count(outcome) for report in reports) for outcome in outcomes}
    return {"version": 1, "ok": status == OK, **totals}
