"""Resolving an env's variants so that they differ only where they must, and leaving out those that cannot be had."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from rattler import RepoDataRecord

from gfxforge.conda import closure
from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.core.progress import counted, log
from gfxforge.envs.catalog import Catalog
from gfxforge.envs.conda_solve import Channels
from gfxforge.envs.spec import Env
from gfxforge.lock.conflicts import ConflictError
from gfxforge.lock.porting import Porter
from gfxforge.lock.pypi import gpu_code
from gfxforge.lock.pypi.layer import PypiLayer
from gfxforge.lock.request import EnvRequests
from gfxforge.lock.resolver import Resolver
from gfxforge.pins.lockfile import Pins, PypiPin
from gfxforge.pins.variants import EVERYWHERE, Variant

_SUMMARY_CHARACTERS = 300


class VariantSet:
    def __init__(
        self,
        requests: EnvRequests,
        catalog: Catalog,
        lock_folder: Path,
        kept: Mapping[Variant, Pins],
        settled: Mapping[Variant, Pins],
    ) -> None:
        """`kept` are the pins to hold on to, and `settled` those of them that answered this same request."""
        self.requests, self.catalog, self.kept, self.settled = requests, catalog, kept, settled
        first = requests.of(requests.variants[0])
        self.channels = Channels(first.channels, first.glibc)
        wanted = {pin for pins in kept.values() for pin in pins.conda if pin.channel in self.channels.urls}
        self.records = self.channels.records(wanted)
        for file in sorted(pin.file for pin in wanted - self.records.keys()):
            log.warning("%s is no longer in its channel's index, so its pin cannot be kept", file)
        self.pypi, self.porter = PypiLayer(lock_folder), Porter(catalog, lock_folder)
        self.for_project = compilers_of_project(requests.env)
        # What earlier variants chose, by runtime and by stack and runtime: the emulator's BLAS and OpenMP come with
        # CPU PyTorch and do not suit ROCm's.
        self.chosen: dict[object, dict[str, RepoDataRecord]] = defaultdict(dict)
        self.chosen_pypi: dict[str, PypiPin] = {}
        self.said: set[str] = set()

    def resolve(self, locked: Collection[Variant], *, retry: bool) -> dict[Variant, Pins]:
        """A stack or an emulator that the env does not name, and its lock does not have, may fail and be left out."""
        env, variants = self.requests.env, self.requests.variants
        by_stack: dict[str, list[Variant]] = defaultdict(list)
        # Those that have pins go first, and lend them to the rest.
        for variant in sorted(variants, key=lambda one: (one.runtime == "emulator", one not in self.kept)):
            if retry or variant in locked:
                by_stack[variant.stack].append(variant)
        owed = set(by_stack) if env.names("stacks") else {variant.stack for variant in locked}
        misfits = {stack: self.requests.of(members[0]).misfits for stack, members in by_stack.items()}
        solved: dict[Variant, Pins] = {}
        failures: dict[str, ConflictError] = {}
        for stack, members in by_stack.items():
            if misfits[stack] and not all(misfits.values()) and stack not in owed:
                misfit = misfits[stack][0]
                log.info("  %s is left out: %s asks for %s %s", stack, misfit.origin, misfit.name, misfit.bound)
                continue
            try:
                solved |= self._stack(members, locked)
            except ConflictError as error:
                if stack in owed:
                    if len(by_stack) > 1 and not env.names("stacks"):
                        error.fix += f"\nTo do without {stack}, choose the env's `stacks`, `pytorch` or `python`."
                    raise
                failures[stack] = error
        if not solved:
            raise next(iter(failures.values()))
        for stack, failure in failures.items():
            log.warning("%s is left out, and `stacks: [%s]` says more: %s", stack, stack, summary(failure))
        return {variant: solved[variant] for variant in variants if variant in solved}

    def _stack(self, variants: Sequence[Variant], locked: Collection[Variant]) -> dict[Variant, Pins]:
        real = [variant for variant in variants if variant.runtime != "emulator"]
        solved = {variant: self._variant(variant) for variant in counted("solving", real, "variants")}
        emulated = [variant for variant in variants if variant.runtime == "emulator"]
        try:
            return solved | {variant: self._variant(variant) for variant in counted("solving", emulated, "variants")}
        except ConflictError as error:
            if not solved or self.requests.env.names("runtimes") or any(variant in locked for variant in emulated):
                raise
            log.warning("the emulator is left out, and `runtimes: [emulator]` says more: %s", summary(error))
            return solved

    def _variant(self, variant: Variant) -> Pins:
        try:
            return self.solve(variant)
        except GfxforgeError as error:
            where = "" if variant == EVERYWHERE else f" for {variant}"
            error.message = f"cannot lock {self.requests.env.name}{where}: {error.message}"
            raise

    def solve(self, variant: Variant) -> Pins:
        request, held = self.requests.of(variant), self.kept.get(variant, Pins())
        for change in request.changes:
            if change not in self.said:
                self.said.add(change)
                log.info("  %s", change)
        near = variant.stack, variant.runtime
        favoured = portable(self.chosen[variant.stack, "rocm"]) | self.chosen[variant.runtime] | self.chosen[near]
        favoured |= {pin.name: self.records[pin] for pin in held.conda if pin in self.records}
        kept_pypi = self.chosen_pypi | {pin.name: pin for pin in held.distributions}
        resolver = Resolver(variant, request, self.catalog, self.channels, favoured, self.for_project)
        settled = variant in self.settled
        others = tuple(pin for name, pin in kept_pypi.items() if name not in {one.name for one in held.ported})
        start = held if settled else held.model_copy(update={"pypi": others})
        pins, solution = resolver.resolve(self.pypi, start, settled=settled, porter=self.porter)
        self.chosen[variant.runtime] = {**solution.others, **self.chosen[variant.runtime]}
        self.chosen[near] = {**solution.others, **self.chosen[near]}
        self.chosen_pypi |= {pin.name: pin for pin in pins.distributions}
        own = {pin.name: pin for pin in held.own}
        return pins.model_copy(
            update={"own": tuple(solution.own[pin.name].repin(own.get(pin.name)) for pin in pins.own)}
        )


def compilers_of_project(env: Env) -> tuple[str, ...]:
    """What the project's own code compiles its kernels with as it runs. An env with its files is taken to be for it."""
    if not env.gpu or env.path.parent.name != "envs" or not any(one.file.requirements for one in env.lineage):
        return ()
    try:
        return gpu_code.of_folder(env.path.parents[1]).at_import
    except (InputError, PermissionError) as error:
        log.warning("the project was not searched for kernels that it compiles at import: %s", error)
        return ()


def portable(records: Mapping[str, RepoDataRecord]) -> dict[str, RepoDataRecord]:
    """Python and its packages, which suit either runtime."""
    return {
        name: record
        for name, record in records.items()
        if name == "python" or any(closure.name_of(spec) in ("python", "python_abi") for spec in record.depends)
    }


def summary(error: GfxforgeError) -> str:
    text = " ".join(error.message.split())
    return text if len(text) <= _SUMMARY_CHARACTERS else f"{text[:_SUMMARY_CHARACTERS]}..."
