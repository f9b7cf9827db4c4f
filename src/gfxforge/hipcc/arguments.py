"""A compiler's command line, split into the parts that the driver treats differently."""

import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from .programs import DriverError

SOURCE_SUFFIXES = (".hip", ".cu", ".cpp", ".cc", ".cxx", ".c")
PATH_OPTIONS = ("-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-B")

_ARCHITECTURE_OPTIONS = ("--offload-arch=", "--amdgpu-target=", "--cuda-gpu-arch=")
_OTHER_OPTIONS_WITH_VALUE = {"-D", "-U", "-L", "-l", "-x", "-z", "-u", "-mllvm", "-include-pch", "--param", "-target"}
# These change what is produced, or write files beside the object: the compiler gets them in one step, uncached.
_NOT_ONE_OBJECT = re.compile(
    r"-E|-S|-M|-MM|-###|-v|-fsyntax-only|-emit-llvm|-fgpu-rdc|-flto.*|--?save-temps.*|--coverage|-fprofile.*|@.*"
    r"|--(offload|cuda)-(host|device)-only|--offload-compress|--offload-new-driver|-Xarch_.*|-gsplit-dwarf|-cuid=.*"
)


@dataclass
class Arguments:
    flags: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    architectures: list[str] = field(default_factory=list)
    output: str | None = None
    compile_only: bool = False
    wants_depfile: bool = False
    depfile: str | None = None
    depfile_target: str | None = None

    @property
    def makes_one_object(self) -> bool:
        plain = not any(_NOT_ONE_OBJECT.fullmatch(flag) for flag in self.flags)
        return self.compile_only and len(self.sources) == 1 and plain and self.output != os.devnull

    @property
    def links(self) -> bool:
        stops_early = {"-E", "-S", "-M", "-MM", "-fsyntax-only", "--offload-device-only", "--cuda-device-only"}
        return not self.compile_only and stops_early.isdisjoint(self.flags)

    def words(self) -> list[str]:
        """As a command line again."""
        words = [*self.flags, *(f"--offload-arch={target}" for target in self.architectures), *self.sources]
        words += ["-c"] * self.compile_only + ["-MD"] * self.wants_depfile
        named = {"-o": self.output, "-MF": self.depfile, "-MT": self.depfile_target}
        return [*words, *(word for option, value in named.items() if value for word in (option, value))]

    @property
    def object_file(self) -> Path:
        return Path(self.output or f"{Path(self.sources[0]).stem}.o")


def parse(argv: list[str]) -> Arguments:
    """Paths in `flags` come out absolute and apart from their option, so that a pass can run in any directory."""
    parsed = Arguments()
    words = iter(argv)

    def value_of(option: str, word: str) -> str:
        value = word.removeprefix(option) or next(words, None)
        if value is None:
            raise DriverError(f"{option} needs a value.")
        return value

    for word in words:
        if word.startswith(_ARCHITECTURE_OPTIONS):
            parsed.architectures += word.partition("=")[2].split(",")
        elif word == "-c":
            parsed.compile_only = True
        elif word in ("-MD", "-MMD", "-MP"):
            parsed.wants_depfile |= word != "-MP"
        elif word.startswith("-MF"):
            parsed.depfile = value_of("-MF", word)
        elif word.startswith(("-MT", "-MQ")):
            parsed.depfile_target = value_of(word[:3], word)
        elif word.startswith("-o"):
            parsed.output = value_of("-o", word)
        elif word in _OTHER_OPTIONS_WITH_VALUE or word.startswith("-X"):
            parsed.flags += [word, value_of(word, word)]
        elif option := next((option for option in PATH_OPTIONS if word.startswith(option)), None):
            value = value_of(option, word)
            # A forced include that is not in this directory is looked for on the include path.
            searched = option in ("-include", "-imacros") and not Path(value).exists()
            parsed.flags += [option, value if searched else str(Path(value).absolute())]
        elif not word.startswith("-") and word.endswith(SOURCE_SUFFIXES):
            parsed.sources.append(word)
        else:
            parsed.flags.append(word)
    return parsed


def written_out(argv: list[str]) -> list[str]:
    """With the words of each response file, in which CMake passes objects, libraries and include folders."""
    # Unlike a compiler, shlex keeps the backslash of a quoted \$ORIGIN.
    texts = {word: Path(word[1:]).read_text().replace("\\$", "$") for word in argv if word.startswith("@")}
    return [part for word in argv for part in (shlex.split(texts[word]) if word in texts else [word])]


def without_lto(argv: list[str]) -> list[str]:
    """pybind11's CMake asks for it, and neither compiler's half-made objects can be linked with the other's."""
    return [word for word in argv if not re.fullmatch(r"-flto.*|-f(no-)?(fat-lto-objects|use-linker-plugin)", word)]


def without_architectures(argv: list[str]) -> list[str]:
    return [word for word in argv if not word.startswith(_ARCHITECTURE_OPTIONS)]
