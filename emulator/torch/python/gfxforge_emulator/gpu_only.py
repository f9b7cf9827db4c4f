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


@cache  # the kernels last as long as the library object
def register() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")
    # Above autograd too, which then differentiates the parts: the workspace of the fused backward stays empty.
    for key in ("AutogradCUDA", "CUDA"):
        library.impl("_thnn_fused_lstm_cell", _lstm_cell, key)
        library.impl("_thnn_fused_gru_cell", _gru_cell, key)
    return library
