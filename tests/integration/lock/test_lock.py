import shutil

import pytest

from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.pins import lockfile
from support.commands import gfxforge
from support.sites import ONE_VARIANT, versions, write_files

RECIPE = """
package: {name: solver, version: "1"}
build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  noarch: generic
requirements:
  run: [zlib]
"""


def failure(site, **fields):
    site.env(**fields)
    with pytest.raises(GfxforgeError) as caught:
        site.lock()
    assert not (site.project / "lockfiles/app.lock").exists()
    return caught.value.message


def test_every_variant_is_locked_and_a_shared_package_stands_once(site):
    site.conda("zlib")
    site.env(conda=["zlib"])
    site.lock()
    held = lockfile.read(site.project / "lockfiles/app.lock").pins
    assert len(held) == (4 * 7 + 1) * 2  # one stack serves gfx1250 too
    for variant, pins in held.items():
        assert {variant.gfx, f"gfx-stack-{variant.stack}", "gfx-arch", "gfx-stack"} == set(versions(pins.own))
        assert versions(pins.conda) == {"zlib": "1.0"}
    assert site.lock_text().count("zlib") == 1
    assert "://" not in site.lock_text() and str(site.root) not in site.lock_text()


def test_pins_are_kept_until_an_update_is_asked_for(site):
    site.python()
    site.conda("left"), site.conda("right"), site.wheel("up"), site.wheel("down")
    site.env(gpu=False, conda=["left", "right"], pip=["up", "down"])
    site.lock()
    first = site.lock_text()
    site.conda("left", "2.0"), site.conda("right", "2.0"), site.wheel("up", "2.0"), site.wheel("down", "2.0")
    site.lock()
    assert site.lock_text() == first

    def moved(**update):
        pins = site.lock(**update)
        return {name for name, version in (versions(pins.conda) | versions(pins.pypi)).items() if version == "2.0"}

    site.conda("extra"), site.wheel("more")
    site.env(gpu=False, conda=["left", "right", "extra"], pip=["up", "down", "more"])
    assert moved() == set()
    assert moved(names=["LEFT", "up"]) == {"left", "up"}
    assert moved(everything=True) == {"left", "right", "up", "down"}


def test_a_pin_moves_when_the_env_needs_it_to_and_no_other_does(site):
    site.python()
    site.wheel("low"), site.wheel("other")
    site.env(gpu=False, pip=["low", "other"])
    site.lock()
    site.wheel("low", "2.0"), site.wheel("other", "2.0"), site.wheel("top", requires=["low>=2"])
    site.env(gpu=False, pip=["low", "other", "top"])
    assert versions(site.lock().pypi) == {"low": "2.0", "other": "1.0", "top": "1.0"}


def test_a_pin_is_kept_although_a_second_index_has_only_an_unfit_wheel_of_it(site, monkeypatch):
    site.python()
    site.wheel("native", "1.0"), site.wheel("native", "2.0"), site.wheel("more")
    site.env(gpu=False, pip=["native"])
    site.lock()
    main, site.index = site.index, site.root / "extra"
    site.wheel("native", "2.0", tag="cp311-cp311-manylinux_2_28_x86_64")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", site.index.as_uri())
    site.index = main
    site.env(gpu=False, pip=["native", "more"])
    assert versions(site.lock().pypi)["native"] == "2.0"


def test_a_new_env_starts_from_the_pins_of_the_one_it_extends(site):
    site.conda("zlib"), site.conda("more")
    site.env("base", gpu=False, conda=["zlib"])
    site.lock("base")
    site.conda("zlib", "2.0")
    site.env(extends="base", conda=["more"])
    assert versions(site.lock().conda) == {"zlib": "1.0", "more": "1.0"}


def test_a_file_that_changed_under_its_name_is_not_locked_quietly(site):
    file = site.conda("zlib")
    site.env(gpu=False, conda=["zlib"])
    site.lock()
    file.unlink(), (file.parent / "repodata.json").unlink()
    site.conda("zlib", files={"other": "contents"})
    with pytest.raises(GfxforgeError, match=r"lists linux-64/zlib-1\.0-h_0\.conda with sha256"):
        site.lock()
    site.lock(names=["zlib"])


def test_a_cuda_only_conda_package_fails_at_any_depth_with_its_chain(site):
    site.conda("cudnn"), site.conda("kernels", depends=["cudnn"]), site.conda("model", depends=["kernels"])
    message = failure(site, conda=["model"], **ONE_VARIANT)
    assert "cudnn is CUDA-only" in message and "model -> kernels -> cudnn" in message


