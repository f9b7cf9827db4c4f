"""`gfxforge emulate`"""

import pytest

from support.cards import NOT_EMULATED
from support.commands import gfxforge

PROGRAM = r"""
#include <hip/hip_runtime.h>
__global__ void answer(int *out) { *out = 42; }
int main() {
    int *out;
    (void)hipMallocManaged(&out, sizeof *out);
    answer<<<1, 1>>>(out);
    (void)hipDeviceSynchronize();
    return *out;
}
"""


def test_it_compiles_runs_and_returns_the_status(tmp_path):
    (tmp_path / "answer.hip").write_text(PROGRAM)
    script = 'hipcc answer.hip -o answer && python -c "import torch; print(torch.cuda.get_device_name())" && ./answer'
    masked = {"CUDA_VISIBLE_DEVICES": "3"}
    done = gfxforge("emulate", "--gfx", "MI300X", "--", "sh", "-c", script, cwd=tmp_path, env=masked, status=42)
    assert done.stdout == "gfxforge emulated gfx942\n"


@pytest.mark.parametrize(
    ("options", "card"), [([], "gfx942:sramecc+:xnack-"), (["--gfx", "gfx950:xnack+"], "gfx950:sramecc+:xnack+")]
)
def test_the_card_is_the_prefixs_unless_one_is_named(torch_prefix, api_program, options, card):
    assert card in gfxforge("emulate", "--prefix", torch_prefix, *options, "--", api_program, "describe").stdout


def test_arguments_reach_the_command_as_they_are(torch_prefix):
    words = ["--gfx", "$HOME", "a b", "--", "--help"]
    assert gfxforge("emulate", "--prefix", torch_prefix, "--", "printf", "%s|", *words).stdout == "|".join(words) + "|"
    gfxforge("emulate", "--prefix", torch_prefix, "--", "sh", "-c", "kill -9 $$", status=137)


def test_bad_input(toolkit_prefix, tmp_path):
    (tmp_path / "matrix.yaml").write_text(NOT_EMULATED)
    for arguments, cause in [
        (["--gfx", "gfx1030", "--", "true"], "gfx1030 is not emulated"),
        (["--gfx", "gfx9422", "--", "true"], "Did you mean gfx942"),
        (["--gfx", "gfx90a,gfx942", "--", "true"], "exactly one architecture"),
        (["--prefix", toolkit_prefix, "--", "true"], "exactly one architecture"),
        (["--prefix", tmp_path, "--", "true"], "does not have the emulator"),
        (["--prefix", tmp_path / "absent", "--", "true"], "there is no environment"),
        (["--gfx", "gfx942", "--prefix", toolkit_prefix, "--", "no-such-program"], "cannot run no-such-program"),
    ]:
        assert cause in gfxforge("emulate", *arguments, cwd=tmp_path, status=2).stderr


@pytest.mark.full
def test_nvcc_compiles_for_the_card(toolkit_prefix, tmp_path):
    (tmp_path / "answer.cu").write_text(PROGRAM.replace("#include <hip/hip_runtime.h>", "").replace("hip", "cuda"))
    script = ["sh", "-c", "nvcc answer.cu -o answer && ./answer"]
    gfxforge("emulate", "--gfx", "gfx90a", "--prefix", toolkit_prefix, "--", *script, cwd=tmp_path, status=42)
