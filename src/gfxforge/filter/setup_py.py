"""What a setup.py requires, as far as that is known without running it."""

import ast
import warnings
from collections.abc import Iterator
from importlib.metadata import PathDistribution
from pathlib import Path

from gfxforge.core.errors import InputError
from gfxforge.filter.edits import Text
from gfxforge.filter.entries import EntryFilter


class ComputedError(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} computes its requirements, and is not run.",
            "Give the file that it reads them from, or list its folder under the env's `pip`.",
        )


def read_setup_py(text: Text, entry_filter: EntryFilter) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text.text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{text.path} is not valid Python: {error}.", "Correct it, or give another file.") from None
    calls = [node for node in ast.walk(module) if isinstance(node, ast.Call) and _is_setup(node.func)]
    given = {keyword.arg: keyword.value for keyword in calls[0].keywords} if len(calls) == 1 else {}
    if isinstance(python := given.get("python_requires"), ast.Constant):
        entry_filter.requires_python(str(python.value), f"{text.path}:{python.lineno}")
    try:
        if "install_requires" in given:
            listed = [(line, f"{text.path}:{number}") for line, number in _strings(given["install_requires"], module)]
        elif len(calls) != 1 or None in given:
            raise ValueError("its arguments are not written out")
        else:
            listed = []
    except (ValueError, RecursionError):
        # A working tree's egg-info may be of an earlier day, so only an sdist's counts.
        is_sdist = (text.path.parent / "PKG-INFO").is_file()
        if not is_sdist or (recorded := recorded_requirements(text.path.parent)) is None:
            raise ComputedError(text.path) from None
        listed = [(line, str(text.path)) for line in recorded if "extra ==" not in line]
    for line, origin in listed:
        entry_filter.pypi(line, origin)


def recorded_requirements(sdist: Path) -> tuple[str, ...] | None:
    """What its maker's build wrote into an unpacked sdist, if it did. Older setuptools used the egg-info alone."""
    egg = min(sdist.rglob("*.egg-info"), key=lambda path: len(path.parts), default=None)
    stated = PathDistribution(sdist).requires if (sdist / "PKG-INFO").is_file() else None
    return tuple(stated or (egg and PathDistribution(egg).requires) or ()) if stated or egg else None


def _is_setup(function: ast.expr) -> bool:
    return ast.unparse(function) in ("setup", "setuptools.setup")


def _strings(node: ast.AST, module: ast.Module) -> Iterator[tuple[str, int]]:
    """The requirements that `node` is sure to stand for, each with its line. Raises ValueError otherwise."""
    match node:
        case ast.Constant(str(lines)):
            stripped = (line.partition(" #")[0].strip() for line in lines.splitlines())
            yield from ((line, node.lineno) for line in stripped if line and not line.startswith("#"))
        case ast.List(items) | ast.Tuple(items) if not any(isinstance(item, ast.BinOp) for item in items):
            for item in items:
                yield from _strings(item.value if isinstance(item, ast.Starred) else item, module)
        case ast.BinOp(left, ast.Add(), right) if not isinstance(left, ast.Constant):
            yield from (*_strings(left, module), *_strings(right, module))
        case ast.Name(name):
            yield from _strings(_value_of(name, module), module)
        case _:
            raise ValueError("it is computed")


def _value_of(name: str, module: ast.Module) -> ast.expr:
    """That of a variable which is set once, at the top level, and which nothing can have changed since."""
    values = []
    for statement in module.body:
        match statement:
            case ast.Assign([ast.Name(target)], value) | ast.AnnAssign(ast.Name(target), _, value) if target == name:
                values.append(value)
    only_read = (ast.keyword, ast.BinOp, ast.Starred, ast.List, ast.Tuple, ast.Dict)
    uses = [
        child
        for parent in ast.walk(module)
        for child in ast.iter_child_nodes(parent)
        if isinstance(child, ast.Name) and child.id == name
        if not (isinstance(parent, only_read) and isinstance(child.ctx, ast.Load))
    ]
    if len(values) != 1 or len(uses) != 1 or values[0] is None:
        raise ValueError("it may have been changed")
    return values[0]
