"""The PyPI part of an env's variants: resolved, checked for CUDA, and completed with what its sources build with."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from gfxforge.core.errors import GfxforgeError
from gfxforge.filter import filter_entries
from gfxforge.lock import build_needs, pypi_solve
from gfxforge.lock.cuda_check import objections
from gfxforge.lock.pypi_solve import Answer, Problem
from gfxforge.lock.request import PypiRequirement, VariantRequest
from gfxforge.lock.stand_ins import StandIn
from gfxforge.lock.uv import UvError
from gfxforge.pins.lockfile import PypiPin


class PypiLayer:
    def __init__(self, lock_folder: Path) -> None:
        self.lock_folder = lock_folder
        self._answered: list[tuple[Problem, Answer]] = []
        self._build_needs: dict[PypiPin, list[str]] = {}

    def resolve(
        self,
        request: VariantRequest,
        present: Mapping[str, StandIn],
        guarded: Collection[str],
        python: str,
        kept: Sequence[PypiPin],
    ) -> Answer:
        """`present` never comes from PyPI, and `guarded` not even into a build environment."""
        problem = Problem(
            requirements=tuple(_line(requirement, guarded) for requirement in request.pypi),
            constraints=tuple(_line(constraint, guarded) for constraint in request.constraints),
            hashes=tuple(
                (requirement.name, requirement.hashes)
                for requirement in request.pypi
                if requirement.name and requirement.hashes
            ),
            stand_ins=tuple(present.values()),
            guarded=tuple(guarded),
            python=python,
            kept=tuple(kept),
            access=request.access,
            lock_folder=self.lock_folder,
        )
        while True:
            answer = self._answer(problem)
            if objection := next(objections(answer.pins, request.rules), None):
                raise objection.error(pypi_solve.chain(problem, objection.name))
            needs = [line for pin in answer.pins for line in self._needs_to_build(pin, request, present)]
            if not (new := [line for line in dict.fromkeys(needs) if line not in problem.requirements]):
                return answer
            problem = replace(problem, requirements=(*problem.requirements, *new))

    def _answer(self, problem: Problem) -> Answer:
        for earlier, answer in self._answered:
            if _serves(earlier, answer, problem):
                return answer
        try:
            answer = pypi_solve.resolve(problem)
        except UvError as error:
            raise _explained(error, problem) from None
        self._answered.append((problem, answer))
        return answer

    def _needs_to_build(self, pin: PypiPin, request: VariantRequest, present: Collection[str]) -> Iterator[str]:
        if pin not in self._build_needs:
            self._build_needs[pin] = build_needs.build_requirements(pin, request.access, self.lock_folder)
        needs = filter_entries(self._build_needs[pin], "pypi", request.rules, f"{pin.name}/pyproject.toml")
        for entry in needs.pypi:
            # It builds against the NumPy and the PyTorch that it will run with, whichever it would have chosen.
            name = "numpy" if entry.name == "oldest-supported-numpy" else entry.name
            marker = "".join(entry.text.partition(";")[1:])
            yield f"{name}{marker}" if name and (name in present or name != entry.name) else entry.text


def _line(requirement: PypiRequirement, guarded: Collection[str]) -> str:
    # `torch==2.13.0+rocm7.2` names one build of the release, and each variant has its own.
    return re.sub(r"(==[\w.]+)\+[\w.]+", r"\1", requirement.line) if requirement.name in guarded else requirement.line


def _serves(earlier: Problem, answer: Answer, problem: Problem) -> bool:
    """Whether `problem` differs from `earlier` in nothing that the answer touches, as most variants do."""
    touched = {*answer.from_conda, *(pin.name for pin in answer.pins)}

    def essence(asked: Problem) -> Problem:
        return replace(asked, stand_ins=tuple(s for s in asked.stand_ins if s.name in touched), guarded=(), kept=())

    kept = {pin for pin in problem.kept if pin.name in touched}
    return essence(earlier) == essence(problem) and (kept <= set(answer.pins) or problem.kept == earlier.kept)


def _explained(error: UvError, problem: Problem) -> GfxforgeError:
    # uv names a stand-in's file, which would mean nothing to the reader.
    message = re.sub(r"\s*(?:@|from)?\s*\(?file://\S*/stand-ins/\S*?\.whl\)?", "", error.message)
    named = [stand_in for stand_in in problem.stand_ins if pypi_solve.mentions(message, stand_in.name)]
    if not named:
        return GfxforgeError(f"cannot resolve the PyPI requirements:\n{message}", "Check them, and your pip settings.")
    listed = ", ".join(f"{stand_in.name} {stand_in.version}" for stand_in in named)
    return GfxforgeError(
        f"the PyPI requirements do not fit the conda packages:\n{message}",
        f"conda brings {listed}, which PyPI may not replace.\n"
        "Loosen the requirement, or ask under `conda:` for a version that fits it. The stack sets PyTorch's.",
    )
