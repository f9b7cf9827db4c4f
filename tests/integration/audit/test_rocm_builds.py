"""Packages that pick their library by ROCm's version."""

from pathlib import Path

import pytest

from gfxforge.audit import audit
from gfxforge.matrix import Target
from gfxforge.node import doctor
from support.audit_inputs import SITE, dist_info, in_site, prefix, problems, put, said, wheel
from support.nodes import MI300X, node

GFX942 = Target("gfx942")
LIBRARY = "bitsandbytes/libbitsandbytes_rocm{}.so"
NO_BUILD = ["error no-build-for-rocm"]


def torch(hip, rocm=None):
    return {"torch/version.py": f"__version__ = '2.13.0+rocm{rocm or hip}'\nhip = '{hip}.53211'\n"}


@pytest.fixture
def both(tmp_path):
    """The problems that `audit` and `doctor` agree on. Only `audit` asks for GPU code."""

    def check(env):
        found = [problem for problem in problems(audit(env, GFX942)) if problem != "error no-gpu-code"]
        assert problems(doctor(env, node(tmp_path / "node", MI300X), {"HOME": str(tmp_path)})) == found
        return found

    return check


@pytest.fixture
def bitsandbytes(shop):
    def files(*builds, good=None):
        """Only the `good` build, if one is named, has code for the card."""
        built = {LIBRARY.format(build): shop.fat("gfx942" if good in (None, build) else "gfx90a") for build in builds}
        return built | {"bitsandbytes/libbitsandbytes_cpu.so": shop.library()}

    return files


@pytest.mark.parametrize(
    ("version", "hip", "builds", "loaded"),
    [
        ("0.49.2", "7.2", (71, 72), 72),
        ("0.49.2", "7.1", (71, 72), 71),
        ("0.49.2", "7.2", (71,), None),
        ("0.49.2", "7.14", (72, 714), None),  # it looks for 84
        ("0.48.2", "7.2", (), None),
        ("0.50.0", "7.2", (64, 70, 71, 714), 71),
        ("0.50.0", "7.0", (64, 71, 714), 71),
        ("0.51.0", "7.16", (72, 714, 715), 715),
        ("0.51.0", "7.2", (64,), None),
    ],
)
def test_bitsandbytes_is_judged_by_what_it_would_load(tmp_path, both, bitsandbytes, version, hip, builds, loaded):
    files = bitsandbytes(*builds, good=loaded) | dist_info("bitsandbytes", version)
    env = prefix(tmp_path / "env", in_site(files | torch(hip, "10.1" if hip == "7.16" else hip)))
    assert both(env) == ([] if loaded else NO_BUILD)


def test_a_link_under_the_missing_name_repairs_it(tmp_path, both, bitsandbytes):
    files = bitsandbytes(70, 71, good=70) | dist_info("bitsandbytes", "0.49.2")
    env = prefix(tmp_path / "env", in_site(files | torch("7.2")))
    assert "libbitsandbytes_rocm72.so for PyTorch's HIP 7.2" in said(audit(env), "no-build-for-rocm")
    put(env / SITE / LIBRARY.format(72), Path("libbitsandbytes_rocm70.so"))
    assert both(env) == []


def test_a_wheel_is_held_to_the_prefix_that_it_is_meant_for(tmp_path, bitsandbytes):
    package = wheel(tmp_path, bitsandbytes(71), "bitsandbytes", "0.49.2")
    assert problems(audit(package, GFX942)) == []
    assert problems(audit(package, GFX942, prefix=prefix(tmp_path / "a", in_site(torch("7.1"))))) == []
    assert problems(audit(package, GFX942, prefix=prefix(tmp_path / "b", in_site(torch("7.2"))))) == NO_BUILD


def test_doctor_follows_the_jobs_override(tmp_path, bitsandbytes):
    env = prefix(tmp_path / "env", in_site(bitsandbytes(71, 72) | dist_info("bitsandbytes", "0.50.0") | torch("7.2")))
    root, home = node(tmp_path / "node", MI300X), {"HOME": str(tmp_path)}
    assert problems(doctor(env, root, home | {"BNB_ROCM_VERSION": "71"})) == []
    assert "unset BNB_ROCM_VERSION" in said(doctor(env, root, home | {"BNB_ROCM_VERSION": "70"}), "no-build-for-rocm")


@pytest.mark.parametrize(
    ("names", "warned"),
    [
        (["libext_rocm64.so", "libext_rocm71.so"], True),
        (["_C_rocm6.cpython-312-x86_64-linux-gnu.so"], True),
        (["libext_rocm71.so", "libext_rocm72.so"], False),
        (["libext_rocm6.so", "libext_rocm7.so"], False),
        (["libext_rocm71.so", "libext_rocm.so"], False),
        (["libext_hip64.so"], False),
    ],
)
def test_another_package_whose_way_of_choosing_is_unknown(tmp_path, both, shop, names, warned):
    env = prefix(tmp_path / "env", in_site({f"ext/{name}": shop.fat("gfx942") for name in names} | torch("7.2")))
    assert both(env) == ["warning no-build-for-rocm"] * warned