def test_a_package_that_needs_nvidias_driver_fails_with_its_chain(site):
    site.conda("kernels", depends=["__cuda"]), site.conda("model", depends=["kernels"])
    message = failure(site, conda=["model"], **ONE_VARIANT)
    assert message.index("model") < message.index("kernels") < message.index("__cuda")


def test_a_cuda_only_distribution_fails_at_any_depth_with_its_chain(site):
    site.python()
    site.wheel("nvidia-cublas-cu12"), site.wheel("kernels", requires=["NVIDIA_cublas.cu12"])
    site.wheel("model", requires=["kernels"])
    message = failure(site, pip=["model"], **ONE_VARIANT)
    assert "nvidia-cublas-cu12 is CUDA-only" in message and "model -> kernels -> nvidia-cublas-cu12" in message


def test_a_placeholder_is_refused_at_any_depth(site):
    site.python()
    site.wheel("rocm-sdk-core"), site.wheel("model", requires=["rocm-sdk-core"])
    assert "model -> rocm-sdk-core" in failure(site, pip=["model"], **ONE_VARIANT)


def test_a_build_without_cuda_is_taken_but_never_an_older_version(site):
    site.conda("cudnn"), site.conda("model", depends=["runtime"])
    site.conda("runtime", build="h_9", depends=["cudnn"]), site.conda("runtime", build="cuda12_5")
    site.conda("runtime", build="cpu_0")
    site.env(conda=["model"], **ONE_VARIANT)
    assert {pin.name: pin.build for pin in site.lock().conda} == {"model": "h_0", "runtime": "cpu_0"}
    shutil.rmtree(site.project / "lockfiles")
    site.conda("runtime", "2.0", depends=["cudnn"])
    assert "model -> runtime -> cudnn" in failure(site, conda=["model"], **ONE_VARIANT)


def test_a_users_file_is_filtered_before_it_is_locked(site):
    site.python()
    site.conda("zlib"), site.wheel("faiss-cpu"), site.wheel("six")
    environment = "channels: [nvidia, defaults]\ndependencies:\n- zlib\n- cudatoolkit=11.8\n- pip:\n  - -r more.txt\n"
    write_files(site.project, {"environment.yml": environment, "more.txt": "six\nfaiss-gpu\nnvidia-ml-py\n"})
    site.env(requirements="../environment.yml", accept_cpu="faiss-gpu", **ONE_VARIANT)
    pins = site.lock()
    assert set(versions(pins.conda)) == {"python", "zlib"}
    assert set(versions(pins.pypi)) == {"faiss-cpu", "six"}


@pytest.mark.parametrize(
    "asked", [{"conda": ["timm"]}, {"pip": ["timm"]}, {"pip": ["torchvision", "torch==2.5+cu121"]}]
)
def test_a_dependency_on_torch_gets_the_rocm_build_although_newer_ones_are_offered(site, asked):
    site.pytorch_dependencies()
    for name, pypi in (("pytorch", "torch"), ("torchvision", "torchvision")):
        site.conda(name, "9.0", build="cpu_0", pypi=pypi)
        site.wheel(pypi, "9.0")
    site.conda("timm", depends=["pytorch", "torchvision"]), site.wheel("timm", requires=["torch>=2", "torchvision"])
    site.env(**asked, **ONE_VARIANT)
    pins = site.lock()
    builds = {pin.name: pin.build for pin in pins.own}
    assert all(builds[name].startswith("rocm72_") for name in ("pytorch", "torchvision", "gfx-runtime"))
    assert not {"pytorch", "torch", "torchvision"} & {*versions(pins.conda), *versions(pins.pypi)}


@pytest.mark.parametrize("asked", [{"conda": ["old"]}, {"pip": ["old"]}, {"conda": ["native", "pytorch"]}])
def test_a_need_for_another_torch_fails_instead_of_replacing_it(site, asked):
    site.pytorch_dependencies()
    site.conda("pytorch", "1.13", build="cpu_0", pypi="torch"), site.wheel("torch", "1.13")
    site.conda("old", depends=["pytorch <2"]), site.wheel("old", requires=["torch<2"])
    site.conda("libtorch", "2.13.0"), site.conda("native", depends=["libtorch"])
    message = failure(site, **asked, **ONE_VARIANT)
    assert "torch" in message and "stand-ins" not in message


def test_what_conda_brings_is_not_taken_from_pypi_and_its_extras_are(site):
    site.python()
    site.conda("py-store", pypi="store", extras=['client; extra == "http"', 'unwanted; extra == "s3"'])
    site.wheel("store", "2.0"), site.wheel("client"), site.wheel("app", requires=["store[http]"])
    site.env(gpu=False, conda=["py-store"], pip=["app"])
    pins = site.lock()
    assert set(versions(pins.pypi)) == {"app", "client"} and pins.from_conda == ("store",)


