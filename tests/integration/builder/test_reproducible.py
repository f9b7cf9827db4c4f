"""The same inputs give the same bytes, and `gfxforge verify` shows it."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from gfxforge.conda import clients
from gfxforge.conda.archive import sha256_as, write_conda
from gfxforge.conda.reading import members, read_info
from gfxforge.core import paths
from gfxforge.core.files import sha256_of
from gfxforge.pins import lockfile
from gfxforge.validate.interposer import CONDA_COMPILER
from support.commands import ROOT, gfxforge, run
from support.recipes import published, write_recipe

# Each line would show where, when or how it was built.
TELLTALE = """
cd "$PREFIX"
mkdir -p bin lib/a-1.dist-info
echo "$PREFIX $SRC_DIR $RECIPE_DIR" > bin/paths
printf '\\0%s/lib\\0' "$PREFIX" > lib/binary
basename "$PREFIX" > lib/name
date -u -d "@$SOURCE_DATE_EPOCH" > lib/date
hash=$(sha256sum bin/paths | cut -c-64 | tr a-f A-F | basenc -d --base16 | basenc --base64url | tr -d =)
echo "bin/paths,sha256=$hash,1" > lib/a-1.dist-info/RECORD
cp "$RECIPE_DIR/data.txt" lib/
chmod +x bin/paths
ln -s ../bin/paths lib/inside
ln -s elsewhere lib/outside
"""


def build(project, name="app", *, umask=0o022, **env):
    """With a cache of its own, so that nothing is built already."""
    env = {"GFXFORGE_CACHE": project / "cache", "RATTLER_CACHE_DIR": clients.rattler_cache()} | env
    if not (project / "cache").exists():
        shutil.copytree(paths.cache_dir("rendered"), project / "cache/rendered")
    gfxforge("build", name, "--gfx", "gfx942", cwd=project, env=env, umask=umask)
    return max(published(project / "channel", name), key=lambda file: file.stem[-1])


def verify(package, *options, status=0, cwd=None):
    done = gfxforge("verify", package, *options, cwd=cwd or package.parents[3], status=status)
    return done.stdout + done.stderr


def changed(package, folder, change):
    """A copy of `package`, after `change(info, tree)`."""
    info = {name.removeprefix("info/"): data for name, data in members(package, "info")}
    info["paths.json"] = json.loads(info["paths.json"])
    tree = folder / "tree"
    tree.mkdir(parents=True)
    for name, data in members(package, "pkg"):
        (tree / name).write_bytes(data)
    change(info, tree)
    write_conda(tree, info, folder / package.name)
    return folder / package.name


def test_the_path_time_cores_umask_and_line_endings_leave_no_trace(tmp_path):
    here, there = tmp_path / "a", tmp_path / "another/longer"
    write_recipe(here, "app", TELLTALE, files={"data.txt": "a\n"})
    write_recipe(there, "app", TELLTALE, files={"data.txt": "a\r\n"})
    package = build(here, CPU_COUNT=1)
    build(there, CPU_COUNT=3, TZ="Asia/Tokyo", umask=0o077)
    hashes = [{file.name: sha256_of(file) for file in file.glob("channel/*/*.conda")} for file in (here, there)]
    assert hashes[0] == hashes[1]

    prefix = tmp_path / "installed"
    run("micromamba", "create", "-y", "-p", prefix, "--override-channels", "-c", (here / "channel").as_uri(), "app")
    assert (prefix / "lib/inside").read_text().startswith(f"{prefix} ")
    assert (prefix / "lib/binary").read_bytes().startswith(f"\0{prefix}/lib\0".encode())
    assert os.access(prefix / "bin/paths", os.X_OK)
    assert f"is reproduced: sha256 {sha256_of(package)}" in verify(package)


def test_a_header_that_another_install_links_meanwhile_leaves_no_trace(tmp_path, compiler_prefix):
    """A new hard link changes a file's ctime, in every prefix that shares it."""
    compiler = f"""#!/bin/sh
        sleep 0.3 && ln -f "$SRC_DIR/a.h" linked
        exec {compiler_prefix}/bin/{CONDA_COMPILER} "$@"
    """
    script = f"""
        install "$RECIPE_DIR/cc" cc
        echo 'char name[] = __FILE__;' > a.h
        echo '#include <a.h>' > a.c
        {compiler_prefix}/bin/ccache ./cc -I"$SRC_DIR" -c a.c -o a.o
        cp a.o "$PREFIX"
    """
    write_recipe(tmp_path, "app", script, files={"cc": compiler})
    assert b"\0./a.h\0" in dict(members(build(tmp_path), "pkg"))["a.o"]


