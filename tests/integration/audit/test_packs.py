"""Kernels that are kept outside their library."""

import pytest

from gfxforge.audit import audit
from gfxforge.matrix import Target
from support.audit_inputs import SITE, dist_info, in_site, kernel_pack, kernels, prefix, problems, put, said, wheel

GFX942 = Target("gfx942")
LIBRARY = "torch/lib/libtorch_hip.so"


@pytest.fixture
def torch(shop):
    return {LIBRARY: shop.packed(LIBRARY, "../.kpack/torch_@GFXARCH@.kpack", units=2)}


@pytest.fixture
def pack(shop):
    def make(target, units=(0, 1), **options):
        code = {f"{LIBRARY}#{n}": shop.code_object(kernels("ab"[n]), target) for n in units}
        return {f"torch/.kpack/torch_{target}.kpack": kernel_pack(target, code, **options)}

    return make


@pytest.mark.parametrize("compress", [True, False])
def test_a_library_has_the_targets_and_kernels_of_its_packs(tmp_path, torch, pack, compress):
    env = prefix(tmp_path, in_site(torch | pack("gfx942", compress=compress)))
    for path in (env, env / SITE / LIBRARY):
        report = audit(path, GFX942)
        [library] = [file for file in report.files if file.path.endswith(LIBRARY)]
        assert (library.targets, library.kernels, report.findings) == ((GFX942,), 2, ())
        assert {row["name"] for row in report.resources()} == {"a(float*)", "b(float*)"}


def test_pytorch_without_its_device_package(tmp_path, torch, pack):
    report = audit(prefix(tmp_path / "other", in_site(torch | pack("gfx1100"))), GFX942)
    assert problems(report) == ["error missing-kernel-pack"]
    assert "pip install amd-torch-device-gfx942" in said(report, "missing-kernel-pack")
    assert problems(audit(prefix(tmp_path / "none", in_site(torch)))) == ["error missing-kernel-pack"]


def test_metadata_alone_shows_a_missing_device_package(shop, tmp_path):
    files = dist_info("torch", requires=['amd-torch-device-gfx942; extra == "device-gfx942"'])
    files["ext.so"] = shop.fat("gfx942")
    assert problems(audit(prefix(tmp_path / "a", in_site(files)), GFX942)) == ["error missing-kernel-pack"]
    files |= dist_info("amd-torch-device-gfx942", files=["ext.so"])
    assert audit(prefix(tmp_path / "b", in_site(files)), GFX942).findings == ()


def test_a_wheel_without_its_packs_is_unknown_until_a_prefix_supplies_them(tmp_path, torch, pack):
    path = wheel(tmp_path, torch, "torch")
    assert problems(audit(path, GFX942)) == ["warning unknown-code"]
    assert audit(path, GFX942, prefix=prefix(tmp_path / "env", in_site(pack("gfx942")))).findings == ()


def test_a_pack_that_lacks_a_translation_unit(tmp_path, torch, pack):
    report = audit(prefix(tmp_path, in_site(torch | pack("gfx942", [0]) | pack("gfx1100"))), GFX942)
    assert problems(report) == ["error partial-target"]
    assert "b(float*)" in said(report, "partial-target")


@pytest.mark.parametrize(
    ("plus", "minus", "expected"),
    [
        ([0], [0], ["error shadowed-kernel-pack", "warning shadowed-kernel-pack"]),
        ([0], [0, 1], ["warning shadowed-kernel-pack"]),
        ([0, 1], [0, 1], []),
    ],
)
def test_packs_with_features_must_hold_the_plain_ones_kernels(tmp_path, torch, pack, plus, minus, expected):
    packs = pack("gfx942") | pack("gfx942:xnack+", plus) | pack("gfx942:xnack-", minus)
    report = audit(prefix(tmp_path / "env", in_site(torch | packs)), GFX942)
    assert problems(report) == expected
    assert ("b(float*)" in said(report, "shadowed-kernel-pack")) == bool(expected)
    assert problems(audit(wheel(tmp_path, packs, "amd-torch-device-gfx942"))) == expected


def test_a_pack_for_xnack_alone(tmp_path, torch, pack):
    assert set(problems(audit(prefix(tmp_path, in_site(torch | pack("gfx942:xnack+"))), GFX942))) == {
        "warning target-features"
    }


def test_a_wheel_is_checked_with_the_prefixs_blas_indexes(tmp_path, torch, pack):
    path = wheel(tmp_path, torch | {"rocblas/library/TensileLibrary_Type_SS_fallback.dat": "x"})
    assert problems(audit(path, GFX942)) == ["warning unknown-code"]
    env = prefix(tmp_path / "env", in_site(pack("gfx942")))
    assert problems(audit(path, GFX942, prefix=env)) == ["error missing-blas-kernels"]
    put(env / SITE / "rocblas/library/TensileLibrary_lazy_gfx942.dat", "x")
    assert audit(path, GFX942, prefix=env).findings == ()


def test_a_damaged_pack_is_unknown(tmp_path, torch, pack):
    [(name, data)] = pack("gfx942").items()
    assert "error unreadable" in problems(audit(prefix(tmp_path, in_site(torch | {name: data[:-9]})), GFX942))


def test_a_pack_on_its_own(tmp_path, pack):
    path = put(tmp_path / "torch_gfx942.kpack", *pack("gfx942").values())
    assert audit(path, GFX942).files[0].kernels == 2
    assert problems(audit(path, Target("gfx950"))) == ["error missing-target"]
