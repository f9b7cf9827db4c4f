"""What a lock does about packages that need more than resolving, and what it then says."""

import json

import pytest

from gfxforge import envs, matrix
from gfxforge.core.errors import GfxforgeError
from gfxforge.envs.catalog import Catalog, OwnPackage
from gfxforge.lock import adopt, locking
from support.commands import gfxforge
from support.sites import ONE_VARIANT, versions, write_files
from support.wheels import make_sdist

LOADER = "from torch.utils.cpp_extension import load\nload('k', ['k.cu'])\n"
KERNEL = "__global__ void k() {}\n"


@pytest.fixture
def torch_site(site, monkeypatch):
    site.pytorch_dependencies()
    monkeypatch.setattr(OwnPackage, "sdist", lambda *_: None)  # this index has none of the catalogue's
    for name in ("scipy", "libgcc", "libstdcxx", "_openmp_mutex", "coloredlogs", "packaging", "protobuf"):
        site.conda(name, "99")
    site.conda("python-flatbuffers")
    return site


def outcome(**update):
    return locking.lock(envs.load("app"), Catalog(matrix.load()), locking.Update(**update))


def init(site, text, gfx="gfx942"):
    file = write_files(site.project, {"requirements.txt": text}) / "requirements.txt"
    proposal = adopt.propose("app", [file], matrix.load(), [gfx], "rocm72", resolve=True)
    assert not proposal.failure
    proposal.path.write_text(proposal.render() + "runtimes: rocm\n")
    return envs.load("app").file


@pytest.mark.parametrize("asked", [{"pip": ["flash-attn>=2.5"]}, {"conda": ["flash-attn=2.6.3"]}], ids=["pip", "conda"])
def test_flash_attn_means_ours_which_compiles_nothing(torch_site, asked):
    torch_site.conda("einops")
    torch_site.env(**asked, **ONE_VARIANT)
    pins = torch_site.lock()
    assert {"flash-attn-rocm", "triton-rocm"} <= versions(pins.own).keys() and not pins.distributions


@pytest.mark.parametrize("asked", ["pytorch_cluster", "torch_cluster", "graphs"])
def test_conda_forges_name_for_a_catalogue_package_means_ours_at_any_depth(torch_site, asked):
    torch_site.conda("pytorch_cluster", "1.6.3", depends=["libtorch"])
    torch_site.conda("graphs", depends=["pytorch_cluster"])
    torch_site.env(conda=[asked], **ONE_VARIANT)
    pins = torch_site.lock()
    assert "torch-cluster-rocm" in versions(pins.own) and "cluster" not in "".join(versions(pins.conda))
    assert torch_site.stale() == []


def test_a_conda_package_that_is_built_against_another_pytorch_is_named(torch_site):
    torch_site.conda("pytorch", "2.6.0", build="cpu_0"), torch_site.conda("forces", depends=["pytorch >=2.6,<2.7"])
    torch_site.env(conda=["pytorch", "forces"], **ONE_VARIANT)
    with pytest.raises(GfxforgeError, match="forces cannot be used: its conda builds are tied") as caught:
        torch_site.lock()
    assert "exclude: [forces]" in caught.value.fix


@pytest.mark.parametrize("asked", [{"pip": "cloud"}, {"conda": "cloud"}])
def test_a_newer_glibc_is_named_and_can_be_asked_for(site, asked):
    site.python()
    site.wheel("cloud", tag="cp312-cp312-manylinux_2_31_x86_64"), site.conda("cloud", depends=["__glibc >=2.31"])
    site.env(gpu=False, **asked)
    with pytest.raises(GfxforgeError, match=r"cloud needs glibc 2\.31") as caught:
        site.lock()
    assert 'glibc: "2.31"' in caught.value.fix
    site.env(gpu=False, glibc=2.31, **asked)
    site.lock()
    assert "cloud" in site.lock_text()


def test_init_writes_glibc_and_the_cpu_builds_that_it_takes(torch_site):
    site = torch_site
    site.wheel("cloud", tag="cp312-cp312-manylinux_2_34_x86_64"), site.wheel("faiss-cpu"), site.wheel("onnxruntime")
    site.wheel("onnxruntime-gpu"), site.wheel("faces", requires=["onnxruntime-gpu"])
    file = init(site, "cloud\nfaiss-gpu\nfaces\n", "gfx1201")
    assert (file.glibc, set(file.accept_cpu)) == ("2.34", {"faiss-gpu", "onnxruntime-gpu"})
    on_cpu = {item.name: item.instead_of for item in outcome().verdict.cpu}
    assert on_cpu == {"faiss-cpu": "faiss-gpu", "onnxruntime": "onnxruntime-gpu"}


@pytest.mark.parametrize("asked", ["onnxruntime-gpu", "faces"])
def test_a_cuda_build_becomes_the_vendors_and_never_the_cpus_unasked(torch_site, asked):
    site = torch_site
    site.wheel("onnxruntime"), site.wheel("onnxruntime-gpu"), site.wheel("faces", requires=["onnxruntime-gpu"])
    site.wheel("speech", requires=["onnxruntime"])
    site.env(pip=[asked, "speech"], **ONE_VARIANT)
    pins = site.lock()
    assert "onnxruntime-migraphx" in versions(pins.own) and "onnx" not in "".join(versions(pins.pypi))
    assert not outcome().written
    site.env(pip=[asked], **ONE_VARIANT | {"architectures": "gfx1201"})
    with pytest.raises(GfxforgeError, match="runs on the CPU") as caught:
        site.lock()
    assert "accept_cpu: [onnxruntime-gpu]" in caught.value.fix


