"""A package against what it says it is."""

import json

import pytest

from gfxforge.audit import audit
from gfxforge.matrix import Target
from support.audit_inputs import SITE, conda, dist_info, in_site, prefix, problems, put, said, wheel

GFX942 = Target("gfx942")
TORCH_CALL = "namespace c10 { void warn(); } void f() { c10::warn(); }"


@pytest.mark.parametrize("claim", [{"build": "gfx1151_h1_0"}, {"depends": ["gfx1151 >=1"]}, {"name": "ext-gfx1151"}])
def test_a_package_that_names_a_card_and_has_no_code_object(shop, tmp_path, claim):
    hollow = shop.library(needs=["libamdhip64.so.7"])
    report = audit(conda(tmp_path / "a", {"lib/ext.so": hollow}, **claim))
    assert problems(report) == ["error no-gpu-code"] and "gfx1151" in said(report, "no-gpu-code")
    assert audit(conda(tmp_path / "b", {"lib/ext.so": shop.fat("gfx1151")}, **claim)).findings == ()


def test_the_same_in_a_wheel_and_in_a_prefix(shop, tmp_path):
    assert problems(audit(wheel(tmp_path, {"ext.so": shop.library()}, version="1+gfx1151"))) == ["error no-gpu-code"]
    record = {"conda-meta/ext-1-gfx1151_0.json": json.dumps({"files": ["lib/ext.so"]})}
    other = {"lib/other.so": shop.fat("gfx1151")}
    env = prefix(tmp_path / "env", record | other | {"lib/ext.so": shop.library()})
    assert problems(audit(env)) == ["error no-gpu-code"]


def test_an_extension_that_was_left_out_differs_from_a_pin(tmp_path):
    python_only = {f"{SITE}/ext/__init__.py": "def f(): pass"}
    assert problems(audit(conda(tmp_path, python_only, build="gfx942_0"))) == ["error no-gpu-code"]
    assert audit(conda(tmp_path, {"etc/env.json": "{}"}, name="gfx942", depends=["gfx-arch"])).findings == ()
    assert audit(conda(tmp_path, {}, name="gfx-arch", build="gfx942_0")).findings == ()


def test_a_cpu_build_under_a_rocm_name(shop, tmp_path):
    files = {"ext.so": shop.library(source=TORCH_CALL)}
    assert problems(audit(wheel(tmp_path, files, "ext-rocm"))) == ["error no-gpu-code"]
    assert audit(wheel(tmp_path, files, "ext")).findings == ()
    calls_hip = {"ext.so": shop.library(source=TORCH_CALL, needs=["libamdhip64.so.7"])}
    assert problems(audit(wheel(tmp_path, calls_hip, "ext-rocm"))) == []


def test_asking_about_a_card_tells_a_cpu_library_from_one_that_calls_rocm(shop, tmp_path):
    assert problems(audit(put(tmp_path / "cpu.so", shop.library()), GFX942)) == ["error no-gpu-code"]
    assert problems(audit(put(tmp_path / "calls.so", shop.library(needs=["librocblas.so.5"])), GFX942)) == []
    assert audit(tmp_path / "cpu.so").findings == ()


def test_the_wrong_architecture(shop, tmp_path):
    report = audit(conda(tmp_path, {"lib/ext.so": shop.fat("gfx950")}, build="gfx942_0"))
    assert problems(report) == ["error wrong-architecture"]
    assert "says it is for gfx942, and holds code for gfx950" in said(report, "wrong-architecture")


def test_the_gate_wants_exactly_its_architecture(shop, tmp_path):
    def gate(library):
        return problems(audit(conda(tmp_path, {"lib/ext.so": library}), GFX942, exact=True))

    assert gate(shop.fat("gfx942")) == []
    assert gate(shop.fat("gfx90a", "gfx942")) == ["error extra-target"]
    assert gate(shop.library(needs=["libamdhip64.so.7"])) == ["error no-gpu-code"]
    assert gate(shop.fat("gfx942", runpath="/home/ci/build/lib")) == ["error build-run-path"]


