"""What `doctor` reads from compiled files."""

from gfxforge.node import doctor
from support.audit_inputs import dist_info, in_site, prefix, problems, put, said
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
