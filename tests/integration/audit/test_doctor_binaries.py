"""What `doctor` reads from compiled files."""

import itertools
import sys

import pytest

from gfxforge.audit import audit
from gfxforge.matrix import Target
from gfxforge.node import doctor
from support.audit_inputs import SITE, dist_info, in_site, kernels, prefix, problems, put, said, tree
from support.commands import run
from support.nodes import MI210, MI325X, node

ROCM_TORCH = {"torch/version.py": "__version__ = '2.13.0+rocm7.2'\nhip: Optional[str] = '7.2.53211'\n"}


def test_a_jit_cache_with_a_module_for_another_architecture(shop, tmp_path):
    put(tmp_path / ".cache/torch_extensions/py312_cpu/gmm/gmm.so", shop.fat("gfx942"))
    put(tmp_path / ".cache/torch_extensions/py312_cpu/host/host.so", shop.library())
    home = {"HOME": str(tmp_path)}
    diagnosis = doctor(None, node(tmp_path / "mi210", MI210), home)
    assert problems(diagnosis) == ["warning stale-jit-cache"]
    assert f"rm -r {tmp_path}/.cache/torch_extensions/py312_cpu/gmm" in said(diagnosis, "stale-jit-cache")
    assert doctor(None, node(tmp_path / "mi325x", MI325X), home).findings == ()
    assert doctor(None, tmp_path / "mi210", home | {"TORCH_EXTENSIONS_DIR": str(tmp_path / "other")}).findings == ()


def test_a_pip_installed_extension_for_another_card(shop, tmp_path):
    env = prefix(tmp_path / "env", in_site(ROCM_TORCH | {"ext/_C.so": shop.fat("gfx9-4-generic")}))
    home = {"HOME": str(tmp_path)}
    assert "ext/_C.so (gfx9-4-generic)" in said(doctor(env, node(tmp_path / "mi210", MI210), home), "wrong-card")
    assert doctor(env, node(tmp_path / "mi325x", MI325X), home).findings == ()


def test_the_libraries_that_hipcim_needs(shop, tmp_path):
    reader = "cucim/clara/cucim.kit.cuslide.so"
    files = {reader: shop.library(needs=["librocjpeg.so.1"])} | dist_info("amd-hipcim", files=[reader])
    env, root = prefix(tmp_path / "env", in_site(ROCM_TORCH | files)), node(tmp_path / "node", MI325X)

    def lacks():
        return said(doctor(env, root, {"HOME": str(tmp_path)}), "hipcim-library")

    assert "librocjpeg.so.1" in lacks() and "VA-API" in lacks()
    put(env / "lib/librocjpeg.so.1", shop.library(soname="librocjpeg.so.1", needs=["libva.so.2"]))
    assert "librocjpeg" not in lacks() and "libva.so.2" in lacks()
    put(root / "usr/lib64/libva.so.2", shop.library())
    put(root / "usr/lib64/dri/radeonsi_drv_video.so", shop.library())
    assert lacks() == ""


@pytest.fixture
def check(tmp_path):
    """What doctor says of a prefix with these files, on a node that has C++ headers."""
    count = itertools.count()

    def check(files, card=MI210, **environ):
        folder = tmp_path / str(next(count))
        put(folder / "node/usr/include/c++/12/type_traits", "")
        check.prefix = prefix(folder / "env", in_site(ROCM_TORCH | files))
        return doctor(check.prefix, node(folder / "node", card), {"HOME": str(tmp_path)} | environ)

    return check


def test_hipcim_with_the_sdks_own_video_driver(shop, check):
    reader, driver = (
        "cucim/clara/cuslide.so",
        "_rocm_sdk_core/lib/rocm_sysdeps/lib/librocm_sysdeps_gallium_drv_video.so",
    )
    files = dist_info("amd-hipcim", "26.6.0", files=[reader]) | {
        reader: shop.library(needs=["librocjpeg.so.1"]),
        "_rocm_sdk_core/lib/librocjpeg.so.1": shop.library(needs=["librocm_sysdeps_va.so.2"]),
        "_rocm_sdk_core/lib/rocm_sysdeps/lib/librocm_sysdeps_va.so.2": shop.library(),
    }
    assert check(files | {driver: shop.library()}, MI325X).findings == ()
    chosen = check(files | {driver: shop.library()}, MI325X, LIBVA_DRIVERS_PATH="/usr/lib64/dri")
    assert problems(chosen) == ["warning hipcim-library"]
    python_alone = {path: data for path, data in files.items() if path.startswith("_rocm")} | {"cucim/__init__.py": ""}
    assert check(python_alone).findings == ()
    assert problems(lacking := check(files, MI325X)) == ["error hipcim-library"]
    assert "rocm-sdk-core" in lacking.findings[0].fix and "mesa" not in lacking.findings[0].fix


