"""From a project's own file to a lock: choosing stacks, overrides, deep bounds, and `init`."""

import json
import os
import sys

import pytest

from gfxforge import envs, matrix
from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.envs.catalog import OwnPackage
from gfxforge.lock import adopt, changes
from gfxforge.pins import lockfile
from gfxforge.pins.lockfile import Pins, PypiPin
from gfxforge.pins.variants import EVERYWHERE
from support.commands import gfxforge, run
from support.sites import BACKEND, ONE_VARIANT, SITE_PACKAGES, source_tree, versions, write_files
from support.wheels import make_sdist

ONE_CARD = {"architectures": "gfx942", "runtimes": "rocm"}


@pytest.fixture
def torch_site(site):
    """It has Python 3.12 alone, so the stack for 3.13 does not resolve."""
    site.pytorch_dependencies()
    return site


def held(site, name="app"):
    return lockfile.read(site.project / f"lockfiles/{name}.lock").pins


def stacks(site):
    return list(dict.fromkeys(variant.stack for variant in held(site)))


def init(site, text, name="requirements.txt", **options):
    """Writes the env `app`, and returns what it says."""
    file = write_files(site.project, {name: text}) / name
    options = {"stack": None, "resolve": True} | options
    proposal = adopt.propose("app", [file], matrix.load(), ["gfx942"], **options)
    proposal.path.write_text(proposal.render() + "runtimes: rocm\n")
    assert file.read_text() == text
    return envs.load("app").file


def test_pytorch_and_python_choose_the_stack_and_its_companions_come_with_it(torch_site):
    torch_site.wheel("torchaudio", "9.0")
    torch_site.env(pytorch="2.10", python="3.12", pip=["torchaudio", "torchvision"], **ONE_CARD)
    pins = torch_site.lock()
    wanted = {"pytorch": "2.10.0", "torchvision": "0.25.0", "torchaudio": "2.10.0", "triton-rocm": "3.6.0"}
    assert stacks(torch_site) == ["rocm71-torch210"] and wanted.items() <= versions(pins.own).items() and not pins.pypi


@pytest.mark.parametrize(
    ("asked", "ours"), [("torch-cluster", True), ("torch-cluster==1.6.0", False), ("graphs", False)]
)
def test_a_catalogue_package_gives_way_to_the_release_that_a_project_needs(torch_site, monkeypatch, asked, ours):
    monkeypatch.setattr(OwnPackage, "sdist", lambda *_: None)  # this index does not have it
    for name in ("scipy", "libgcc", "libstdcxx", "_openmp_mutex"):
        torch_site.conda(name, "99")
    torch_site.wheel("torch-cluster", "1.6.0")
    torch_site.wheel("graphs", requires=["torch-cluster<1.6.2"])
    torch_site.env(pip=[asked], **ONE_VARIANT)
    pins = torch_site.lock()
    assert ("torch-cluster-rocm" in versions(pins.own)) == ours
    assert versions(pins.pypi).get("torch-cluster") == (None if ours else "1.6.0")


def test_a_stack_that_is_given_another_pytorch_gets_its_companions_or_a_refusal(torch_site):
    torch_site.env(conda=["pytorch"], **ONE_VARIANT)
    write_files(torch_site.project, {"matrix.yaml": 'version: 1\nstacks: {rocm72: {pytorch: "2.11.0"}}'})
    assert {"torchvision": "0.26.0", "triton-rocm": "3.6.0"}.items() <= versions(torch_site.lock().own).items()
    torch_site.conda("pytorch", "2.9.1", build="cpu_0")
    write_files(torch_site.project, {"matrix.yaml": 'version: 1\nstacks: {rocm72: {pytorch: "2.9.1"}}'})
    with pytest.raises(GfxforgeError, match=r"no row for PyTorch 2\.9\.1"):
        torch_site.lock()


@pytest.mark.parametrize("asked", [{"pytorch": "2.1"}, {"python": "3.10"}, {"pytorch": "2.10", "python": "3.13"}])
def test_a_refusal_lists_the_stacks(site, asked):
    site.env(**asked)
    with pytest.raises(InputError, match="no stack has") as caught:
        site.lock()
    assert "rocm71-torch210 (PyTorch 2.10.0, Python 3.12)" in caught.value.fix


