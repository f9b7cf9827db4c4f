"""mamba-ssm's scans against their recurrences, step by step in float64 on the CPU."""

import itertools
import os

import pytest
import torch
from torch.nn import functional

# One configuration of each Triton kernel, where it would otherwise time dozens.
os.environ.setdefault("MAMBA_DETERMINISTIC", "1")

from mamba_ssm import Mamba, selective_scan_fn
from mamba_ssm.ops.triton.ssd_combined import mamba_chunk_scan_combined
from mamba_ssm.utils.generation import InferenceParams

# The largest error allowed, as a fraction of the reference's largest magnitude.
TOLERANCE = {torch.float32: 2e-4, torch.float16: 5e-3, torch.bfloat16: 4e-2}
BATCH, CHANNELS, STATES = 2, 2, 3

every_dtype = pytest.mark.parametrize("dtype", TOLERANCE, ids=str)
real_and_complex = pytest.mark.parametrize("weight_dtype", [torch.float32, torch.complex64], ids=str)


@pytest.fixture(autouse=True)
def same_inputs_every_run():
    torch.manual_seed(0)


def widened(tensor):
    return tensor.detach().cpu().to(torch.complex128 if tensor.is_complex() else torch.float64)


def assert_near(actual, expected, tolerance):
    assert actual.is_cuda
    allowed = tolerance * expected.abs().max().item()
    torch.testing.assert_close(widened(actual), widened(expected), rtol=0, atol=allowed)


def assert_both_passes_match(kernel, reference, inputs, tolerance):
    on_gpu = {name: tensor.cuda().requires_grad_() for name, tensor in inputs.items()}
    exact = {name: widened(tensor).requires_grad_() for name, tensor in inputs.items()}
    actual, expected = kernel(**on_gpu), reference(**exact)
    cotangent = torch.randn(actual.shape).to(actual.dtype)
    found = [actual, *torch.autograd.grad(actual, [*on_gpu.values()], cotangent.cuda())]
    wanted = [expected, *torch.autograd.grad(expected, [*exact.values()], cotangent.double())]
    for result, its_reference in zip(found, wanted, strict=True):
        assert_near(result, its_reference, tolerance)


def states(decays, inputs):
    """Each state is the one before, decayed, plus its input. Time is the first axis."""
    steps = itertools.accumulate(zip(decays, inputs, strict=True), lambda x, step: step[0] * x + step[1], initial=0)
    return torch.stack(list(steps)[1:])


def recurrence(softplus, u, delta, **given):
    a, z = given["A"], given.get("z")
    delta = delta + given["delta_bias"][:, None]
    delta = (functional.softplus(delta) if softplus else delta).permute(2, 0, 1)[..., None]

    def by_time(matrix):
        if matrix.dim() == 2:
            return matrix
        whole = torch.complex(matrix[..., 0::2], matrix[..., 1::2]) if a.is_complex() else matrix
        return whole.permute(2, 0, 1)[:, :, None]

    x = states((delta * a).exp(), delta * by_time(given["B"]) * u.permute(2, 0, 1)[..., None])
    y = (x * by_time(given["C"])).sum(3).permute(1, 2, 0)
    y = (2 * y.real if a.is_complex() else y) + given["D"][:, None] * u
    return y if z is None else y * functional.silu(z)


def check_scan(dtype, weight_dtype, length, varying="BC", gated=True, softplus=True):
    inputs = {
        "u": torch.randn(BATCH, CHANNELS, length).to(dtype),
        "delta": (0.5 * torch.rand(BATCH, CHANNELS, length)).to(dtype),
        # The first state decays so slowly that every lane and chunk hears of those before it.
        "A": -torch.rand(CHANNELS, STATES, dtype=weight_dtype) * torch.tensor([0.004, 0.1, 1]),
        "D": torch.randn(CHANNELS),
        "delta_bias": 0.5 * torch.rand(CHANNELS),
    }
    for name in "BC":
        for_each_step = torch.randn(BATCH, STATES, length * (1 + weight_dtype.is_complex)).to(dtype)
        inputs[name] = for_each_step if name in varying else torch.randn(CHANNELS, STATES, dtype=weight_dtype)
    if gated:
        inputs["z"] = torch.randn(BATCH, CHANNELS, length).to(dtype)
    assert_both_passes_match(
        lambda **given: selective_scan_fn(**given, delta_softplus=softplus),
        lambda **given: recurrence(softplus, **given),
        inputs,
        TOLERANCE[dtype],
    )


# Each of the four shapes of workgroup, with a length that fills it and one that does not, and two chunks.
@pytest.mark.parametrize("length", [37, 256, 300, 512, 700, 1024, 1100, 2048, 2100])
@real_and_complex
@every_dtype
def test_selective_scan(request, dtype, weight_dtype, length):
    if (
        weight_dtype.is_complex
        and length > 1024
        and torch.cuda.get_device_properties(0).shared_memory_per_block == 65536
    ):
        reason = "the backward pass needs more than 64 KiB of LDS"
        request.applymarker(pytest.mark.xfail(reason=reason, raises=RuntimeError, strict=True))
    check_scan(dtype, weight_dtype, length)


@pytest.mark.parametrize("softplus", [False, True])
@pytest.mark.parametrize("gated", [False, True])
@pytest.mark.parametrize("varying", ["neither", "B", "C", "BC"])
@real_and_complex
def test_its_options(weight_dtype, varying, gated, softplus):
    check_scan(torch.float32, weight_dtype, 150, varying, gated, softplus)


def test_a_block_gives_the_same_for_a_sequence_as_for_its_tokens_in_turn():
    block, tokens = Mamba(16, layer_idx=0, use_fast_path=False).cuda(), torch.randn(BATCH, 12, 16).cuda()
    cache, in_turn = InferenceParams(12, BATCH), []
    with torch.no_grad():
        for piece in (tokens[:, :9], *tokens[:, 9:].split(1, 1)):
            in_turn.append(block(piece, cache))
            cache.seqlen_offset += piece.shape[1]
        assert_near(torch.cat(in_turn, 1), block(tokens), TOLERANCE[torch.float32])


@pytest.mark.slow
@pytest.mark.no_kernel  # Triton's are not the extension's
def test_the_chunked_scan_of_mamba_2_in_triton():
    def reference(x, dt, **given):
        step, b, c = dt.transpose(0, 1)[..., None, None], *(given[name].transpose(0, 1)[..., None, :] for name in "BC")
        decays = (step * given["A"][:, None, None]).exp()
        return (states(decays, step * b * x.transpose(0, 1)[..., None]) * c).sum(4).transpose(0, 1)

    inputs = {"x": torch.randn(1, 80, 2, 16), "dt": 0.2 * torch.rand(1, 80, 2), "A": -torch.rand(2)}
    inputs |= {name: torch.randn(1, 80, 1, 16) for name in "BC"}
    # Triton's float products keep ten bits of each factor on gfx942.
    assert_both_passes_match(lambda **given: mamba_chunk_scan_combined(**given, chunk_size=32), reference, inputs, 1e-2)
