"""Trying a proposal as `lock` would, and amending it where the cause of a failure says how."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.version import Version
from rattler import RepoDataRecord

from gfxforge.conda import closure
from gfxforge.envs.catalog import Catalog
from gfxforge.envs.conda_solve import Channels
from gfxforge.filter import Dependencies, Rules, family, load_rules, read_dependencies
from gfxforge.lock import verdict
from gfxforge.lock.adopt import age, nearest
from gfxforge.lock.adopt.loosening import Bound, bounds_in, lost_files
from gfxforge.lock.adopt.proposal import Line, Proposal
from gfxforge.lock.conflicts import (
    ConflictError,
    CpuBuildError,
    CudaOnlyError,
    GlibcError,
    NoWheelError,
    PypiConflictError,
)
from gfxforge.lock.overrides import key
from gfxforge.lock.pypi.layer import PypiLayer
from gfxforge.lock.pypi.solve import mentions
from gfxforge.lock.request import EnvRequests, VariantRequest
from gfxforge.lock.resolver import Resolver
from gfxforge.lock.variant_set import portable
from gfxforge.matrix import Matrix
from gfxforge.pins.lockfile import Pins
from gfxforge.pins.variants import Variant

MAX_ROUNDS = 100


def lift_family(proposal: Proposal, why: str) -> None:
    for name in family.NAMES.values():
        proposal.overrides.setdefault(name, Line(name, why))


class DryRuns:
    def __init__(self, matrix: Matrix) -> None:
        self.matrix, self.catalog = matrix, Catalog(matrix)
        self.channels: dict[tuple[tuple[str, ...], str], Channels] = {}

    def settle(self, proposal: Proposal, *, loosen: bool) -> ConflictError | None:
        """Amends `proposal` until it resolves, or returns why it does not. Only `loosen` lets it touch a bound."""
        return _Trial(self, proposal, loosen).run()


class _Trial:
    def __init__(self, dry_runs: DryRuns, proposal: Proposal, loosen: bool) -> None:
        self.dry_runs, self.proposal, self.loosen = dry_runs, proposal, loosen
        cards = dry_runs.matrix.select(proposal.architectures, proposal.stack)
        self.card = next((card for card in cards if card.emulated), cards[0]).name
        self.rules: Rules = load_rules(proposal.stack, [self.card])
        self.parts: Sequence[Dependencies] = [read_dependencies(file, self.rules) for file in proposal.files]
        self.bounds = {name: bound for name, bound in bounds_in(self.parts).items() if name not in proposal.overrides}
        self.pypi = PypiLayer(Path("lockfiles").absolute(), strict=True, dry=True)
        self.cards = [card.name for card in cards]
        self.pins = Pins()  # those of the last dry run on a real card
        self.favoured: dict[str, dict[str, RepoDataRecord]] = defaultdict(dict)

    def run(self) -> ConflictError | None:
        for entry in lost_files(self.parts):
            self._override(entry.name or "", "", f"{entry.origin} names a file on its author's machine")
        if not self._channels().matching(["pip"]):
            self.proposal.conda.pop("pip", None)
        routes = self.pypi.routes(self._request(self._variant("rocm")))
        self.proposal.as_of = age.as_of(self.parts, routes, self.proposal.stack.python)
        if self.loosen:
            self._loosen_what_conda_lacks()
        if conflict := self._settled("rocm"):
            return conflict
        self.favoured["emulator"] = portable(self.favoured["rocm"])
        for_the_card = dict(self.proposal.overrides)
        # `lock` leaves the emulator out where it does not fit.
        emulated = not self._settled("emulator")
        if self.proposal.overrides != for_the_card and (conflict := self._settled("rocm")):
            return conflict
        self._narrow(emulated)
        self.proposal.chosen = verdict.versions(self.pins)
        return None

    def _variant(self, runtime: str) -> Variant:
        return Variant(self.proposal.stack.name, self.card, runtime)

    def _request(self, variant: Variant) -> VariantRequest:
        return EnvRequests(self.proposal.env(), self.dry_runs.matrix).of(variant)

    def _settled(self, runtime: str) -> ConflictError | None:
        first, conflict = dict(self.proposal.overrides), None
        for _ in range(MAX_ROUNDS):
            try:
                self._resolve(self._variant(runtime))
            except ConflictError as error:
                conflict = error
                if self._exclude(error) or self._accept(error) or (self.loosen and self._loosen(error)):
                    continue
                if self.loosen and isinstance(error, NoWheelError):  # it is compiled, then
                    self.pypi = PypiLayer(self.pypi.lock_folder, dry=True)
                    continue
                break
            return None
        # What is still in the way was loosened in vain.
        words = set(map(key, re.findall(r"[\w.-]+", conflict.message if conflict else "")))
        tried = self.proposal.overrides
        self.proposal.overrides = first | {name: line for name, line in tried.items() if name not in words}
        return conflict

    def _resolve(self, variant: Variant, heeding: Collection[str] = ()) -> None:
        """The overrides of the names in `heeding` replace the project's own bounds alone, and no other package's."""
        request = self._request(variant)
        eased = tuple(override for override in request.overrides if override.name in heeding)
        others = tuple(override for override in request.overrides if override not in eased)
        constraints = (replace(one, line=re.sub(r"\[.*?]", "", one.line)) for one in eased)
        request = replace(request, overrides=others, constraints=(*request.constraints, *constraints))
        resolver = Resolver(variant, request, self.dry_runs.catalog, self._channels(), self.favoured[variant.runtime])
        try:
            pins = resolver.resolve(self.pypi, Pins())[0]
            self.pins = pins if variant.runtime == "rocm" else self.pins
            for name, rule in resolver.cuda_builds.items():
                if rule.package and not all(self.proposal.stack.has(rule.package, card) for card in self.cards):
                    self.proposal.accept(name, rule.with_ or "")
        finally:
            self.favoured[variant.runtime] = resolver.favoured | resolver.unmoved

    def _channels(self) -> Channels:
        request = self._request(self._variant("rocm"))
        if (known := (request.channels, request.glibc)) not in self.dry_runs.channels:
            self.dry_runs.channels[known] = Channels(*known)
        return self.dry_runs.channels[known]

    def _accept(self, error: ConflictError) -> bool:
        """What the env need only say yes to."""
        if isinstance(error, CpuBuildError) and error.name not in self.proposal.accept_cpu:
            rule = self.rules.verdict(error.name, "pypi").rule
            self.proposal.accept(error.name, (rule and rule.with_) or "")
            return True
        if isinstance(error, GlibcError):
            self.proposal.glibc = Line(error.needed, f"{error.what} has no build for an older one")
        return isinstance(error, GlibcError)

    def _heed_other_packages(self, variant: Variant) -> list[str]:
        """An override also lifts other packages' bounds. Returns the loosened names for which those can be met."""
        taken = {pin.name for pin in self.pins.pypi}
        names = [name for name in self.bounds if name in self.proposal.overrides and name in taken]
        while names:
            try:
                self._resolve(variant, names)
                break
            except ConflictError as error:
                rest = [name for name in names if not mentions(error.message, name)]
                names = rest if rest != names else []
        return names

    def _narrow(self, emulated: bool) -> None:
        """Brings each loosened pin back from the newest release that it may have to the nearest that resolves."""
        variant = self._variant("rocm")
        heeded = self._heed_other_packages(variant)
        before = dict(self.proposal.overrides)
        request = self._request(variant)
        loosened = [name for name in self.bounds if name in before]
        moves = nearest.on_pypi(self.bounds, loosened, self.pins, self.pypi.routes(request), request)
        moves += nearest.in_conda(self.bounds, loosened, self.pins, self._channels(), self.proposal.stack.python)

        def propose(chosen: Iterable[tuple[nearest.Move, Version | None]]) -> list[str]:
            self.proposal.overrides, names = dict(before), list(heeded)
            for move, version in chosen:
                leader = next(name for name in move.names if name in before)
                for name in move.names if version else ():
                    bound = self.bounds[name]
                    follows = f"{bound.origin} asks for {bound.written}; it goes with {leader}"
                    self._override(bound.name, f"=={version}", before[name].why if name in before else follows)
                    names.append(name)
            return names

        for _ in range(MAX_ROUNDS):
            if not (open_moves := [move for move in moves if move.versions]):
                break
            try:
                names = propose((move, move.candidate) for move in moves)
                if emulated and any(move.in_conda for move in open_moves):  # its PyTorch needs more of conda's
                    self._resolve(self._variant("emulator"), names)
                self._resolve(variant, names)
            except ConflictError as error:
                named = [move for move in open_moves if any(mentions(error.message, name) for name in move.names)]
                for move in named or open_moves:
                    move.learn(resolves=False)
            else:
                for move in open_moves:
                    move.learn(resolves=True)
        if propose((move, move.best) for move in moves):
            self._hold(variant)

    def _hold(self, variant: Variant) -> None:
        """`lock` sees no bound on an overridden package, so it would take releases that do not go with that one."""
        wanted = {pin.name: pin.version for pin in self.pins.pypi}
        for _ in range(MAX_ROUNDS):
            self._resolve(variant)
            strays = [pin.name for pin in self.pins.pypi if wanted.get(pin.name, pin.version) != pin.version]
            if not strays:
                return
            for name in strays:
                line = self.proposal.overrides.get(name)
                self._override(
                    name, f"=={wanted[name]}", line.why if line else "the newest that goes with the moved pins"
                )

    def _exclude(self, error: ConflictError) -> bool:
        """A CUDA-only package that others ask for and can run without."""
        if not isinstance(error, CudaOnlyError) or key(error.name) in self.proposal.exclude:
            return False
        rule = self.rules.verdict(error.name, "pypi").rule
        if not rule or not rule.dispensable:
            return False
        self.proposal.exclude[key(error.name)] = Line(error.name, rule.reason)
        if rule.with_:
            self.proposal.pip[key(rule.with_)] = Line(rule.with_, f"in place of {error.name}")
        return True

    def _loosen(self, error: ConflictError) -> bool:
        """In the order of least surprise: what the stack sets, the project's own pins, and other packages' bounds."""
        brought = error.brought if isinstance(error, PypiConflictError) else ()
        brought = tuple(name for name in brought if key(name) not in self.proposal.overrides)
        if any(family.member(name, "pypi") for name in brought):
            lift_family(self.proposal, "a requirement asks for another PyTorch than the stack's")
            return True
        ours = self.dry_runs.catalog.suppliers(self._variant("rocm"))
        for name in (name for name in brought if name in ours):
            self._override(name, "", f"gfxforge builds {ours[name].provides[name]} for ROCm, and no other")
            return True
        why = f"it has no wheel for Python {self.proposal.stack.python}"
        too_old = error.releases if isinstance(error, NoWheelError) else {}
        named = [bound for bound in self.bounds.values() if bound.steps and bound.is_named_in(error.message)]
        if brought:  # a new major release of the project's own package would change more than one of conda's
            named = [bound for bound in named if "<" in bound.steps[0] or key(bound.name) in map(key, brought)]
        for bound in named:
            self._step(bound, why if key(bound.name) in too_old else "it does not resolve with the rest")
        if named:
            return True
        deep = {
            name: (f">={version}", f"another package asks for {version}, and {why}")
            for name, version in too_old.items()
        }
        deep = deep or dict.fromkeys(brought, ("", "another package asks for a version that conda-forge lacks"))
        deep = {name: pair for name, pair in deep.items() if key(name) not in self.proposal.overrides}
        for name, (bounds, reason) in deep.items():
            self._override(name, bounds, reason)
        return bool(deep)

    def _loosen_what_conda_lacks(self) -> None:
        """One look at the index finds what would take a failed solve each."""
        entries = {key(entry.name or ""): entry for part in self.parts for entry in part.conda}
        bounds = {name: bound for name, bound in self.bounds.items() if bound.conda and name != family.PYTHON}
        ours = self.dry_runs.catalog.packages(self._variant("rocm"))
        offered: dict[str, list[RepoDataRecord]] = defaultdict(list)
        for record in self._channels().matching((bound.name for bound in bounds.values()), self.proposal.stack.python):
            offered[record.name.normalized].append(record)
        for name, bound in bounds.items():
            if bound.name in ours:
                continue
            if not offered[bound.name] and bound.exported:
                self.proposal.exclude[name] = Line(bound.name, f"{bound.origin}: conda-forge has no build of it")
            spec = entries[name].text.rpartition("::")[2]
            while (
                offered[bound.name] and bound.steps and not any(map(closure.parse(spec).matches, offered[bound.name]))
            ):
                self._step(bound, f"conda-forge has no such build for Python {self.proposal.stack.python}")
                spec = f"{bound.name} {bound.now}".strip()

    def _step(self, bound: Bound, why: str) -> None:
        bound.now = bound.steps.pop(0)
        self._override(bound.name, bound.now, f"{bound.origin} asks for {bound.written}; {why}")

    def _override(self, name: str, bounds: str, why: str) -> None:
        self.proposal.overrides[key(name)] = Line(name + bounds, why)
