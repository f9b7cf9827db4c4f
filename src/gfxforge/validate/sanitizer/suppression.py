"""The file that names findings which are known, each with its reason."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Self

from pydantic import PositiveInt, StringConstraints, model_validator

from gfxforge.core import documents
from gfxforge.validate.sanitizer.findings import FIXES, KernelFinding, Place

DEFAULT_FILE = "gfxforge-suppressions.yaml"
VERSION = 1

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_INNERMOST_BRACKETS = re.compile(r"<[^<>]*>|\([^()]*\)")


class Suppression(documents.Model):
    reason: _Text
    kernel: _Text | None = None
    file: _Text | None = None
    line: PositiveInt | None = None
    kind: _Text | None = None

    @model_validator(mode="after")
    def _is_narrow(self) -> Self:
        if not self.kernel and not self.file:
            raise ValueError("it must name a kernel or a file")
        if self.line and not self.file:
            raise ValueError("a line needs its file")
        if self.kind and self.kind not in FIXES:
            raise ValueError(f"its kind must be one of {', '.join(FIXES)}")
        return self

    def covers(self, finding: KernelFinding) -> bool:
        return not finding.fault and self.kind in (None, finding.kind) and any(map(self._names, finding.places))

    def _names(self, place: Place) -> bool:
        if self.kernel and not (
            place.kernel == self.kernel or _ends_with(_plain_name(place.kernel), self.kernel, "::")
        ):
            return False
        return not self.file or any(
            _ends_with(frame.file, self.file.removeprefix("./"), "/") and self.line in (None, frame.line)
            for frame in place.frames
        )


class _File(documents.Model):
    version: int
    suppressions: list[Suppression] | None = None


def suppressions(path: Path | None, project: Path) -> list[Suppression]:
    """Those in `path`, or else in the project's own file if it has one."""
    if path is None:
        return suppressions(project / DEFAULT_FILE, project) if (project / DEFAULT_FILE).exists() else []
    data = documents.read_yaml(path)
    documents.check_version(data, VERSION, path)
    return documents.validate(_File, data, path).suppressions or []


def _plain_name(kernel: str) -> str:
    """`ns::blur`, of `void ns::blur<float>(float*)`."""
    while (shorter := _INNERMOST_BRACKETS.sub("", kernel)) != kernel:
        kernel = shorter
    return kernel.removeprefix("void ")


def _ends_with(name: str, pattern: str, separator: str) -> bool:
    return bool(name) and (fnmatchcase(name, pattern) or fnmatchcase(name, f"*{separator}{pattern}"))
