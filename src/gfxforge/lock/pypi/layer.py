"""The PyPI part of an env's variants: resolved, checked for CUDA, and completed with what its sources build with."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.utils import parse_wheel_filename

from gfxforge.conda.package_cache import PARALLEL_DOWNLOADS
from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.core.parallel import in_parallel
from gfxforge.core.progress import log, step
from gfxforge.filter import family, filter_entries
from gfxforge.lock.conflicts import (
    ConflictError,
    GlibcError,
    NoWheelError,
    PypiConflictError,
    SuppliedError,
    UnportableError,
)
from gfxforge.lock.cuda_check import objections
from gfxforge.lock.pypi import dates, gpu_code, sdists, solve
from gfxforge.lock.pypi.extensions import Extensions
from gfxforge.lock.pypi.gpu_code import GpuCode
from gfxforge.lock.pypi.locations import PypiLocations, url_of
from gfxforge.lock.pypi.routing import Routes
from gfxforge.lock.pypi.solve import Answer, Problem
from gfxforge.lock.pypi.stand_ins import StandIn
from gfxforge.lock.pypi.uv import UvError
from gfxforge.lock.request import PypiRequirement, VariantRequest
from gfxforge.net.urls import VARIABLE, expand, redact
from gfxforge.pins.lockfile import PypiPin
from gfxforge.scaffold.metadata import WITH_PKG_RESOURCES


class PypiLayer:
    def __init__(self, lock_folder: Path, *, strict: bool = False, dry: bool = False) -> None:
        """With `strict`, a release that is older than the Python is a conflict, and not something to compile.

        With `dry`, what looks like an extension is taken for one: to ask it takes the stack's toolkit.
        """
        self.lock_folder, self.strict, self.dry = lock_folder, strict, dry
        self._too_old: dict[tuple[PypiPin, str], bool] = {}
        self._code: dict[PypiPin, GpuCode] = {}
        self._extensions = Extensions(lock_folder)
        self._routes: dict[PypiLocations, Routes] = {}
        self._releases: dict[object, dates.Releases] = {}
        self._warned: set[str] = set()
        self._answered: list[tuple[Problem, Answer]] = []
        self._build_needs: dict[PypiPin, list[str]] = {}
        self._for_builds: set[str] = set()

    def routes(self, request: VariantRequest) -> Routes:
        if request.locations not in self._routes:
            self._routes[request.locations] = Routes(request.locations)
        return self._routes[request.locations]

    def resolve(
        self,
        request: VariantRequest,
        present: Mapping[str, StandIn],
        guarded: Collection[str],
        python: str,
        kept: Sequence[PypiPin],
        movable: Collection[str] = (),
    ) -> Answer:
        """`present` never comes from PyPI, and `guarded` not even into a build environment."""
        problem = self.problem(request, present, guarded, python, kept, movable)
        while True:
            answer = self._dated_answer(problem, request)
            if old := [pin for pin in answer.pins if self._predates(pin, problem)]:
                wheels = replace(problem, binary=(*problem.binary, *(pin.name for pin in old)))
                if self._has_answer(wheels, request, old):
                    problem = wheels
                    continue
            if objection := next(objections(answer.pins, request.rules), None):
                raise objection.error(solve.chain(problem, objection.name))
            in_prefix = [pin for pin in answer.pins if not self._checked_as_ported(pin, request, problem)]
            needs = [line for pin in in_prefix for line in self.needs_to_build(pin, request, present)]
            if not (new := [line for line in dict.fromkeys(needs) if line not in problem.requirements]):
                return answer
            problem = replace(problem, requirements=(*problem.requirements, *new))

    def problem(
        self,
        request: VariantRequest,
        present: Mapping[str, StandIn],
        guarded: Collection[str],
        python: str,
        kept: Sequence[PypiPin],
        movable: Collection[str] = (),
    ) -> Problem:
        for requirement in (*request.pypi, *request.overrides):
            if VARIABLE.search(requirement.line) and re.search(r"://|@|^\$", requirement.line):
                expand(requirement.line)  # uv would ask the server for the variable's name
        return Problem(
            requirements=tuple(
                self._extensions.named(_line(requirement, guarded), requirement, request, kept)
                for requirement in request.pypi
            ),
            constraints=(
                *(_line(constraint, guarded) for constraint in request.constraints),
                *(name + bounds for name, bounds in self._loadable(request).items() if name not in present),
            ),
            hashes=tuple(
                (requirement.name, requirement.hashes)
                for requirement in request.pypi
                if requirement.name and requirement.hashes
            ),
            stand_ins=tuple(present.values()),
            guarded=tuple(guarded),
            python=python,
            kept=tuple(kept),
            locations=request.locations,
            routes=self.routes(request),
            lock_folder=self.lock_folder,
            overrides=tuple(_line(override, guarded) for override in request.overrides),
            excluded=tuple(sorted(name for name in request.excluded if name[0].isalnum())),
            movable=tuple(sorted(movable)),
            for_builds=self._for_builds,
            recorded=self._extensions.recorded,
            glibc=request.glibc,
        )

    def _loadable(self, request: VariantRequest) -> dict[str, str]:
        """The rules' bounds on PyPI's releases. They say nothing of a build from elsewhere."""
        bounds = request.rules.releases() if request.python else {}
        return {name: bound for name, bound in bounds.items() if name not in request.placed}

    def code(self, pins: Sequence[PypiPin], request: VariantRequest, urls: Mapping[str, str]) -> list[GpuCode]:
        """`urls` has those of wheels, by file name."""

        def read(pin: PypiPin) -> GpuCode:
            if not pin.is_wheel:
                return gpu_code.of_source(pin, request.locations, self.lock_folder)
            url = urls.get(pin.file or "")
            return gpu_code.of_wheel(
                pin, url and self.routes(request).with_login(url), request.locations, self.lock_folder
            )

        if new := [pin for pin in pins if pin not in self._code]:
            with step("looking for GPU code", len(new), "distributions", quiet=True):
                self._code.update(zip(new, in_parallel(read, new, PARALLEL_DOWNLOADS), strict=True))
        return [self._code[pin] for pin in pins]

    def is_ported(self, pin: PypiPin, request: VariantRequest) -> bool:
        """An editable folder is built where it lies, so that edits to it count."""
        if not request.python or pin.is_wheel or pin.editable or (pin.file and pin.subdirectory):
            return False
        (code,) = self.code([pin], request, {})
        if code.can_be_asked and not self.dry:
            code = gpu_code.as_asked(code, pin, request.locations, self.lock_folder, request.rules.stack)
            self._code[pin] = code
            if not code.is_extension:
                log.info("  %s has GPU sources that its setup.py leaves out unless it is asked for them", pin.name)
        return code.is_extension

    def _checked_as_ported(self, pin: PypiPin, request: VariantRequest, problem: Problem) -> bool:
        if request.python and not pin.is_wheel and (blockers := self.code([pin], request, {})[0].blockers):
            raise UnportableError(pin.name, " ".join(blockers), solve.chain(problem, pin.name))
        return self.is_ported(pin, request)

    def _predates(self, pin: PypiPin, problem: Problem) -> bool:
        if pin.is_wheel or not pin.file or not pin.version or pin.url or pin.path or pin in problem.kept:
            return False
        if (pin, problem.python) not in self._too_old:
            fitting = solve.tag_ranks(problem.python, problem.glibc)
            self._too_old[pin, problem.python] = sdists.predates(pin.name, pin.version, fitting, problem.routes)
        return self._too_old[pin, problem.python] and pin.name not in problem.binary

    def _has_answer(self, wheels: Problem, request: VariantRequest, old: Sequence[PypiPin]) -> bool:
        try:
            self._dated_answer(wheels, request)
        except ConflictError as error:
            listed = ", ".join(f"{pin.name}=={pin.version}" for pin in old)
            cause = f"there is no wheel of {listed} for Python {wheels.python}"
            if self.strict:
                raise NoWheelError(f"{cause}.\n{error.message}", {pin.name: str(pin.version) for pin in old}) from None
            self._warn(f"{cause}, so installing will compile it, which may fail; `overrides` can allow a later release")
            return False
        return True

    def _warn(self, message: str) -> None:
        if message not in self._warned and not self.strict:
            self._warned.add(message)
            log.warning("%s", message)

    def _dated_answer(self, problem: Problem, request: VariantRequest) -> Answer:
        """An older release may need other packages, which have a release of that day too."""
        if not request.as_of:
            return self._answer(problem, request)
        asked = request.as_of, problem.python, problem.glibc, problem.routes
        releases = self._releases.setdefault(asked, dates.Releases(*asked))
        while True:
            before = releases.preferred(problem)
            answer = self._answer(replace(problem, preferred=tuple(before.items())), request)
            releases.meet(answer.pins)
            new = releases.preferred(problem).items() - before.items()
            if new <= {(pin.name, pin.version) for pin in answer.pins}:
                return answer

    def _answer(self, problem: Problem, request: VariantRequest) -> Answer:
        for earlier, answer in self._answered:
            if _serves(earlier, answer, problem):
                return answer
        try:
            answer = solve.resolve(problem)
        except UvError as error:
            # One that another package asks for by URL.
            failed = re.search(r"Failed to (?:download and )?build `([\w.-]+) @ (git\+\S+)`", error.message)
            if failed and self._extensions.learn(failed[1], failed[2], request, problem.kept):
                return self._answer(problem, request)
            for name, bounds in self._loadable(request).items():
                if solve.mentions(error.message, name):
                    error.message += (
                        f"\nThe bound {name}{bounds} is gfxforge's: {request.rules.verdict(name, 'pypi').reason}."
                    )
            raise _newer_glibc(error, problem) or _explained(error, problem) from None
        self._answered.append((problem, answer))
        if wanted := dict(answer.wanted):  # it is also the answer once conda has moved to just those versions
            moved = tuple(replace(one, version=wanted.get(one.name, one.version)) for one in problem.stand_ins)
            self._answered.append((replace(problem, stand_ins=moved), replace(answer, wanted=())))
        return answer

    def needs_to_build(self, pin: PypiPin, request: VariantRequest, present: Collection[str]) -> Iterator[str]:
        if pin.is_wheel:
            return
        if pin not in self._build_needs:
            try:
                self._build_needs[pin] = gpu_code.build_requirements(pin, request.locations, self.lock_folder)
            except InputError as error:
                raise GfxforgeError(f"{pin.name}: {error.message}", error.fix) from None
        needs = filter_entries(self._build_needs[pin], "pypi", request.rules, f"{pin.name}/pyproject.toml")
        for entry in needs.pypi:
            # It builds against the NumPy and the PyTorch that it will run with, whichever it would have chosen.
            name = "numpy" if entry.name == "oldest-supported-numpy" else entry.name
            marker = "".join(entry.text.partition(";")[1:])
            is_given = name in present and entry.text != WITH_PKG_RESOURCES
            yield f"{name}{marker}" if is_given or name != entry.name else entry.text


def _newer_glibc(error: UvError, problem: Problem) -> GlibcError | None:
    """The oldest glibc with which a package that has no wheel for this one has one that fits."""
    lacking = re.compile(r"(?:matching|usable)\s+platform\s+tag")
    if not lacking.search(error.message):
        return None
    newer = solve.tag_ranks(problem.python, solve.NEWEST_GLIBC).keys() - solve.tag_ranks(problem.python, problem.glibc)
    offers: dict[int, list[str]] = defaultdict(list)
    for name in sorted(
        set(re.findall(r"available\s+for\s+`([\w.-]+)`", error.message)) or solve.named_in(error.message)
    ):
        for file in problem.routes.files(name):
            if file.filename.endswith(".whl") and not solve.fits(file.filename, problem):
                minors = [int(tag.platform.split("_")[2]) for tag in parse_wheel_filename(file.filename)[3] & newer]
                if minors:
                    offers[max(min(minors), 31)].append(name)  # uv knows none between 2.28 and that
    for minor, names in sorted(offers.items()):
        try:
            solve.resolve(replace(problem, glibc=f"2.{minor}"))
        except UvError as other:
            if lacking.search(other.message) and any(f"`{name}`" in other.message for name in names):
                continue
        return GlibcError(", ".join(dict.fromkeys(names)), f"2.{minor}", problem.glibc)
    return None


def _line(requirement: PypiRequirement, guarded: Collection[str]) -> str:
    # `torch==2.13.0+rocm7.2` names one build of the release, and each variant has its own.
    return re.sub(r"(==[\w.]+)\+[\w.]+", r"\1", requirement.line) if requirement.name in guarded else requirement.line


def _serves(earlier: Problem, answer: Answer, problem: Problem) -> bool:
    """Whether `problem` differs from `earlier` in nothing that the answer touches, as most variants do."""
    touched = {*answer.from_conda, *(pin.name for pin in answer.pins)}

    def essence(asked: Problem) -> Problem:
        stand_ins = {_any_build(stand_in) for stand_in in asked.stand_ins if stand_in.name in touched}
        movable = tuple(name for name in asked.movable if name in touched)
        preferred = tuple(pair for pair in asked.preferred if pair[0] in touched)
        asked = replace(asked, movable=movable, preferred=preferred, guarded=(), kept=())
        return replace(asked, stand_ins=tuple(sorted(stand_ins, key=str)))

    kept = {pin for pin in problem.kept if pin.name in touched}
    return essence(earlier) == essence(problem) and (kept <= set(answer.pins) or problem.kept == earlier.kept)


def _any_build(stand_in: StandIn) -> StandIn:
    """The ROCm and CPU builds of one PyTorch meet the same requirements."""
    if not family.member(stand_in.name, "pypi"):
        return stand_in
    return StandIn(stand_in.name, stand_in.version.partition("+")[0], "")


def _explained(error: UvError, problem: Problem) -> GfxforgeError:
    clash = re.search(r"conflicting URLs for package `([\w.-]+)`", error.message)
    if clash and clash[1] in (stand_in.name for stand_in in problem.stand_ins):
        return SuppliedError(clash[1])
    # uv names a stand-in's file, which would mean nothing to the reader.
    message = re.sub(r"\s*(?:@|from)?\s*\(?file://\S*/stand-ins/\S*?\.whl\)?", "", error.message)
    # Its hint is to let any index supply any name.
    message = re.sub(r"(?s)\s*hint: `[^`]+` was found on .*?(?=\n\s*\n|\Z)", "", message)
    for name in sorted(solve.named_in(message) - {stand_in.name for stand_in in problem.stand_ins}):
        if index := problem.routes.hider(name):
            message += f"\n{name} comes from {redact(url_of(index))} alone. To allow PyPI's, add `public: [{name}]`."
    named = [stand_in for stand_in in problem.stand_ins if solve.mentions(message, stand_in.name)]
    if not re.search(r"No solution found|Failed to (download and )?build `[\w.-]+==|conflicting URLs", message):
        return GfxforgeError(f"cannot resolve the PyPI requirements:\n{message}", "Check them, and your pip settings.")
    if not named:
        fix = "Check them, and your pip settings. `overrides` lifts a bound, and `exclude` drops a package."
        return ConflictError(f"cannot resolve the PyPI requirements:\n{message}", fix)
    listed = ", ".join(f"{stand_in.name} {stand_in.version}" for stand_in in named)
    return PypiConflictError(
        f"the PyPI requirements do not fit the conda packages:\n{message}",
        f"conda brings {listed}, which PyPI may not replace.\n"
        f"Loosen the requirement, or lift every bound with `overrides: [{', '.join(one.name for one in named)}]`. "
        "The stack sets PyTorch's version, and `pytorch:` chooses the stack.",
        tuple(stand_in.name for stand_in in named),
    )
