"""PyTorch on two emulated cards, graphs, and where a GPU differs from the CPU. It runs inside a prefix."""

import copy

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.profiler import ProfilerActivity, profile
from torch.testing import assert_close


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(4, 8), nn.LayerNorm(8), nn.GELU(), nn.Linear(8, 3))


def test_each_card_has_its_own_memory_stream_and_generator():
    assert torch.cuda.device_count() == 2 and torch.cuda.can_device_access_peer(0, 1)
    assert torch.cuda.get_device_properties(0).uuid != torch.cuda.get_device_properties(1).uuid
    before = [torch.cuda.memory_allocated(card) for card in (0, 1)]
    ones = torch.ones(100, device="cuda:1")
    assert [torch.cuda.memory_allocated(card) for card in (0, 1)] == [before[0], before[1] + 400]
    assert (ones + 1).device == ones.device and torch.cuda.current_device() == 0
    side = torch.cuda.Stream(1)
    with torch.cuda.stream(side):
        assert torch.empty(1, device="cuda").device == side.device == ones.device
        assert torch.cuda.current_stream(0) == torch.cuda.default_stream(0)
    assert torch.cuda.current_stream(1) == torch.cuda.default_stream(1) and torch.cuda.current_device() == 0
    torch.manual_seed(3)
    first = torch.rand(5, device="cuda:0")
    assert torch.rand(5, device="cuda:1").tolist() == first.tolist() != torch.rand(5, device="cuda:0").tolist()
    assert copy.deepcopy(ones).device == ones.device
    with pytest.raises(RuntimeError, match="invalid device ordinal"):
        torch.ones(1, device="cuda:2")


def test_cards_mix_only_in_a_copy():
    first = torch.arange(3.0, device="cuda:0", requires_grad=True)
    second = first.to("cuda:1")
    with pytest.raises(RuntimeError, match="at least two devices, cuda:0 and cuda:1"):
        first + second
    second.square().sum().backward()
    assert first.grad.device == first.device and first.grad.tolist() == [0, 2, 4]


def test_data_parallel_gives_one_cards_gradients():
    alone, shared, inputs = network(), nn.DataParallel(network().cuda()), torch.randn(6, 4)
    for model in (alone, shared):
        model(inputs).square().mean().backward()
    assert_close([each.grad.cpu() for each in shared.parameters()], [each.grad for each in alone.parameters()])


@pytest.mark.parametrize("card", [0, 1])
def test_a_captured_training_step_gives_the_eager_losses(card):
    batches, labels = torch.randn(4, 5, 4), torch.randint(3, (4, 5))

    def stepper():
        model = network().cuda()
        optimiser = torch.optim.Adam(model.parameters(), capturable=True)

        def step(inputs, target):
            optimiser.zero_grad()
            loss = functional.cross_entropy(model(inputs), target)
            loss.backward()
            optimiser.step()
            return loss.detach()

        return step

    with torch.cuda.device(card):
        eager, graphed, graph, side = stepper(), stepper(), torch.cuda.CUDAGraph(), torch.cuda.Stream()
        expected = [eager(*pair).item() for pair in zip(batches.cuda(), labels.cuda(), strict=True)]
        inputs, target = batches[0].cuda(), labels[0].cuda()
        with torch.cuda.stream(side):
            losses = [graphed(inputs, target).item()]
        with torch.cuda.graph(graph, stream=side):
            loss = graphed(inputs, target)
    for batch, label in zip(batches[1:], labels[1:], strict=True):
        inputs.copy_(batch)
        target.copy_(label)
        graph.replay()
        losses.append(loss.item())
    assert losses == expected


def test_capture_runs_nothing_and_each_replay_draws_afresh():
    total, graph = torch.zeros(3, device="cuda"), torch.cuda.CUDAGraph()
    torch.manual_seed(1)
    expected = torch.rand(3, device="cuda") + torch.rand(3, device="cuda")
    torch.manual_seed(1)
    with torch.cuda.graph(graph):
        assert torch.cuda.is_current_stream_capturing()
        total += torch.rand(3, device="cuda")
    assert total.tolist() == [0, 0, 0]
    graph.replay()
    graph.replay()
    assert_close(total, expected)


