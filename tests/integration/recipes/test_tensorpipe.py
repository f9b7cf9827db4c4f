import json
import re

import pytest

from gfxforge.conda import tools
from gfxforge.formats.elf import read_elf
from gfxforge.recipes.sources import read_sources
from support.commands import ROOT, gfxforge, run

RECIPE = ROOT / "recipes/tensorpipe-rocm"


@pytest.fixture(scope="module")
def cmake():
    return tools.environment(["cmake >=3.25", "make"]) / "bin/cmake"


@pytest.fixture(scope="module")
def prefix(prefix_with):
    return prefix_with("tensorpipe-rocm-tests", specs=("pytest",))


def test_cuda_and_rocm_together_is_an_error(cmake, tmp_path):
    done = run(cmake, "-S", RECIPE / "port", "-B", tmp_path, "-DTP_USE_CUDA=ON", "-DTP_USE_ROCM=ON", status=1)
    assert "TP_USE_CUDA and TP_USE_ROCM are both on" in done.stderr


def test_a_project_that_asks_for_both_is_told_so(cmake, tmp_path):
    (tmp_path / "find.cmake").write_text("find_package(Tensorpipe REQUIRED COMPONENTS hip cuda)")
    done = run(cmake, f"-DTensorpipe_DIR={RECIPE / 'port'}", "-P", tmp_path / "find.cmake", status=1)
    assert "There is no component cuda" in done.stderr


def test_the_tests_are_built_from_the_same_sources():
    assert set(read_sources(RECIPE)) < set(read_sources(RECIPE.with_name("tensorpipe-rocm-tests")))


@pytest.mark.full
@pytest.mark.parametrize(("suite", "count"), [("tensorpipe", 10), ("tensorpipe-upstream", 22)])
def test_the_suite_passes_in_the_emulator(prefix, tmp_path, suite, count):
    report = json.loads(gfxforge("test", "--prefix", prefix, "--suite", suite, "--json", cwd=tmp_path).stdout)
    assert (report["backend"], report["passed"], report["failed"], report["skipped"]) == ("emulator", count, 0, 0)


@pytest.mark.full
def test_with_no_gpu_the_channel_is_off(prefix, tmp_path):
    command = [prefix / "bin/tensorpipe-transfer", "receive", "127.0.0.1", tmp_path / "received"]
    assert "HIP finds no device" in run(*command, env={"HIP_VISIBLE_DEVICES": "-1"}, status=1, timeout=60).stderr


@pytest.mark.full
def test_it_audits_clean_and_shares_no_file_with_libtorch(prefix, build_packages):
    gfxforge("audit", build_packages("tensorpipe-rocm")["tensorpipe-rocm"], "--prefix", prefix)
    run_path = ":".join(read_elf(prefix / "lib/libtensorpipe_hip.so").search_path)
    assert re.fullmatch(r"(\$ORIGIN[^:]*:?)+", run_path)
    assert "site-packages/torch/lib" in run_path
    assert "site-packages/_rocm_sdk_core/lib" in run_path
    ours, theirs = (
        set(json.loads(next(prefix.glob(f"conda-meta/{name}-[0-9]*.json")).read_text())["files"])
        for name in ("tensorpipe-rocm", "libtorch")
    )
    assert "lib/libtensorpipe_hip.so" in ours
    assert not ours & theirs
