"""Ordinary PyTorch on the emulated `cuda` device, against the CPU. It runs inside a prefix."""

import copy
import io
import os

import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


def test_it_looks_like_rocm_and_says_that_it_is_emulated():
    assert torch.cuda.is_available() and torch.cuda.device_count() == 1
    assert torch.version.hip.startswith("7.2.") and torch.version.cuda is None
    assert torch.backends.cuda.is_built() and torch.accelerator.current_accelerator().type == "cuda"
    properties = torch.cuda.get_device_properties(0)
    assert properties.name == "gfxforge emulated gfx942"
    assert (properties.gcnArchName, properties.warp_size) == ("gfx942:sramecc+:xnack-", 64)
    assert torch.cuda.get_device_capability() == (9, 4) and torch.cuda.get_arch_list() == ["gfx942"]


def test_there_is_no_second_device():
    with pytest.raises(RuntimeError, match="invalid device ordinal"):
        torch.ones(2, device="cuda:1")
    with pytest.raises(RuntimeError, match="invalid device ordinal"):
        torch.cuda.set_device(1)
    assert torch.ones(2, device="cuda:0").sum().item() == 2


def test_moving_copies():
    host = torch.arange(6.0)
    device = host.cuda()
    host += 1
    device.cpu().add_(5)
    assert device.tolist() == [0, 1, 2, 3, 4, 5] and device.device == torch.device("cuda:0")
    assert host.copy_(device) is host and host.device.type == "cpu" and host[5] == 5
    assert str(device[:2]) == "tensor([0., 1.], device='cuda:0')"
    with pytest.raises(TypeError, match="cuda:0"):
        device.numpy()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_fresh_memory_is_poison(dtype):
    assert torch.empty(70, dtype=dtype, device="cuda").isnan().all()
    assert torch.empty_like(torch.ones(70, dtype=dtype, device="cuda")).isnan().all()


MIXED = {
    "add": lambda host, device: host + device,
    "add_": lambda host, device: host.add_(device),
    "scalar_add_": lambda host, device: host.sum().add_(device.sum()),
    "mm": lambda host, device: device @ host,
    "cat": lambda host, device: torch.cat([device, host]),
    "stack": lambda host, device: torch.stack([host, device]),
    "out": lambda host, device: torch.sin(device, out=host),
    "where": lambda host, device: torch.where(host > 0, device, device),
    "conv": lambda host, device: torch.conv1d(host[None], device[..., None]),
    "linear": lambda host, device: nn.functional.linear(host, device),
    "index": lambda host, device: host[device.long()],
    "gather": lambda host, device: device.gather(0, host.long()),
    "foreach": lambda host, device: torch._foreach_add_([device], [host]),
}


@pytest.mark.parametrize("name", MIXED)
def test_mixing_devices_fails(name):
    MIXED[name](torch.eye(3, device="cuda"), torch.eye(3, device="cuda"))
    with pytest.raises(RuntimeError, match=r"same device|should be the same"):
        MIXED[name](torch.eye(3), torch.eye(3, device="cuda"))


def test_scalars_and_indices_may_stay_on_the_host():
    values = torch.arange(4.0, device="cuda")
    assert (torch.tensor(2.0) * values).tolist() == [0, 2, 4, 6]
    values[torch.tensor([0, 3])] = 9
    values[1] = torch.tensor(7.0)
    assert values[torch.tensor([3, 1])].tolist() == [9, 7] and values[[2]].is_cuda


def edit_views(x):
    x[:, 1].mul_(2)
    x.t()[0] = 5
    x.diagonal().add_(1)
    x.unfold(1, 2, 2)[..., 0].neg_()
    x.view(-1)[x.view(-1) > 8] = 0
    x.view(torch.int32)[0, 0] = 0
    torch.view_as_complex(x.view(-1, 2)).conj().imag.add_(1)
    return x.transpose_(0, 1).unsqueeze_(0)


def resize(x):
    alias = x[0]
    x.resize_(40)[12:] = 1
    return torch.cat([x, alias.add_(1), torch.cumsum(x, 0, out=x.new_empty(0))])


