import io
import json
import re
import tarfile
import zipfile

import pytest
from ruamel.yaml import YAML

from gfxforge.conda import tools
from gfxforge.conda.reading import read_index
from support.commands import ROOT, gfxforge, run
from support.projects import write_project
from support.recipes import published

PKG_INFO = """Metadata-Version: 2.1
Name: Lanes
Version: 0.3+cu121
Summary: Sums: '$(rm x)' ${{ here }} 🚀 #1
License: UNKNOWN
Requires-Dist: torch<2
Requires-Dist: lmdb>=1.4,<9
Requires-Dist: nvidia-cudnn-cu12
Requires-Dist: sphinx; extra == "docs"
Requires-Dist: lanes-has-a-private-helper
"""


def read(path):
    return YAML(typ="safe").load(path)


def sdist_of(tree):
    (tree / "PKG-INFO").write_text(PKG_INFO)
    with tarfile.open(tree.with_name("lanes-0.3.tar.gz"), "w:gz") as archive:
        archive.add(tree, "lanes-0.3")
    return tree.with_name("lanes-0.3.tar.gz")


@pytest.mark.parametrize("release", ["torch-scatter==2.1.2", "Causal_Conv1d==1.7"])
def test_the_shipped_recipes_are_what_add_writes(tmp_path, release):
    shipped = ROOT / f"recipes/{release.partition('=')[0].lower().replace('_', '-')}-rocm/recipe.yaml"
    gfxforge("add", release, "--stock" if "--stock" in shipped.read_text() else "--as-cuda", cwd=tmp_path)
    (recipe,) = tmp_path.glob("recipes/*")
    for file in recipe.iterdir():
        assert file.read_text() == (ROOT / file.relative_to(tmp_path)).read_text()
    run(tools.program("actionlint", "actionlint"), *tmp_path.glob(".github/workflows/*"))


def test_an_sdist_gives_its_licence_and_filtered_requirements(tmp_path):
    sdist = sdist_of(write_project(tmp_path / "source"))
    said = gfxforge("add", sdist, cwd=tmp_path).stdout
    recipe = read(tmp_path / "recipes/lanes-rocm/recipe.yaml")
    assert recipe["package"] == {"name": "lanes-rocm", "version": "0.3"}
    assert recipe["about"] == {
        "license": "MIT",
        "license_file": ["LICENSE"],
        "summary": "Sums: '$(rm x)' ${ { here }} 🚀 #1",
    }
    assert "python-lmdb <9,>=1.4" in recipe["requirements"]["run"]
    assert not [
        spec for spec in recipe["requirements"]["run"] if spec.startswith(("torch", "nvidia", "sphinx", "lanes"))
    ]
    assert "torch" not in recipe["requirements"]["host"]
    assert all(f"[{code}]" in said for code in ("filtered", "other-pytorch", "not-on-conda-forge"))
    assert read(tmp_path / "tests/kernels/lanes-upstream/suite.yaml")["sdist"] == {"path": "../../../lanes-0.3.tar.gz"}
    gfxforge("build", "lanes", "--gfx", "gfx942", "--stage", "staged", cwd=tmp_path)
    assert list(tmp_path.glob("staged/lanes-rocm-*/sources/lanes-0.3.tar.gz"))

    (tmp_path / "recipes/lanes-rocm/recipe.yaml").write_text("edited")
    assert "exists already" in gfxforge("add", sdist, cwd=tmp_path, status=2).stderr
    assert (tmp_path / "recipes/lanes-rocm/recipe.yaml").read_text() == "edited"


def test_a_pyproject_is_read_without_running_the_project(tmp_path):
    table = '\ufeff[project]\r\nname = "lanes"\r\nversion = "2"\r\nlicense = "apache-2.0"\r\n[build-system]'
    tree = write_project(tmp_path, pyproject=("\n[build-system]", table), setup=("import torch", "raise SystemExit(1)"))
    gfxforge("add", ".", cwd=tree)
    assert read(tree / "recipes/lanes-rocm/recipe.yaml")["about"]["license"] == "Apache-2.0"
    assert read(tree / ".github/workflows/lanes-rocm.yml")["jobs"]["check"]["steps"][1]["with"]["project"] == "."
    # A fork's pull request gets neither.
    assert not re.search(r"\b(vars|secrets)\.", (tree / ".github/workflows/lanes-rocm.yml").read_text())


def test_unportable_code_is_named(tmp_path):
    tree = write_project(tmp_path / "source", double=("__global__", "#include <cudnn.h>\n__global__"))
    assert "[cudnn]: csrc/double.cu:2" in gfxforge("add", sdist_of(tree), cwd=tmp_path, status=3).stdout


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("torch-scatter", "neither a path nor an exact release"),
        ("torch-scatter==0.0.0.1", "no sdist"),
        (".", "no setup.py or pyproject.toml"),
        ("cut.tar.gz", "cannot unpack"),
        ("escaping.tar", "outside the destination"),
        ("plain", "no .cu or .hip file"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, argument, cause):
    (tmp_path / "cut.tar.gz").write_bytes(sdist_of(write_project(tmp_path / "source")).read_bytes()[:400])
    with tarfile.open(tmp_path / "escaping.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("../../escaped"), io.BytesIO())
    (tmp_path / "plain").mkdir()
    (tmp_path / "plain/setup.py").touch()
    assert cause in gfxforge("add", argument, cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "recipes").exists()


@pytest.mark.full
def test_the_guide_from_a_project_folder_to_a_tested_package_and_wheel(tmp_path):
    tree = write_project(tmp_path / "my lanes")
    gfxforge("add", ".", cwd=tree)
    gfxforge("build", "lanes", "--gfx", "gfx942", "--wheel", "dist", cwd=tree)
    (package,) = published(tree / "channel", "lanes-rocm")
    assert {"numpy >=1.24", "msgpack-python"} < set(read_index(package)["depends"])
    gfxforge("audit", package, "--gfx", "gfx942")
    assert "added" not in gfxforge("build", "lanes", "--gfx", "gfx942", cwd=tree).stdout

    channel = (tree / "channel").as_uri()
    prefix = tools.environment(["lanes-rocm", "gfx942"], [f"{channel}/label/emulator", tools.conda_forge(), channel])
    report = json.loads(gfxforge("test", "--prefix", prefix, "--json", cwd=tree).stdout)
    assert (report["evidence"], report["kernels"]["launched"], report["kernels"]["total"]) == ("emulated", 2, 2)

    (wheel,) = (tree / "dist").glob("lanes-0.3+gfx942.torch2.13-cp312-cp312-linux_x86_64.whl")
    with zipfile.ZipFile(wheel) as archive:
        (module,) = (name for name in archive.namelist() if "_double" in name)
        assert archive.read(module) == (prefix / "lib/python3.12/site-packages" / module).read_bytes()
        assert b"nvidia" not in archive.read("lanes-0.3+gfx942.torch2.13.dist-info/METADATA")
    run("python", "-m", "installer", "--validate-record=all", "--destdir", tmp_path / "installed", wheel)
