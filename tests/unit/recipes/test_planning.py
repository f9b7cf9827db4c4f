from pathlib import Path

import pytest

from gfxforge import matrix
from gfxforge.builder import plan
from gfxforge.core.errors import InputError
from gfxforge.core.files import write_text
from gfxforge.pins import toolchains
from gfxforge.recipes.native import Site
from support.recipes import write_recipe


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def planned(*names, gfx="gfx942", stack=None):
    data = matrix.load()
    return plan(names, data.select([gfx], data.stack(stack)), data.stack(stack))


def inputs(name, **options):
    return next(package.inputs for package in planned(name, **options) if package.name == name)


def test_monai_is_built_per_architecture_and_the_toolkit_once():
    packages = [(package.name, package.gfx) for package in planned("MONAI", gfx="gfx942,gfx950")]
    assert packages.count(("gfx-toolkit", None)) == 1
    assert packages.index(("gfx-toolkit", None)) < packages.index(("monai-rocm", "gfx942"))
    assert {("monai-rocm", "gfx950"), ("gfx950", "gfx950"), ("gfx-arch", "gfx950")} < set(packages)


def test_one_build_of_monai_serves_both_stacks():
    assert inputs("monai-rocm", stack="rocm72") == inputs("monai-rocm", stack="rocm100")


def test_a_change_of_toolchain_makes_monai_stale(project):
    before = inputs("monai-rocm"), inputs("gfx942")
    (project / "matrix.yaml").write_text('version: 1\ntoolchain: {llvm: "22.1.1"}')
    assert inputs("monai-rocm") != before[0]
    assert inputs("gfx942") == before[1]


def test_another_pytorch_makes_monai_stale(project):
    stacks = 'version: 1\nstacks: {newer: {rocm: "7.2", pytorch: "2.14.1", python: "3.12"}}'
    (project / "matrix.yaml").write_text(stacks)
    assert inputs("monai-rocm", stack="newer") != inputs("monai-rocm")


def test_every_bundled_recipe_has_its_toolchain_locked():
    for stack in matrix.load().stacks:
        for package in planned(gfx="gfx942,gfx90a,gfx950,gfx1100", stack=stack):
            assert all(toolchain.pins is not None for toolchain in package.toolchains.values()), package


def test_another_file_in_its_toolchain_makes_monai_stale(project):
    before = inputs("monai-rocm"), inputs("gfx-toolkit")
    host = next(package for package in planned("monai") if package.name == "monai-rocm").toolchains["host"]
    moved = tuple(pin.model_copy(update={"sha256": "0" * 64}) if pin.name == "pytorch" else pin for pin in host.pins)
    write_text(project / toolchains.FILE, toolchains.render({host.needs: moved}))
    assert toolchains.locked()[host.needs] == moved
    assert inputs("monai-rocm") != before[0]
    assert inputs("gfx-toolkit") == before[1]


def test_inputs_follow_what_a_package_is_built_with_but_not_what_it_runs_with(project):
    for name in ("tool", "library"):
        write_recipe(project, name)
    write_recipe(project, "app", host=["tool"], run=["library"], files={"a.txt": "a\n"})
    first = inputs("app")
    write_recipe(project, "library", "echo changed")
    (project / "recipes/app/a.txt").write_bytes(b"a\r\n")
    assert inputs("app") == first
    write_recipe(project, "tool", "echo changed")
    second = inputs("app")
    (project / "recipes/app/a.txt").write_text("b\n")
    assert len({first, second, inputs("app")}) == 3


def test_recipes_that_need_each_other_are_named(project):
    write_recipe(project, "hen", host=["egg"])
    write_recipe(project, "egg", host=["hen"])
    with pytest.raises(InputError, match="hen -> egg -> hen"):
        planned("hen")


def test_a_misspelt_package_gets_a_suggestion():
    with pytest.raises(InputError, match="no recipe") as caught:
        planned("monia")
    assert "Did you mean monai-rocm?" in caught.value.fix


def test_a_recipe_without_its_inputs_in_the_build_string_is_refused(project):
    recipe = write_recipe(project, "app") / "recipe.yaml"
    recipe.write_text(recipe.read_text().replace("h${{ inputs }}", "fixed"))
    with pytest.raises(InputError, match="build string"):
        planned("app")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ({"pypi": "a", "file": "a.tar.gz"}, "sha256: Field required"),
        ({"pypi": "a", "file": "../a.tar.gz", "sha256": "0" * 64}, "file: String should match"),
        ({"url": "a"}, "no origin"),
        ({"bundled": "nothing"}, "no bundled source"),
    ],
)
def test_a_bad_source_is_explained(project, source, cause):
    write_recipe(project, "app", sources=[source])
    with pytest.raises(InputError, match=cause):
        planned("app")


@pytest.mark.parametrize(
    ("stack", "pytorch", "pybind11"), [("rocm71-torch210", "2.10.0", "3.0.1"), ("rocm72-torch214", "2.14.1", "3.0.4")]
)
def test_a_stack_chooses_its_pytorch_and_toolchain(stack, pytorch, pybind11):
    packages = {package.name: package for package in planned("monai", stack=stack)}
    assert packages["gfx-torch-headers"].version == packages["gfx-emulator-torch"].version == pytorch
    assert packages["monai-rocm"].variables["pybind11"] == pybind11
    assert packages["gfx-toolkit"].inputs == inputs("gfx-toolkit")


def test_one_stacks_mutex_does_not_match_anothers():
    older, holder = planned("gfx-stack-rocm72")
    newer, _ = planned("gfx-stack-rocm72-torch214", stack="rocm72-torch214")
    assert holder.depends == ("gfx-stack ==1 rocm72_*",)
    assert older.build_prefix.startswith("rocm72_") and newer.build_prefix.startswith("rocm72torch214_")


def test_stacks_that_differ_by_a_dash_are_refused(project):
    stacks = 'version: 1\nstacks: {rocm-72: {rocm: "7.2", pytorch: "2.13.0", python: "3.12"}}'
    (project / "matrix.yaml").write_text(stacks)
    with pytest.raises(InputError, match="rocm72 and rocm-72 differ only"):
        matrix.load()


def test_a_source_can_be_for_some_variables_only(project):
    write_recipe(project, "app")
    entries = [
        f'  - {{pypi: a, when: {{python: "{python}"}}, file: a-{python}.whl, sha256: {"a" * 64}}}\n'
        for python in ("3.12", "3.13")
    ]
    (project / "recipes/app/sources.yaml").write_text("version: 1\nsources:\n" + "".join(entries))
    assert [source.file for source in planned("app")[-1].sources] == ["a-3.12.whl"]
    assert [source.file for source in planned("app", stack="rocm72-torch214")[-1].sources] == ["a-3.13.whl"]


@pytest.mark.parametrize(("pytorch", "emulated"), [("2.11.0", False), ("2.13.0", True)])
def test_a_sites_own_pytorch_needs_none_from_conda_forge(pytorch, emulated):
    site, data = Site(Path("python"), "3.12", pytorch, "7.2", Path("rocm"), "a site"), matrix.load()
    names = {package.name for package in plan(["monai"], data.select(["gfx90a"], data.stack()), data.stack(), site)}
    assert "monai-rocm" in names
    assert ("gfx-emulator-torch" in names) == ("gfx-torch-headers" in names) == emulated