def test_verify_names_the_files_that_differ(tmp_path):
    write_recipe(tmp_path / "p", "app", 'cd "$PREFIX"; echo same > same; date +%N > clock; touch "at-$(date +%N)"')
    package = build(tmp_path / "p")
    said = verify(package, "--keep", tmp_path / "kept", status=1)
    rows = dict(line.split(maxsplit=1) for line in map(str.strip, said.splitlines()) if " " in line)
    assert rows["clock"] == "differs"
    assert sorted(how for name, how in rows.items() if name.startswith("at-")) == ["not rebuilt", "only in the rebuild"]
    assert "same" not in rows
    assert sha256_of(tmp_path / "kept" / package.name) in said


@pytest.fixture(scope="module")
def outdated(tmp_path_factory):
    """A second build, from a working tree and with a tool of ours, whose recipes are gone."""
    project = tmp_path_factory.mktemp("outdated") / "p"
    (project / "source").mkdir(parents=True)
    write_recipe(project, "tool", 'echo tool > "$PREFIX/tool"')
    script = 'cat "$PREFIX/tool" tree/data > "$PREFIX/result"'
    write_recipe(project, "app", script, host=["tool"], sources=[{"path": "../../source"}])
    for data in ("first", "second"):
        (project / "source/data").write_text(data)
        package = build(project)
    shutil.rmtree(project / "recipes")
    return package


def test_verify_needs_only_the_package_its_channel_and_the_local_source(outdated, tmp_path):
    source = outdated.parents[2] / "source"
    assert outdated.stem.endswith("_1")
    assert "Name that archive or working tree with --source" in verify(outdated, status=3)
    assert "is reproduced" in verify(outdated, "--source", source)
    alone = Path(shutil.copy(outdated, tmp_path))
    assert "it was built with tool-1-" in verify(alone, "--source", source, cwd=tmp_path, status=3)
    assert "is reproduced" in verify(alone, "--source", source, "--channel", outdated.parents[1], cwd=tmp_path)


def name_outside(info, _):
    provenance = json.loads(info["gfxforge/provenance.json"])
    info["gfxforge/recipe/../../escaped"] = info["gfxforge/recipe/recipe.yaml"]
    info["gfxforge/provenance.json"] = provenance | {"recipe": {"../../escaped": provenance["recipe"]["recipe.yaml"]}}


@pytest.mark.parametrize(
    ("change", "status", "said"),
    [
        (lambda _, tree: (tree / "result").write_text("implant"), 1, "\nresult "),
        (lambda info, _: info.update({"gfxforge/recipe/recipe.yaml": b"other"}), 1, "hash mismatch for recipe.yaml"),
        (lambda info, _: info.pop("gfxforge/provenance.json"), 3, "records no provenance"),
        (lambda info, _: info.update({"gfxforge/provenance.json": b"{"}), 2, "has no whole info/gfxforge/provenance"),
        (lambda info, _: info.update({"gfxforge/provenance.json": {"version": 2}}), 2, "Upgrade gfxforge"),
        (name_outside, 2, "lacks the recipe file '../../escaped'"),
    ],
    ids=["contents", "recipe", "none", "damaged", "newer", "outside"],
)
def test_a_changed_package_is_not_verified(outdated, tmp_path, change, status, said):
    options = ("--source", outdated.parents[2] / "source", "--channel", outdated.parents[1])
    assert said in verify(changed(outdated, tmp_path / "copy", change), *options, cwd=tmp_path, status=status)


def test_what_is_no_package_is_refused(tmp_path):
    zipfile.ZipFile(tmp_path / "a.conda", "w").close()
    assert "not a conda package" in verify(tmp_path / "a.conda", cwd=tmp_path, status=2)
    assert "is not a file" in verify(tmp_path / "b.conda", cwd=tmp_path, status=2)


