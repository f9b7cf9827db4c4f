"""Choosing a project's stack."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.core.progress import step
from gfxforge.filter import Dependencies, Rules, family, load_rules, read_dependencies
from gfxforge.filter.family import Misfit
from gfxforge.filter.setup_py import ComputedError
from gfxforge.lock.adopt.dry_run import DryRuns, lift_family
from gfxforge.lock.adopt.proposal import Line, Proposal, find_files
from gfxforge.matrix import Matrix, Stack
from gfxforge.recipes import working_tree
from gfxforge.scaffold.sources import MAX_BYTES, text_of

_ON_TORCH = re.compile(r"(?<![\w-])(py|lib)?torch(vision|audio)?(\{[^}]*})? ?[=<>!~]")
_IMPORTS_TORCH = re.compile(r"(?m)^(?:from|import)[ \t]+(torch(?:vision|audio)?)\b")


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
    itself = {}
    try:
        files = files or _usual_file(stacks[0], gfx, matrix)
    except ComputedError:
        itself["-e .."] = Line("-e ..", "only its setup.py can tell what the project requires")
    candidates = [_read(files, one, gfx, matrix) for one in stacks]
    if files and not any(part.conda or part.pypi or part.changes for part in candidates[0].parts):
        raise InputError(
            f"{', '.join(map(str, files))} lists no dependencies.",
            "Give the file that does. Optional dependencies are not taken.",
        )
    nearest = min(candidate.distance() for candidate in candidates)
    candidates = [candidate for candidate in candidates if candidate.distance() == nearest]
    proposals = [_proposal(name, files, candidate, matrix, bool(gfx), named=bool(stack)) for candidate in candidates]
    unlisted = _unlisted(candidates[0].parts)
    for proposal in proposals:
        proposal.conda |= unlisted
        proposal.pip |= itself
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


def _unlisted(parts: Sequence[Dependencies]) -> dict[str, Line]:
    """Many a README says to install PyTorch first, and the project's files then leave it out."""
    listed = {family.member(_name(entry.text), "pypi") for part in parts for entry in (*part.conda, *part.pypi)}
    places: dict[str, Path] = {}
    with suppress(InputError, OSError):
        for file in working_tree.files(here := Path.cwd()):
            if file.suffix == ".py" and file.stat().st_size <= MAX_BYTES:
                places = dict.fromkeys(_IMPORTS_TORCH.findall(text_of(file)), file.relative_to(here)) | places
    return {
        name: Line(family.PACKAGES["pypi"][name], f"{file} imports it, and no file lists it")
        for name, file in sorted(places.items())
        if name not in listed
    }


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
    proposal = Proposal(name, files, candidate.stack, candidate.cards if has_cards else ())
    proposal.why_this_stack = "as asked" if named and not misfits else why
    proposal.conda = {"pip": Line("pip", "")} | ({} if files else {"torch": Line("pytorch", "")})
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
    rules = load_rules(candidate.stack)
    proposal.warnings += dict.fromkeys(str(change) for change in noted if not _is_seen_to(_name(change.old), rules))
    proposal.warnings += (text for part in candidate.parts for text in part.warnings if "the same files" in text)
    return proposal


def _is_seen_to(name: str, rules: Rules) -> bool:
    """The lock adds its libraries, or it was only its extras that might have needed CUDA."""
    rule = rules.verdict(name, "pypi").rule
    return bool(rule and (rule.libraries or rule.drop_extras))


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