@pytest.mark.parametrize("bound", ["==1.26.4", "==1.*", "<2,>=1.20", "~=1.26"])
def test_a_pip_bound_on_a_conda_package_is_a_bound_for_conda(site, bound):
    site.python()
    site.conda("numpy", "1.26.4", pypi="numpy"), site.conda("numpy", "2.1", pypi="numpy")
    site.env(gpu=False, conda=["numpy"], pip=[f"numpy{bound}"])
    pins = site.lock()
    assert versions(pins.conda)["numpy"] == "1.26.4" and not pins.pypi


def test_the_wheel_fits_the_oldest_supported_system(site):
    site.python()
    for tag in ("py3-none-any", "cp312-cp312-manylinux_2_17_x86_64", "cp312-cp312-manylinux_2_34_x86_64"):
        site.wheel("native", tag=tag)
    site.env(gpu=False, pip=["native"])
    assert site.lock().pypi[0].file == "native-1.0-cp312-cp312-manylinux_2_17_x86_64.whl"


def test_the_hashes_in_a_requirements_file_are_held_to(site):
    site.python()
    site.wheel("six")
    write_files(site.project, {"requirements.txt": f"six==1.0 --hash=sha256:{'0' * 64}\n"})
    assert "none of the hashes" in failure(site, gpu=False, requirements="../requirements.txt")


def test_check_tells_each_way_in_which_a_lock_goes_stale(site):
    site.conda("zlib"), site.conda("more")
    recipe = write_files(site.project / "recipes/solver", {"recipe.yaml": RECIPE, "data": "one"})
    site.env(conda=["solver"], **ONE_VARIANT)
    assert site.stale() == ["it has no lockfile"]
    assert versions(site.lock().conda) == {"zlib": "1.0"}
    shutil.rmtree(site.forge)  # the check is offline
    assert site.stale() == []

    (recipe / "data").write_text("two")
    assert site.stale() == ["the inputs of solver have changed"]
    (recipe / "data").write_text("one")
    site.env(conda=["solver", "more"], **ONE_VARIANT)
    assert site.stale() == ["what it asks for has changed"]
    site.env(conda=["solver"], **ONE_VARIANT | {"architectures": ["gfx942", "MI355X"]})
    assert site.stale() == ["it is not locked for rocm72/gfx950/rocm"]
    site.env(conda=["solver"], summary="no matter", **ONE_VARIANT)
    assert site.stale() == []
    rules = "version: 1\npackages:\n- {conda: [zlib], action: drop, reason: it needs CUDA}\n"
    write_files(site.project, {"envs/rules.yaml": rules})
    assert site.stale() == ["zlib is CUDA-only: it needs CUDA"]
    (site.project / "envs/rules.yaml").unlink()
    (site.project / "lockfiles/app.lock").write_text(site.lock_text().replace("zlib-1.0", "zlib-1.1"))
    assert site.stale() == ["its lockfile was edited by hand"]


def test_pixis_dependencies_follow_the_lock_and_check_notices_when_they_do_not(site):
    site.conda("zlib"), site.conda("tool", depends=["zlib"])
    manifest = site.project / "pixi.toml"
    manifest.write_text('[dependencies]\nold = "*"\n\n[tasks]\ntest = "pytest"  # mine\n')
    site.env(gpu=False, conda=["tool"], pixi="../pixi.toml")
    gfxforge("lock")
    text = manifest.read_text()
    assert 'zlib = {version = "==1.0", build = "h_0", sha256' in text and "old" not in text and "# mine" in text
    assert gfxforge("lock", "--check").stdout == "app: up to date\n"
    manifest.write_text(text.replace("==1.0", "*", 1))
    assert "pixi.toml are not the locked ones" in gfxforge("lock", "--check", status=1).stdout


def test_a_damaged_lockfile_is_not_overwritten_unasked(site):
    site.conda("zlib")
    site.env(gpu=False, conda=["zlib"])
    write_files(site.project, {"lockfiles/app.lock": "<<<<<<< HEAD\n"})
    with pytest.raises(InputError, match="is not a lockfile"):
        site.lock()
    assert site.lock(everything=True).conda


def test_another_channel_is_locked_by_name_and_a_url_is_refused(site):
    site.forge = site.root / "elsewhere/bio"
    site.conda("aligner")
    write_files(site.root / "home", {".condarc": f"custom_channels:\n  bio: {site.forge.parent.as_uri()}\n"})
    site.env(gpu=False, conda=["bio::aligner"])
    assert [pin.channel for pin in site.lock().conda] == ["bio"]
    assert "aligner" in site.install()
    site.env(gpu=False, conda=["aligner"], channels=[site.forge.as_uri()])
    with pytest.raises(InputError, match="names no hosts"):
        site.lock()
