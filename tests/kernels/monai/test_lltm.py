"""The LLTM recurrent cell."""

import pytest
import torch
from comparing import (
    DOUBLE,
    FLOAT,
    MIXED_TOLERANCE,
    TOLERANCE,
    assert_gradients_match,
    assert_matches,
    dtypes,
    leaves,
    noise,
    upstream_fault,
)
from monai.networks.layers.simplelayers import LLTMFunction

BATCH, FEATURES = 3, 5


def cell(x, weights, bias, hidden, state):
    input_gate, output_gate, candidate = (torch.cat([hidden, x], 1) @ weights.T + bias).chunk(3, 1)
    state = state + torch.nn.functional.elu(candidate) * input_gate.sigmoid()
    return state.tanh() * output_gate.sigmoid(), state


def check(size, dtype, tolerance):
    weights = noise(3 * size, FEATURES + size, dtype=dtype) * 3 / (FEATURES + size) ** 0.5
    bias, hidden, state = (noise(*shape, dtype=dtype) for shape in [(1, 3 * size), (BATCH, size), (BATCH, size)])
    inputs, exact = leaves(noise(BATCH, FEATURES, dtype=dtype), weights, bias, hidden, state)
    actual, expected = torch.stack(LLTMFunction.apply(*inputs)), torch.stack(cell(*exact))
    assert_matches(actual, expected, tolerance)
    assert_gradients_match(actual, inputs, expected, exact, tolerance)


@dtypes(FLOAT, DOUBLE)
@pytest.mark.parametrize("size", [1, 67, 1031])
def test_forward_and_backward(size, dtype):
    check(size, dtype, MIXED_TOLERANCE[dtype])


@upstream_fault("lltm_cuda.cu's elu calls fmaxf and fminf, which round a double to float")
def test_double_keeps_its_precision():
    check(67, DOUBLE, TOLERANCE[DOUBLE])
