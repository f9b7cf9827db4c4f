"""Choosing a project's stack."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.core.progress import step
from gfxforge.filter import Dependencies, family, load_rules, read_dependencies
from gfxforge.filter.family import Misfit
from gfxforge.lock.adopt.dry_run import DryRuns, lift_family
from gfxforge.lock.adopt.proposal import Line, Proposal, find_files
from gfxforge.matrix import Matrix, Stack

_ON_TORCH = re.compile(r"(?<![\w-])(py|lib)?torch(vision|audio)?(\{[^}]*})? ?[=<>!~]")


@dataclass(frozen=True)
class _Candidate:
    stack: Stack
    cards: tuple[str, ...]
    parts: tuple[Dependencies, ...]

    @property
    def misfits(self) -> list[Misfit]:
        return [misfit for part in self.parts for misfit in part.misfits]

    def distance(self) -> tuple[int, int, int, int]:
        """How much must give way, and then by how many releases."""
        python = [misfit for misfit in self.misfits if misfit.name == family.PYTHON]
        torch = [misfit for misfit in self.misfits if misfit.name != family.PYTHON]
        return bool(torch), bool(python), sum(map(_releases_apart, torch)), sum(map(_releases_apart, python))


def propose(
    name: str, files: Sequence[Path], matrix: Matrix, gfx: Sequence[str], stack: str | None, *, resolve: bool
) -> Proposal:
    """With `resolve`, the choice is tried against the indexes, and what cannot be had is overridden."""
    stacks = [matrix.stack(stack)] if stack else _likeliest_first(matrix, gfx)
    files = files or _usual_file(stacks[0], gfx, matrix)
    candidates = [_read(files, one, gfx, matrix) for one in stacks]
    if files and not any(part.conda or part.pypi or part.changes for part in candidates[0].parts):
        raise InputError(
            f"{', '.join(map(str, files))} lists no dependencies.",
            "Give the file that does. A setup.py is not run, and optional dependencies are not taken.",
        )
    nearest = min(candidate.distance() for candidate in candidates)
    candidates = [candidate for candidate in candidates if candidate.distance() == nearest]
    proposals = [_proposal(name, files, candidate, matrix, bool(gfx), named=bool(stack)) for candidate in candidates]
    # Two stacks with one PyTorch and one Python lock alike.
    distinct = list({(one.stack.pytorch, one.stack.python): one for one in reversed(proposals)}.values())
    distinct.sort(key=proposals.index)
    return _tried(distinct, matrix) if resolve else distinct[0]


def _likeliest_first(matrix: Matrix, gfx: Sequence[str]) -> list[Stack]:
    """The default, and then the newest. Packages take time to follow a new Python or PyTorch."""
    stacks = sorted(
        matrix.stacks.values(),
        key=lambda stack: (stack.name == matrix.default_stack, Version(stack.pytorch), Version(stack.rocm)),
        reverse=True,
    )
    cards = matrix.select(gfx, max(stacks, key=lambda stack: Version(stack.rocm))) if gfx else []
    return [stack for stack in stacks if all(map(stack.supports, cards))]


def _usual_file(stack: Stack, gfx: Sequence[str], matrix: Matrix) -> list[Path]:
    for file in find_files(Path()):
        if any(part.conda or part.pypi for part in _read([file], stack, gfx, matrix).parts):
            return [file]
    return []


def _read(files: Sequence[Path], stack: Stack, gfx: Sequence[str], matrix: Matrix) -> _Candidate:
    cards = tuple(architecture.name for architecture in matrix.select(gfx, stack))
    return _Candidate(stack, cards, tuple(read_dependencies(file, load_rules(stack, cards)) for file in files))


def _releases_apart(misfit: Misfit) -> int:
    def position(text: str) -> int:
        major, minor = map(int, [*text.split("."), "0"][:2])
        return 100 * major + minor

    named = re.findall(r"(?<![\w.+])\d+(?:\.\d+)?", misfit.bound)
    return min((abs(position(version) - position(misfit.offered)) for version in named), default=0)


def _proposal(
    name: str, files: Sequence[Path], candidate: _Candidate, matrix: Matrix, has_cards: bool, *, named: bool
) -> Proposal:
    misfits = candidate.misfits
    why = "the default" if candidate.stack == matrix.stack() else "the newest that the project's bounds allow"
    if misfits:
        why = "as asked, though it does not fit" if named else "no stack fits, and this is the nearest"
    proposal = Proposal(name, files, candidate.stack, candidate.cards if has_cards else (), conda=["pip"])
    proposal.why_this_stack = "as asked" if named and not misfits else why
    proposal.conda += [] if files else ["pytorch"]
    for misfit in misfits:
        asked = f"{misfit.origin} asks for {misfit.bound.strip()}; the stack has {misfit.offered}"
        proposal.overrides.setdefault(misfit.name, Line(misfit.name, asked))
    if any(misfit.name != family.PYTHON for misfit in misfits):
        lift_family(proposal, "it goes with the stack's PyTorch")
    for build in (build for part in candidate.parts for build in part.cuda_builds):
        if not build.package or not all(candidate.stack.has(build.package, card) for card in candidate.cards):
            proposal.accept(build.name, build.for_cpu)
    changes = (change for part in candidate.parts for change in part.changes if change.taken)
    # What is kept may still not work, which `lock` does not repeat.
    noted = (change for change in changes if change.new == change.old and not family.member(_name(change.old), "pypi"))
    libraries = load_rules(candidate.stack).libraries  # the lock sees to those
    proposal.warnings += dict.fromkeys(str(change) for change in noted if not libraries(_name(change.old)))
    proposal.warnings += (text for part in candidate.parts for text in part.warnings if "the same files" in text)
    return proposal


def _name(entry: str) -> str:
    return re.split(r"[^\w.-]", entry.rpartition("::")[2].lower().replace("pytorch", "torch"))[0]


def _tried(proposals: Sequence[Proposal], matrix: Matrix) -> Proposal:
    """The first that locks with the project's pins as they are, or else the likeliest, with some of them loosened."""
    dry_runs, chosen = DryRuns(matrix), proposals[0]
    on_torch: dict[str, bool] = {}  # by Python: whether PyTorch had a part in its last conflict
    try:
        for chosen in proposals if len(proposals) > 1 else ():
            if not on_torch.get(chosen.stack.python, True):
                continue
            with step(f"trying {chosen.stack}"):
                if not (conflict := dry_runs.settle(chosen, loosen=False)):
                    return _explained(chosen, proposals)
            on_torch[chosen.stack.python] = bool(_ON_TORCH.search(conflict.message))
        # Old pins have wheels for old Pythons, and bounds on PyTorch are upper ones.
        oldest_python = min(proposals, key=lambda one: Version(one.stack.python))
        chosen = proposals[-1] if on_torch.get(oldest_python.stack.python) else oldest_python
        with step(f"fitting the requirements to {chosen.stack}"):
            chosen.failure = dry_runs.settle(chosen, loosen=True)
    except InputError:
        raise
    except GfxforgeError as error:
        chosen.failure = error
    return _explained(chosen, proposals)


def _explained(chosen: Proposal, proposals: Sequence[Proposal]) -> Proposal:
    if chosen is proposals[0]:
        return chosen
    passed_over = ", ".join(one.stack.name for one in proposals[: proposals.index(chosen)])
    return replace(chosen, why_this_stack=f"the project's requirements do not resolve on {passed_over}")
