"""What `audit`, `doctor` and `test` have to say about something."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Literal, Self

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    message: str
    fix: str

    @classmethod
    def error(cls, code: str, message: str, fix: str) -> Self:
        return cls(code, "error", message, fix)

    @classmethod
    def warning(cls, code: str, message: str, fix: str) -> Self:
        return cls(code, "warning", message, fix)

    @classmethod
    def note(cls, code: str, message: str, fix: str = "") -> Self:
        return cls(code, "note", message, fix)

    def to_json(self) -> dict[str, str]:
        return asdict(self)


def no_errors(findings: Iterable[Finding]) -> bool:
    return all(finding.severity != "error" for finding in findings)
