"""Files as projects publish them: old pins, pixi's and uv's, and packages that need a word."""

import tomllib
from pathlib import Path

import pytest

from gfxforge.core.errors import InputError
from gfxforge.filter import filter_file, load_rules, poetry

PYTORCH = "https://download.pytorch.org/whl/rocm7.2"
PIXI = """\
[workspace]
channels = ["nvidia", "pytorch", "conda-forge"]
[system-requirements]
cuda = "12"
libc = "2.28"
[dependencies]
python = "3.10.*"
pytorch-gpu = "*"
cudnn = "*"
numpy = ">= 1.26, <2"  # stays
[pypi-dependencies]
cucim-cu12 = "*"
timm = { version = ">=1", extras = ["train"] }
mine = { path = "mine", editable = true }
[target.osx-arm64.dependencies]
mlx = "*"
[feature.docs.dependencies]
sphinx = "*"
[feature.cuda.dependencies]
einops = "*"
cuda-version = "12.*"
[environments]
docs = ["docs"]
train = ["cuda"]
"""
UV_PROJECT = """\
[project]
name = "slides"
dependencies = ["torch>=2.13", "kit"]
[tool.uv.sources]
torch = { index = "gpu" }
kit = { git = "https://example.invalid/kit", tag = "v1" }
[[tool.uv.index]]
name = "gpu"
url = "https://download.pytorch.org/whl/cu128"
explicit = true
"""
UV_LOCK = """\
version = 1
requires-python = ">=3.10"
[[package]]
name = "app"
version = "1"
source = { editable = "." }
dependencies = [
  { name = "colorama", marker = "sys_platform == 'win32'" },
  { name = "numpy", version = "2.2.6", marker = "python_full_version < '3.11'" },
  { name = "numpy", version = "2.3.1", marker = "python_full_version >= '3.11'" },
  { name = "store", extra = ["http"] },
  { name = "torch" },
]
[[package]]
name = "client"
version = "3.0"
source = { git = "https://example.invalid/client?branch=main#COMMIT" }
[[package]]
name = "colorama"
version = "0.4"
source = { registry = "https://index.invalid/simple" }
[[package]]
name = "numpy"
version = "2.2.6"
source = { registry = "https://index.invalid/simple" }
[[package]]
name = "numpy"
version = "2.3.1"
source = { registry = "https://index.invalid/simple" }
[[package]]
name = "nvidia-cublas-cu12"
version = "12.4"
source = { registry = "https://index.invalid/simple" }
[[package]]
name = "store"
version = "1.0"
source = { registry = "https://index.invalid/simple" }
[package.optional-dependencies]
http = [{ name = "client" }]
[[package]]
name = "torch"
version = "2.5.1+cu124"
source = { registry = "https://download.pytorch.org/whl/cu124" }
dependencies = [{ name = "nvidia-cublas-cu12" }]
""".replace("COMMIT", "a" * 40)


def texts(entries):
    return [entry.text for entry in entries]


@pytest.mark.parametrize(
    ("stack", "versions"),
    [
        ("rocm72", ["2.13.0+rocm7.2", "0.28.0+rocm7.2", "2.11.0+rocm7.2"]),
        ("rocm71-torch210", ["2.10.0+rocm7.1", "0.25.0+rocm7.1", "2.10.0+rocm7.1"]),
        ("rocm72-torch214", ["2.14.1+rocm7.2", "0.29.1+rocm7.2", "2.11.0+rocm7.2"]),
    ],
)
def test_old_companions_move_with_torch_and_each_move_is_stated(filtered, stack, versions):
    text, found = filtered("torch==2.1.0+cu118\ntorchvision==0.16.0\ntorchaudio==2.1.0\n", stack=stack)
    assert [line.partition("==")[2] for line in text.splitlines()[:3]] == versions
    assert [change.new for change in found.changes] == text.splitlines()[:3]
    assert [misfit.name for misfit in found.misfits] == ["torch", "torchvision", "torchaudio"]


def test_bounds_that_fit_or_are_for_another_system_stay(filtered):
    text = "torch==2.13.0\ntorchvision>=0.16\ntorch==2.2; sys_platform == 'darwin'\n"
    result, found = filtered(text)
    assert (result, found.misfits) == (text, [])


@pytest.mark.parametrize(
    ("old", "new"), [("==3.10", "=3.12"), ("=3.9.7=h1_0", "=3.12"), (" >= 3.8",) * 2, ("=3.12.4",) * 2]
)
def test_an_environments_python_gives_way_to_the_stacks(filtered, old, new):
    assert filtered(f"dependencies:\n- python{old}\n", "e.yml")[0] == f"dependencies:\n- python{new}\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_pixi_manifest_is_filtered_and_its_gpu_environment_listed(filtered, newline):
    text, found = filtered(PIXI.replace("\n", newline), "pixi.toml")
    data = tomllib.loads(text)
    assert data["workspace"]["channels"] == ["conda-forge"] and data["system-requirements"] == {"libc": "2.28"}
    pytorch = {"version": "==2.13.0", "build": "rocm72_*"}
    assert data["dependencies"] == {"python": "3.12.*", "numpy": ">= 1.26, <2", "pytorch": pytorch}
    assert (
        data["pypi-dependencies"]["amd-hipcim"] == "==25.10.0"
        and "amd.com" in data["pypi-options"]["extra-index-urls"][0]
    )
    assert f"# stays{newline}" in text and text.count("\n") == text.count(newline)
    assert set(texts(found.conda)) == {"python=3.12", "pytorch", "numpy >=1.26,<2", "hipcim", "einops"}
    assert texts(found.pypi) == ["timm[train]>=1", "./mine"] and found.pypi[1].editable
    assert "pixi.toml:9" in [change.origin for change in found.changes]


