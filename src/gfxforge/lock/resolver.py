"""One variant's whole closure, conda and PyPI, with nothing of CUDA in it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version
from rattler import RepoDataRecord

from gfxforge.conda import closure
from gfxforge.conda.package_cache import Artifact
from gfxforge.core.errors import GfxforgeError
from gfxforge.envs.catalog import Catalog
from gfxforge.envs.conda_solve import Channels, Solution, UnsolvableError
from gfxforge.filter import family
from gfxforge.lock.conflicts import ConflictError, PypiConflictError, SuppliedError
from gfxforge.lock.cuda_check import objections
from gfxforge.lock.overrides import conda_bounds, key
from gfxforge.lock.pypi import stand_ins
from gfxforge.lock.pypi.layer import PypiLayer
from gfxforge.lock.pypi.stand_ins import StandIn
from gfxforge.lock.request import PypiRequirement, VariantRequest
from gfxforge.pins.lockfile import Pins, PypiPin
from gfxforge.pins.variants import Variant
from gfxforge.recipes.vendor.layer import applies

RUNTIME = "gfx-runtime"
TOOLKIT = "gfx-toolkit"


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
        self._give_way(self._asked_for_otherwise())
        self.gpu_only = catalog.gpu_only(variant)
        self.substitutes = self._substitutes()
        asked = (self.substitutes.get(closure.name_of(spec), spec) for spec in request.conda)
        self.specs = [self._as_ours(spec) for spec in asked if closure.name_of(spec) not in self.gpu_only]
        optional = (self.substitutes.get(name, name) for name in request.optional)
        self.specs += [name for name in optional if name in self.own]
        self.constraints = [*([f"python {request.python}.*"] if request.python else []), *request.limits]
        # By conda package: the bounds that PyPI's packages have put on it, and the record that it had before.
        self.moves: dict[str, list[str]] = {}
        self.unmoved: dict[str, RepoDataRecord] = {}
        self.immovable: set[str] = set()
        # By conda package: its distribution, which the env wants from elsewhere.
        self.displaced: dict[str, str] = {}
        # Known beforehand, it saves a solve each time.
        self.has_pytorch = variant.runtime == "rocm" and "pytorch" in map(closure.name_of, self.specs)

    def resolve(self, pypi: PypiLayer, kept: Sequence[PypiPin], settled: Pins | None) -> tuple[Pins, Solution]:
        """`settled` is the earlier answer to this same request. Its PyPI part stands while its conda part does."""
        self._prefer_openblas()
        if settled and self.request.pypi and not any(objections(settled.pypi, self.request.rules)):
            toolkit = [
                pin.name for pin in settled.own if pin.name == TOOLKIT and not all(p.is_wheel for p in settled.pypi)
            ]
            solution = self._solve([*self.specs, *self._packages_for(settled.from_conda), *toolkit])
            pins = self._pins(solution, settled.pypi, settled.from_conda)
            if set(pins.conda) == set(settled.conda) and _releases(pins) == _releases(settled):
                return pins, solution
        while True:
            solution = self._solve(self.specs)
            if not self.request.pypi:
                return self._pins(solution, (), ()), solution
            present = self._stand_ins(solution)
            if self._displace_bound(present, solution):
                continue
            if bounds := set(self._bounds(present)) - set(self.constraints):
                self.constraints += sorted(bounds)
                continue
            python = ".".join(str(solution.others["python"].version).split(".")[:2])
            movable = self._movable(present, solution)
            try:
                answer = pypi.resolve(self._with_displaced(), present, self.suppliers, python, kept, movable)
            except SuppliedError as error:
                self._displace(present[error.name], solution)
                continue
            except PypiConflictError as error:
                if not self._give_way(name for name in error.brought if present[name].package not in solution.own):
                    raise
                continue
            needed = self._packages_for(answer.from_conda)
            needed += [TOOLKIT] if answer.compiled and TOOLKIT in self.own else []
            needed = [name for name in needed if key(name) not in self.request.excluded]
            if not (absent := [name for name in needed if name not in solution.chains]) and not answer.wanted:
                return self._pins(solution, answer.pins, answer.from_conda), solution
            self.specs += absent
            for name, version in answer.wanted:
                self._move(present[name], version, solution)

    def _asked_for_otherwise(self) -> Iterator[str]:
        """The distributions of ours that the env wants from a repository, or from conda at another version."""
        yield from self._placed()
        for spec in map(closure.parse, self.request.conda):
            ours = self.suppliers.get(name := spec.name.normalized)
            if ours and not closure.parse(f"{ours.pin.name} {spec.version or '*'}").matches(ours.record):
                yield name

    def _placed(self) -> set[str]:
        """The distributions that the env wants from a URL, a folder or an index of their own."""
        asked = (*self.request.pypi, *self.request.overrides, *self.request.constraints)
        return {one.name for one in asked if one.name and re.search(r"://|@\s*\$", one.line)} | {
            name for name, _ in self.request.locations.bound
        }

    def _displace_bound(self, present: Mapping[str, StandIn], solution: Solution) -> bool:
        """PyTorch's own requirements are public names, whichever index a project takes them from."""
        bound = [present[name] for name, _ in self.request.locations.bound if name in present]
        private = [stand_in for stand_in in bound if not self._needed_by_ours(stand_in.package, solution)]
        for stand_in in private:
            self._displace(stand_in, solution)
        return bool(private)

    def _displace(self, stand_in: StandIn, solution: Solution) -> None:
        """Has the distribution that the env names take the place of conda's."""
        name, package = stand_in.name, stand_in.package
        ours = self.suppliers.get(name)
        if ours and ours.is_port and package not in solution.own:
            del self.suppliers[name]
            return
        needer = None if ours else self._needed_by_ours(package, solution)
        if ours or needer or package in self.displaced or family.member(name, "pypi"):
            cause = f", which {needer} needs" if needer else ""
            raise ConflictError(
                f"{name} is wanted from a URL or an index of its own, but conda supplies it as {package}{cause}.",
                f"To take that one, add `overrides: [{name}]` to the env.",
            )
        self.displaced[package] = name

    def _needed_by_ours(self, package: str, solution: Solution) -> str | None:
        needs = ((name, map(closure.name_of, own.record.depends)) for name, own in solution.own.items())
        return next((name for name, needed in needs if package in needed), None)

    def _with_displaced(self) -> VariantRequest:
        """The conda packages that needed a displaced one still do."""
        more = (PypiRequirement(name, name) for name in self.displaced.values())
        return replace(self.request, pypi=(*self.request.pypi, *more))

    def _give_way(self, distributions: Iterable[str]) -> bool:
        names = {name for name in distributions if name in self.suppliers and self.suppliers[name].gives_way}
        self.suppliers = {name: package for name, package in self.suppliers.items() if name not in names}
        return bool(names)

    def _movable(self, present: Mapping[str, StandIn], solution: Solution) -> set[str]:
        packages = solution.others.keys() - self.immovable
        return {name for name, stand_in in present.items() if stand_in.package in packages} - {
            *self.suppliers,
            *self._placed(),
        }

    def _move(self, stand_in: StandIn, version: str, solution: Solution) -> None:
        """Takes conda's package towards the version that PyPI's packages need. If it cannot go, they must give way."""
        package = stand_in.package
        lower = Version(version) < Version(stand_in.version)
        bound = f"{package} <={version}" if lower else f"{package} >{solution.others[package].version}"
        self.unmoved.setdefault(package, solution.others[package])
        if bound not in self.moves.setdefault(package, []):
            self.moves[package].append(bound)
            with suppress(ConflictError):
                self._solve(self.specs)
                return
        del self.moves[package]
        self.immovable.add(package)
        self.favoured[package] = self.unmoved[package]

    def _prefer_openblas(self) -> None:
        """conda-forge would choose the CPU PyTorch that has MKL, which is a fifth of an emulated env."""
        if self.variant.runtime != "emulator" or RUNTIME not in self.own:
            return
        version, held = self.own[RUNTIME].pin.version, self.favoured.get("pytorch")
        if held and (str(held.version) == version or "generic" not in held.build):
            return
        spec = f"pytorch =={version} cpu_generic_py{(self.request.python or '').replace('.', '')}_*"
        if records := self.channels.matching([spec]):
            self.favoured["pytorch"] = max(records, key=lambda record: record.build_number)

    def _substitutes(self) -> dict[str, str]:
        """Ours for the vendor's packages that this variant lacks, and for those that such a one cannot be beside."""
        known = {vendors: ours for vendors, ours in self.request.rules.substitutes().items() if ours in self.own}
        chosen = {vendors: ours for vendors, ours in known.items() if vendors not in self.own}
        asked = {*map(closure.name_of, self.request.conda), *self.request.optional}
        used = [ours for vendors, ours in chosen.items() if asked & {vendors, ours}]
        needs = {closure.name_of(spec) for ours in used for spec in self.own[ours].record.depends}
        return chosen | {vendors: ours for vendors, ours in known.items() if ours in needs}

    def _as_ours(self, spec: str) -> str:
        """conda-forge's `monai` has no GPU code, so that name means our package."""
        name = closure.name_of(spec)
        supplier = self.suppliers.get(name)
        if name in self.own or not supplier or supplier.pin.name not in self.own:
            return spec
        return f"{supplier.pin.name} {closure.parse(spec).version or '*'}"

    def _packages_for(self, distributions: Iterable[str]) -> list[str]:
        packages = (self.suppliers[name].pin.name for name in distributions if name in self.suppliers)
        return [name for name in dict.fromkeys(packages) if name not in self.gpu_only]

    def _solve(self, specs: Sequence[str]) -> Solution:
        if self.has_pytorch and RUNTIME in self.own and RUNTIME not in specs:
            specs = [*specs, RUNTIME]
        try:
            moves = (bound for bounds in self.moves.values() for bound in bounds)
            solution = self._without_cuda(specs, [*self.constraints, *moves])
        except UnsolvableError as error:
            raise self._explained(error, specs) from None
        if self.variant.runtime == "rocm" and "pytorch" in solution.others:
            raise self._no_pytorch()
        # PyTorch alone would run on the CPU under the emulator, and lack its device's kernels under ROCm.
        if "pytorch" in solution.chains and RUNTIME in self.own and RUNTIME not in solution.chains:
            self.has_pytorch = True
            return self._solve(specs)
        self.favoured |= solution.others
        return solution

    def _without_cuda(self, specs: Sequence[str], constraints: Sequence[str]) -> Solution:
        solution = self._without_excluded(
            self.channels.solve(specs, constraints, self.own, self.favoured, dict(self.request.from_channels)), specs
        )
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

    def _without_excluded(self, solution: Solution, specs: Sequence[str]) -> Solution:
        """conda cannot be told to pass a dependency over, so it goes afterwards, with all that only it needs."""
        gone = {name for name in solution.others if key(name) in self.request.excluded or name in self.displaced}
        if not gone:
            return solution
        self.favoured |= solution.others
        records = {**solution.others, **{name: package.record for name, package in solution.own.items()}}
        chains = closure.conda_chains(specs, {name: record for name, record in records.items() if name not in gone})
        return Solution(
            {name: package for name, package in solution.own.items() if name in chains},
            {name: record for name, record in solution.others.items() if name in chains and name not in gone},
            {name: chain for name, chain in chains.items() if name not in gone},
        )

    def _no_pytorch(self) -> ConflictError:
        stack = self.request.rules.stack
        if not stack.companions:
            return ConflictError(
                f"the table `companions` in matrix.yaml has no row for PyTorch {stack.pytorch}.",
                "Give its torchvision, torchaudio and Triton in a matrix.yaml here.",
            )
        return ConflictError(
            f"the stack {stack.name} has no ROCm PyTorch.", "Give it `indexes.pytorch` in matrix.yaml."
        )

    def _explained(self, error: UnsolvableError, specs: Sequence[str]) -> GfxforgeError:
        fix = "Loosen those versions, or lift them under `overrides`.\n"
        fix += "A package that is not on conda-forge belongs under `pip:`, or needs `channels:`."
        if "strict channel priority" in error.message:
            fix += "\nThe first channel with a name supplies it. To take conda-forge's, add `conda-forge::NAME`."
        if "__cuda" in error.message:
            fix = "What requires __cuda is CUDA-only: it needs NVIDIA's driver. Remove it, or what pulls it in."
        elif self.request.python and any(closure.name_of(spec) in ("python", "pytorch") for spec in specs):
            fix += "\nThe stack sets the versions of Python and PyTorch: choose it with `pytorch:` and `python:`."
        return ConflictError(f"the conda packages do not fit together:\n{error.message}", fix)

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
        for asked in (*self.request.pypi, *self.request.constraints, *self.request.overrides):
            if not asked.name or asked.name not in present or asked.name in self.suppliers:
                continue
            try:
                requirement = Requirement(asked.line)
            except InvalidRequirement:
                continue
            if requirement.specifier and applies(requirement, self.request.rules.stack):
                yield f"{present[asked.name].package} {conda_bounds(requirement.specifier)}"

    def _pins(self, solution: Solution, pypi: Sequence[PypiPin], from_conda: Sequence[str]) -> Pins:
        return Pins(
            own=tuple(solution.own[name].pin for name in sorted(solution.own)),
            conda=tuple(self.channels.pin(solution.others[name]) for name in sorted(solution.others)),
            pypi=tuple(sorted(pypi, key=lambda pin: pin.name)),
            from_conda=tuple(sorted(from_conda)),
        )


def _releases(pins: Pins) -> set[tuple[str, str]]:
    return {(pin.name, pin.version) for pin in pins.own}