def test_stacks_that_do_not_fit_are_left_out_unless_they_are_named(torch_site):
    torch_site.wheel("old", requires=["torch<2.12"])
    torch_site.env(pip=["old"], **ONE_CARD)
    torch_site.lock()
    assert stacks(torch_site) == ["rocm71-torch210"] and torch_site.stale() == []
    torch_site.env(pip=["old"], stacks=["rocm71-torch210", "rocm72"], **ONE_CARD)
    with pytest.raises(GfxforgeError) as caught:
        torch_site.lock()
    assert "for rocm72/gfx942/rocm" in caught.value.message


def test_a_lock_from_before_the_matrix_grew_stays_fresh_and_grows_only_on_request(site):
    site.conda("zlib")
    released = {"stacks": ["rocm72", "rocm100"], "architectures": ["gfx90a", "gfx942", "gfx950", "gfx1100"]}
    site.env(conda=["zlib"], **released)
    site.lock()
    before = site.lock_text()
    site.env(conda=["zlib"])
    assert site.stale() == []
    site.lock()
    assert site.lock_text() == before
    site.lock(variants=True)
    assert len(held(site)) == (4 * 7 + 1) * 2 and site.stale() == []


def test_an_override_and_an_exclusion_hold_at_any_depth(site):
    site.python()
    site.wheel("deep", "1.0"), site.wheel("deep", "2.0"), site.wheel("nvidia-ml-py"), site.wheel("more")
    site.wheel("middle", requires=["deep<2", "nvidia-ml-py"])
    site.wheel("top", "1.0"), site.wheel("top", "2.0", requires=["middle", 'more; extra == "all"'])
    site.conda("cudnn", depends=["only-for-it"]), site.conda("only-for-it"), site.conda("tool", depends=["cudnn"])
    site.env(
        gpu=False,
        conda=["tool=9"],
        pip=["top[all]==1.0"],
        overrides=["deep>=2", "TOP", "tool"],
        exclude=["NVIDIA_ml_py", "cudnn"],
    )
    pins = site.lock()
    assert versions(pins.pypi) == {"top": "2.0", "middle": "1.0", "deep": "2.0", "more": "1.0"}
    assert set(versions(pins.conda)) == {"python", "tool"} and site.stale() == []


@pytest.mark.parametrize(
    "fields", [{"overrides": ["a b"]}, {"exclude": ["a<2"]}, {"exclude": ["torch"]}, {"overrides": "a", "exclude": "A"}]
)
def test_a_wrong_override_is_refused(site, fields):
    site.env(gpu=False, **fields)
    with pytest.raises(InputError, match=r"app\.yaml: "):
        site.lock()


def test_a_deep_bound_moves_condas_package_and_no_release_is_given_up_for_it(site):
    site.python()
    for version in ("1.26.3", "1.26.4", "2.1"):
        site.wheel("numpy", version)
    site.conda("numpy", "1.26.3", pypi="numpy"), site.conda("numpy", "2.1", pypi="numpy")
    site.wheel("jit", "0.1", requires=["numpy"]), site.wheel("jit", "1.0", requires=["numpy<2"])
    site.wheel("model", requires=["jit"])
    site.env(gpu=False, conda=["numpy"], pip=["model"])
    pins = site.lock()
    assert versions(pins.conda)["numpy"] == "1.26.3" and versions(pins.pypi) == {"model": "1.0", "jit": "1.0"}
    site.env(gpu=False, conda=["numpy >=2"], pip=["model"])
    assert versions(site.lock().pypi)["jit"] == "0.1"


def test_an_sdist_whose_setup_needs_cuda_is_locked_by_what_it_records(site):
    site.python()
    site.wheel("einops"), site.wheel("setuptools"), site.wheel("wheel")
    backend = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    files = {"pyproject.toml": backend, "backend.py": "raise OSError('CUDA_HOME is not set')", "csrc/k.cu": ""}
    site.offer(
        make_sdist(site.index / "fast", "fast", "1.0", files | {"fast.egg-info/requires.txt": "einops\n[dev]\nx"})
    )
    site.env(gpu=False, pip=["fast"])
    assert set(versions(site.lock().pypi)) == {"fast", "einops"}