def test_pixis_tables_in_a_pyproject_are_filtered_too(filtered):
    text, found = filtered(
        '[project]\ndependencies = ["nni", "six"]\n[tool.pixi.dependencies]\ncudnn = "*"\n', "p.toml"
    )
    assert "nni" not in text and "cudnn" not in text and texts(found.pypi) == ["six"]


@pytest.mark.parametrize(
    ("stack", "needs"),
    [("rocm72", {"triton-rocm"}), ("rocm100", {"triton", "rocm-sdk-core", "amd-torch-device-gfx942"})],
)
def test_an_explicit_uv_index_also_serves_what_rocm_pytorch_needs(filtered, stack, needs):
    data = tomllib.loads(filtered(UV_PROJECT, "pyproject.toml", stack=stack)[0])
    assert needs <= set(data["project"]["dependencies"])
    assert all(data["tool"]["uv"]["sources"][name] == {"index": "gpu"} for name in needs)
    assert "triton" not in filtered(UV_PROJECT.replace("explicit = true", ""), "pyproject.toml", stack=stack)[0]


def test_a_uv_source_is_listed_in_place_of_the_name_on_pypi(filtered):
    assert "kit @ git+https://example.invalid/kit@v1" in texts(filtered(UV_PROJECT, "pyproject.toml")[1].pypi)


def test_a_uv_lock_gives_the_pins_that_hold_here_and_none_of_cudas(stacks):
    Path("uv.lock").write_text(UV_LOCK)
    assert filter_file(Path("uv.lock"), load_rules(stacks["rocm72"]))[0].splitlines()[1:] == [
        f"client @ git+https://example.invalid/client@{'a' * 40}",
        "numpy==2.3.1",
        "store==1.0",
        "torch==2.13.0+rocm7.2",
        "--index-url https://index.invalid/simple",
        f"--extra-index-url {PYTORCH}",
    ]


def test_poetrys_dependencies_are_listed(filtered):
    _, found = filtered(
        '[tool.poetry.dependencies]\npython = "~3.10"\nnumpy = "^1.24"\nextra = {version = "*", optional = true}\n'
        'old = {version = "1", python = "<3.9"}\n[tool.poetry.dependencies.kit]\ngit = "https://example.invalid/kit"\n',
        "pyproject.toml",
    )
    assert texts(found.pypi) == ["numpy>=1.24,<2", "kit @ git+https://example.invalid/kit"]
    assert [misfit.name for misfit in found.misfits] == ["python"]


@pytest.mark.parametrize(
    ("constraint", "specifier"),
    [("^0.2.3", ">=0.2.3,<0.3"), ("~1.2.3", ">=1.2.3,<1.3"), ("1.2.*", "==1.2.*"), (">= 1, < 2", ">=1,<2"), ("*", "")],
)
def test_poetrys_constraints(constraint, specifier):
    assert poetry.bounds(constraint) == specifier


def test_a_list_that_conda_exported(filtered):
    text, found = filtered("# platform: linux-64\ncudnn=8.2=h_0\nzlib=1.2=h_0\ntimm=0.9=pypi_0\n")
    assert text == "# platform: linux-64\nzlib=1.2=h_0\ntimm=0.9=pypi_0\n"
    assert texts(found.conda + found.pypi) == ["zlib=1.2=h_0", "timm==0.9"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Cargo.toml", '[package]\nname = "a"\n[dependencies]\nb = "1"\n'),
        ("poetry.lock", '[[package]]\nname = "a"\n[metadata]\nlock-version = "2.0"\n'),
        ("pixi.lock", "version: 6\nenvironments: {}\n"),
        ("Pipfile", '[packages]\na = "*"\n'),
        ("package.json", "{}"),
        ("tox.cfg", "[tox]\n"),
        ("ci.yml", "jobs: {}\n"),
    ],
)
def test_a_file_of_no_known_format_is_refused_as_such(filtered, name, text):
    with pytest.raises(InputError, match="no format that gfxforge knows"):
        filtered(text, name)


@pytest.mark.parametrize(
    "line",
    [
        *("vllm", "flashinfer-python", "transformer-engine[pytorch]", "tinycudann", "nvdiffrast", "paddlepaddle-gpu"),
        *("tensorflow-gpu", "fbgemm-gpu", "kvikio", "GPUtil", "torchaudio"),
    ],
)
def test_what_will_not_work_as_on_cuda_gets_a_word(filtered, line):
    assert [change.old for change in filtered(line)[1].changes] == [line]


@pytest.mark.parametrize("line", ["vllm @ git+https://example.invalid/vllm", "vllm==0.20+rocm721"])
def test_a_build_of_it_for_rocm_stays(filtered, line):
    assert filtered(line)[0] == line


def test_a_cuda_wheels_url_keeps_its_version_and_warns_of_the_compile(filtered):
    text, found = filtered("https://example.invalid/flash_attn-2.7.4.post1+cu12torch2.6-cp312-cp312-linux_x86_64.whl")
    assert text == "flash-attn==2.7.4.post1" and "compile" in found.changes[0].reason


def test_two_distributions_with_the_same_files_are_named(filtered):
    (warning,) = filtered("onnxruntime-migraphx\nonnxruntime\nopencv-python\n")[1].warnings
    assert "onnxruntime-migraphx and onnxruntime " in warning
    assert not filtered("onnxruntime; os_name == 'nt'\nonnxruntime-migraphx\n")[1].warnings


def test_our_cucim_stands_in_where_there_is_no_hipcim(filtered):
    assert filtered("dependencies: [cucim]", "e.yml", gfx="gfx90a")[0] == "dependencies: [cucim-rocm]"
    text, found = filtered("cucim-cu12\n", gfx="gfx90a")
    assert (text, found.where_available) == ("", ["cucim-rocm"])
