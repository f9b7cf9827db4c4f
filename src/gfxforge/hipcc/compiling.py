"""`gfx-compile-pass`: what a pass does when ccache lacks its result. It runs in the workspace, if there is one."""

import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import arguments, depfiles, openmp, precompiled, record, repeated
from .invocation import PREPROCESSOR_OPTIONS, Invocation, options_of
from .preprocessed import Preprocessed, preprocess
from .programs import Outcome, attempt
from .toolkit import SAME_MANGLING, Toolkit
from .workspace import HERE, Workspace

_ONLY_FOR_GCC = ("-no-canonical-prefixes", "-fno-canonical-system-headers")
# The build's flags were chosen for GCC.
_LENIENT = (
    *("-Wno-error", "-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument"),
    *("-Wno-unused-command-line-argument", "-Wno-unused-value"),
)


@dataclass(frozen=True)
class Prepared:
    """A file that is ready to compile."""

    invocation: Invocation
    unit: Preprocessed
    help: list[record.Help] = field(default_factory=list)
    # Why it cannot be compiled, though the preprocessor took it.
    refusal: str = ""


class Reader:
    """Takes a file as it is. The CUDA layer has one that translates."""

    def prepare(self, invocation: Invocation) -> Prepared:
        return Prepared(invocation, preprocess(invocation))

    def second_try(self, invocation: Invocation, failed: Prepared, said: str) -> Invocation | None:
        return None

    def explained(self, prepared: Prepared, outcome: Outcome) -> Outcome:
        return outcome


def main(argv: list[str], reader: Reader | None = None) -> None:
    reader = reader or Reader()
    parsed, invocation, workspace = arguments.parse(argv[1:]), Invocation.of(argv), Workspace.current()
    candidates = [invocation]
    if workspace and workspace.prefers_clang and not invocation.is_clang and not invocation.is_c:
        candidates.insert(0, for_clang(invocation))
    for candidate in candidates:
        prepared, outcome = _compile(candidate, reader, parsed.object_file)
        if outcome.status and (other := reader.second_try(candidate, prepared, outcome.said)):
            second = _compile(other, reader, parsed.object_file)
            prepared, outcome = (prepared, outcome) if second[1].status else second
        if not outcome.status or prepared.refusal:
            break
    if parsed.depfile and not outcome.status:
        # ccache learns from this file which headers the result depends on.
        depfiles.write(Path(parsed.depfile), str(parsed.object_file), prepared.unit.files)
    print(record.facts(prepared.unit, prepared.help), end="", file=sys.stderr, flush=True)
    reader.explained(prepared, outcome).show()


def for_clang(invocation: Invocation) -> Invocation:
    """GCC's invocation. clang is three times as fast on PyTorch's headers, and GCC takes over where it will not do."""
    workspace, clang = Workspace.current(), Toolkit.installed().clang()
    compiler, *settings = workspace.neutral(clang) if workspace else clang
    options = [*options_of([*settings, SAME_MANGLING]), *invocation.without(*_ONLY_FOR_GCC).options]
    language = ["-x", "c"] if invocation.is_c else []
    return replace(invocation, compiler=compiler, options=options).adding(*_LENIENT, *language)


def _core() -> AbstractContextManager[None]:
    return workspace.core() if (workspace := Workspace.current()) else nullcontext()


def _compile(invocation: Invocation, reader: Reader, output: Path) -> tuple[Prepared, Outcome]:
    with _core():
        prepared = reader.prepare(invocation)
    if prepared.refusal or prepared.unit.outcome.status:
        return prepared, Outcome(1, prepared.refusal or prepared.unit.outcome.said)
    if not (workspace := Workspace.current()):
        return prepared, attempt([*prepared.invocation.words, "-c", prepared.invocation.source, "-o", output])

    def compile_it() -> Outcome:
        ready = prepared.invocation
        header = precompiled.using(ready, prepared.unit, workspace)
        with workspace.core():
            workspace.announce(prepared.unit.source, invocation.words)
            if header and ready.is_clang and not ready.is_for_the_device:
                outcome = _without_dead_code(ready, header, output)
            else:
                outcome = attempt(
                    [ready.compiler, *header, *ready.words[1:], "-c", ready.source, "-o", output], env=HERE
                )
            stands_in = ready.is_clang and not ready.is_hip and not outcome.status
            return Outcome(1) if stands_in and not openmp.moved_to_libgomp(output) else outcome

    return prepared, repeated.compile_once(workspace, prepared.invocation, prepared.unit, output, compile_it)


def _without_dead_code(invocation: Invocation, header: list[str], output: Path) -> Outcome:
    """clang optimises 3,000 functions of PyTorch's headers before it finds that nothing calls them."""
    bitcode = output.with_suffix(".bc")
    front_end = [*invocation.words, *header, "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-c", invocation.source]
    if (first := attempt([*front_end, "-o", bitcode], env=HERE)).status:
        return first
    attempt([Toolkit.installed().program("opt"), "-passes=globaldce", bitcode, "-o", bitcode]).show()
    back_end = invocation.without(*PREPROCESSOR_OPTIONS, "-x", "--offload", "-cuid=").words
    last = attempt([*back_end, "-Wno-unused-command-line-argument", "-c", bitcode, "-o", output], env=HERE)
    return Outcome(last.status, first.said + last.said)
