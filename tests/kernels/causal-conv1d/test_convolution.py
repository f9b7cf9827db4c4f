"""causal-conv1d's kernels against `conv1d` in float64 on the CPU."""

import pytest
import torch
from causal_conv1d import causal_conv1d_fn, causal_conv1d_update
from torch.nn import functional

# The largest error allowed, as a fraction of the reference's largest magnitude.
TOLERANCE = {torch.float32: 2e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}
BATCH, CHANNELS = 2, 8


def name_of(dtype):
    return str(dtype).removeprefix("torch.")


every_input_dtype = pytest.mark.parametrize("dtype", TOLERANCE, ids=name_of)
every_weight_dtype = pytest.mark.parametrize("weight_dtype", TOLERANCE, ids=name_of)
every_width = pytest.mark.parametrize("width", [2, 3, 4])


@pytest.fixture(autouse=True)
def same_inputs_every_run():
    torch.default_generator.manual_seed(0)


def noise(*shape, dtype, channels_last=False):
    values = (2 * torch.rand(shape) - 1).to(dtype)
    return values.mT.contiguous().mT if channels_last else values


def convolve(x, weight, bias, history=None, silu=False):
    padded = functional.pad(x, (weight.shape[1] - 1, 0)) if history is None else torch.cat([history, x], 2)
    result = functional.conv1d(padded, weight[:, None], bias, groups=x.shape[1])
    return functional.silu(result) if silu else result


def assert_near(actual, expected):
    assert actual.is_cuda
    allowed = TOLERANCE[actual.dtype] * expected.abs().max().item()
    torch.testing.assert_close(actual.detach().cpu().double(), expected.detach(), rtol=0, atol=allowed)


def assert_both_passes_match(kernel, reference, *inputs):
    on_gpu = [tensor.cuda().requires_grad_() for tensor in inputs]
    exact = [tensor.double().requires_grad_() for tensor in inputs]
    actual, expected = kernel(*on_gpu), reference(*exact)
    cotangent = torch.empty_like(inputs[0]).copy_(noise(*actual.shape, dtype=actual.dtype))
    found = [actual, *torch.autograd.grad(actual, on_gpu, cotangent.cuda())]
    wanted = [expected, *torch.autograd.grad(expected, exact, cotangent.double())]
    for gradient, its_reference in zip(found, wanted, strict=True):
        assert_near(gradient, its_reference)


# A length that is a multiple of 8 takes the vectorised loads.
@pytest.mark.parametrize(
    ("length", "channels_last", "silu"), [(37, False, False), (72, False, True), (70, True, True), (9, True, False)]
)
@every_width
@every_weight_dtype
@every_input_dtype
def test_forward_and_backward(dtype, weight_dtype, width, length, channels_last, silu):
    assert_both_passes_match(
        lambda *inputs: causal_conv1d_fn(*inputs, activation="silu" if silu else None),
        lambda *inputs: convolve(*inputs, silu=silu),
        noise(BATCH, CHANNELS, length, dtype=dtype, channels_last=channels_last),
        noise(CHANNELS, width, dtype=weight_dtype),
        noise(CHANNELS, dtype=weight_dtype),
    )


@pytest.mark.parametrize("channels_last", [False, True])
@every_input_dtype
def test_a_sequence_of_several_chunks(dtype, channels_last):
    assert_both_passes_match(
        lambda x, weight: causal_conv1d_fn(x, weight, activation="silu"),
        lambda x, weight: convolve(x, weight, None, silu=True),
        noise(1, 72 if channels_last else 3, 1100, dtype=dtype, channels_last=channels_last),
        noise(72 if channels_last else 3, 4, dtype=torch.float32),
    )


@every_width
@every_input_dtype
def test_packed_sequences_do_not_see_each_other(dtype, width):
    lengths = [5, 1, 64]
    index = torch.arange(3, dtype=torch.int32).repeat_interleave(torch.tensor(lengths)).repeat(BATCH, 1).cuda()
    assert_both_passes_match(
        lambda *inputs: causal_conv1d_fn(*inputs, seq_idx=index),
        lambda x, *rest: torch.cat([convolve(part, *rest) for part in x.split(lengths, 2)], 2),
        noise(BATCH, CHANNELS, sum(lengths), dtype=dtype, channels_last=True),
        noise(CHANNELS, width, dtype=torch.float32),
        noise(CHANNELS, dtype=torch.float32),
    )


@every_width
@every_input_dtype
def test_initial_states(dtype, width):
    assert_both_passes_match(
        lambda x, weight, history: causal_conv1d_fn(x, weight, initial_states=history),
        lambda x, weight, history: convolve(x, weight, None, history),
        noise(BATCH, CHANNELS, 21, dtype=dtype, channels_last=True),
        noise(CHANNELS, width, dtype=torch.float32),
        noise(BATCH, CHANNELS, width - 1, dtype=dtype, channels_last=True),
    )


@every_input_dtype
def test_final_states(dtype):
    x = noise(BATCH, CHANNELS, 70, dtype=dtype, channels_last=True)
    _, states = causal_conv1d_fn(x.cuda(), noise(CHANNELS, 4, dtype=dtype).cuda(), return_final_states=True)
    assert_near(states, x[..., -3:].double())


@pytest.mark.parametrize("circular", [False, True])
@every_width
@every_weight_dtype
@every_input_dtype
def test_update(dtype, weight_dtype, width, circular):
    x, state = noise(BATCH, 70, 2, dtype=dtype), noise(BATCH, 70, 5, dtype=dtype)
    weight, bias = noise(70, width, dtype=weight_dtype), noise(70, dtype=weight_dtype)
    # A circular buffer that has taken 8 steps begins at index 3, and after two more at index 0.
    stored = (state.roll(3, 2) if circular else state).cuda()
    steps = torch.full((BATCH,), 8, dtype=torch.int32).cuda() if circular else None
    result = causal_conv1d_update(x.cuda(), stored, weight.cuda(), bias.cuda(), "silu", steps)
    assert_near(result, convolve(x.double(), weight.double(), bias.double(), state[..., 1 - width :].double(), True))
    assert_near(stored, torch.cat([state, x], 2)[..., -5:].double())