def test_a_return_to_earlier_inputs_sorts_highest_and_builds_nothing(tmp_path):
    files = []
    for word in ("one", "two", "one"):
        write_recipe(tmp_path, "app", f"echo {word} | tee -a {tmp_path}/runs > $PREFIX/word")
        files.append(build(tmp_path))
    assert [file.stem[-2:] for file in files] == ["_0", "_1", "_2"]
    assert dict(members(files[2], "pkg")) == {"word": b"one\n"}
    assert (tmp_path / "runs").read_text() == "one\ntwo\n"


def test_a_recipes_own_test_script_still_decides(tmp_path):
    path = write_recipe(tmp_path, "app", 'touch "$PREFIX/made"') / "recipe.yaml"
    recipe = json.loads(path.read_text())
    for name, status in (("absent", 1), ("made", 0)):
        path.write_text(json.dumps(recipe | {"tests": [{"script": [f'test -e "$PREFIX/{name}"']}]}))
        gfxforge("build", "app", "--gfx", "gfx942", cwd=tmp_path, status=status)
    assert len(published(tmp_path / "channel", "app")) == 1


def test_every_package_has_a_valid_sbom(build_packages):
    validator = JsonStrictValidator(SchemaVersion.V1_6)
    bills = {name: read_info(file, "sbom.cdx.json") for name, file in build_packages("monai").items()}
    for name, bill in bills.items():
        assert validator.validate_str(json.dumps(bill)) is None
        assert bill["metadata"]["component"]["name"] == name
    assert validator.validate_str(json.dumps(bill | {"components": [{"name": "of no type"}]}))

    parts = {component["name"]: component for component in bills["monai-rocm"]["components"]}
    assert parts["monai"]["purl"] == "pkg:pypi/monai@1.6.2?file_name=monai-1.6.2.tar.gz"
    assert parts["monai"]["hashes"][0]["content"] in (ROOT / "recipes/monai-rocm/sources.yaml").read_text()
    assert (parts["clangxx"]["scope"], parts["gfx-runtime"]["scope"]) == ("excluded", "required")
    assert "pkg:deb/debian/librocprim-dev@7.2.4-1~exp1?arch=all" in json.dumps(bills["gfx-rocm-headers"])


@pytest.mark.parametrize(
    "gfx", ["gfx942", *(pytest.param(gfx, marks=pytest.mark.full) for gfx in ("gfx90a", "gfx950"))]
)
def test_this_machine_builds_the_bytes_that_the_lock_pins(build_packages, gfx):
    """With cold caches this is a second build. `lint` fails while a recipe differs from its pin, which is left out."""
    built, variants = build_packages("monai", gfx=gfx), lockfile.read(ROOT / "lockfiles/monai.lock").pins
    assert all(pin.sha256 for pin in variants["rocm72", "gfx942", "emulator"].own), "Run `pixi run relock`."
    hashed = (pin for pin in variants["rocm72", gfx, "emulator"].own if pin.sha256 and pin.name in built)
    pins = [pin for pin in hashed if f"-{pin.build}_" in built[pin.name].name]
    assert pins
    assert {pin.name: pin.sha256 for pin in pins} == {pin.name: sha256_as(built[pin.name], pin.number) for pin in pins}


@pytest.mark.full
@pytest.mark.parametrize(
    "name",
    [
        *("gfx-rocm-headers", "gfx-rocm-device-libs", "gfx-toolkit", "gfx-torch-headers", "gfx-activation"),
        *("gfx-emulator", "gfx-emulator-torch", "tensorpipe-rocm", "tensorpipe-rocm-tests"),
        *("gfx-infinity", "gfx-infinity-emulator", "gfx-onnxruntime-cpu"),
    ],
)
def test_a_cold_rebuild_elsewhere_on_one_core_gives_the_same_bytes(build_packages, tmp_path, name):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/downloads").symlink_to(paths.cache_dir("downloads"))
    env = {"GFXFORGE_CACHE": tmp_path / "cache", "RATTLER_CACHE_DIR": clients.rattler_cache(), "CPU_COUNT": 1}
    assert "is reproduced" in gfxforge("verify", build_packages(name)[name], cwd=tmp_path, env=env).stdout
