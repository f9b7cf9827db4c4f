"""The envs and locks that gfxforge ships, against the real conda-forge and PyPI."""

import json
import shutil
import tarfile
from email.parser import BytesHeaderParser

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gfxforge import envs, matrix
from gfxforge.net.settings import NetworkSettings
from gfxforge.pins import lockfile
from gfxforge.pins.variants import Variant
from gfxforge.recipes.sources import from_pypi, read_sources
from support.commands import ROOT, gfxforge, run
from support.locks import lock_with_current_recipes
from support.sites import installed, versions, write_files

GPU_ENVS = ("dev", "monai", "monai-all", "monai-wsi")
EMULATED = ["--gfx", "gfx942", "--runtime", "emulator"]

FILTER = """
import torch
from monai.networks.layers import BilateralFilter
image = torch.arange(8.0).view(1, 1, 8) ** 2 / 9
result = BilateralFilter.apply(image.cuda(), 1, 1, False)
torch.testing.assert_close(result.cpu(), BilateralFilter.apply(image, 1, 1, False))
print(result.device)
"""
NIFTI = """
import torch
from monai.transforms import LoadImage, SaveImage
image = torch.arange(24.0).view(1, 2, 3, 4)
SaveImage(separate_folder=False, resample=False)(image, filename="image")
assert LoadImage()("image.nii.gz").tolist() == image[0].tolist()
"""
KERNEL = """
#include <hip/hip_runtime.h>
#include <cstdio>
__global__ void add(int *sum) { *sum = 40 + blockDim.x; }
int main() {
    int *device, sum = 0;
    (void)hipMalloc(&device, sizeof sum);
    add<<<1, 2>>>(device);
    (void)hipMemcpy(&sum, device, sizeof sum, hipMemcpyDeviceToHost);
    std::printf("%d", sum);
}
"""


def held(name):
    return lockfile.read(ROOT / f"lockfiles/{name}.lock").pins


@pytest.mark.parametrize("name", GPU_ENVS)
def test_each_variant_has_its_own_pytorch_and_the_toolkit_and_no_host(name):
    assert "://" not in (ROOT / f"lockfiles/{name}.lock").read_text()
    assert list(held(name)) == envs.load(name).variants(matrix.load())
    for variant, pins in held(name).items():
        builds = {pin.name: pin.build for pin in (*pins.own, *pins.conda)}
        rocm, tag = variant.runtime == "rocm", matrix.load().stack(variant.stack).tag
        assert builds["pytorch"].startswith(tag if rocm else "cpu")
        assert builds["gfx-runtime"].startswith(tag if rocm else "emulator")
        assert ("libtorch" in builds, "gfx-emulator" in builds) == (not rocm, not rocm)
        assert {"gfx-toolkit", "lld", variant.gfx} <= builds.keys() and "torch" not in versions(pins.pypi)


def test_monai_wsi_has_openslide_everywhere_and_hipcim_where_the_matrix_does():
    known = matrix.load()
    for variant, pins in held("monai-wsi").items():
        assert "openslide" in versions(pins.conda) and "openslide-python" in versions(pins.pypi)
        offer = known.stack(variant.stack).vendor.get("hipcim")
        wanted = bool(variant.runtime == "rocm" and offer and variant.gfx in offer.architectures)
        assert ("hipcim" in versions(pins.own), "cucim-rocm" in versions(pins.own)) == (wanted, not wanted)


def test_monai_all_holds_the_whole_extra_but_for_what_needs_cuda():
    (source,) = read_sources(ROOT / "recipes/monai-rocm")
    with tarfile.open(from_pypi(source.pypi, source.file, source.sha256)) as sdist:
        metadata = sdist.extractfile(source.file.removesuffix(".tar.gz") + "/PKG-INFO").read()
    needs = map(Requirement, BytesHeaderParser().parsebytes(metadata).get_all("Requires-Dist"))
    extra = {
        canonicalize_name(need.name) for need in needs if not need.marker or need.marker.evaluate({"extra": "all"})
    }
    pins = held("monai-all")[Variant("rocm100", "gfx942", "rocm")]
    missing = extra - {*versions(pins.pypi), *pins.from_conda}
    assert missing == {"cucim-cu13", "nni", "nvidia-ml-py", "onnx-graphsurgeon", "polygraphy"}
    assert "hipcim" in versions(pins.own)


