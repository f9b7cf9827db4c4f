"""Make-style dependency files."""

import re
from collections.abc import Iterable
from pathlib import Path


def read(path: Path) -> list[str]:
    rule = path.read_text().replace("\\\n", " ").partition("\n")[0]
    if "\\" not in rule and "$" not in rule:  # the usual case, and PyTorch's headers are 3,000 words
        return rule.partition(": ")[2].split()
    words = re.findall(r"(?:\\.|[^\s\\])+", rule.partition(": ")[2])
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]


def write(path: Path, target: str, dependencies: Iterable[str]) -> None:
    words = " \\\n ".join(map(_escape, dict.fromkeys(dependencies)))
    path.write_text(f"{_escape(target)}: {words}\n")


def _escape(name: str) -> str:
    return re.sub(r"([ #])", r"\\\1", name).replace("$", "$$")