def test_cuda_code_libraries_and_requirements(shop, tmp_path):
    def check(files, **options):
        return problems(audit(wheel(tmp_path, files, **options)))

    fatbin = shop.with_sections({".nv_fatbin": b"\x50\xed\x55\xba"})
    cubin = shop.library()[:18] + bytes([190, 0]) + shop.library()[20:]
    assert check({"ext.so": fatbin}) == check({"k.cubin": cubin}) == ["error cuda-code"]
    assert check({"ext.so": shop.library(needs=["libcudart.so.12"])}) == ["error cuda-library"]
    assert check({"a.py": ""}, requires=["nvidia-cublas-cu12==12.4"]) == ["error cuda-library"]
    assert problems(audit(conda(tmp_path, {}, depends=["cuda-version >=12"]))) == ["error cuda-library"]
    assert check({"a.py": ""}, requires=['cupy-cuda12x; extra == "all"', "nvidia-ml-py"]) == []
    assert check({"triton/backends/nvidia/lib/libcupti.so": fatbin, "libcurl.so": shop.library()}) == []


def test_a_prefix_may_have_mpis_cuda_plug_in_and_not_a_cuda_pytorch(shop, tmp_path):
    library = shop.library(needs=["libcuda.so.1"])
    assert audit(prefix(tmp_path / "a", {"lib/openmpi/mca_accelerator_cuda.so": library})).findings == ()
    torch = in_site({"torch/lib/libtorch_cuda.so": library})
    assert problems(audit(prefix(tmp_path / "b", torch))) == ["error cuda-library"]


@pytest.mark.parametrize(
    ("name", "files", "requires", "expected"),
    [
        ("amd-hipcim", {}, [], ["error placeholder"]),
        ("rocm-sdk-core", {"m/__init__.py": '"""Soon."""\n__version__ = "0.0.1"\n'}, [], ["error placeholder"]),
        ("amd-torch-device-gfx942", {"m.py": "import sys\nraise ImportError"}, [], ["error placeholder"]),
        ("amd-hipcim", {"m/__init__.py": "", "m/a.py": "def read(): pass"}, [], []),
        ("rocm-sdk-devel", {"m/headers.tar": "data"}, [], []),
        ("rocm-meta", {}, ["rocm-sdk-core"], []),
        ("hippo", {}, [], []),
    ],
)
def test_placeholders(tmp_path, name, files, requires, expected):
    assert problems(audit(wheel(tmp_path, files, name, requires=requires))) == expected
    installed = in_site(files | dist_info(name, requires=requires, files=files))
    assert problems(audit(prefix(tmp_path / "env", installed))) == expected


def test_of_a_build_for_each_kind_of_gpu_only_the_one_that_loads_is_judged(shop, tmp_path):
    cuda = {"ext/libext_cuda128.so": shop.library(needs=["libcudart.so.12"])}
    builds = cuda | {
        "ext/libext_rocm64.so": shop.fat("gfx90a", needs=["libamdhip64.so.6"]),
        "ext/libext_rocm72.so": shop.fat("gfx90a", "gfx942", needs=["libamdhip64.so.7"]),
        "ext/libext_rocm714.so": shop.fat("gfx942", "gfx950", needs=["libamdhip64.so.7"]),
    }
    assert problems(audit(wheel(tmp_path, builds), Target("gfx950"))) == []
    assert problems(audit(wheel(tmp_path, cuda))) == ["error cuda-library"]
    linked = builds | {"ext/_C.so": shop.library(needs=["libext_cuda128.so"])}
    assert problems(audit(wheel(tmp_path, linked))) == ["error cuda-library"]
    env = prefix(tmp_path / "env", in_site(builds | dist_info("torch", "2.13.0+rocm7.2")))
    assert "libext_rocm72.so" in said(audit(env, Target("gfx950")), "missing-target")


def test_what_makes_its_gpu_code_as_it_runs_needs_none(shop, tmp_path):
    def verdict(text, **files):
        library = shop.library(source=f'const char *name() {{ return "{text}"; }}')
        return problems(audit(wheel(tmp_path, {"ext/_C.so": library} | files), GFX942))

    assert verdict("libamdhip64.so") == verdict("libm.so", **{"ext/amd/ockl.bc": "BC"}) == []
    assert verdict("libm.so") == ["error no-gpu-code"]


@pytest.mark.parametrize(
    ("copy", "severity"), [("libamdhip64-0123abcd.so.7", "warning"), ("libamdhip64.so.7", "error")]
)
def test_a_wheels_private_runtime_is_not_the_environments_rocm(shop, tmp_path, copy, severity):
    files = {f"other.libs/{copy}": shop.library(), "ext/_C.so": shop.fat("gfx942", needs=["librocblas.so.5"])}
    assert problems(audit(prefix(tmp_path, in_site(files)))) == [f"{severity} missing-library"]
