"""`torch.compile` against eager PyTorch. It runs inside a prefix that has Triton."""

import copy

import torch
from torch import nn
from torch._inductor.utils import run_and_get_code
from torch.testing import assert_close


def test_a_fused_softmax_is_a_triton_kernel():
    def function(scores):
        return (scores * 2 + 1).softmax(1)

    scores = torch.randn(8, 200, device="cuda")
    result, (code,) = run_and_get_code(torch.compile(function, fullgraph=True), scores)
    assert "@triton.jit" in code
    assert_close(result, function(scores))


def test_a_networks_gradients():
    eager = nn.Sequential(nn.Linear(24, 40), nn.GELU(), nn.LayerNorm(40), nn.Linear(40, 3)).cuda()
    compiled = torch.compile(copy.deepcopy(eager), fullgraph=True)
    inputs, labels = torch.randn(10, 24, device="cuda"), torch.randint(0, 3, (10,), device="cuda")
    for network in (eager, compiled):
        nn.functional.cross_entropy(network(inputs), labels).backward()
    assert_close([weight.grad for weight in compiled.parameters()], [weight.grad for weight in eager.parameters()])
