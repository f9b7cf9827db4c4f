import pytest
from packaging.version import Version

from gfxforge import matrix
from gfxforge.builder import build, plan
from gfxforge.builder.request import BuildRequest
from gfxforge.core.errors import InputError
from support.commands import gfxforge
from support.recipes import write_recipe


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Both sources are folders here, so that a refusal that fails to come reaches for no URL."""
    monkeypatch.chdir(tmp_path)
    for name, file, text in (
        ("R_TORCH", "DESCRIPTION", "Package: torch\nVersion: 0.13.0\n"),
        ("LIBTORCH", "build-version", "2.0.1+cpu\n"),
    ):
        (tmp_path / name).mkdir()
        (tmp_path / name / file).write_text(text)
        monkeypatch.setenv(f"GFXFORGE_SOURCE_{name}", str(tmp_path / name))
    return tmp_path


def refusal(project, gfx, choice="{}"):
    (project / "matrix.yaml").write_text(f"version: 1\nr_torch: {choice}")
    data = matrix.load()
    with pytest.raises(InputError) as caught:
        build(["lantern-rocm"], data.select([gfx], data.stack()), data.stack(), project / "channel")
    assert not (project / "channel").exists()
    return caught.value.message


def test_a_card_that_the_libtorch_lacks_is_refused_naming_the_releases_that_have_it(project):
    done = gfxforge("build", "lantern-rocm", "--gfx", "MI300X", status=2)
    problem, _, working = " ".join(done.stderr.split()).partition("These work on gfx942:")
    assert "R torch 0.13.0 needs libtorch 2.0.1, whose ROCm 5.4.2 build has no code for gfx942" in problem
    assert "R torch 0.14, 0.15: libtorch 2.5.1, ROCm 6.2" in working
    assert "0.13" not in working
    assert not (project / "channel").exists()


@pytest.mark.parametrize(
    ("gfx", "choice", "expected"),
    [
        ("gfx950", "{}", "None works on gfx950"),
        ("gfx90a", '{libtorch: "2.13.0"}', "R torch 0.13.0 needs libtorch 2.0.1, not 2.13.0"),
        ("gfx90a", '{rocm: "7.2"}', "is built for ROCm 5.4.2, not 7.2"),
        ("gfx90a", '{version: "0.9.1"}', "no libtorch for R torch 0.9.1"),
    ],
)
def test_a_mismatch_is_refused_before_any_build(project, gfx, choice, expected):
    message = refusal(project, gfx, choice)
    assert expected in message
    assert "R torch 0.12, 0.13: libtorch 2.0.1, ROCm 5.4.2, gfx900" in message


def test_a_libtorch_that_is_not_the_rocm_build_is_refused(project):
    message = refusal(project, "gfx90a", '{libtorch: "2.0.1", rocm: "5.4"}')
    assert "(2.0.1+rocm5.4.2): its build-version says '2.0.1+cpu'" in message


def test_a_checkout_of_another_release_is_refused(project):
    (project / "LIBTORCH/build-version").write_text("2.7.1+rocm6.3\n")
    message = refusal(project, "gfx942", '{version: "0.16.3"}')
    assert "(Version: 0.16.3): its DESCRIPTION says 'Version: 0.13.0'" in message


def test_a_release_that_the_table_lacks_stops_no_other_build(project, monkeypatch):
    monkeypatch.delenv("GFXFORGE_SOURCE_LIBTORCH")
    (project / "matrix.yaml").write_text('version: 1\nr_torch: {version: "0.9.1"}')
    data = matrix.load()
    monai = next(
        package for package in plan([], data.select(["gfx950"], data.stack()), data.stack()) if "monai" in package.name
    )
    data.check_variables(monai.variables)
    assert monai.gfx == "gfx950"


def test_the_table_agrees_with_the_rest_of_the_matrix_and_with_its_urls():
    data = matrix.load()
    for libtorch, row in data.r_torch.table.items():
        assert f"/rocm{row.rocm}/" in row.url
        assert row.url.endswith(f"-{libtorch}%2Brocm{row.rocm}.zip")
        for name in data.architectures.keys() & row.architectures:
            assert Version(row.rocm) >= Version(data.architectures[name].min_rocm)
    releases = [release for row in data.r_torch.table.values() for release in row.r_torch]
    assert len(releases) == len(set(releases))


def test_a_plain_build_leaves_out_what_is_on_request_and_all_that_needs_it(project):
    write_recipe(project, "app", run=["lantern-rocm >=0.13"])
    write_recipe(project, "tool", host=["app"])
    names = {
        package.name for package in BuildRequest.parse([], ["gfx942"], None, project / "channel", None, None).planned
    }
    assert "tensorpipe-rocm" in names
    assert names.isdisjoint({"lantern-rocm", "lantern-libtorch", "gfx-env-r-torch", "app", "tool"})