def test_a_git_requirement_follows_the_mirror_in_the_users_variables(site, monkeypatch):
    site.python()
    mirror = write_files(site.root / "git/kit", source_tree("kit", ""))
    run("sh", "-c", "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a", cwd=mirror)
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{mirror.parent.as_uri()}/.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "file:///nowhere/")
    site.env(gpu=False, pip=["kit @ git+file:///nowhere/kit"])
    assert [(pin.name, pin.git) for pin in site.lock().pypi] == [("kit", "file:///nowhere/kit")]


def test_downgrades_come_first_among_the_changes():
    def pins(**chosen):
        return {
            EVERYWHERE: Pins(pypi=[PypiPin(name=name, version=version, path=".") for name, version in chosen.items()])
        }

    lines = changes.between(pins(b="1", c="1.9", z="1.10"), pins(a="1", c="1.10", z="1.9"))
    assert [line[0] for line in lines] == ["z", "c", "b", "a"] and lines[0].endswith("(downgrade)")


@pytest.mark.parametrize(
    ("name", "text", "stack", "overrides"),
    [
        ("r.txt", "torch>=2\n", "rocm72", ()),
        ("r.txt", "torch>=2.14\n", "rocm72-torch214", ()),
        ("r.txt", "torch<2.14\n", "rocm72", ()),
        ("r.txt", "torch==2.10.0+cu128\n", "rocm71-torch210", ()),
        ("pyproject.toml", '[project]\nrequires-python = "<3.13"\ndependencies = ["torch"]\n', "rocm72", ()),
        ("e.yml", "dependencies: [python==3.10, {pip: [torch]}]\n", "rocm72", ("python",)),
        ("r.txt", "torch==2.1.0\n", "rocm71-torch210", ("torch", "torchvision", "torchaudio", "triton")),
    ],
)
def test_init_takes_the_default_stack_or_one_that_fits_or_else_the_nearest(site, name, text, stack, overrides):
    file = init(site, text, name, resolve=False)
    assert (file.stacks, file.overrides) == ((stack,), overrides)


def test_init_tries_its_choice_and_a_deep_bound_leads_to_an_older_stack(torch_site):
    torch_site.wheel("old", requires=["torch<2.12"])
    file = init(torch_site, "old\n")
    assert (file.stacks, file.overrides) == (("rocm71-torch210",), ())


@pytest.mark.parametrize(
    ("files", "pip", "conda"),
    [
        ({"setup.py": "NEEDS = ['a']\nsetup(install_requires=NEEDS)", "m.py": "import torch.nn"}, (), ["pytorch"]),
        ({"requirements.txt": "torch==2.1", "m/n.py": "import torch\nfrom torchvision import io"}, (), ["torchvision"]),
        ({"requirements.txt": "a", "m.py": "import torchmetrics\ntry:\n    import torchaudio"}, (), []),
        ({"setup.py": "setup(install_requires=read())"}, ("-e ..",), ["pytorch"]),
    ],
)
def test_init_finds_what_the_usual_files_leave_out(site, files, pip, conda):
    write_files(site.project, files)
    proposal = adopt.propose("app", [], matrix.load(), ["gfx942"], None, resolve=False)
    proposal.path.write_text(proposal.render())
    file = envs.load("app").file
    assert (file.pip, file.conda) == (pip, ("pip", *conda))
    assert file.requirements == (() if pip else (f"../{next(iter(files))}",))


def test_a_card_gets_a_setuptools_with_pkg_resources_unless_a_bound_forbids_it(torch_site):
    torch_site.conda("setuptools", "81"), torch_site.wheel("old")
    for bounds, taken in (([], "81"), (["setuptools >=82"], "99")):
        torch_site.env(conda=["pytorch", *bounds], pip=["old"], stacks="rocm72", **ONE_CARD)
        assert versions(torch_site.lock().conda)["setuptools"] == taken


