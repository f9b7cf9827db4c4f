"""One variant's whole closure, conda and PyPI, with nothing of CUDA in it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from packaging.requirements import InvalidRequirement, Requirement
from rattler import RepoDataRecord

from gfxforge.conda import closure
from gfxforge.conda.package_cache import Artifact
from gfxforge.core.errors import GfxforgeError
from gfxforge.envs.catalog import Catalog
from gfxforge.envs.conda_solve import Channels, Solution, UnsolvableError
from gfxforge.lock import stand_ins
from gfxforge.lock.cuda_check import objections
from gfxforge.lock.pypi_layer import PypiLayer
from gfxforge.lock.request import VariantRequest
from gfxforge.lock.stand_ins import StandIn
from gfxforge.pins.lockfile import Pins, PypiPin
from gfxforge.pins.variants import Variant

RUNTIME = "gfx-runtime"


class Resolver:
    """Solves conda, then PyPI on top of it, and goes round again while one asks more of the other."""

    def __init__(
        self,
        variant: Variant,
        request: VariantRequest,
        catalog: Catalog,
        channels: Channels,
        favoured: Mapping[str, RepoDataRecord],
    ) -> None:
        self.variant = variant
        self.request = request
        self.channels = channels
        self.favoured = dict(favoured)
        self.own = catalog.packages(variant)
        self.suppliers = catalog.suppliers(variant)
        self.gpu_only = catalog.gpu_only(variant)
        self.specs = [self._as_ours(spec) for spec in request.conda if closure.name_of(spec) not in self.gpu_only]
        self.specs += [name for name in request.optional if name in self.own]
        self.constraints = [f"python {request.python}.*"] if request.python else []

    def resolve(self, pypi: PypiLayer, kept: Sequence[PypiPin], settled: Pins | None) -> tuple[Pins, Solution]:
        """`settled` is the earlier answer to this same request. Its PyPI part stands while its conda part does."""
        if settled and self.request.pypi and not any(objections(settled.pypi, self.request.rules)):
            solution = self._solve([*self.specs, *self._packages_for(settled.from_conda)])
            pins = self._pins(solution, settled.pypi, settled.from_conda)
            if set(pins.conda) == set(settled.conda) and _releases(pins) == _releases(settled):
                return pins, solution
        while True:
            solution = self._solve(self.specs)
            if not self.request.pypi:
                return self._pins(solution, (), ()), solution
            present = self._stand_ins(solution)
            if bounds := set(self._bounds(present)) - set(self.constraints):
                self.constraints += sorted(bounds)
                continue
            python = ".".join(str(solution.others["python"].version).split(".")[:2])
            answer = pypi.resolve(self.request, present, self.suppliers, python, kept)
            if not (absent := [name for name in self._packages_for(answer.from_conda) if name not in solution.chains]):
                return self._pins(solution, answer.pins, answer.from_conda), solution
            self.specs += absent

    def _as_ours(self, spec: str) -> str:
        """conda-forge's `monai` has no GPU code, so that name means our package."""
        name = closure.name_of(spec)
        if name in self.own or name not in self.suppliers or self.suppliers[name].pin.name not in self.own:
            return spec
        return f"{self.suppliers[name].pin.name} {closure.parse(spec).version or '*'}"

    def _packages_for(self, distributions: Iterable[str]) -> list[str]:
        packages = (self.suppliers[name].pin.name for name in distributions if name in self.suppliers)
        return [name for name in dict.fromkeys(packages) if name not in self.gpu_only]

    def _solve(self, specs: Sequence[str]) -> Solution:
        try:
            solution = self._without_cuda(specs, self.constraints)
        except UnsolvableError as error:
            raise self._explained(error, specs) from None
        # PyTorch alone would run on the CPU under the emulator, and lack its device's kernels under ROCm.
        if "pytorch" in solution.chains and RUNTIME in self.own and RUNTIME not in solution.chains:
            return self._solve([*specs, RUNTIME])
        self.favoured |= solution.others
        return solution

    def _without_cuda(self, specs: Sequence[str], constraints: Sequence[str]) -> Solution:
        solution = self.channels.solve(specs, constraints, self.own, self.favoured)
        pins = [self.channels.pin(record) for record in solution.others.values()]
        objection = next(objections(pins, self.request.rules), None)
        if not objection:
            return solution
        chain = solution.chains[objection.name]
        # Another build of the same versions may do without CUDA. Older versions would be a surprise.
        same = [f"{name} =={solution.others[name].version}" for name in chain if name in solution.others]
        barred = (
            f'{objection.name}[build="^(?!{re.escape(objection.build)}$).*$"]'
            if objection.build
            else f"{objection.name} <0.0a0"
        )
        try:
            return self._without_cuda(specs, [*constraints, *same, barred])
        except GfxforgeError:
            raise objection.error(chain) from None

    def _explained(self, error: UnsolvableError, specs: Sequence[str]) -> GfxforgeError:
        fix = "Loosen those versions. A package that is not on conda-forge belongs under `pip:`, or needs `channels:`."
        if "__cuda" in error.message:
            fix = "What requires __cuda is CUDA-only: it needs NVIDIA's driver. Remove it, or what pulls it in."
        elif self.request.python and any(closure.name_of(spec) in ("python", "pytorch") for spec in specs):
            fix += "\nThe stack sets the versions of Python and PyTorch: leave those unpinned."
        return GfxforgeError(f"the conda packages do not fit together:\n{error.message}", fix)

    def _stand_ins(self, solution: Solution) -> dict[str, StandIn]:
        """What conda brings, and under that what it would bring if asked."""
        pins = [
            self.channels.pin(record)
            for record in solution.others.values()
            if any(closure.name_of(spec) in ("python", "python_abi") for spec in record.depends)
        ]
        artifacts = [Artifact(self.channels.urls[pin.channel], pin.file, pin.sha256, pin.size) for pin in pins]
        offered = [
            stand_ins.of_own(name, package, self.request.rules)
            if package.pin.name in solution.own
            else StandIn(name, package.provides[name], package.pin.name)
            for name, package in self.suppliers.items()
        ]
        return {stand_in.name: stand_in for stand_in in (*offered, *stand_ins.of_packages(artifacts))}

    def _bounds(self, present: Mapping[str, StandIn]) -> Iterator[str]:
        """`numpy==1.26.4` in a requirements file is a bound on conda's numpy."""
        for asked in (*self.request.pypi, *self.request.constraints):
            if not asked.name or asked.name not in present or asked.name in self.suppliers:
                continue
            try:
                requirement = Requirement(asked.line)
            except InvalidRequirement:
                continue
            where = {"python_version": self.request.python} if self.request.python else {}
            if requirement.specifier and (not requirement.marker or requirement.marker.evaluate(where)):
                bounds = re.sub(
                    r"===|==(?=[^,]*\*)", lambda m: "==" if m[0] == "===" else "=", str(requirement.specifier)
                )
                yield f"{present[asked.name].package} {bounds}"

    def _pins(self, solution: Solution, pypi: Sequence[PypiPin], from_conda: Sequence[str]) -> Pins:
        return Pins(
            own=tuple(solution.own[name].pin for name in sorted(solution.own)),
            conda=tuple(self.channels.pin(solution.others[name]) for name in sorted(solution.others)),
            pypi=tuple(sorted(pypi, key=lambda pin: pin.name)),
            from_conda=tuple(sorted(from_conda)),
        )


def _releases(pins: Pins) -> set[tuple[str, str]]:
    return {(pin.name, pin.version) for pin in pins.own}
