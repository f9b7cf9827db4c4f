"""The real Infinity server from its lock, and real ROCm wheels of ONNX Runtime, on a machine with no GPU."""

import json
import os
import shutil
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from gfxforge.conda.reading import read_index
from gfxforge.core.errors import GfxforgeError
from support.commands import ROOT, gfxforge, run
from support.locks import lock_with_current_recipes
from support.real_wheels import real_wheel
from support.wheels import provide, write_recipe

pytestmark = pytest.mark.full

LIVE_SESSION = """
import sys, fallback, onnxruntime, onnxruntime.datasets
listed = onnxruntime.get_available_providers()
assert sys.argv[1] in listed
session = onnxruntime.InferenceSession(onnxruntime.datasets.get_example("sigmoid.onnx"), providers=sys.argv[1:])
fallback.check(session.get_providers(), listed, on_hardware=True)
"""


@contextmanager
def installed(folder, channel, gfx):
    lock_with_current_recipes(folder, "infinity", gfx)
    options = ["--gfx", gfx, "--runtime", "emulator", "--channel", channel, "--prefix", folder / "env", "--frozen"]
    gfxforge("install", "infinity", *options, cwd=folder)
    yield folder / "env"
    shutil.rmtree(folder / "env")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory, channel):
    """For a card that the emulator has no MIGraphX for."""
    with installed(tmp_path_factory.mktemp("infinity"), channel, "gfx950") as prefix:
        yield prefix


@pytest.fixture
def unpacked(tmp_path):
    def unpack(name):
        with zipfile.ZipFile(real_wheel(name)) as wheel:
            wheel.extractall(tmp_path / "site")
        return tmp_path / "site"

    yield unpack
    shutil.rmtree(tmp_path / "site")


def suite(prefix, folder, *options, **settings):
    done = gfxforge("test", "--prefix", prefix, "--suite", "infinity", "--json", *options, cwd=folder, **settings)
    return json.loads(done.stdout)


@pytest.mark.parametrize(("gfx", "options", "tests"), [("gfx942", [], 9), ("gfx90a", ["--quick"], 6)])
def test_both_engines_serve_on_the_emulated_card(tmp_path, channel, gfx, options, tests):
    with installed(tmp_path, channel, gfx) as prefix:
        report = suite(prefix, tmp_path, *options)
    assert (report["gfx"], report["passed"], report["skipped"], report["evidence"]) == (gfx, tests, 0, "emulated")
    assert all(case["launches"] for case in report["tests"] if "optimum" in case["name"])


def test_both_engines_match_the_reference_in_a_cpu_run(prefix, tmp_path):
    report = suite(prefix, tmp_path, "--quick")
    assert (report["passed"], report["skipped"], report["evidence"]) == (6, 0, "cpu")


def test_models_of_each_kind_give_what_their_own_library_gives(prefix, tmp_path):
    checks = Path(__file__).with_name("infinity_models.py")
    run(prefix / "bin/python", "-B", "-m", "pytest", "-c", os.devnull, "--noconftest", checks, cwd=tmp_path)


def test_the_env_turns_telemetry_off(prefix):
    code = "import os; print(os.environ['ORT_DISABLE_TELEMETRY'], os.environ['INFINITY_ANONYMOUS_USAGE_STATS'])"
    assert run(prefix / "bin/python", "-c", code).stdout.split() == ["1", "false"]


def test_the_server_refuses_to_fall_back_and_the_suite_fails(prefix, tmp_path, unpacked):
    path = f"{ROOT / 'src'}:{unpacked('onnxruntime-migraphx')}"
    (case,) = suite(prefix, tmp_path, "-k", "restart", env={"PYTHONPATH": path}, status=1)["tests"]
    assert "fell back to the CPU: it could not use MIGraphXExecutionProvider" in case["message"]


@pytest.mark.parametrize(
    ("wheel", "provider"),
    [("onnxruntime-migraphx", "MIGraphXExecutionProvider"), ("onnxruntime-rocm", "ROCMExecutionProvider")],
)
def test_the_check_fires_on_a_live_session_whose_provider_is_only_listed(prefix, unpacked, wheel, provider):
    path = f"{unpacked(wheel)}:{ROOT / 'tests/kernels/infinity'}"
    done = run(prefix / "bin/python", "-B", "-c", LIVE_SESSION, provider, env={"PYTHONPATH": path}, status=1)
    assert "fell back to the CPU: the session has ['CPUExecutionProvider']" in done.stderr


def offer(wheel, version):
    """Makes a real wheel the stack's, in the current directory. Returns the folder that has it."""
    vendor = {"onnxruntime-migraphx": {"wheel": wheel, "version": version}}
    Path("matrix.yaml").write_text(json.dumps({"version": 1, "stacks": {"rocm72": {"vendor": vendor}}}))
    return real_wheel(wheel).parent


def test_the_recipe_takes_a_real_migraphx_wheel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = provide("onnxruntime-migraphx", wheels=offer("onnxruntime-migraphx", "1.27.1"))
    assert read_index(files["onnxruntime-migraphx"])["version"] == "1.27.1"


def test_a_real_wheel_that_lacks_the_architecture_asked_for_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_recipe("onnxruntime-migraphx", {"name": "onnxruntime-rocm", "version": "${{ version }}", "index": "amd"})
    with pytest.raises(GfxforgeError, match="for gfx950, and it has no code for that"):
        provide("onnxruntime-migraphx", gfx="gfx950", wheels=offer("onnxruntime-rocm", "1.22.2.post3"))
    assert not Path("lockfiles").exists()
