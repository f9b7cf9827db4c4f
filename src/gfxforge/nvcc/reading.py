"""`gfx-translate-pass`: a pass of the driver, on the project's files as the layer translates them.

clang's preprocessor says which files and lines are live. Those that it comes to are translated, until it finds no more.
"""

import hashlib
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ..hipcc import compiling
from ..hipcc.compiling import Prepared
from ..hipcc.invocation import FOLDER_OPTIONS, FORCING_OPTIONS, Invocation, Option
from ..hipcc.preprocessed import INCLUDE, Library, Preprocessed, is_the_projects, preprocess
from ..hipcc.programs import Outcome
from ..hipcc.record import Help
from ..hipcc.toolkit import Toolkit
from ..hipcc.workspace import Workspace
from . import UNSUPPORTED, expansion, host_pass, ptx, standards
from .names import OWN, Names
from .overlay import FOLDER, Overlay
from .translation import translate

# The layer's Python hook knows this, and then has PyTorch build the code as HIP.
IS_HIP = f"{UNSUPPORTED} HIP code in a build as CUDA"
_ROCMS_HEADER = re.compile(r"(hip\w*|roc(prim|blas|wmma|rand|fft|solver|sparse)|rccl|miopen|THH|(ATen|c10)/hip)/.+")
# nvcc's -O is for the host alone. And clang would pair the products of a * b + c * d, which nvcc fuses.
FOR_THE_DEVICE = ("-O3", "-fno-slp-vectorize")
# gfx11 counts cycles in 20 bits, so a loop that waits for `clock64()` might never end.
STEADY_CLOCK = "-D__builtin_readcyclecounter=__builtin_readsteadycounter"
_AS_GCC_SEES_IT = ("-U__clang__", "-fgnuc-version=14")


def main(argv: list[str]) -> None:
    workspace = Workspace.current()
    assert workspace
    compiling.main(argv, Translator.of(workspace))