@pytest.mark.parametrize("hip_tag", ["rpath", "runpath", None])
@pytest.mark.parametrize("torch_tag", ["rpath", "runpath"])
def test_doctor_and_the_real_loader_agree_on_what_the_library_path_replaces(shop, check, tmp_path, torch_tag, hip_tag):
    hsa = shop.library(soname="libhsa-runtime64.so.1")
    hip = shop.library(soname="libamdhip64.so.7", needs=[hsa], **({hip_tag: "$ORIGIN"} if hip_tag else {}))
    theirs = tree(tmp_path / "rocm/lib", {"libamdhip64.so.7": hip, "libhsa-runtime64.so.1": hsa})
    files = {
        "torch/lib/libtorch_hip.so": shop.library(soname="libtorch_hip.so", needs=[hip], **{torch_tag: "$ORIGIN"}),
        "torch/lib/libamdhip64.so.7": hip,
        "torch/lib/libhsa-runtime64.so.1": hsa,
        # An extension finds the runtime loaded already, whatever its own tag.
        "ext/_C.so": shop.library(needs=["libtorch_hip.so", hip], runpath="$ORIGIN/../torch/lib"),
    }
    diagnosis = check(files, LD_LIBRARY_PATH=str(theirs))
    script = "import ctypes, sys; list(map(ctypes.CDLL, sys.argv[1:])); print(open('/proc/self/maps').read())"
    loaded = (check.prefix / SITE / name for name in ("torch/lib/libtorch_hip.so", "ext/_C.so"))
    replaced = str(theirs) in run(sys.executable, "-Sc", script, *loaded, env={"LD_LIBRARY_PATH": theirs}).stdout
    assert replaced == ("runpath" in (torch_tag, hip_tag))
    assert [f"{finding.severity} {finding.code}" for finding in diagnosis.findings] == [
        "error rocm-shadowed"
    ] * replaced


def test_pytorch_and_extensions_decide_which_cards_are_served(shop, check):
    files = {
        "torch/lib/libtorch_hip.so": shop.fat("gfx90a", "gfx942"),
        "torch/lib/libhipsparselt.so": shop.fat("gfx942"),
    }
    assert check(files).findings == ()
    report = audit(check.prefix, Target("gfx90a"))
    assert problems(report) == [] and "libhipsparselt.so" in said(report, "for-other-cards")
    assert problems(audit(check.prefix / SITE / "torch/lib/libhipsparselt.so", Target("gfx90a"))) == [
        "error missing-target"
    ]
    for name in ("torch/lib/libtorch_hip.so", "ext/_C.so", "ext.libs/libext-0123abcd.so.1"):
        assert problems(check(files | {"torch/lib/libmagma.so": shop.fat("gfx90a"), name: shop.fat("gfx942")})) == [
            "error wrong-card"
        ]
        assert problems(audit(check.prefix, Target("gfx90a"))) == ["error missing-target"]


@pytest.mark.parametrize(
    ("name", "expected"), [("torch/lib/libtorch_hip.so", []), ("ext/_C.so", ["error partial-target"])]
)
def test_a_few_of_pytorchs_files_are_for_newer_cards_only(shop, check, name, expected):
    units = [shop.unit(kernels(f"k{number}"), "gfx942", *["gfx90a"] * bool(number)) for number in range(4)]
    assert check({name: shop.library(*units)}).findings == ()
    assert problems(audit(check.prefix, Target("gfx90a"))) == expected


def test_doctor_says_what_audit_says(shop, check):
    cases = {
        "error cuda-code": {"torchvision/_C.so": shop.with_sections({".nv_fatbin": b"P\xedU\xba"})},
        "error cuda-library": {"torchvision/_C.so": shop.library(needs=["libcudart.41118559.so.12", "libc10_cuda.so"])},
        "warning target-features": {"ext/_C.so": shop.fat("gfx90a:xnack+")},
        "warning executable-stack": {"ext/_C.so": shop.fat("gfx90a", link=["-zexecstack"])},
        "error file-conflict": dist_info("one", files=["one/core.py"]) | dist_info("two", files=["one/core.py"]),
    }
    for expected, files in cases.items():
        diagnosis = check(files | {"other/_C.so": shop.fat("gfx90a")})
        assert problems(diagnosis) == [expected]
        assert diagnosis.findings[0] in audit(check.prefix, Target("gfx90a")).findings


def test_hsa_xnack_chooses_the_cards_mode(shop, check):
    assert check({"ext/_C.so": shop.fat("gfx90a:xnack+")}, HSA_XNACK="1").findings == ()
    assert problems(check({"ext/_C.so": shop.fat("gfx90a:xnack-")}, HSA_XNACK="1")) == ["error wrong-card"]


@pytest.mark.parametrize(("glibc", "severity"), [("2.39", "warning"), ("2.41", "error")])
def test_an_executable_stack_is_an_error_where_glibc_refuses_it(shop, tmp_path, glibc, severity):
    root = node(tmp_path / "node", MI210)
    put(root / "usr/lib64/libc.so.6", shop.library(versions=f"GLIBC_2.4 {{}}; GLIBC_{glibc} {{}};"))
    env = prefix(tmp_path / "env", in_site(ROCM_TORCH | {"ext/_C.so": shop.library(link=["-zexecstack"])}))
    assert problems(doctor(env, root, {"HOME": str(tmp_path)})) == [f"{severity} executable-stack"]


def test_an_extension_that_needs_a_newer_glibc_than_the_nodes(shop, tmp_path):
    def libc(version):
        return shop.library(source='extern "C" void f() {}', soname="libc.so.6", versions=f"GLIBC_{version} {{ f; }};")

    extension = shop.library(source='extern "C" void f(); void g() { f(); }', needs=[libc("2.38"), "libamdhip64.so.7"])
    env, root = prefix(tmp_path / "env", in_site(ROCM_TORCH | {"ext/_C.so": extension})), node(tmp_path / "node", MI210)
    for version, expected in ("2.28", ["error glibc-floor"]), ("2.38", []):
        put(root / "usr/lib64/libc.so.6", libc(version))
        assert problems(doctor(env, root, {"HOME": str(tmp_path)})) == expected
