"""One variant's whole closure, conda and PyPI, with nothing of CUDA in it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from packaging.requirements import InvalidRequirement, Requirement
from rattler import PackageRecord, RepoDataRecord

from gfxforge.conda import closure
from gfxforge.conda.package_cache import Artifact
from gfxforge.envs.catalog import Catalog
from gfxforge.envs.conda_solve import Channels, Solution
from gfxforge.filter import CudaBuild, family
from gfxforge.filter.rules import Rule
from gfxforge.lock.conda_layer import CondaLayer
from gfxforge.lock.conflicts import (
    ConflictError,
    CpuBuildError,
    CudaOnlyError,
    PypiConflictError,
    SuppliedError,
    the_chain,
)
from gfxforge.lock.cuda_check import objections
from gfxforge.lock.overrides import conda_bounds, key
from gfxforge.lock.porting import Porter
from gfxforge.lock.pypi import dates, stand_ins
from gfxforge.lock.pypi.layer import PypiLayer
from gfxforge.lock.pypi.solve import Answer
from gfxforge.lock.pypi.stand_ins import StandIn
from gfxforge.lock.request import PypiRequirement, VariantRequest
from gfxforge.pins.lockfile import Pins, PortedPin, PypiPin
from gfxforge.pins.variants import Variant
from gfxforge.recipes.vendor.layer import applies
from gfxforge.scaffold.metadata import WITH_PKG_RESOURCES

_COMPILERS = ("gfx-toolkit", "gfx-torch-headers", "gfx-cuda-compat")


class Resolver(CondaLayer):
    """Solves conda, then PyPI on top of it, and goes round again while one asks more of the other."""

    def __init__(
        self,
        variant: Variant,
        request: VariantRequest,
        catalog: Catalog,
        channels: Channels,
        favoured: Mapping[str, RepoDataRecord],
        more: Sequence[str] = (),
    ) -> None:
        """`more` are conda packages that the project itself needs."""
        super().__init__(variant, request, catalog, channels, favoured)
        self._give_way(request.placed)
        self._take_other_releases_from_pypi()
        self.cuda_builds: dict[str, Rule] = {}  # those that other packages ask for
        self.gpu_only = catalog.gpu_only(variant)
        self.substitutes = self._substitutes()
        asked = (self.substitutes.get(closure.name_of(spec), spec) for spec in self.request.conda)
        self.specs = [self._as_ours(spec) for spec in asked if closure.name_of(spec) not in self.gpu_only]
        optional = (self.substitutes.get(name, name) for name in request.optional)
        self.specs += [name for name in optional if name in self.own]
        self.specs += self._wanted(more)
        # Known beforehand, it saves a solve each time.
        self.has_pytorch = variant.runtime == "rocm" and "pytorch" in map(closure.name_of, self.specs)

    def resolve(
        self, pypi: PypiLayer, held: Pins, *, settled: bool = False, porter: Porter | None = None
    ) -> tuple[Pins, Solution]:
        """`held` has the PyPI pins to keep. If `settled`, they answered this same request, and stand while conda's do.

        Without `porter` this only shows that the requirements resolve: nothing is read that could add to them.
        """
        self._prefer_openblas()
        if self.request.python and self.request.pypi and not settled:
            # Many a package imports pkg_resources and does not say so. The emulator's PyTorch keeps that anyway.
            self._prefer(WITH_PKG_RESOURCES)
        if (day := self.request.as_of) and not settled and (numpy := dates.numpy_of(pypi.routes(self.request), day)):
            self._prefer(numpy)
        for build in self.request.cuda_builds:
            self._replace_cuda_build(build)
        if settled and porter and self.request.pypi and (found := self._as_settled(held, porter)):
            return found
        while True:
            solution = self._solve(self.specs)
            if not self.request.pypi:
                return self._pins(solution, Pins()), solution
            present = self.stand_ins(solution)
            if self._displace_bound(present, solution):
                continue
            if bounds := set(self._bounds(present)) - set(self.constraints):
                self.constraints += sorted(bounds)
                continue
            if not (answer := self._answer(pypi, present, solution, held.distributions)):
                continue
            needed = self._wanted([*self._packages_for(answer.from_conda), *self._libraries(answer.pins)])
            if (absent := [spec for spec in needed if closure.name_of(spec) not in solution.chains]) or answer.wanted:
                self.specs += absent
                for name, version in answer.wanted:
                    if not self._move(present[name], version, solution):
                        self._take_from_pypi(present[name], version, solution)
                continue
            part, needed = self._with_gpu_code(answer, pypi, porter, held, solution)
            if not (absent := [name for name in needed if name not in solution.chains]):
                return self._pins(solution, part), solution
            self.specs += absent

    def _as_settled(self, held: Pins, porter: Porter) -> tuple[Pins, Solution] | None:
        if any(objections(held.distributions, self.request.rules)):
            return None
        ported = tuple(self._port(pin.source, porter, held, settled=True) for pin in held.ported)
        compiles = held.compile_at_import or not all(pin.is_wheel for pin in held.pypi)
        tools = [pin.name for pin in held.own if compiles and pin.name in _COMPILERS]
        tools += [pin.name for pin in held.own if pin.name in (rule.package for rule in self._cpu_rules())]
        tools += ["setuptools"] * bool(held.compile_at_import) + [pin.package for pin in ported]
        tools += [
            spec for spec in self._libraries(held.pypi) if closure.name_of(spec) in (pin.name for pin in held.conda)
        ]
        solution = self._solve([*self.specs, *self._packages_for(held.from_conda), *self._wanted(tools)])
        pins = self._pins(solution, held.model_copy(update={"ported": ported}))
        same = set(pins.conda) == set(held.conda) and _releases(pins) == _releases(held)
        return (pins, solution) if same else None

    def _answer(
        self, pypi: PypiLayer, present: Mapping[str, StandIn], solution: Solution, kept: Sequence[PypiPin]
    ) -> Answer | None:
        """None if the request has had to change, so that conda's part must be solved again."""
        request, movable = self.for_pypi(solution), self._movable(present, solution)
        try:
            return pypi.resolve(request, present, self.suppliers, python_of(solution), kept, movable)
        except SuppliedError as error:
            self._displace(present[error.name], solution)
        except PypiConflictError as error:
            if not self._give_way(name for name in error.brought if present[name].package not in solution.own):
                raise
        except CudaOnlyError as error:
            verdict = self.request.rules.verdict(error.name, "pypi")
            if not (rule := verdict.rule) or not rule.on_cpu or error.name in self.cuda_builds:
                raise
            self.cuda_builds[error.name] = rule
            self._replace_cuda_build(CudaBuild(error.name, the_chain(error.chain), rule.with_ or "", verdict.package))
        return None

    def _replace_cuda_build(self, build: CudaBuild) -> None:
        """The emulator runs no vendor's library, so there it is always the CPU's."""
        if build.package and build.package in self.own:
            self.specs.append(build.package)
        elif not build.package and self.request.python and key(build.name) not in self.request.accept_cpu:
            asked = build.origin if build.name in self.cuda_builds else f"{build.origin} asks for it."
            raise CpuBuildError(build.name, build.for_cpu, asked)
        elif build.package or build.name in self.cuda_builds:
            self._add_to_pypi(build.for_cpu, build.for_cpu)
            self.specs += ["python"]

    def _cpu_rules(self) -> list[Rule]:
        return [rule for rule in self.request.rules.packages if rule.on_cpu]

    def for_pypi(self, solution: Solution) -> VariantRequest:
        """The vendor's build of a package has the files of the CUDA one, and of the CPU's."""
        met = {name for rule in self._cpu_rules() if rule.package in solution.own for name in (*rule.pypi, rule.with_)}
        return replace(self.request, excluded=self.request.excluded | {*filter(None, met), *self.cuda_builds})

    def _add_to_pypi(self, name: str, line: str) -> None:
        self.request = replace(self.request, pypi=(*self.request.pypi, PypiRequirement(name, line)))

    def _with_gpu_code(
        self, answer: Answer, pypi: PypiLayer, porter: Porter | None, held: Pins, solution: Solution
    ) -> tuple[Pins, list[str]]:
        """The PyPI part of the pins, and the conda packages that its GPU code is, or is compiled with."""
        if not porter or not self.request.python:
            return Pins(pypi=answer.pins, from_conda=answer.from_conda), []
        ported = [self._port(pin, porter, held) for pin in answer.pins if pypi.is_ported(pin, self.request)]
        others = [pin for pin in answer.pins if not pypi.is_ported(pin, self.request)]
        # PyTorch is what compiles at import.
        read = [pin for pin in others if "pytorch" in solution.chains or not pin.is_wheel]
        code = dict(zip(read, pypi.code(read, self.request, answer.urls), strict=True))
        tools = [name for found in code.values() for name in (*found.compilers, *found.at_import)]
        part = Pins(
            pypi=tuple(others),
            from_conda=answer.from_conda,
            ported=tuple(ported),
            compile_at_import=tuple(sorted(pin.name for pin, found in code.items() if found.at_import)),
        )
        return part, [*(pin.package for pin in ported), *self._wanted(tools)]

    def _port(self, pin: PypiPin, porter: Porter, held: Pins, *, settled: bool = False) -> PortedPin:
        earlier = next((ported for ported in held.ported if ported.name == pin.name), None)
        ported, package = porter.port(pin, self.variant, self.request.locations, earlier, settled=settled)
        self.own[ported.package] = package
        self.suppliers.pop(pin.name, None)
        return ported

    def _libraries(self, pins: Iterable[PypiPin]) -> list[str]:
        return [spec for pin in pins if pin.is_wheel for spec in self.request.rules.libraries(pin.name)]

    def _wanted(self, specs: Iterable[str]) -> list[str]:
        return [spec for spec in dict.fromkeys(specs) if key(closure.name_of(spec)) not in self.request.excluded]

    def _take_other_releases_from_pypi(self) -> None:
        """conda-forge's build of another release than ours would not fit this PyTorch."""
        for text in self.request.conda:
            spec = closure.parse(text)
            name = self.namesakes.get(spec.name.normalized, "")
            if (ours := self.suppliers.get(name)) and spec.version:
                if closure.parse(f"{ours.pin.name} {spec.version}").matches(ours.record) or not self._give_way([name]):
                    continue
                bounds = re.sub(r"(^|,)(?=\d)", r"\1==", str(spec.version))
                rest = (other for other in self.request.conda if other != text)
                self.request = replace(self.request, conda=(*rest, "python"))
                self._add_to_pypi(name, name + bounds)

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
        self.displaced.add(package)
        self._add_to_pypi(name, name)  # the conda packages that needed it still do

    def _take_from_pypi(self, stand_in: StandIn, version: str, solution: Solution) -> None:
        """A release that conda lacks, if it suits all that need the package there. Otherwise the others give way."""
        package = stand_in.package
        if package in map(closure.name_of, self.specs) or self._needed_by_ours(package, solution):
            return
        needs = (spec for record in solution.others.values() for spec in (*record.depends, *record.constrains))
        record = PackageRecord(package, version, solution.others[package].build, 0, "noarch")
        if all(closure.parse(spec).matches(record) for spec in needs if closure.name_of(spec) == package):
            self.displaced.add(package)
            self._add_to_pypi(stand_in.name, f"{stand_in.name}=={version}")

    def _needed_by_ours(self, package: str, solution: Solution) -> str | None:
        needs = ((name, map(closure.name_of, own.record.depends)) for name, own in solution.own.items())
        return next((name for name, needed in needs if package in needed), None)

    def _give_way(self, distributions: Iterable[str]) -> bool:
        names = {name for name in distributions if name in self.suppliers and self.suppliers[name].gives_way}
        self.suppliers = {name: package for name, package in self.suppliers.items() if name not in names}
        return bool(names)

    def _movable(self, present: Mapping[str, StandIn], solution: Solution) -> set[str]:
        packages = solution.others.keys() - self.immovable
        return {name for name, stand_in in present.items() if stand_in.package in packages} - {
            *self.suppliers,
            *self.request.placed,
        }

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
        supplier = self.suppliers.get(self.namesakes.get(name, name))
        if name in self.own or not supplier or supplier.pin.name not in self.own:
            return spec
        return f"{supplier.pin.name} {closure.parse(spec).version or '*'}"

    def package_for(self, name: str) -> str:
        return closure.name_of(self._as_ours(name))

    def _packages_for(self, distributions: Iterable[str]) -> list[str]:
        packages = (self.suppliers[name].pin.name for name in distributions if name in self.suppliers)
        return [name for name in dict.fromkeys(packages) if name not in self.gpu_only]

    def stand_ins(self, solution: Solution) -> dict[str, StandIn]:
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

    def _pins(self, solution: Solution, part: Pins) -> Pins:
        """`part` has the PyPI half."""
        return part.model_copy(
            update={
                "own": tuple(self.own[name].pin for name in sorted(solution.own) if name in self.own),
                "conda": tuple(self.channels.pin(solution.others[name]) for name in sorted(solution.others)),
                "pypi": tuple(sorted(part.pypi, key=lambda pin: pin.name)),
                "from_conda": tuple(sorted(part.from_conda)),
            }
        )


def python_of(solution: Solution) -> str:
    return ".".join(str(solution.others["python"].version).split(".")[:2])


def _releases(pins: Pins) -> set[tuple[str, str]]:
    return {(pin.name, pin.version) for pin in pins.own}