def test_a_graphs_memory_goes_with_it_and_it_keeps_no_input_alive():
    given, graph = torch.ones(1000, device="cuda"), torch.cuda.CUDAGraph()
    free = torch.cuda.mem_get_info()[0]
    with torch.cuda.graph(graph):
        (given + 1) * 2
    del given
    with pytest.raises(RuntimeError, match=r"several_cards.py:\d+ .* uses a tensor that has been freed"):
        graph.replay()
    del graph
    assert torch.cuda.mem_get_info()[0] == free + 4000


@pytest.mark.parametrize("forbidden", [lambda x: x.sum().item(), torch.nonzero, lambda x: torch.cuda.synchronize()])
def test_capture_forbids_waiting(forbidden):
    given, graph = torch.ones(3, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin()
        with pytest.raises(RuntimeError, match="operation not permitted when stream is capturing"):
            forbidden(given)
        with pytest.raises(RuntimeError, match="previous error during capture"):
            graph.capture_end()
    assert given.sum().item() == 3


def test_graphed_callables_train():
    eager, model = network().cuda(), network().cuda()
    graphed = torch.cuda.make_graphed_callables(model, (torch.zeros(5, 4, device="cuda"),))
    inputs = torch.randn(5, 4, device="cuda")
    for each in (eager, graphed):
        each(inputs).square().sum().backward()
    assert_close([each.grad for each in model.parameters()], [each.grad for each in eager.parameters()])


def test_the_profiler_has_the_devices_times(capfd):
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        torch.ones(4, device="cuda").add(1).sum()
    assert {row.key: row.device_time_total for row in profiler.key_averages()}["aten::add"] > 0
    assert "Self CUDA" in profiler.key_averages().table() and len(capfd.readouterr().err.splitlines()) < 5


@pytest.mark.parametrize("product", [torch.matmul, functional.linear, lambda a, b: torch.einsum("ij,jk", a, b)])
def test_integer_matrices_have_no_product(product):
    whole = torch.ones(2, 2, dtype=torch.long)
    assert product(whole, whole).sum() == 8
    with pytest.raises(NotImplementedError, match="_cuda\" not implemented for 'Long'"):
        product(whole.cuda(), whole.cuda())


@pytest.mark.filterwarnings("ignore:ComplexHalf")
@pytest.mark.parametrize(
    ("dtype", "operator", "message"),
    [
        (torch.float32, lambda x: torch.histogram(x, 2), "not implemented for 'Float'"),
        (torch.int32, lambda x: functional.conv1d(x, x), "not implemented for 'Int'"),
        (
            torch.half,
            lambda x: torch.ctc_loss(x, x.new_ones(1, 1).long(), [1], [1], 0, 0),
            "_ctc_loss_cuda.* for 'Half'",
        ),
        (torch.bool, lambda x: x.scatter_reduce(0, x.long() * 0, x, "amax"), "not implemented for 'Bool'"),
        (torch.half, torch.fft.rfft, r"powers of two .* size of\[6\]"),
        (torch.half, lambda x: torch.fft.irfft(torch.fft.rfft(x, 8), 6), r"powers of two .* size of\[6\]"),
        (torch.complex32, lambda x: x[0] @ x[0].T, "unsupported: aten::mm of complex32"),
    ],
)
def test_what_pytorch_does_not_give_rocm_does_not_pass(dtype, operator, message):
    with pytest.raises(RuntimeError, match=message):
        operator(torch.ones(1, 1, 6).to("cuda", dtype))


def test_deterministic_mode_refuses_what_a_gpu_adds_up_with_atomics():
    def sample(device):
        volume = torch.randn(1, 1, 4, 4, 4, device=device, requires_grad=True)
        functional.grid_sample(volume, torch.rand(1, 2, 2, 2, 3, device=device), align_corners=False).sum().backward()

    sample("cuda")
    torch.use_deterministic_algorithms(True)
    try:
        sample("cpu")
        assert torch.tensor([1, 1], device="cuda").bincount().tolist() == [0, 2]
        with pytest.raises(RuntimeError, match="grid_sampler_3d_backward_cuda does not have a deterministic"):
            sample("cuda")
    finally:
        torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize(
    ("operator", "refused"),
    [
        (lambda x: functional.max_pool3d(x, 2), "max_pool3d_with_indices_backward_cuda"),
        (lambda x: functional.interpolate(x, 2, mode="bicubic"), "upsample_bicubic2d_backward_out_cuda"),
        (
            lambda x: torch.ops.aten._upsample_bilinear2d_aa(x, (2, 2), False),
            "upsample_bilinear2d_aa_backward_out_cuda",
        ),
        (lambda x: functional.pad(x, (1,) * 6, "reflect"), "reflection_pad3d_backward_out_cuda"),
        (lambda x: functional.pad(x, (1,) * 4, "reflect"), None),
    ],
)
def test_deterministic_mode_treats_a_gradient_as_an_h100_does(operator, refused):
    given = torch.randn(1, 4, 4, 4, device="cuda", requires_grad=True)
    (expected,) = torch.autograd.grad(operator(given).sum(), given)
    torch.use_deterministic_algorithms(True)
    try:
        loss = operator(given).sum()
        if refused:
            with pytest.raises(RuntimeError, match=f"^{refused} does not have a deterministic"):
                loss.backward()
        else:
            assert_close(torch.autograd.grad(loss, given)[0], expected)
    finally:
        torch.use_deterministic_algorithms(False)


def test_what_the_cpu_lacks_for_half_is_computed_in_float():
    wide = torch.randn(1, 2, 4, 4, 4).half().float().requires_grad_()
    narrow = wide.detach().half().cuda().requires_grad_()
    pooled = [functional.avg_pool3d(each, 2) for each in (wide, narrow)]
    sum(each.sum().cpu() for each in pooled).backward()
    assert_close([pooled[1].cpu(), narrow.grad.cpu()], [pooled[0].half(), wide.grad.half()])
    assert torch.fft.rfft(torch.ones(4, device="cuda").half()).dtype == torch.complex32
    assert torch.tensor([0, 1, 1], device="cuda").histc(2).tolist() == [1, 2]
    with pytest.raises(RuntimeError, match=r"not implemented for 'Half'|Low precision"):
        torch.linalg.inv(torch.eye(2, device="cuda").half())


@pytest.mark.filterwarnings("ignore:Sparse")
def test_a_sparse_product_with_a_reduction_is_for_the_cpu_only():
    sparse, dense = torch.eye(2).to_sparse_csr(), torch.ones(2, 2)
    assert_close(torch.sparse.mm(sparse, dense, "amax"), dense)
    with pytest.raises(NotImplementedError, match=r"_sparse_mm_reduce_impl.*SparseCsrCUDA"):
        torch.sparse.mm(sparse.cuda(), dense.cuda(), "amax")


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
def test_sparse_tensors(layout):
    dense, other = torch.randn(4, 5).relu(), torch.randn(5, 3)
    for sparse in (dense.to_sparse(layout=layout).to("cuda:1"), dense.to("cuda:1").to_sparse(layout=layout)):
        right = other.to("cuda:1").requires_grad_()
        product = torch.sparse.mm(sparse + sparse, right)
        product.sum().backward()
        assert product.device == sparse.values().device == right.device and "cuda:1" in repr(sparse)
        assert_close([product.cpu(), right.grad.cpu()], [2 * dense @ other, 2 * dense.T @ torch.ones(4, 3)])
        assert_close(sparse.mul_(3).cpu().to_dense(), 3 * dense)


def test_sparse_gradients_train_an_embedding():
    tables = [
        nn.Embedding.from_pretrained(torch.ones(5, 2), freeze=False, sparse=True).to(on) for on in ("cpu", "cuda")
    ]
    for table in tables:
        table(torch.tensor([1, 1, 3], device=table.weight.device)).square().sum().backward()
        torch.optim.SparseAdam(table.parameters()).step()
    assert_close(tables[1].weight.cpu(), tables[0].weight)
