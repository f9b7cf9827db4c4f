"""The installed monai-rocm: it loads, with and without activation."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from gfxforge.audit import audit
from support.commands import run

OPERATORS = Path(__file__).with_name("cpu_operators.py")
OTHERS = [pytest.param(gfx, marks=pytest.mark.full) for gfx in ("gfx90a", "gfx950", "gfx1100")]
SHOW = "import json, os; print(json.dumps(dict(os.environ)))"


@pytest.mark.parametrize("gfx", ["gfx942", *OTHERS])
def test_the_compiled_operators_work_in_an_empty_environment(monai_prefix, gfx):
    assert "operators match" in run("env", "-i", "LD_BIND_NOW=1", monai_prefix(gfx) / "bin/python", OPERATORS).stdout


@pytest.mark.parametrize("gfx", ["gfx942", *OTHERS])
def test_the_package_holds_its_own_architecture_alone(build_packages, gfx):
    (library,) = [file for file in audit(build_packages("monai", gfx=gfx)["monai-rocm"]).files if file.targets]
    assert library.path.endswith("monai/_C.so")
    assert list(map(str, library.targets)) == [gfx]
    assert library.kernels > 0


@pytest.mark.parametrize("client", ["conda", "micromamba"])
def test_deactivation_restores_what_activation_changed(monai_prefix, tmp_path, client):
    prefix = monai_prefix()
    hook = {"conda": "conda shell.posix hook", "micromamba": "micromamba shell hook -s bash"}[client]
    show = f"{prefix}/bin/python -IS -c {shlex.quote(SHOW)}"
    script = (
        f'eval "$({hook})"; {client} activate {prefix}; {client} activate {prefix}; {show}; {client} deactivate; {show}'
    )
    own = "/it's a $(path)"
    lines = run("bash", "-ec", script, env={"ROCM_HOME": own, "BUILD_MONAI": "", "GFXFORGE_CACHE": tmp_path}).stdout
    active, after = map(json.loads, lines.splitlines())
    assert (active["ROCM_HOME"], active["PYTORCH_ROCM_ARCH"], active["BUILD_MONAI"]) == (
        f"{prefix}/rocm",
        "gfx942",
        "1",
    )
    assert active["TORCH_EXTENSIONS_DIR"] == f"{tmp_path}/jit/gfx942-emulator-hip7.2.4-torch2.13.0-py3.12"
    assert (after["ROCM_HOME"], after["BUILD_MONAI"]) == (own, "")
    assert not [name for name in after if name.startswith(("PYTORCH_ROCM", "TORCH_EXT", "_GFXFORGE"))]


def test_without_activation_the_users_own_values_hold(monai_prefix):
    seen = json.loads(run("env", "-i", "BUILD_MONAI=0", monai_prefix() / "bin/python", "-c", SHOW).stdout)
    assert (seen["BUILD_MONAI"], seen["PYTORCH_ROCM_ARCH"]) == ("0", "gfx942")
    assert shutil.which("ninja", path=seen["PATH"])


def test_one_prefix_does_not_inherit_the_architecture_of_another(prefix_with):
    outer, inner = (prefix_with("gfx-activation", gfx, gfx=gfx) / "bin/python" for gfx in ("gfx942", "gfx950"))
    nested = f"import subprocess; subprocess.run([{str(inner)!r}, '-c', {SHOW!r}])"
    seen = json.loads(run("env", "-i", outer, "-c", nested).stdout)
    assert seen["PYTORCH_ROCM_ARCH"] == "gfx950"
    assert "/jit/gfx950-" in seen["TORCH_EXTENSIONS_DIR"]
