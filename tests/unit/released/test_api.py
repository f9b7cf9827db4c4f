"""Programs written against a released module, function or class go on working.

api.txt is what `python tests/unit/released/test_api.py` prints in a checkout of the release. Only ever add to it.
"""

import enum
import inspect
import os
import pkgutil
import sys
from collections import defaultdict
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest

import gfxforge

KINDS = inspect.Parameter
MARKS = {KINDS.VAR_POSITIONAL: "*", KINDS.VAR_KEYWORD: "**", KINDS.KEYWORD_ONLY: "."}


def arguments(thing):
    """Such as `a b= .c`: b has a default, and c is given by keyword only."""
    if isinstance(thing, enum.EnumType):  # their signature is Python's, and differs between its versions
        return ["*values"]
    try:
        parameters = inspect.signature(thing).parameters.values()
    except ValueError:  # a class that only has a built-in constructor
        return []
    return [MARKS.get(one.kind, "") + one.name + "=" * (one.default is not one.empty) for one in parameters]


def describe(module):
    yield module.__name__
    for name, thing in vars(module).items():
        ours = getattr(thing, "__module__", None) == module.__name__ or name in getattr(module, "__all__", ())
        if name[0] == "_" or not ours or not callable(thing):
            continue
        yield " ".join([f"{module.__name__}:{name}", *arguments(thing)])
        for member in vars(thing) if inspect.isclass(thing) else ():
            if member[0] != "_" and not member.startswith("model_"):
                value = getattr(thing, member)
                yield " ".join([f"{module.__name__}:{name}.{member}", *(arguments(value) if callable(value) else ())])


def released():
    modules = defaultdict(dict)
    for place, *words in map(str.split, Path(__file__).with_name("api.txt").read_text().splitlines()):
        module, _, name = place.partition(":")
        modules[module] |= {name: words} if name else {}
    return modules


def accepts_every_call(now, then):
    def in_order(words):
        return [word.rstrip("=") for word in words if word[0] not in ".*"]

    named = {word.strip(".=") for word in then}
    required = {word.strip(".") for word in now if word[0] != "*" and word[-1] != "="}
    return (
        in_order(now)[: len(in_order(then))] == in_order(then)
        and named <= {word.strip(".=") for word in now}
        and required <= {word.strip(".") for word in then}
    )


def test_every_released_name_imports_from_its_old_path_and_takes_its_arguments():
    broken = []
    for module, names in released().items():
        import_module(module)
        for name, then in names.items():
            try:
                thing = reduce(getattr, name.split("."), sys.modules[module])
            except AttributeError:
                broken.append(f"{module}:{name} is gone")
                continue
            if not accepts_every_call(now := arguments(thing) if callable(thing) else [], then):
                broken.append(f"{module}:{name} took {then} and takes {now}")
    assert len(released()) > 150
    assert broken == []


@pytest.mark.parametrize("now", ["a", "b= a", "a b", "a b= c", "a c=", "a .b="])
def test_a_call_that_would_break_is_noticed(now):
    assert accepts_every_call(["a", "b=", "c=", ".d="], ["a", "b="])
    assert not accepts_every_call(now.split(), ["a", "b="])


def test_an_old_path_gives_the_same_objects_and_a_missing_name_is_still_an_error():
    from gfxforge.build import vendor
    from gfxforge.deps.supply import Source

    from gfxforge import download
    from gfxforge.builder.vendor import provide
    from gfxforge.install.own_channel import OwnChannel
    from gfxforge.net import download as moved

    assert (download, Source, vendor.provide) == (moved, OwnChannel, provide)
    assert "Source" in dir(sys.modules["gfxforge.deps.supply"])
    with pytest.raises(ImportError):
        from gfxforge.deps import absent  # noqa: F401


def test_the_released_way_of_adopting_condas_proxy_still_sets_it(tmp_path, monkeypatch):
    (tmp_path / "condarc").write_text("proxy_servers: {https: 'http://localhost:1'}")
    monkeypatch.setattr(os, "environ", {"CONDARC": str(tmp_path / "condarc"), "HOME": str(tmp_path)})
    import_module("gfxforge.condarc").adopt()
    assert os.environ["HTTPS_PROXY"] == "http://localhost:1"


if __name__ == "__main__":
    for found in pkgutil.walk_packages(gfxforge.__path__, "gfxforge."):
        if "._" not in found.name and found.name != "gfxforge.hipcc.backend":  # a script for a build's own Python
            print(*describe(import_module(found.name)), sep="\n")
