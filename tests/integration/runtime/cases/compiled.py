"""`torch.compile` against eager PyTorch. It runs inside a prefix that has Triton."""

import copy

import pytest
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


def test_reduce_overhead_replays_graphs():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1)).cuda()
    compiled, outputs = torch.compile(model, mode="reduce-overhead"), []
    for inputs in torch.randn(4, 5, 4, device="cuda"):
        expected = torch.autograd.grad(model(inputs).sum(), list(model.parameters()))
        outputs.append(compiled(inputs))
        torch.testing.assert_close(torch.autograd.grad(outputs[-1].sum(), list(model.parameters())), expected)
    assert torch._inductor.cudagraph_trees.get_manager(0).current_node.graph.raw_cuda_graph_exec()
    with pytest.raises(RuntimeError, match="overwritten by a subsequent run"):
        outputs[0].sum()
