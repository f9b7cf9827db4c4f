"""Targets and kernels of fat binaries, and whether they run on a card."""

import pytest

from gfxforge.audit import audit
from gfxforge.formats.code_object import PROCESSORS
from gfxforge.matrix import Target
from support.audit_inputs import (
    compressed_bundle,
    conda,
    in_site,
    kernels,
    plain_bundle,
    prefix,
    problems,
    put,
    said,
    tree,
    wheel,
)  # fmt: skip

GFX942 = Target("gfx942")
HIP = "hipv4-amdgcn-amd-amdhsa--"


@pytest.fixture
def check(tmp_path):
    return lambda data, gfx=None, **options: audit(put(tmp_path / "lib.so", data), gfx and Target.parse(gfx), **options)


def listing(report):
    return [(list(map(str, file.targets)), file.kernels) for file in report.files]


@pytest.mark.parametrize("kind", ["file", ".conda", ".tar.bz2", "wheel", "prefix", "folder", "channel"])
def test_every_kind_of_input_is_listed_alike(shop, tmp_path, kind):
    files = {"ext/_C.so": shop.fat("gfx90a", "gfx942"), "ext/__init__.py": ""}
    path = {
        "file": lambda: tree(tmp_path, files) / "ext/_C.so",
        "wheel": lambda: wheel(tmp_path, files),
        "prefix": lambda: prefix(tmp_path, in_site(files)),
        "folder": lambda: tree(tmp_path, files),
        "channel": lambda: conda(tmp_path / "linux-64", files).parent.parent,
    }.get(kind, lambda: conda(tmp_path, files, suffix=kind))()
    report = audit(path, GFX942)
    assert listing(report) == [(["gfx90a", "gfx942"], 2)]
    assert sorted(kernel.name for kernel in report.files[0].worst) == ["_Z5scalePf", "_Z5shiftPf"]
    assert report.files[0].path.endswith("ext/_C.so")
    assert report.findings == ()
    assert problems(audit(path, Target("gfx950"))) == ["error missing-target"]


def test_code_for_another_card_names_both(shop, check):
    message = said(check(shop.fat("gfx950"), "gfx942"), "missing-target")
    assert "gfx942" in message and "gfx950" in message
    assert check(shop.fat("gfx950"), "gfx950").findings == ()


def test_one_translation_unit_without_the_target_names_its_kernels(shop, check):
    first = shop.unit(kernels("scale", "shift"), "gfx90a", "gfx942")
    broken = shop.library(first, shop.unit(kernels("late"), "gfx90a"))
    report = check(broken, "gfx942")
    assert problems(report) == ["error partial-target"]
    assert "late(float*)" in said(report, "partial-target") and "scale" not in said(report, "partial-target")
    assert report.files[0].kernels_by_target == {Target("gfx90a"): 3, GFX942: 2}
    assert check(broken, "gfx90a").findings == ()


@pytest.mark.parametrize(
    ("built", "card", "expected"),
    [
        (["gfx90a:xnack+"], "gfx90a:xnack-", ["error missing-target"]),
        (["gfx90a:xnack+"], "gfx90a", ["warning target-features"]),
        (["gfx90a:xnack+"], "gfx90a:sramecc+:xnack+", []),
        (["gfx90a:xnack+", "gfx90a:xnack-"], "gfx90a", []),
        (["gfx90a:sramecc-"], "gfx90a:sramecc+", ["error missing-target"]),
        (["gfx90a:sramecc-"], "gfx90a", ["warning target-features"]),
        (["gfx950"], "gfx950:sramecc+:xnack+", []),
        (["gfx9-4-generic"], "gfx950", []),
        (["gfx9-4-generic"], "gfx90a", ["error missing-target"]),
    ],
)
def test_features_and_generic_targets(shop, check, built, card, expected):
    report = check(shop.fat(*built), card)
    assert problems(report) == expected
    assert listing(report) == [(built, 2)]


def test_compressed_and_plain_bundles_share_a_section(shop, check):
    units = [
        shop.unit(kernels("a"), "gfx942", flags=["--offload-compress"]),
        shop.unit(kernels("scale", "shift"), "gfx942"),
        shop.unit(kernels("b"), "gfx942", flags=["--offload-compress"]),
    ]
    library = shop.library(*units)
    assert library.count(b"CCOB") == 2
    report = check(library, "gfx942")
    assert (listing(report), report.files[0].translation_units, report.findings) == ([(["gfx942"], 4)], 3, ())


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("method", [0, 1])
def test_each_version_of_compressed_bundle(shop, check, version, method):
    one = compressed_bundle(shop.bundle(kernels("a"), "gfx942"), version, method)
    assert listing(check(one + bytes(13) + one + one)) == [(["gfx942"], 3)]


@pytest.mark.parametrize("version", [4, 5, 6])
def test_bare_code_objects_and_their_versions(shop, check, version):
    report = check(shop.code_object(kernels("a"), "gfx942:xnack-", [f"-mcode-object-version={version}"]), "gfx942")
    assert (listing(report), report.findings) == ([(["gfx942:xnack-"], 1)], ())
    assert report.files[0].code_object_versions == (version,)


