"""sample.yaml: which of AMD's test programs are run, and which of their tests."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import AnyStr, Literal

from pydantic import Field

from gfxforge.core.documents import Model, read_yaml, validate
from gfxforge.recipes.sources import DebianSource

FILE = Path(__file__).with_name("sample.yaml")


class Cases(Model):
    """rocBLAS's tests are records in a data file."""

    file: str
    largest: int  # of M, N and K
    functions: dict[str, int]  # by regular expression, how many of each function that matches


class Library(Model):
    packages: list[DebianSource]
    needs: tuple[str, ...] = ()  # conda packages, ours or conda-forge's
    loads: dict[str, str] = Field(default_factory=dict)  # by SONAME, files of `packages` that the programs need
    # By SONAME, libraries that the programs link to and do not call, with the prefix of their functions.
    never_calls: dict[str, str] = Field(default_factory=dict)
    kernels: tuple[str, ...] = ()  # files of `packages`, in a folder for each card
    arguments: tuple[str, ...] = ()
    variables: dict[str, str] = Field(default_factory=dict)  # with the programs' "{folder}", and the "{prefix}"
    framework: Literal["googletest", "thrust"] = "googletest"
    matching: str = ""  # a regular expression for the names that may be drawn
    provokes_faults: str | None = None  # the same for those that mean to fault, and judge what follows themselves
    known_failures: dict[str, str] = Field(default_factory=dict)  # by test, why
    seconds: float  # of CPU time, for one test
    programs: dict[str, int | None]  # how many tests of each; all if there is no number
    cases: Cases | None = None


class Sample(Model):
    seed: int
    libraries: dict[str, Library]


def load() -> Sample:
    return validate(Sample, read_yaml(FILE), FILE)


def draw(items: Iterable[AnyStr], count: int | None, seed: int) -> list[AnyStr]:
    """The same on every machine and Python, and a larger draw holds every smaller one."""

    def rank(item: AnyStr) -> bytes:
        return hashlib.sha256(b"%d " % seed + (item.encode() if isinstance(item, str) else item)).digest()

    return sorted(items, key=rank)[:count]
