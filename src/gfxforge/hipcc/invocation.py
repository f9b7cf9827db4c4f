"""One run of a compiler on one file, as options that can be told apart."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from . import arguments

# A word of the command line, with its value if it has one that names a macro, a file or a folder.
Option = tuple[str, ...]

FOLDER_OPTIONS = ("-I", "-iquote", "-isystem", "-idirafter")
MACRO_OPTIONS = ("-D", "-U")
FORCING_OPTIONS = ("-include", "-imacros")
PREPROCESSOR_OPTIONS = (*FOLDER_OPTIONS, *MACRO_OPTIONS, *FORCING_OPTIONS, "-ivfsoverlay")
_ABOUT_ITS_FILES = ("-o", "-MF", "-MT", "-MQ")


def options_of(words: list[str]) -> list[Option]:
    options: list[Option] = []
    remaining = iter(words)
    for word in remaining:
        if word in (*PREPROCESSOR_OPTIONS, *_ABOUT_ITS_FILES, "-Xclang", "-x", "-mllvm"):
            options.append((word, next(remaining, "")))
        else:
            options.append((word[:2], word[2:]) if word.startswith(MACRO_OPTIONS) else (word,))
    return options


def words_of(options: list[Option]) -> list[str]:
    return [word for option in options for word in option]


def macro_of(option: Option) -> str:
    return re.split(r"[=(]", option[1])[0]


@dataclass(frozen=True)
class Invocation:
    compiler: str
    # All but those that say what to make, and of which file.
    options: list[Option]
    source: str

    @classmethod
    def of(cls, argv: list[str]) -> Self:
        source = arguments.parse(argv[1:]).sources[0]
        own = (*_ABOUT_ITS_FILES, "-c", "-MD", "-MMD", "-MP", source)
        return cls(argv[0], [option for option in options_of(argv[1:]) if option[0] not in own], source)

    @property
    def words(self) -> list[str]:
        return [self.compiler, *words_of(self.options)]

    @property
    def is_clang(self) -> bool:
        return "clang" in Path(self.compiler).name

    @property
    def is_hip(self) -> bool:
        return ("-x", "hip") in self.options

    @property
    def is_for_the_device(self) -> bool:
        return ("--offload-device-only",) in self.options

    @property
    def is_c(self) -> bool:
        return self.source.endswith(".c") and not self.is_hip

    def adding(self, *words: str) -> Self:
        return replace(self, options=[*self.options, *options_of(list(words))])

    def without(self, *names: str) -> Self:
        return replace(self, options=[option for option in self.options if not option[0].startswith(names)])
