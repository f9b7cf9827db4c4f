"""A prefix for a real card, on the emulated one. Its wheels are stand-ins that hold Debian's ROCm."""

import json
import shutil
from itertools import chain
from operator import mul
from pathlib import Path

import pytest

from gfxforge.core.paths import cache_root
from support.commands import gfxforge
from support.environments import by_name, codes, make_environment, make_suite, run_suites, site_packages
from support.vendor_layouts import HSA, LAYOUTS, LIBRARIES, lay_out, unpack_hipblaslt

pytestmark = pytest.mark.full

# As a job's script might have them. Left alone, RCCL finds no network, and asks a library that needs the driver.
OF_A_CLUSTER = ["NCCL_SOCKET_IFNAME=hsn0", "RCCL_USE_ROCM_SMI_LIB=1"]


@pytest.fixture(scope="module")
def hipblaslt(tmp_path_factory):
    """Debian's has no kernels for gfx942."""
    folder = tmp_path_factory.mktemp("hipblaslt")
    yield unpack_hipblaslt(folder, "gfx90a")
    shutil.rmtree(folder)


@pytest.fixture(scope="module", params=LAYOUTS)
def prefix(request, prefix_with, compiler_prefix, hipblaslt, cases, tmp_path_factory):
    debian, folder = prefix_with("gfx-hip-amd", "gfx-miopen", "gfx-rccl"), tmp_path_factory.mktemp("vendor")
    prefix = make_environment(folder / "prefix", torch=(cases / "vendor_torch.py").read_text())
    site = site_packages(prefix)
    (site / "torch/version.py").write_text("hip = '7.2'")
    # The prefix's own, as gfx-activation loads it.
    (site / "cxx.pth").write_text(f"import ctypes; ctypes.CDLL({str(debian / 'lib/libstdc++.so.6')!r})")
    lay_out(site, request.param, LIBRARIES, debian, compiler_prefix, hipblaslt)
    yield make_suite(prefix, {"backends": ["hardware"]}, test_libraries=(cases / "vendor_suite.py").read_text())
    shutil.rmtree(folder)


def emulate(prefix, *command, gfx="gfx942"):
    return gfxforge("emulate", "--prefix", prefix, "--gfx", gfx, "--devices", 2, "--", *command).stdout


def test_emulate_runs_the_prefixs_own_libraries(prefix):
    script = "import torch; print(torch.product([1, 2, 3, 4], [0, 1, 1, 0])); print(open('/proc/self/maps').read())"
    shown = emulate(prefix, "python", "-c", script)
    assert shown.startswith("[2.0, 1.0, 4.0, 3.0]\n")
    loaded = set(shown.split())
    its_own = {name: [path.startswith(str(prefix)) for path in loaded if name[:-2] in path] for name in LIBRARIES}
    assert its_own == {name: [name != HSA] for name in LIBRARIES}


def test_its_hipblaslt_finds_its_kernels_for_the_card(prefix):
    rows = [[(3 * row + column) % 7 - 3 for column in range(40)] for row in range(9)]
    weights = [[row * column % 5 - 2 for column in range(40)] for row in range(20)]
    bias = [*range(20)]
    script = f"import torch; print(torch.linear({[*chain(*rows)]}, {[*chain(*weights)]}, {bias}))"
    expected = [sum(map(mul, row, weight), shift) for row in rows for weight, shift in zip(weights, bias, strict=True)]
    assert json.loads(emulate(prefix, "python", "-c", script, gfx="gfx90a")) == expected


def test_its_rccl_runs_under_a_clusters_settings(prefix, cases):
    script = "import vendor_suite; vendor_suite.test_all_reduce(); print('right')"
    assert emulate(prefix, "env", *OF_A_CLUSTER, f"PYTHONPATH={cases}", "python", "-Bc", script).endswith("right\n")


def test_only_rccl_is_shown_the_emulated_node(prefix):
    script = "import ctypes; c = ctypes.CDLL(None); c.getenv.restype = ctypes.c_char_p"
    script += "; print(c.getenv(b'NCCL_SOCKET_IFNAME'), bool(c.opendir(b'/sys/class/kfd/kfd/topology/nodes')))"
    shown = emulate(prefix, "env", *OF_A_CLUSTER, "python", "-c", script)
    assert shown == f"b'hsn0' {Path('/sys/class/kfd/kfd/topology/nodes').is_dir()}\n"


def test_the_suites_run_there_only_if_the_emulator_is_required(prefix, tmp_path):
    assert "no-device" in codes(run_suites(prefix, tmp_path, "--suite=sample", status=3))
    tuning = tmp_path / "tuning"
    tuning.mkdir()
    folders = {"MIOPEN_USER_DB_PATH": tuning, "MIOPEN_CUSTOM_CACHE_DIR": tmp_path / "kernels"}
    options = ["--suite=sample", "--require=emulator", "--gfx=gfx942", "--devices=2"]
    report = run_suites(prefix, tmp_path, *options, env=folders)
    assert (report["evidence"], report["emulator_runtime"], report["passed"]) == ("emulated", "amd", 4)
    assert set(by_name(report)) == {"test_product", "test_convolution", "test_batch_norm", "test_all_reduce"}
    assert [path.startswith(str(prefix)) for path in report["runtime"] if "amdhip" in path] == [True]
    # A job on a card would take the kernels that were fastest in the emulator.
    assert not any(tuning.iterdir()) and any(cache_root().glob("miopen/*/gfx942*.ufdb.txt"))


def test_the_card_must_be_known(prefix, tmp_path):
    done = gfxforge("test", "--prefix", prefix, "--require=emulator", cwd=tmp_path, status=2)
    assert "Give --gfx" in done.stderr


def test_a_runtime_that_does_not_start_validates_nothing(tmp_path):
    prefix = make_environment(tmp_path / "prefix")
    (site_packages(prefix) / "torch/lib").mkdir()
    (site_packages(prefix) / "torch/lib/libamdhip64.so").write_text("cut short")
    done = gfxforge("test", "--prefix", prefix, "--require=emulator", "--gfx=gfx942", cwd=tmp_path, status=3)
    assert "libamdhip64.so does not start on the emulated card" in done.stderr
