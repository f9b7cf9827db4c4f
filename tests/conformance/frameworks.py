"""How to list, choose and follow the tests of each framework that AMD's programs are written in."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar

STARTED = "started"


class GoogleTest:
    list_option = "--gtest_list_tests"
    _EVENTS: ClassVar = {"RUN": STARTED, "OK": "passed", "FAILED": "failed", "SKIPPED": "skipped"}

    def names(self, listing: str) -> Iterator[str]:
        suite = ""
        for line in listing.splitlines():
            if found := re.match(r"(\S+\.)(  #|$)", line):
                suite = found[1]
            elif suite and (found := re.match(r"  (\S+)", line)) and "DISABLED_" not in suite + found[1]:
                yield suite + found[1]

    def choose(self, tests: Sequence[str], folder: Path) -> list[str]:
        # In a file, as the names can be longer than one argument may be.
        (folder / "flags").write_text(f"--gtest_filter={':'.join(tests)}\n--gtest_color=no\n")
        return [f"--gtest_flagfile={folder / 'flags'}"]

    def event(self, line: str) -> tuple[str, str] | None:
        """What has happened, and to which test."""
        found = re.search(r"\[ +(RUN|OK|FAILED|SKIPPED) +\] ([^\s,]+)", line)
        return found and (self._EVENTS[found[1]], found[2])


class Thrust:
    list_option = "--list"
    _EVENTS: ClassVar = {"PASS": "passed", "KNOWN FAILURE": "skipped", "FAILURE": "failed", "ERROR": "failed"}

    def names(self, listing: str) -> Iterator[str]:
        return iter(listing.splitlines())

    def choose(self, tests: Sequence[str], folder: Path) -> list[str]:
        return ["--verbose", *tests]

    def event(self, line: str) -> tuple[str, str] | None:
        if found := re.fullmatch(r"Running (.+)\.\.\.", line):
            return STARTED, found[1]
        found = re.match(r"\[(PASS|KNOWN FAILURE|FAILURE|ERROR)\] +(?:\S+ ms )?(.+)", line)
        return found and (self._EVENTS[found[1]], found[2])


FRAMEWORKS = {"googletest": GoogleTest(), "thrust": Thrust()}
