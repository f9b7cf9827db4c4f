"""pyproject.toml, setup.cfg and environment.yml. In the samples `-` marks a line that goes, and `+` one that comes."""

import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from gfxforge.core.errors import InputError

PYPROJECT = '''\
  # nvidia-ml-py
  [build-system]
- requires = [ "setuptools", "torch==2.5.1+cu121" ]
+ requires = [ "setuptools", "torch==2.13.0+rocm7.2" ]
  [project]
  description = """nni ] " # [project]
  dependencies = ["nni"]"""
  keywords = ["nni"]
  "dependencies"   = [
      "numpy" ,   # stays
-     "nvidia-ml-py",  # goes
-     'cupy-cuda12x; sys_platform == "linux"',
+     'amd-cupy==13.5.1; sys_platform == "linux"',
-     "nni"
  ]
- optional-dependencies = { nni = ["nni"], gpu = ["pynvml", "einops", "tensorrt", "nni"] }
+ optional-dependencies = { nni = [], gpu = ["einops"] }
  [dependency-groups]
- dev = [{include-group = "test"}, "cucim-cu12"]
+ dev = [{include-group = "test"}, "amd-hipcim==25.10.0"]
  [tool.other]
  when = 1979-05-27 07:32:00
  dependencies = ["nni"]
  [[tool.uv.index]]
- url = "https://download.pytorch.org/whl/cu121"
+ url = "https://download.pytorch.org/whl/rocm7.2"
'''
POETRY = """\
  [tool.poetry.dependencies]
  python = "^3.10"
  numpy = {version="^2"}
- torch = {version = "2.5.1+cu121", source = "pt"}  # gpu
+ torch = {version = "==2.13.0+rocm7.2", source = "pt"}  # gpu
- cupy-cuda11x = "^13"
- "cupy-cuda12x" = "^13"
+ amd-cupy = "==13.5.1"
- pynvml = {version = "*", optional = true}
- jax = {version = "^0.4", extras = ["cuda12"]}
+ jax = "^0.4"
  [tool.poetry.extras]
- gpu = ["pynvml", "cupy-cuda12x"]
+ gpu = ["amd-cupy"]
"""
SETUP_CFG = """\
  [metadata]
  keywords = nni
  [options]
  python_requires = >= 3.9
- setup_requires = ninja; pycuda; wheel
+ setup_requires = ninja; wheel
  install_requires =
      numpy>=1.24  # stays
      # nni

-     cucim-cu12; platform_system == "Linux"  # slides
+     amd-hipcim==25.10.0; platform_system == "Linux"  # slides
-     nvidia-ml-py
  [options.extras_require]
- nni: nni; platform_system == "Linux"
+ nni:
  all =
      %(nni)s
-     polygraphy
  [flake8]
  ignore =
      nni
"""
ENVIRONMENT = """\
  name: nni   # Grüße
- channels: [pytorch, nvidia/label/cuda-12.1.0, conda-forge]
+ channels: [conda-forge]
  dependencies:
  - python=3.12
  # GPU
- - pytorch=2.5.1=py3.12_cuda12.1_cudnn9_0  # pinned
+ - pytorch=2.13.0=rocm72_*  # pinned
- - pytorch-cuda=12.1
- - nvidia::cuda-toolkit
- - sel(linux): cudnn
- - "conda-forge::cupy >=13"
+ - "amd-cupy=13.5.1=rocm72_*"
- - jaxlib=0.4.*=*cuda*
+ - jaxlib=0.4
  - torchvision >=0.20
  - pip:
-     - nvidia-ml-py
-     - 'cucim-cu12'
+     - 'amd-hipcim==25.10.0'
      - -e ./mine
+     - --extra-index-url https://pypi.amd.com/rocm-7.2.0/simple/
  variables:
    NAME: cudnn
"""


def side(sample, mark, newline):
    return "".join(line[2:] + newline for line in sample.splitlines() if line[:1] in ("", " ", mark))


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
@pytest.mark.parametrize(
    ("name", "sample"),
    [("pyproject.toml", PYPROJECT), ("pyproject.toml", POETRY), ("setup.cfg", SETUP_CFG), ("ENV.YML", ENVIRONMENT)],
    ids=["pyproject", "poetry", "setup.cfg", "environment"],
)
def test_only_the_marked_lines_change(filtered, name, sample, newline, encoding):
    assert filtered(side(sample, "-", newline).encode(encoding), name)[0] == side(sample, "+", newline)


