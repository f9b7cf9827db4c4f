"""What to tell the maintainer of a compile that failed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gfxforge.core.findings import Finding
from gfxforge.extensions import advice, diagnostics, lacks
from gfxforge.extensions.compiles import Compiles
from gfxforge.extensions.diagnostics import Diagnostic
from gfxforge.matrix import Architecture
from gfxforge.scaffold.backend import FailedBuild
from gfxforge.scaffold.scan import CUDA_ONLY, cuda_only

# After the first error, only those are shown that have a fix, and so many for each fix.
PLACES_SHOWN = 3
_AS_CUDA = "With --as-cuda, gfxforge's CUDA layer builds the project as it is written for NVIDIA."


@dataclass(frozen=True)
class CompileErrors:
    tree: Path
    compiles: Compiles
    architecture: Architecture
    stock: bool
    # None for code that was compiled as the tests ran.
    failure: FailedBuild | None = None

    @property
    def output(self) -> str:
        return "\n".join(self.compiles.errors) or (self.failure.output if self.failure else "")

    def diagnostics(self) -> list[Diagnostic]:
        """Where no compiler has recorded any, the errors in a log are those of setuptools, or of a test for a flag."""
        recorded = "\n".join(self.compiles.errors)
        if not recorded and self.failure:
            recorded = "\n".join(re.findall(r"(?m)^(?:\S*(?:clang\S*|ld|lld|g\+\+): .*)", self.failure.output))
            recorded = re.sub(r"(?m)^\S*ld: (?=cannot)", "error: ", recorded)
        return diagnostics.read(recorded, self.tree, self.compiles)

    def explained(self) -> tuple[list[Finding], bool]:
        """The findings, and whether it is gfxforge that falls short."""
        found = self.diagnostics()
        libraries = list(self._nvidias_libraries(found))
        lack = lacks.lack(found, self.output, self.stock) or self._missing_module()
        if libraries and not self.stock:
            lack = lacks.beyond(f"nothing stands in for {CUDA_ONLY[libraries[0].code][0]}.", fix="")
        errors = list(self._errors(found, with_advice=not libraries, hint=self.stock and not lack))
        return [*errors, *libraries, *filter(None, [lack])], bool(lack)

    def _errors(self, found: Sequence[Diagnostic], with_advice: bool, hint: bool) -> Iterator[Finding]:
        by_fix: dict[str, dict[str, Diagnostic]] = {}
        for diagnostic in found:
            text = f"{diagnostic.message}\n{diagnostic.code}\n{diagnostic.context}"
            fix = advice.for_compiler(text, self.architecture, self.stock) if with_advice else ""
            if fix or not by_fix:
                by_fix.setdefault(fix, {}).setdefault(diagnostic.place, diagnostic)
        the_layer_helps = hint and any(map(advice.is_about_amds_tools, by_fix))
        last = [*[_AS_CUDA] * the_layer_helps, *([self.failure.fix] if self.failure else [])]
        if not by_fix:
            yield Finding.error("build-failed", self.failure.message if self.failure else self.output, "\n".join(last))
        for number, (fix, places) in enumerate(by_fix.items(), 1):
            first, *others = places.values()
            shown = ", ".join(other.place for other in others[:PLACES_SHOWN] if other.place)
            more = f" and {len(others) - PLACES_SHOWN} more" if len(others) > PLACES_SHOWN else ""
            lines = filter(None, [fix, *(last if number == len(by_fix) else ())])
            yield Finding.error(
                "build-failed", f"{first}\n  also at {shown}{more}" if shown else str(first), "\n".join(lines)
            )

    def _nvidias_libraries(self, found: Sequence[Diagnostic]) -> Iterator[Finding]:
        """Those whose headers the first error misses, or is in. A project may carry its own copy of CUTLASS."""
        for code, (_, headers, _) in CUDA_ONLY.items() if found else ():
            missing = re.match(rf"'?{headers}.*(file not found|No such file)", found[0].message)
            if missing or re.search(rf"(^|/){headers}", found[0].file):
                yield cuda_only(code, found[0].place if missing else next(self._includes(headers), found[0].place))

    def _includes(self, headers: str) -> Iterator[str]:
        for name, lines in self.compiles.live_code(self.tree):
            if not re.search(rf"(^|/){headers}", name):
                included = (re.match(rf'\s*#\s*include\s*[<"]{headers}', line) for line in lines)
                yield from (f"{name}:{number}" for number, match in enumerate(included, 1) if match)

    def _missing_module(self) -> Finding | None:
        missing = lacks.missing_modules(self.output)
        if missing and not any(self.tree.glob(f"**/{missing[0]}*")):
            return lacks.beyond(f"it imports {missing[0]}, which could not be installed.", fix="Supply it with --with.")
        return None
