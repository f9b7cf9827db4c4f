"""Which cards get ONNX Runtime with MIGraphX, and what the others are told."""

import json
from pathlib import Path

import pytest

from gfxforge import envs, matrix
from gfxforge.audit import audit
from gfxforge.conda.reading import read_index
from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.filter import filter_entries, load_rules
from gfxforge.install.selection import select
from gfxforge.matrix import Target
from gfxforge.pins import lockfile
from support.commands import ROOT
from support.servers import serve_folder
from support.wheels import make_wheel, provide, stand_in_wheels

PACKAGE = "onnxruntime-migraphx"
MATRIX = matrix.load()
PROVIDER = {"onnxruntime/capi/libonnxruntime_providers_migraphx.so": ""}


@pytest.fixture(autouse=True)
def wheels(tmp_path, monkeypatch):
    """An empty folder that stands in for every vendor's index."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GFXFORGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("GFXFORGE_VENDOR_INDEX", str(tmp_path / "wheels"))
    (tmp_path / "wheels").mkdir()
    return tmp_path / "wheels"


def plugin(folder, requires=()):
    files = {"onnxruntime_ep_migraphx/libmigraphx-ep.so": ""}
    return make_wheel(folder, "onnxruntime-ep-migraphx", "1.0.0+rocm10.0.0", files, requires)


def test_the_lock_has_amds_build_wherever_the_matrix_does_and_no_other():
    held = lockfile.read(ROOT / "lockfiles/infinity.lock").pins
    assert {(variant.stack, variant.gfx) for variant in held} == {
        (stack.name, gfx)
        for stack in MATRIX.stacks.values()
        if PACKAGE in stack.vendor
        for gfx in stack.vendor[PACKAGE].architectures
    }
    for variant, pins in held.items():
        own, others = {pin.name for pin in pins.own}, {pin.name for pin in (*pins.conda, *pins.pypi)}
        assert (PACKAGE in own) == (variant.runtime == "rocm")
        emulated = variant.runtime == "emulator" and variant.gfx in ("gfx90a", "gfx942")
        assert ("gfx-onnxruntime-migraphx" in own) == emulated
        on_cpu = variant.runtime == "emulator" and not emulated
        assert ("gfx-onnxruntime-cpu" in own) == (on_cpu or (variant.runtime, variant.stack) == ("rocm", "rocm100"))
        assert "gfx-infinity" in own and "infinity-emb" in others
        assert not [name for name in others if name.startswith(("onnxruntime", "tensorrt", "nvidia"))]


@pytest.mark.parametrize(
    "ask",
    [
        lambda: provide(PACKAGE, stack="rocm100", gfx="gfx90a"),
        lambda: select("infinity", None, "MI250X", "rocm100", "rocm"),
    ],
    ids=["build", "install"],
)
def test_a_card_with_no_wheel_is_told_what_to_do(ask):
    with pytest.raises(InputError, match=r"no build for gfx90a \(it has gfx942, gfx950, gfx1100\)") as caught:
        ask()
    assert "--stack rocm72" in caught.value.fix and "--engine torch" in caught.value.fix


def test_no_stack_is_suggested_that_lacks_the_card_too():
    narrowed = {"stacks": {"rocm72": {"vendor": {PACKAGE: {"architectures": ["gfx942"]}}}}}
    Path("matrix.yaml").write_text(json.dumps({"version": 1} | narrowed))
    with pytest.raises(InputError) as caught:
        provide(PACKAGE, gfx="gfx90a")
    assert "--stack" not in caught.value.fix


@pytest.mark.parametrize(("gfx", "errors"), [("gfx90a", 1), ("gfx942", 0)])
def test_the_audit_goes_by_the_matrix_where_a_wheel_has_no_gpu_code(wheels, gfx, errors):
    found = [finding for finding in audit(plugin(wheels), Target(gfx)).findings if finding.code == "missing-target"]
    assert ["--stack rocm72" in finding.fix for finding in found] == [True] * errors


def test_the_wheel_is_found_on_a_flat_page(wheels, monkeypatch):
    make_wheel(wheels, PACKAGE, "1.23.2", PROVIDER, ["flatbuffers"])
    with serve_folder(wheels) as url:
        monkeypatch.setenv("GFXFORGE_VENDOR_INDEX", url)
        index = read_index(provide(PACKAGE)[PACKAGE])
    assert "python-flatbuffers" in index["depends"] and "flatbuffers" not in index["depends"]
    assert "onnxruntime <0.0a0" in index["constrains"]


def test_a_cpu_build_under_amds_name_is_refused(wheels):
    make_wheel(wheels, PACKAGE, "1.23.2", {"onnxruntime/__init__.py": ""})
    with pytest.raises(GfxforgeError, match="another kind of build"):
        provide(PACKAGE)


def test_the_plugin_brings_migraphx_and_the_stock_runtime(wheels):
    stand_in_wheels(wheels, MATRIX.stack("rocm100"), "gfx942")
    plugin(wheels, ["onnxruntime~=1.29.0"])
    package = provide(PACKAGE, stack="rocm100")[PACKAGE]
    index = read_index(package)
    assert [wheel["name"] for wheel in index["vendor_wheels"]] == ["onnxruntime-ep-migraphx", "migraphx-libs"]
    assert "gfx-onnxruntime-cpu ~=1.29.0" in index["depends"] and "gfx90a <0.0a0" in index["constrains"]
    assert "missing-target" in [finding.code for finding in audit(package, Target("gfx90a")).findings]


def test_infinitys_cuda_extras_are_filtered():
    rules = load_rules(MATRIX.stack(), ["gfx942"])
    found = filter_entries(["infinity-emb[onnxruntime-gpu,server,tensorrt]"], "pypi", rules, "test")
    assert [entry.text for entry in found.pypi] == ["infinity-emb[server]"]


def test_an_env_that_names_a_card_with_no_wheel_cannot_be_locked():
    env = {"extends": "infinity", "stacks": "rocm100", "architectures": ["gfx942", "gfx90a"]}
    Path("mine.yaml").write_text(json.dumps(env))
    with pytest.raises(InputError, match="no build for gfx90a"):
        envs.load("mine.yaml").variants(MATRIX)