def grow_output_under_a_view(x):
    alias = x[0]
    torch.arange(50.0, out=x.resize_(0))
    return alias


OPERATIONS = {
    "views": edit_views,
    "resize": resize,
    "grown_output": grow_output_under_a_view,
    "set": lambda x: torch.cat(
        [x.new_empty(0).set_(x.untyped_storage(), 2, (3,)), x.clone().set_().resize_(2).zero_()]
    ),
    "huge_expand": lambda x: x[0, :1].expand(2**31)[-3:] + 1,
    "factories": lambda x: torch.eye(3, device=x.device) + torch.linspace(0, 1, 3, device=x.device) + x.new_ones(3),
    "indices": lambda x: torch.tril_indices(3, 3, device=x.device),
    "several_results": lambda x: (*x.sort(descending=True), *x.max(0), *x.unique(return_counts=True), x.nonzero()),
    "linalg": lambda x: (torch.linalg.svdvals(x), torch.linalg.inv(x[:, :3] + torch.eye(3, device=x.device))),
    "fft": lambda x: torch.fft.ifft2(torch.fft.fft2(x).conj()),
    "einsum": lambda x: torch.einsum("ij,kj->ik", x, x),
    "half_softmax": lambda x: x.half().softmax(1, dtype=torch.float32),
    "interpolate": lambda x: nn.functional.interpolate(x[None, None], scale_factor=1.5, mode="bicubic"),
    "channels_last": lambda x: x.view(1, 3, 2, 2).contiguous(memory_format=torch.channels_last).exp(),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_operators_match_the_cpu(name):
    expected, actual = (OPERATIONS[name](torch.arange(12.0, device=on).reshape(3, 4)) for on in ("cpu", "cuda"))
    assert_close(actual, expected, check_device=False, check_stride=True)
    assert all(result.is_cuda for result in (actual if isinstance(actual, tuple) else [actual]))


def test_overlapping_output_is_refused():
    x = torch.arange(8.0, device="cuda")
    with pytest.raises(RuntimeError, match="single memory location"):
        x[1:].add_(x[:-1])


LAYERS = {
    "conv": (
        lambda: nn.Sequential(nn.Conv3d(2, 4, 3), nn.BatchNorm3d(4), nn.PReLU(), nn.MaxPool3d(2)),
        (2, 2, 6, 6, 6),
    ),
    "depthwise": (lambda: nn.Sequential(nn.Conv2d(4, 4, 3, groups=4), nn.ConvTranspose2d(4, 2, 2)), (2, 4, 6, 6)),
    "norms": (
        lambda: nn.Sequential(nn.InstanceNorm1d(4), nn.GroupNorm(2, 4), nn.LayerNorm(5), nn.RMSNorm(5)),
        (2, 4, 5),
    ),
    "transformer": (lambda: nn.TransformerEncoderLayer(8, 2, 16, dropout=0), (5, 2, 8)),
    "lstm": (lambda: nn.LSTM(3, 4, 2, bidirectional=True), (5, 2, 3)),
    "gru": (lambda: nn.GRU(3, 4), (5, 2, 3)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_training_matches_the_cpu(name):
    torch.manual_seed(0)
    make, shape = LAYERS[name]
    host, batch = make().double(), torch.randn(shape, dtype=torch.float64)
    device = copy.deepcopy(host).cuda()
    for model, data in ((host, batch), (device, batch.cuda())):
        optimizer = torch.optim.AdamW(model.parameters(), eps=1e-3)
        for _ in range(2):
            optimizer.zero_grad()
            output = model(data)
            (output[0] if isinstance(output, tuple) else output).sin().sum().backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
    assert all(parameter.grad.is_cuda for parameter in device.parameters())
    assert_close(device.state_dict(), host.state_dict(), check_device=False)


def test_layers_that_ask_for_a_fast_path():
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), 1).eval()
    words, padding, targets = torch.randn(1, 3, 4), torch.tensor([[False, False, True]]), torch.tensor([[1]])

    @torch.no_grad()
    def loss(on):
        scores = encoder.to(on)(words.to(on), src_key_padding_mask=padding.to(on)).log_softmax(2)
        return nn.functional.ctc_loss(scores.transpose(0, 1), targets.to(on), torch.tensor([2]), torch.tensor([1]))

    assert_close(loss("cuda").cpu(), loss("cpu"))


def test_data_parallel_on_the_one_device():
    layer, batch = nn.Linear(2, 2).cuda(), torch.ones(3, 2)
    assert_close(nn.DataParallel(layer)(batch), layer(batch.cuda()))


def test_gradients_of_every_order_and_across_devices():
    x = torch.rand(3, dtype=torch.float64, device="cuda", requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: (x.cpu().exp().cuda() * x).cumsum(0), x, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(lambda x: x.sin() * x, x)
    saved = x.exp()
    saved[0].zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        saved.sum().backward()


def test_mixed_precision():
    model, scaler = nn.Linear(4, 3).cuda(), torch.amp.GradScaler(init_scale=8)
    optimizer, before = torch.optim.SGD(model.parameters(), 0.1), model.weight.clone()
    with torch.autocast("cuda"):
        logits = model(torch.ones(2, 4, device="cuda"))
        loss = -logits.log_softmax(1)[:, 0].mean()
    assert (logits.dtype, loss.dtype) == (torch.float16, torch.float32)
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    assert (model.weight[0] > before[0]).all()


def draw(**options):
    noise = torch.randn(50, device="cuda", **options)
    return torch.cat([noise, torch.randperm(50, device="cuda", **options)])


def test_the_device_has_a_generator_of_its_own():
    torch.manual_seed(1)
    host_state, state = torch.get_rng_state(), torch.cuda.get_rng_state()
    first, kept = draw(), nn.functional.dropout(torch.ones(99, device="cuda"))
    assert torch.equal(torch.get_rng_state(), host_state) and not torch.equal(first, draw())
    torch.cuda.set_rng_state(state)
    assert torch.equal(draw(), first) and torch.equal(nn.functional.dropout(torch.ones(99, device="cuda")), kept)
    assert torch.equal(draw(generator=torch.Generator("cuda").manual_seed(1)), first)
    assert not torch.equal(draw(generator=torch.Generator("cuda").manual_seed(2)), first)
    with pytest.raises(RuntimeError, match="'cuda' device type for generator"):
        draw(generator=torch.Generator())


def test_successive_draws_are_independent():
    torch.manual_seed(0)
    values = torch.cat([torch.rand(1, device="cuda") for _ in range(2000)])
    assert abs(values.mean() - 0.5) < 0.03 and abs(torch.corrcoef(torch.stack([values[1:], values[:-1]]))[0, 1]) < 0.1


def test_checkpointing_replays_dropout():
    x = torch.ones(99, device="cuda", requires_grad=True)
    y = checkpoint(nn.functional.dropout, x, use_reentrant=False)
    y.sum().backward()
    assert torch.equal(x.grad, y)


def test_streams_and_events():
    side, start, end = torch.cuda.Stream(priority=-1), torch.cuda.Event(True), torch.cuda.Event(True)
    assert side != torch.cuda.current_stream() == torch.cuda.default_stream() and side.priority == -1
    start.record()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        assert torch.cuda.current_stream() == side == torch.cuda.ExternalStream(side.cuda_stream)
        x = torch.ones(9, device="cuda", requires_grad=True)
        x.square().sum().backward()
        x.record_stream(side)
        end.record()
    assert torch.cuda.current_stream() == torch.cuda.default_stream()
    end.synchronize()
    side.synchronize()
    torch.cuda.synchronize()
    assert end.query() and side.query() and start.elapsed_time(end) > 0 and x.grad.sum() == 18


def test_save_and_load_keep_the_device_and_the_sharing():
    base, file = torch.arange(6.0, device="cuda"), io.BytesIO()
    torch.save([base, base[2:]], file)
    for whole, part in (torch.load(io.BytesIO(file.getvalue())), copy.deepcopy([base, base[2:]])):
        part.zero_()
        assert whole.is_cuda and whole.tolist() == [0, 1, 0, 0, 0, 0]
    assert torch.load(io.BytesIO(file.getvalue()), map_location="cpu")[0].numpy().sum() == 15
    assert base.untyped_storage().resize_(64).nbytes() == 64 and base.sum() == 15


def test_legacy_tensor_types():
    assert torch.ones(2).type(torch.cuda.DoubleTensor).type() == "torch.cuda.DoubleTensor"
    assert torch.ones(2, device="cuda").new([1, 2]).is_cuda


def test_pinned_memory_and_loaders():
    loader = torch.utils.data.DataLoader(torch.arange(4.0), batch_size=4, pin_memory=True)
    (batch,) = loader
    assert batch.is_pinned() and not torch.ones(1).is_pinned()
    back = batch.cuda(non_blocking=True).to("cpu", non_blocking=True)
    torch.cuda.synchronize()
    assert back.tolist() == [0, 1, 2, 3]


def test_memory_is_counted_and_limited():
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    torch.empty(1000, device="cuda")
    assert (torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated()) == (before, before + 4000)
    assert "Allocated memory" in torch.cuda.memory_summary()
    with pytest.raises(torch.OutOfMemoryError):
        torch.empty(torch.cuda.mem_get_info()[1], device="cuda")
    torch.cuda.empty_cache()


def test_an_operator_without_a_gpu_kernel_does_not_fall_back():
    library = torch.library.Library("cpu_only", "DEF")
    library.define("twice(Tensor x) -> Tensor")
    library.impl("twice", lambda x: 2 * x, "CPU")
    assert torch.ops.cpu_only.twice(torch.ones(1)) == 2
    with pytest.raises(NotImplementedError, match="no GPU kernel"):
        torch.ops.cpu_only.twice(torch.ones(1, device="cuda"))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_cannot_use_the_device():
    torch.cuda.init()
    if (child := os.fork()) == 0:
        try:
            torch.ones(1).cuda()
        except RuntimeError as error:
            os._exit(0 if "forked subprocess" in str(error) else 2)
        os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


def test_torchscript_assigns_through_a_mask():
    script = torch.jit.CompilationUnit("def at_least_one(x):\n  x[x < 1] = 1\n  return x\n")
    assert script.at_least_one(torch.tensor([0.0, 3.0], device="cuda")).tolist() == [1, 3]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_dynamo_traces(device):
    values = torch.arange(4.0, device=device)
    assert torch.compile(lambda x: x * 2 + 1, backend="eager", fullgraph=True)(values).tolist() == [1, 3, 5, 7]


def test_data_parallel_over_gloo(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    try:
        model = nn.parallel.DistributedDataParallel(nn.Linear(2, 1).cuda(), device_ids=[0])
        model(torch.tensor([[2.0, 3.0]], device="cuda")).sum().backward()
    finally:
        torch.distributed.destroy_process_group()
    assert model.module.weight.grad.tolist() == [[2, 3]]


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_the_old_tensor_types():
    made = torch.cuda.IntTensor(2, 3).zero_()
    assert (made.device.type, made.dtype, made.shape, made.new(4).is_cuda) == ("cuda", torch.int32, (2, 3), True)
    assert torch.cuda.FloatTensor([[1, 2]]).tolist() == [[1.0, 2.0]] and torch.cuda.LongTensor().shape == (0,)
    assert torch.cuda.HalfTensor(made.size()).shape == (2, 3)
    assert isinstance(made, torch.cuda.IntTensor) and not isinstance(made.cpu(), torch.cuda.IntTensor)
    assert torch.ones(1).type(torch.cuda.DoubleTensor).type() == "torch.cuda.DoubleTensor"
    try:
        torch.set_default_tensor_type("torch.cuda.DoubleTensor")
        assert torch.ones(1).type() == "torch.cuda.DoubleTensor"
    finally:
        torch.set_default_tensor_type(torch.FloatTensor)
    assert torch.ones(1).type() == "torch.FloatTensor"


def test_a_type_that_only_the_gpus_kernel_takes_is_the_emulators_lack():
    with pytest.raises(NotImplementedError, match=r"unsupported: aten::nansum.*complex"):
        torch.ones(2, dtype=torch.complex64, device="cuda").nansum()