@dataclass(frozen=True)
class Translator(compiling.Reader):
    toolkit: Toolkit
    overlay: Overlay

    @classmethod
    def of(cls, workspace: Workspace) -> "Translator":
        toolkit = Toolkit.installed()
        return cls(toolkit, Overlay(workspace, Names.of(toolkit)))

    @property
    def _root(self) -> Path:
        return self.overlay.workspace.root

    def prepare(self, invocation: Invocation) -> Prepared:
        if invocation.is_for_the_device:
            invocation = invocation.without("-O").adding(*FOR_THE_DEVICE)
            if any(option[0].startswith("--offload-arch=gfx11") for option in invocation.options):
                invocation = invocation.adding(STEADY_CLOCK)
        if not invocation.is_c and standards.asked(invocation) < standards.OLDEST:
            invocation = standards.under(standards.OLDEST, invocation)
        unit = self._preprocess(invocation)
        if not invocation.is_c and standards.asked(invocation) < (least := self._least(unit)):
            invocation = standards.under(least, invocation)
            unit = self._preprocess(invocation)
        helps, refusal = list(self._help(unit)), "".join(self._refusals(unit))
        if not invocation.is_clang:
            return Prepared(self._for_gcc(invocation), replace(unit, outcome=Outcome(0)), helps, refusal)
        prepared = Prepared(invocation.adding(*self.overlay.options), unit, helps, refusal)
        is_needed = expansion.is_needed(unit) or self._discards_kernels(prepared)
        return self._expanded(prepared) if is_needed and not unit.outcome.status else prepared

    def second_try(self, invocation: Invocation, failed: Prepared, said: str) -> Invocation | None:
        if not standards.clash_with_20(failed.invocation, said) or self._least(failed.unit) >= 20:
            return None
        return standards.under(17, invocation).adding("-Wno-c++20-extensions")

    def explained(self, prepared: Prepared, outcome: Outcome) -> Outcome:
        said = re.sub(f"{OWN}(off_)?", "", outcome.said)
        clash = outcome.status and standards.clash_with_20(prepared.invocation, said)
        if clash and self._least(prepared.unit) >= 20:
            said += f"{UNSUPPORTED} `{clash}` may clash with C++20's, and this PyTorch's headers need C++20.\n"
        return outcome._replace(said=said)

    def _least(self, unit: Preprocessed) -> int:
        return standards.least(unit, self.toolkit.prefix / "include")

    def _preprocess(self, invocation: Invocation) -> Preprocessed:
        """GCC has no overlay, so clang finds the files for it too."""
        clangs = invocation if invocation.is_clang else compiling.for_clang(invocation).adding(*_AS_GCC_SEES_IT)
        wanted = {invocation.source}
        while True:
            self.overlay.add(wanted)
            translated = self.overlay.translated()
            unit = preprocess(clangs.adding(*self.overlay.options), self._root)
            if not (wanted := set(filter(is_the_projects, unit.files)) - translated):
                return unit

    def _for_gcc(self, invocation: Invocation) -> Invocation:
        def to_the_copy(option: Option) -> Option:
            is_a_path = option[0] in (*FOLDER_OPTIONS, *FORCING_OPTIONS) and (self._root / option[1]).exists()
            return (option[0], self.overlay.copy_of(option[1])) if is_a_path and is_the_projects(option[1]) else option

        options, source = list(map(to_the_copy, invocation.options)), self.overlay.copy_of(invocation.source)
        return Invocation(invocation.compiler, options, source).adding(
            f"-ffile-prefix-map={self.overlay.copy_of('src')}/="
        )

    def _expanded(self, prepared: Prepared) -> Prepared:
        plain, invocation = expansion.expanded(prepared.unit), prepared.invocation
        text, helps = translate(plain, self.overlay.names).text, prepared.help
        if invocation.is_hip:
            rewritten = ptx.rewrite(text)
            text, helps = rewritten.text, [*helps, *(Help("ptx", *found) for found in rewritten.statements)]
            invocation = invocation.adding("-include", "gfxforge/ptx.h") if rewritten.statements else invocation
        if self._discards_kernels(prepared):
            text = host_pass.with_kernels_discarded(text)
        if text == plain:
            return prepared
        data = text.encode(errors="surrogateescape")
        source = Path(FOLDER, "expanded", hashlib.sha256(data).hexdigest()[:16], Path(invocation.source).name)
        (self._root / source.parent).mkdir(parents=True, exist_ok=True)
        # Another pass may be reading the same text.
        with tempfile.NamedTemporaryFile(dir=self._root / source.parent, delete=False) as partial:
            partial.write(data)
        Path(partial.name).replace(self._root / source)
        forced = set(prepared.unit.files) - {file for part in _libraries(prepared.unit) for file in part.files}
        options = [option for option in invocation.options if option[0] != "-include" or not forced & {option[1]}]
        return replace(prepared, invocation=Invocation(invocation.compiler, options, str(source)), help=helps)

    def _discards_kernels(self, prepared: Prepared) -> bool:
        """Where no file names `__CUDA_ARCH__`, both passes read the same code. A name among dead lines counts too."""
        if not prepared.invocation.is_hip or prepared.invocation.is_for_the_device:
            return False
        files = filter(is_the_projects, prepared.unit.files)
        return any(kind == "arch" for file in files for kind, *_ in self.overlay.changes(file))

    def _help(self, unit: Preprocessed) -> Iterator[Help]:
        live = unit.live_lines(self._root)
        for name in {part.file: None for part in unit.code if part.file in live}:
            for kind, line, text in dict.fromkeys(self.overlay.changes(name)):
                if any(first <= line <= last for first, last in live[name]):
                    yield Help(kind, name, line, text)
        ours = {part.header for part in _libraries(unit) if re.search("/(cuda|nvcc)/include/", part.files[0])}
        for file, line, header in _includes(unit):
            if header in ours and header not in self.overlay.names.headers:
                yield Help("header", file, line, header)

    def _refusals(self, unit: Preprocessed) -> Iterator[str]:
        own = [part.file for part in unit.code]
        for file, line, header in _includes(unit):
            if _ROCMS_HEADER.fullmatch(header) and not any(name.endswith(f"/{header}") for name in own):
                yield f"{file}:{line}:1: error: {IS_HIP}: it includes <{header}>. Build it with --stock.\n"


def _libraries(unit: Preprocessed) -> Iterator[Library]:
    return (part for part in unit.parts if isinstance(part, Library))


def _includes(unit: Preprocessed) -> Iterator[tuple[str, int, str]]:
    for part in unit.code:
        for match in INCLUDE.finditer(part.text):
            if match[0].endswith("-dI */"):  # and so no line of a raw string
                yield part.name, part.line + part.text.count("\n", 0, match.start()), match[1]