def test_an_environment_is_listed_by_ecosystem(filtered):
    found = filtered(side(ENVIRONMENT, "-", "\n"), "environment.yml")[1]
    assert {entry.name for entry in found.conda} == {"python", "pytorch", "amd-cupy", "jaxlib", "torchvision", "hipcim"}
    assert [entry.text for entry in found.pypi] == ["./mine"]
    assert found.channels == ["conda-forge"]


def test_an_emptied_list_is_still_a_list(filtered):
    text, _ = filtered("channels:\n  - nvidia\ndependencies:\n  - pip:  # gpu\n    - nni\n  - nccl", "e.yml")
    assert text == "channels: []\ndependencies:\n  - pip: []  # gpu\n"


def test_includes_of_the_other_formats(filtered):
    Path("r.txt").write_text("# mine\na; os_name == 'posix'\nnni\nb @ https://example.invalid/b.zip\n")
    text, _ = filtered("dependencies:\n- pip:\n  - -r r.txt\n", "e.yml")
    assert YAML().load(text)["dependencies"] == [
        {"pip": ["a; os_name == 'posix'", "b @ https://example.invalid/b.zip"]}
    ]
    for name, text in [
        ("setup.cfg", "[options]\ninstall_requires = file: r.txt\n"),
        ("pyproject.toml", '[tool.setuptools.dynamic]\ndependencies = {file = ["r.txt"]}\n'),
    ]:
        result, found = filtered(text, name)
        assert result == text
        assert "r.txt needs the changes" in found.warnings[0]
        assert [entry.name for entry in found.pypi] == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.toml", '[project]\ndependencies = [\n"a b"]'),
        ("p.toml", "[project]\ndependencies = [\n3]"),
        ("p.toml", '[project]\n\ndependencies = "a"'),
        ("p.toml", "[project]\n\nname == 1\n"),
        ("s.cfg", "[options]\ninstall_requires =\n  a=1"),
        ("s.cfg", "[options]\ninstall_requires =\nnumpy"),
        ("s.cfg", "[options]\na = 1\na = 2"),
        ("e.yml", "dependencies:\n- a\n- b >=>1"),
        ("e.yml", "dependencies:\n- a\n- [b]"),
        ("e.yml", "dependencies:\n- pip:\n  - a=1"),
        ("e.yml", "dependencies:\n- a\n- pip: b"),
        ("e.yml", "dependencies:\n- a\n\t- b"),
    ],
)
def test_a_malformed_line_gets_its_file_and_number(filtered, name, text):
    with pytest.raises(InputError, match=f"^{name}:3: "):
        filtered(text, name)


@pytest.mark.parametrize(("name", "text"), [("p.toml", "a = {}"), ("e.yml", "dependencies: {}")])
@pytest.mark.parametrize("depth", [40, 5000])
def test_deep_nesting_is_refused(filtered, name, text, depth):
    with pytest.raises(InputError, match="deeper than the limit"):
        filtered(text.format("[" * depth + "]" * depth), name)


SEPARATORS = [",", ", ", " ,", ",\n  ", ",  # a, comment\n  ", "\n  , ", " # why, ]\n  ,"]


@settings(
    max_examples=150, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.lists(st.tuples(st.sampled_from(["a", "pycuda"]), st.sampled_from(SEPARATORS)), max_size=5), st.booleans())
def test_a_bracketed_list_stays_valid_in_any_layout(filtered, items, trailing_comma):
    parts = [part for name, separator in items for part in (json.dumps(name), separator)]
    written = "[" + "".join(parts if trailing_comma else parts[:-1]) + "]\n"
    kept = [name for name, _ in items if name == "a"]
    assert tomllib.loads(filtered(f"project.dependencies = {written}", "p.toml")[0])["project"]["dependencies"] == kept
    assert YAML(typ="safe").load(filtered(f"dependencies: {written}", "e.yml")[0])["dependencies"] == kept