def test_version_3_has_one_bit_for_each_feature_and_version_7_is_unknown(shop, check):
    code = bytearray(shop.code_object(kernels("a"), "gfx908"))
    code[8], code[49] = 1, 2  # today's clang cannot write version 3
    assert listing(check(bytes(code))) == [(["gfx908:sramecc+"], 1)]
    code[8] = 5
    assert problems(check(shop.with_sections({".hip_fatbin": plain_bundle({f"{HIP}gfx908": code})}))) == [
        "error unreadable"
    ]


def test_generic_code_in_an_old_code_object_is_invalid(shop, check):
    code = bytearray(shop.code_object(kernels("a"), "gfx9-4-generic"))
    code[8] = 3  # EI_ABIVERSION of version 5
    assert problems(check(bytes(code), "gfx942")) == ["error invalid-code-object"]


def test_a_code_object_filed_under_another_target_counts_as_what_it_is(shop, check):
    report = check(plain_bundle({f"{HIP}gfx950": shop.code_object(kernels("a"), "gfx942")}), "gfx950")
    assert problems(report) == ["error invalid-code-object", "error missing-target"]


def test_a_processor_newer_than_the_table_is_read_from_the_metadata(shop, check):
    code = bytearray(shop.code_object(kernels("a"), "gfx1100").replace(b"--gfx1100", b"--gfx1300"))
    code[48] = 0xF0
    assert listing(check(bytes(code))) == [(["gfx1300"], 1)]


@pytest.mark.full
def test_the_processor_table_is_clangs(shop, check):
    for processor in sorted(set(PROCESSORS.values()) - {"gfx940", "gfx941"}):
        assert listing(check(shop.code_object(kernels("a"), processor))) == [([processor], 1)]


@pytest.mark.parametrize("section", [b"CCOB\x09\0\1\0" + bytes(40), b"something new", bytes(64)])
def test_a_fat_binary_that_cannot_be_read_is_unknown_and_not_fine(shop, check, section):
    report = check(shop.with_sections({".hip_fatbin": section}))
    assert problems(report) == ["error unreadable"]
    assert report.to_json()["files"][0]["unknown"]


def test_device_code_that_is_not_linked_is_unknown(shop, check):
    assert problems(check(shop.unit(kernels("a"), "gfx942", flags=["-fgpu-rdc"]).read_bytes())) == ["error unreadable"]


def test_a_hip_library_without_its_section_table_is_unknown(shop, check):
    library = bytearray(shop.fat("gfx942", needs=["libamdhip64.so.7"]))
    library[40:48] = bytes(8)
    assert problems(check(bytes(library), "gfx942")) == ["error unreadable"]


def test_spirv_is_unknown_unless_native_code_serves_the_card(shop, check):
    code = shop.code_object(kernels("a"), "gfx942")
    bundle = plain_bundle({"hip-spirv64-amd-amdhsa--amdgcnspirv": b"\3\2\x23\7", f"{HIP}gfx942": code})
    assert problems(check(bundle, "gfx950")) == ["warning unknown-code"]
    assert check(bundle, "gfx942").findings == ()


def test_a_file_for_each_architecture_is_no_gap(shop, tmp_path):
    files = {f"hsa/{name}.co": shop.code_object(kernels("a"), name) for name in ("gfx942", "gfx1100")}
    assert audit(tree(tmp_path, files), GFX942).findings == ()
    assert problems(audit(tmp_path, Target("gfx90a"))) == ["error missing-target"]


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        ("TensileLibrary_lazy_gfx90a.dat", ["error missing-blas-kernels"]),
        ("TensileLibrary_Type_SS_Contraction_gfx942.dat", ["error missing-blas-kernels"]),
        ("TensileLibrary_lazy_gfx942.dat", []),
        ("gfx942/TensileLibrary_lazy_gfx942.dat", []),
        ("TensileLibrary.dat", []),
    ],
)
def test_rocblas_needs_its_index_for_the_card(shop, tmp_path, index, expected):
    files = {"torch/lib/librocblas.so": shop.fat("gfx942"), f"torch/lib/rocblas/library/{index}": "x"}
    assert problems(audit(prefix(tmp_path / "env", in_site(files)), GFX942)) == expected
    assert problems(audit(wheel(tmp_path, files), GFX942)) == expected


def test_an_empty_rocblas_folder(tmp_path):
    (tmp_path / "lib/rocblas/library").mkdir(parents=True)
    assert problems(audit(tmp_path, GFX942)) == ["error missing-blas-kernels"]


def test_a_prefix_is_held_to_its_architecture_package(shop, tmp_path):
    files = in_site({"ext/_C.so": shop.fat("gfx950")})
    assert problems(audit(prefix(tmp_path / "a", files, ["gfx942-1-0"]))) == ["error missing-target"]
    assert audit(prefix(tmp_path / "b", files, ["gfx950-1-0"])).findings == ()


def test_a_channel_needs_one_build_for_the_card(shop, tmp_path):
    for name in ("gfx942", "gfx950"):
        conda(tmp_path / "linux-64", {"lib/ext.so": shop.fat(name)}, build=f"{name}_0", depends=[name])
        conda(tmp_path / "noarch", {}, name=name)
    assert audit(tmp_path, GFX942).findings == ()
    assert "no build of ext for gfx90a" in said(audit(tmp_path, Target("gfx90a")), "missing-target")
    put(tmp_path / "linux-64/cut-1-0.conda", b"PK")
    assert problems(audit(tmp_path, GFX942)) == ["error unreadable"]