def test_monai_installs_from_its_lock_and_loads_its_kernels(tmp_path, channel):
    prefix, pins = tmp_path / "env", lock_with_current_recipes(tmp_path, "monai")
    assert pins.conda == held("monai")[Variant("rocm72", "gfx942", "emulator")].conda
    gfxforge("install", "monai", *EMULATED, "--channel", channel, "--prefix", prefix, "--frozen", cwd=tmp_path)
    assert {name: version for name, (version, _) in installed(prefix).items()} == versions((*pins.own, *pins.conda))
    code = "import torch, monai._C; print(torch.cuda.get_device_properties(0).gcnArchName)"
    assert run(prefix / "bin/python", "-c", code).stdout.startswith("gfx942")
    run(prefix / "bin/python", "-c", NIFTI, cwd=tmp_path)


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "modules"), [("dev", "triton"), ("monai-all", "itk, monai._C, torchvision"), ("monai-wsi", "cucim, cupy")]
)
def test_it_installs_with_nothing_for_pip_to_complain_of(tmp_path, channel, name, modules):
    lock_with_current_recipes(tmp_path, name)
    gfxforge("install", name, *EMULATED, "--channel", channel, "--prefix", "env", "--frozen", cwd=tmp_path)
    run(tmp_path / "env/bin/python", "-m", "pip", "check")
    run(tmp_path / "env/bin/python", "-c", f"import torch, {modules}")
    shutil.rmtree(tmp_path / "env")


@pytest.mark.full
def test_a_users_env_takes_timm_lightning_and_nnunet_on_top_of_monai(real_site, channel):
    write_files(real_site.project, {"requirements.txt": "torch>=2.1\nlightning\nnnunetv2\nnvidia-ml-py\n"})
    real_site.env(
        extends="monai", conda=["timm"], requirements="../requirements.txt", architectures="gfx942", stacks="rocm72"
    )
    real_site.lock()
    for variant, pins in lockfile.read(real_site.project / "lockfiles/app.lock").pins.items():
        assert {"lightning", "nnunetv2"} <= versions(pins.pypi).keys() and "timm" in versions(pins.conda)
        assert not [
            name for name in versions(pins.pypi) if name in ("torch", "torchvision", "triton") or "nvidia" in name
        ]
        assert {"pytorch", "torchvision"} <= versions(pins.own if variant.runtime == "rocm" else pins.conda).keys()
    gfxforge("install", "app", *EMULATED, "--channel", channel, "--prefix", real_site.prefix)
    code = "import lightning, monai._C, nnunetv2.paths, timm, torch; print(torch.__version__, torch.version.cuda)"
    version, cuda = run(real_site.prefix / "bin/python", "-c", code).stdout.split()[-2:]
    assert version.startswith(matrix.load().stack().pytorch) and cuda == "None"


@pytest.mark.full
def test_a_packed_monai_runs_and_compiles_kernels_at_another_path(tmp_path, channel):
    lock_with_current_recipes(tmp_path, "monai")
    gfxforge("pack", "monai", *EMULATED, "--channel", channel, "--output", tmp_path / "monai.tar", cwd=tmp_path)
    there = tmp_path / "there"
    there.mkdir()
    run("tar", "-xf", tmp_path / "monai.tar", "-C", there)
    (tmp_path / "monai.tar").unlink()
    write_files(tmp_path, {"filter.py": FILTER, "add.hip": KERNEL})
    script = 'source "$0/bin/gfx-activate" && python filter.py && hipcc add.hip -o add && ./add'
    done = run("env", "-i", "PATH=/usr/bin:/bin", "bash", "-c", script, there, cwd=tmp_path)
    assert done.stdout.split() == ["cuda:0", "42"]
    shutil.rmtree(there)


@pytest.mark.full
def test_a_metapackage_brings_its_env_to_a_conda_client(tmp_path, channel, build_packages):
    build_packages("gfx-env-monai")
    channels = [
        "--override-channels",
        "-c",
        channel / "label/emulator",
        "-c",
        NetworkSettings().channel_url(),
        "-c",
        channel,
    ]
    options = ["--dry-run", "--json", "-r", tmp_path, "-p", tmp_path / "env"]
    plan = json.loads(run("micromamba", "create", *options, *channels, "gfx-env-monai", "gfx942").stdout)
    assert {"monai-rocm", "pytest", "gfx-toolkit", "gfx-emulator"} <= {
        record["name"] for record in plan["actions"]["LINK"]
    }
