"""R torch's table: each release is written for one libtorch, which has one ROCm build, with code for some cards."""

from collections.abc import Mapping
from typing import Annotated

from packaging.version import Version
from pydantic import StringConstraints

from gfxforge.core.documents import Model
from gfxforge.core.errors import InputError

Release = Annotated[str, StringConstraints(pattern=r"^\d+(\.\d+)*$")]
MinorVersion = Annotated[str, StringConstraints(pattern=r"^\d+\.\d+$")]


class Libtorch(Model):
    r_torch: tuple[MinorVersion, ...]
    rocm: Release
    architectures: tuple[str, ...]
    url: str


class RTorch(Model):
    version: Annotated[str, StringConstraints(pattern=r"^\d+(\.\d+){2,3}$")]
    # A site may state what it expects. That selects nothing: it is checked against the table.
    libtorch: Release | None = None
    rocm: Release | None = None
    table: dict[Release, Libtorch]

    def variables(self) -> dict[str, str]:
        """For recipes. A release that the table lacks must not stop other builds, so only `check` refuses it."""
        libtorch, row = self._row() or ("0.0", None)
        return {
            "r_torch": self.version,
            "libtorch": libtorch,
            "libtorch_rocm": row.rocm if row else "0.0",
            "libtorch_url": row.url if row else "",
        }

    def check(self, variables: Mapping[str, str]) -> None:
        """Raises if a recipe that uses `variables` would be built for a combination that cannot work."""
        gfx = variables.get("gfx")
        if self.variables().keys().isdisjoint(variables) or not (problem := self._problem(gfx)):
            return
        rows = [(libtorch, row) for libtorch, row in self.table.items() if row.r_torch]
        fitting = [(libtorch, row) for libtorch, row in rows if gfx in row.architectures]
        heading = f"These work on {gfx}:" if fitting else f"None works on {gfx}. These work:" if gfx else "These work:"
        listed = "".join(
            f"\n  R torch {', '.join(row.r_torch)}: libtorch {libtorch}, ROCm {row.rocm}, {' '.join(row.architectures)}"
            for libtorch, row in fitting or rows
        )
        raise InputError(
            f"{problem}. {heading}{listed}",
            'Choose the card with --gfx, and the release in a matrix.yaml here: r_torch: {version: "X.Y.Z"}.',
        )

    def _row(self) -> tuple[str, Libtorch] | None:
        """The last that names this release, so that a project's row wins over a bundled one."""
        minor = ".".join(self.version.split(".")[:2])
        return next((item for item in reversed(self.table.items()) if minor in item[1].r_torch), None)

    def _problem(self, gfx: str | None) -> str | None:
        if not (found := self._row()):
            return f"the matrix has no libtorch for R torch {self.version}"
        libtorch, row = found
        needs = f"R torch {self.version} needs libtorch {libtorch}"
        if self.libtorch and Version(self.libtorch) != Version(libtorch):
            return f"{needs}, not {self.libtorch}"
        if self.rocm and Version(self.rocm).release[:2] != Version(row.rocm).release[:2]:
            return f"{needs}, which is built for ROCm {row.rocm}, not {self.rocm}"
        if gfx and gfx not in row.architectures:
            return f"{needs}, whose ROCm {row.rocm} build has no code for {gfx}"
        return None
