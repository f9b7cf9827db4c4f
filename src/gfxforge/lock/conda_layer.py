"""The conda part of one variant: solved with nothing of CUDA in it, and moved as PyPI's packages need."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from packaging.version import Version
from rattler import RepoDataRecord

from gfxforge.conda import closure
from gfxforge.core.errors import GfxforgeError
from gfxforge.envs.catalog import Catalog
from gfxforge.envs.conda_solve import Channels, Solution, UnsolvableError, system_records
from gfxforge.lock import namesakes
from gfxforge.lock.conflicts import (
    ConflictError,
    GlibcError,
)
from gfxforge.lock.cuda_check import objections
from gfxforge.lock.overrides import key
from gfxforge.lock.pypi.stand_ins import StandIn
from gfxforge.lock.request import VariantRequest
from gfxforge.pins.variants import Variant

RUNTIME = "gfx-runtime"


class CondaLayer:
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
        self.namesakes = namesakes.names(self.suppliers, request.rules)
        self.constraints = [*([f"python {request.python}.*"] if request.python else []), *request.limits]
        # By conda package: the bounds that PyPI's packages have put on it, and the record that it had before.
        self.moves: dict[str, list[str]] = {}
        self.unmoved: dict[str, RepoDataRecord] = {}
        self.immovable: set[str] = set()
        self.displaced: set[str] = set()  # the conda packages whose distributions the env wants from elsewhere
        self.specs: list[str] = []
        self.has_pytorch = False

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

    def _move(self, stand_in: StandIn, version: str, solution: Solution) -> bool:
        """Takes conda's package towards the version that PyPI's packages need, and returns whether it could go."""
        package = stand_in.package
        lower = Version(version) < Version(stand_in.version)
        bound = f"{package} <={version}" if lower else f"{package} >{solution.others[package].version}"
        self.unmoved.setdefault(package, solution.others[package])
        if bound not in self.moves.setdefault(package, []):
            self.moves[package].append(bound)
            with suppress(ConflictError):
                self._solve(self.specs)
                return True
        del self.moves[package]
        self.immovable.add(package)
        self.favoured[package] = self.unmoved[package]
        return False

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

    def _prefer(self, spec: str) -> None:
        """The newest that matches, for a package that has no pin yet. The solver may still take another."""
        if (name := closure.name_of(spec)) not in self.favoured:
            records = self.channels.matching([spec], self.request.python)
            if newest := max(records, key=lambda record: (record.version, record.build_number), default=None):
                self.favoured[name] = newest

    def _conda(self, specs: Sequence[str], constraints: Sequence[str]) -> Solution:
        ours = {alias: self.suppliers[name] for alias, name in self.namesakes.items() if name in self.suppliers}
        own = namesakes.with_aliases(self.own, ours)
        return self.channels.solve(specs, constraints, own, self.favoured, dict(self.request.from_channels))

    def _without_cuda(self, specs: Sequence[str], constraints: Sequence[str]) -> Solution:
        solution = self._without_excluded(self._conda(specs, constraints), specs)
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
        needed = sorted(set(re.findall(r"__glibc >=(2\.\d\d)", error.message)))
        for glibc in (glibc for glibc in needed if glibc > self.channels.glibc):
            with suppress(UnsolvableError):
                newer = Channels(self.channels.urls, glibc).solve(specs, self.constraints, self.own, self.favoured)
                served = system_records(self.channels.glibc)
                records = {**newer.others, **{name: own.record for name, own in newer.own.items()}}
                names = (
                    name
                    for name, record in records.items()
                    if closure.unmet((spec for spec in record.depends if spec.startswith("__glibc")), (), served)
                )
                return GlibcError(", ".join(names), glibc, self.channels.glibc)
        asked = re.findall(r"(?m)^(?:\S\S )?([\w.-]+) .*cannot be installed", error.message)
        if "pytorch" in self.own and re.search(r"\b(pytorch \S+.* is excluded|libtorch)\b", error.message):
            for name in (name for name in asked if name in map(closure.name_of, specs) and name not in self.own):
                cause = f"its conda builds are tied to another PyTorch than the stack's:\n{error.message}"
                return ConflictError(
                    f"{name} cannot be used: {cause}",
                    f"If the project runs without it, add `exclude: [{name}]` to the env.\n"
                    "To have it built for the card, list its git URL or sdist under `pip:` instead.",
                )
        fix = "Loosen those versions, or lift them under `overrides`.\n"
        fix += "A package that is not on conda-forge belongs under `pip:`, or needs `channels:`."
        if "strict channel priority" in error.message and len(self.channels.urls) > 1:
            fix += "\nThe first channel with a name supplies it. To take conda-forge's, add `conda-forge::NAME`."
        if "__cuda" in error.message:
            fix = "What requires __cuda is CUDA-only: it needs NVIDIA's driver. Remove it, or what pulls it in."
        elif self.request.python and any(closure.name_of(spec) in ("python", "pytorch") for spec in specs):
            fix += "\nThe stack sets the versions of Python and PyTorch: choose it with `pytorch:` and `python:`."
        return ConflictError(f"the conda packages do not fit together:\n{error.message}", fix)