def test_a_setup_py_that_imports_pkg_resources_is_locked_and_built(site):
    site.python(), site.wheel("setuptools", "84")
    site.wheel("setuptools", "81", files={"pkg_resources.py": ""})
    site.conda("setuptools", "84", pypi="setuptools")
    site.conda("setuptools", "81", pypi="setuptools", files={f"{SITE_PACKAGES}/pkg_resources.py": ""})
    files = source_tree("old", "", build_needs=["setuptools"], backend=f"import pkg_resources\n{BACKEND}")
    files["pyproject.toml"] = files["pyproject.toml"].replace("dependencies = []", 'dynamic = ["dependencies"]')
    folder = write_files(site.root / "old", files | {"setup.py": "import pkg_resources"})
    site.env(gpu=False, conda=["setuptools"], pip=[f"old @ {folder.as_uri()}"])
    site.lock()
    assert site.install()["setuptools"][0] == "81" and (site.prefix / SITE_PACKAGES / "old.py").exists()


def test_init_loosens_only_the_pins_that_cannot_be_had(torch_site):
    site = torch_site
    site.wheel("native", "1.0", tag="cp38-cp38-manylinux1_x86_64")
    site.offer(make_sdist(site.index / "native", "native", "1.0", {"setup.py": ""}))
    site.wheel("native", "1.5"), site.wheel("native", "2.0"), site.wheel("fine", "1.0"), site.wheel("fine", "2.0")
    site.wheel("nvidia-ml-py"), site.wheel("logger", requires=["nvidia-ml-py", "torch==1.12"])
    site.conda("zlib", "1.3"), site.conda("zlib", "2.0"), site.wheel("frozen")
    pip = ["native==1.0", "fine==1.0", "logger", "frozen @ file:///nowhere/work"]
    needs = ["python=3.8.5=h7_0", "zlib=1.2.11=h7_3", "_libgcc_mutex=0.1=main", {"pip": pip}]
    file = init(site, json.dumps({"channels": ["defaults"], "dependencies": needs}), "environment.yml")
    family = {"python", "torch", "torchvision", "torchaudio", "triton"}
    assert set(file.overrides) == {*family, "native>=1.0,<2", "zlib>=1.2.11,<2", "frozen"}
    assert set(file.exclude) == {"nvidia-ml-py", "_libgcc_mutex"}
    pins = site.lock()
    assert versions(pins.pypi) == {"native": "1.5", "fine": "1.0", "logger": "1.0", "frozen": "1.0"}
    assert versions(pins.conda)["zlib"] == "1.3"


def test_the_commands_go_from_a_file_to_a_lock_and_overwrite_nothing(torch_site):
    site = torch_site
    site.wheel("nvidia-cublas-cu12"), site.wheel("kernels", requires=["nvidia-cublas-cu12"])
    write_files(site.project, {"requirements.txt": "torch==2.13.0\nkernels\n", "envs/gpu.yml": "dependencies: [a]\n"})
    done = gfxforge("init", "--gfx", "MI300X", status=1)
    assert "stack rocm72 " in done.stdout and "kernels -> nvidia-cublas-cu12" in done.stderr
    assert "exists already" in gfxforge("init", status=2).stderr
    with (site.project / "envs/project.yaml").open("a") as env:
        env.write("exclude: [nvidia-cublas-cu12]\n")
    # This site has no CPU PyTorch.
    assert "the emulator is left out" in gfxforge("lock").stderr
    listed = json.loads(gfxforge("list", "envs", "stacks", "--json").stdout)
    (ours,) = (row for row in listed["envs"] if row["name"] == "project")
    assert (ours["stacks"], ours["architectures"], ours["runtimes"]) == (["rocm72"], ["gfx942"], ["rocm"])
    assert {row["name"]: row["torchvision"] for row in listed["stacks"]}["rocm71-torch210"] == "0.25.0"


def test_pip_check_passes_on_a_wheel_with_a_malformed_tag(site):
    site.python()
    wheel = site.wheel("imaging", tag="imaging-1.0-py3-none-any")
    site.offer(wheel.rename(wheel.with_name("imaging-1.0-py3-none-any.whl")))
    site.env(gpu=False, pip=["imaging"])
    site.lock(), site.install()
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        site.prefix / "bin/python",
        "check",
        env={"PIP_CONFIG_FILE": os.devnull},
    )
