import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gfxforge import matrix
from gfxforge.core.errors import InputError
from gfxforge.matrix import Target

NEWER = """version: 1
architectures:
  gfx1251: {wavefront: 32, lds_bytes: 327680, min_rocm: "10.0"}
"""


def names(data, *arguments, stack=None):
    return [architecture.name for architecture in data.select(arguments, data.stack(stack))]


@pytest.mark.parametrize("text", ["gfx942", " GFX942 ", "gfx942:sramecc+:xnack-", "MI300X", "AMD Instinct mi325x"])
def test_an_architecture_has_many_spellings(text):
    assert names(matrix.load(), text) == ["gfx942"]


def test_lists_are_split_and_repeats_dropped():
    assert names(matrix.load(), "gfx950;MI210,", "gfx90a") == ["gfx950", "gfx90a"]


def test_naming_none_means_all():
    assert names(matrix.load()) == ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1151", "gfx1201"]


@pytest.mark.parametrize(
    ("text", "cause", "fix"),
    [
        ("gfx9422", "unknown architecture", "Did you mean gfx942?"),
        ("gfx1030", "unknown architecture", "gfx90a, gfx942"),
        ("", "unknown architecture", "gfx942"),
        ("sm_90", "NVIDIA", "gfx942"),
        ("9.0a", "NVIDIA", "gfx942"),
        ("gfx942:xnack", "feature", "+ or -"),
        ("gfx942:xnack+:xnack-", "repeated", "at most once"),
    ],
)
def test_a_bad_architecture_is_explained(text, cause, fix):
    with pytest.raises(InputError) as caught:
        names(matrix.load(), text)
    assert cause in caught.value.message
    assert fix in caught.value.fix


@pytest.mark.parametrize(
    "saved",
    [NEWER.encode(), codecs.BOM_UTF8 + NEWER.replace("\n", "\r\n\r\n").encode(), NEWER.encode("utf-16")],
    ids=["clean", "bom-crlf", "utf-16"],
)
def test_a_project_adds_an_architecture_that_only_a_newer_stack_has(tmp_path, saved):
    (tmp_path / "matrix.yaml").write_bytes(saved)
    data = matrix.load(tmp_path)
    assert names(data, "gfx1251", "gfx942", stack="ROCm100") == ["gfx1251", "gfx942"]
    assert "gfx1251" not in names(data)
    with pytest.raises(InputError, match="too new for the stack rocm72") as caught:
        names(data, "gfx1251")
    assert caught.value.fix == "Use --stack rocm100."


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no format version"),
        ("version: 2", "format version 2"),
        ("version: 1\nstacks: {rocm72: {python: 3.10}}", "stacks.rocm72.python"),
        ("version: 1\nstacks: ]\n", "matrix.yaml:2"),
        ("version: 1\na: &a [1]\nb: *a", "aliases"),
        ("version: 1\na: " + "[" * 5000, "nested deeper"),
        ("version: 1\narchitectures: {'gfx1; rm x': {}}", "name"),
    ],
    ids=range(7),
)
def test_a_bad_matrix_is_explained(tmp_path, text, cause):
    (tmp_path / "matrix.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        matrix.load(tmp_path)


@pytest.mark.parametrize(
    ("code", "device", "runs"),
    [
        ("gfx942", "gfx942:sramecc+:xnack-", True),
        ("gfx90a:xnack+", "gfx90a:xnack-", False),
        ("gfx9-4-generic", "gfx950", True),
        ("gfx9-generic", "gfx90a", False),
        ("gfx950", "gfx942", False),
    ],
)
def test_which_code_loads_where(code, device, runs):
    assert Target.parse(code).runs_on(Target.parse(device)) is runs


@settings(derandomize=True, database=None)
@given(st.sampled_from(["gfx90a", "gfx1100", "gfx9-4-generic"]), st.none() | st.booleans(), st.none() | st.booleans())
def test_a_target_survives_printing(processor, sramecc, xnack):
    target = Target(processor, sramecc, xnack)
    assert Target.parse(str(target)) == target
