"""Operators that PyTorch's layers call only for `cuda` tensors, and that have no CPU kernel to run instead."""

from functools import cache

import torch
from torch import Tensor


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


def _lstm_cell(
    inputs: Tensor, hidden: Tensor, cell: Tensor, input_bias: Tensor | None = None, hidden_bias: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    entry, forget, candidate, output = (_biased(inputs, input_bias) + _biased(hidden, hidden_bias)).chunk(4, 1)
    cell = forget.sigmoid() * cell + entry.sigmoid() * candidate.tanh()
    return output.sigmoid() * cell.tanh(), cell, cell.new_empty(0)


def _gru_cell(
    inputs: Tensor, hidden: Tensor, state: Tensor, input_bias: Tensor | None = None, hidden_bias: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    input_reset, input_update, input_new = _biased(inputs, input_bias).chunk(3, 1)
    hidden_reset, hidden_update, hidden_new = _biased(hidden, hidden_bias).chunk(3, 1)
    new = (input_new + (input_reset + hidden_reset).sigmoid() * hidden_new).tanh()
    return new + (input_update + hidden_update).sigmoid() * (state - new), state.new_empty(0)


def _by_channel(values: Tensor, inputs: Tensor) -> Tensor:
    return values.view(-1, *[1] * (inputs.dim() - 2))


def _other_axes(inputs: Tensor) -> list[int]:
    return [0, *range(2, inputs.dim())]


def _wide(inputs: Tensor) -> Tensor:
    return inputs.to(torch.promote_types(inputs.dtype, torch.float32))


def _norm_stats(inputs: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    variance, mean = torch.var_mean(_wide(inputs), _other_axes(inputs), correction=0)
    return mean, (variance + epsilon).rsqrt()


def _norm_gather_stats(
    _inputs: Tensor,
    means: Tensor,
    inverse_deviations: Tensor,
    running_mean: Tensor | None,
    running_variance: Tensor | None,
    momentum: float,
    epsilon: float,
    counts: Tensor,
) -> tuple[Tensor, Tensor]:
    """From a row of statistics for each rank."""
    weights = counts.to(means.dtype).view(-1, 1)
    total = weights.sum()
    mean = (means * weights).sum(0) / total
    spreads = torch.where(weights > 0, inverse_deviations**-2 - epsilon + (means - mean) ** 2, 0)
    squares = (spreads * weights).sum(0)
    for running, now in ((running_mean, mean), (running_variance, squares / (total - 1))):
        if running is not None:
            running.data.lerp_(now.to(running.dtype), momentum)
    return mean, (squares / total + epsilon).rsqrt()


def _norm_apply(
    inputs: Tensor, weight: Tensor | None, bias: Tensor | None, mean: Tensor, inverse_deviation: Tensor, _epsilon: float
) -> Tensor:
    scale = inverse_deviation if weight is None else inverse_deviation * weight
    outputs = (inputs - _by_channel(mean, inputs)) * _by_channel(scale, inputs)
    return _biased(outputs, None if bias is None else _by_channel(bias, inputs)).to(inputs.dtype)


def _norm_gradient_sums(
    gradient: Tensor, inputs: Tensor, mean: Tensor, inverse_deviation: Tensor, weight: Tensor | None, *_wanted: bool
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    plain = _wide(gradient).sum(_other_axes(inputs))
    centred = (gradient * (inputs - _by_channel(mean, inputs))).sum(_other_axes(inputs))
    dtype = mean.dtype if weight is None else weight.dtype
    return plain, centred, (centred * inverse_deviation).to(dtype), plain.to(dtype, copy=True)


def _norm_gradient(
    gradient: Tensor,
    inputs: Tensor,
    mean: Tensor,
    inverse_deviation: Tensor,
    weight: Tensor | None,
    plain: Tensor,
    centred: Tensor,
    counts: Tensor,
) -> Tensor:
    total = counts.sum()
    along = (inputs - _by_channel(mean, inputs)) * _by_channel(centred * inverse_deviation**2 / total, inputs)
    scale = inverse_deviation if weight is None else inverse_deviation * weight
    return ((gradient - _by_channel(plain / total, inputs) - along) * _by_channel(scale, inputs)).to(inputs.dtype)


@cache  # the kernels last as long as the library object
def register() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")
    # Above autograd too, which then differentiates the parts: the workspace of the fused backward stays empty.
    for key in ("AutogradCUDA", "CUDA"):
        library.impl("_thnn_fused_lstm_cell", _lstm_cell, key)
        library.impl("_thnn_fused_gru_cell", _gru_cell, key)
    # The steps of SyncBatchNorm.
    library.impl("batch_norm_stats", _norm_stats, "CUDA")
    library.impl("batch_norm_gather_stats_with_counts", _norm_gather_stats, "CUDA")
    library.impl("batch_norm_elemt", _norm_apply, "CUDA")
    library.impl("batch_norm_backward_reduce", _norm_gradient_sums, "CUDA")
    library.impl("batch_norm_backward_elemt", _norm_gradient, "CUDA")
    return library