def test_a_pin_moves_as_little_as_it_can_and_takes_its_companion_along(torch_site):
    site = torch_site
    site.wheel("rl-nightly", "2025.1.1", tag="cp39-cp39-manylinux1_x86_64"), site.wheel("dict-nightly", "2025.1.1")
    for version in ("2025.1.5", "2025.2.1", "2025.9.9", "2026.10.1"):
        site.wheel("rl-nightly", version, requires=["dict-nightly"])
    for version in ("2025.2.1", "2025.9.9", "2026.10.1"):
        site.wheel("dict-nightly", version)
    for version in ("4.1.0", "4.2.0", "4.3.0", "4.3.1", "4.9.0"):
        site.wheel("helper", version)
    site.wheel("top", requires=["helper>=4.3"]), site.wheel("top", "2.0", requires=["rl-nightly>=2026", "helper>=4.3"])
    init(site, "rl-nightly==2025.1.1\ndict-nightly==2025.1.1\nhelper==4.1.0\ntop\ntorch==2.1.0\n")
    assert {item.name: (item.asked, item.locked) for item in outcome().verdict.moved} == {
        "rl-nightly": ("==2025.1.1", "2025.2.1"),
        "dict-nightly": ("==2025.1.1", "2025.2.1"),
        "helper": ("==4.1.0", "4.3.1"),
        "torch": ("==2.1.0", "2.13.0"),
    }
    assert "top-1.0" in site.lock_text()


def test_an_update_that_moves_nothing_says_why(site):
    site.python()
    for version in ("1.0", "2.0"):
        site.wheel("pinned", version), site.wheel("deep", version), site.conda("zlib", version)
    site.wheel("top", requires=["deep<2"])
    site.env(gpu=False, pip=["pinned==1.0", "top"], conda=["zlib <2"])
    site.lock()
    pinned, deep, top, zlib = outcome(names=["pinned", "deep", "top", "zlib"]).unmoved
    assert pinned.endswith("app.yaml asks for ==1.0") and zlib.endswith("asks for <2")
    assert "top depend on deep<2" in deep and top == "top stays at 1.0: there is no later release"


def test_only_what_is_taken_is_reported(site):
    site.python(), site.wheel("six")
    text = '[project]\ndependencies = ["six", "pynvml"]\n[project.optional-dependencies]\ngpu = ["cupy-cuda12x"]\n'
    write_files(site.project, {"pyproject.toml": text})
    site.env(gpu=False, requirements="../pyproject.toml")
    done = gfxforge("lock", "--json")
    assert "pynvml" in done.stderr and "cupy" not in done.stderr
    assert json.loads(done.stdout)["locks"][0]["verdict"] == {"compiled": [], "cpu": [], "moved": []}


def test_why_gives_a_chain_from_each_thing_that_is_asked_for(site):
    site.python()
    site.conda("zlib"), site.conda("py-store", pypi="store", depends=["zlib"]), site.conda("tool", depends=["zlib"])
    site.wheel("client", requires=["store"]), site.wheel("top", requires=["client"])
    site.env(gpu=False, conda=["py-store", "tool"], pip=["top"])
    site.lock()
    assert gfxforge("why", "ZLIB").stdout.splitlines() == [
        "zlib 1.0 is in app:",
        "  py-store -> zlib",
        "  tool -> zlib",
        "  top -> client -> py-store -> zlib",
    ]
    assert "Did you mean zlib?" in gfxforge("why", "zlibb", status=1).stderr


def test_a_dependency_that_cannot_be_ported_is_named_with_the_line_that_excludes_it(torch_site):
    site = torch_site
    files = {"setup.py": "from torch.utils.cpp_extension import CUDAExtension", "fast.egg-info/requires.txt": ""}
    files["pyproject.toml"] = "[build-system]\nrequires = []\nbuild-backend = 'setup'\nbackend-path = ['.']\n"
    site.offer(make_sdist(site.index / "fast", "fast", "1.0", files | {"k.cu": "#include <cutlass/gemm.h>\n"}))
    site.wheel("model", requires=["fast"])
    site.env(pip=["model"], **ONE_VARIANT)
    with pytest.raises(GfxforgeError, match=r"fast cannot be ported: k\.cu:1: it uses CUTLASS") as caught:
        site.lock()
    assert "model -> fast" in caught.value.message and "exclude: [fast]" in caught.value.fix
    site.env(pip=["model"], exclude="fast", **ONE_VARIANT)
    assert set(versions(site.lock().pypi)) == {"model"}


@pytest.mark.parametrize("where", ["package", "project", "neither"])
def test_what_compiles_at_import_gets_the_layer(torch_site, where):
    site = torch_site
    for spec in (
        Catalog(matrix.load()).packages(envs.load("dev").variants(matrix.load())[0])["gfx-toolkit"].record.depends
    ):
        name, _, version = spec.partition(" ")
        if name != "python" and not name.startswith("gfx-"):
            site.conda(name, version.strip(">=.*") or "1")
    files = {"rays/k.cu": KERNEL, "rays/__init__.py": LOADER if where == "package" else ""}
    site.wheel("rays", requires=["torch"], files=files)
    write_files(
        site.project, {"requirements.txt": "rays", "app/k.cu": KERNEL, "app/ops.py": LOADER * (where == "project")}
    )
    site.env(requirements="../requirements.txt", **ONE_VARIANT)
    assert ("gfx-cuda-compat" in versions(site.lock().own)) == (where != "neither")
    again = outcome()
    assert not again.written and [item.how for item in again.verdict.compiled] == ["at import"] * (where != "neither")
