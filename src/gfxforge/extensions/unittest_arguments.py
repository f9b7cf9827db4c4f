"""The arguments of `python -m unittest`, as pytest's. pytest runs the same test cases, and tells us of each."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from gfxforge.core.errors import InputError
from gfxforge.scaffold.sources import files_of, text_of

_FIX = "After `--` give what `python -m unittest` takes: modules, classes, methods or files, or `discover -s DIR`."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"--unittest: {message}.", _FIX)


def for_pytest(words: Sequence[str], tree: Path) -> list[str]:
    parser = _Parser(add_help=False)
    parser.add_argument("names", nargs="*")
    parser.add_argument("-k", action="append", default=[])
    parser.add_argument("-s", "--start-directory", default=".")
    parser.add_argument("-p", "--pattern", default="test*.py")
    parser.add_argument("-t", "--top-level-directory")
    parser.add_argument("-f", "--failfast", action="store_true")
    parser.add_argument("-v", "--verbose", "-q", "--quiet", "-b", "--buffer", "--locals", action="store_true")
    given = parser.parse_intermixed_args(words)
    start, pattern = given.start_directory, given.pattern
    if given.names[:1] == ["discover"] or not given.names:
        start, pattern = next(iter(given.names[1:]), start), next(iter(given.names[2:]), pattern)
        paths = [start]
    else:
        paths = [_node(name, tree) for name in given.names]
    # unittest takes a TestCase's methods alone, and no function or other class whatever its name.
    settings = {"python_files": pattern, "python_functions": "", "python_classes": "", "addopts": "", "testpaths": ""}
    options = [word for key, value in settings.items() for word in ("-o", f"{key}={value}")]
    options += ["-k", " or ".join(f"({' and '.join(filter(None, k.split('*')))})" for k in given.k)] * bool(given.k)
    return [*options, *["-x"] * given.failfast, *paths]


def with_own_loaders(tree: Path) -> list[str]:
    """The modules that choose or make their tests in `load_tests`, which pytest does not call."""
    modules = (path for path in files_of(tree, {".py"}) if "\ndef load_tests(" in f"\n{text_of(path)}")
    return [str(path.relative_to(tree)) for path in modules]


def _node(name: str, tree: Path) -> str:
    if name.endswith(".py") and (tree / name).is_file():
        return name
    parts = name.split(".")
    for length in range(len(parts), 0, -1):
        if (tree / (file := f"{'/'.join(parts[:length])}.py")).is_file():
            return "::".join([file, *parts[length:]])
    raise InputError(f"--unittest: the project has no module for {name}.", _FIX)
