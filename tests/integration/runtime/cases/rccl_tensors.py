"""RCCL on PyTorch's tensors, as an extension would call it. It runs inside a prefix."""

import sys
from ctypes import CDLL, c_size_t, c_void_p

import torch

FLOAT, SUM = 7, 0


def test_an_operator_waits_for_the_collective():
    rccl, communicators = CDLL(f"{sys.prefix}/lib/librccl.so.1"), (c_void_p * 2)()
    assert rccl.ncclCommInitAll(communicators, 2, None) == 0
    values = [torch.arange(100_000.0, device=f"cuda:{card}") + card for card in (0, 1)]
    assert rccl.ncclGroupStart() == 0
    for tensor, communicator in zip(values, communicators, strict=True):
        data, count = c_void_p(tensor.data_ptr()), c_size_t(len(tensor))
        assert rccl.ncclAllReduce(data, data, count, FLOAT, SUM, c_void_p(communicator), None) == 0
    assert rccl.ncclGroupEnd() == 0
    torch.cuda.current_stream(0).query()  # a busy stream is no error
    assert [(tensor[-1] + 1).item() for tensor in values] == [200_000, 200_000]
    assert [rccl.ncclCommDestroy(c_void_p(communicator)) for communicator in communicators] == [0, 0]
