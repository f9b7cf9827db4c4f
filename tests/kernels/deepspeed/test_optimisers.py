"""DeepSpeed's fused optimisers against PyTorch's, or against their definitions in float64, on the CPU."""

import copy

import deepspeed
import pytest
import torch
from deepspeed.ops.adam import FusedAdam
from deepspeed.ops.lamb import FusedLamb
from deepspeed.ops.lion import FusedLion

# The largest error allowed in a parameter. They are about 1, and each step moves them by about RATE.
TOLERANCE = {torch.float64: 1e-5, torch.float32: 1e-5, torch.float16: 1e-2, torch.bfloat16: 6e-2}
RATE, DECAY, BETAS, STEPS = 0.25, 0.1, (0.75, 0.875), 3
# One element, part of a workgroup, more than a chunk of 65,536, and more tensors than one launch takes.
SIZES = [1, 700, 66_000, *[3] * 50]

every_dtype = pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)


@pytest.fixture(autouse=True)
def same_inputs_every_run():
    torch.manual_seed(0)


class Defined(torch.optim.Optimizer):
    """`change(parameter, gradient, state, step)` is what a step takes from the parameter."""

    def __init__(self, parameters, change):
        super().__init__(parameters, {})
        self.change, self.steps = change, 0

    def step(self):
        self.steps += 1
        for parameter in self.param_groups[0]["params"]:
            parameter -= self.change(parameter, parameter.grad, self.state[parameter], self.steps)


def lion(parameter, gradient, state, _):
    mean = state.get("mean", 0)
    state["mean"] = BETAS[1] * mean + (1 - BETAS[1]) * gradient
    return RATE * ((BETAS[0] * mean + (1 - BETAS[0]) * gradient).sign() + DECAY * parameter)


def lamb(parameter, gradient, state, step):
    """DeepSpeed corrects the bias of the rate, not of the moments, and bounds the trust ratio."""
    state["mean"] = BETAS[0] * state.get("mean", 0) + (1 - BETAS[0]) * gradient
    state["square"] = BETAS[1] * state.get("square", 0) + (1 - BETAS[1]) * gradient**2
    update = state["mean"] / (state["square"].sqrt() + 1e-8) + DECAY * parameter
    trust = (parameter.norm() / update.norm()).clamp(0.01, 10)
    return RATE * (1 - BETAS[1] ** step) ** 0.5 / (1 - BETAS[0] ** step) * trust * update


def assert_steps_match(fused, reference, dtype, sizes=SIZES, **options):
    on_gpu = [torch.randn(size).clamp(-2, 2).to(dtype).cuda() for size in sizes]
    exact = [parameter.cpu().double() for parameter in on_gpu]
    optimisers = fused(on_gpu, lr=RATE, betas=BETAS, weight_decay=DECAY, **options), reference(exact)
    for _ in range(STEPS):
        for parameter, twin in zip(on_gpu, exact, strict=True):
            # Of either sign and about 1, so that no rounding can turn an update round.
            gradient = (torch.randn(twin.shape).sign() * (1 + torch.rand(twin.shape) / 4)).to(dtype)
            parameter.grad, twin.grad = gradient.cuda(), gradient.double()
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(torch.cat(on_gpu).cpu().double(), torch.cat(exact), rtol=0, atol=TOLERANCE[dtype])


@every_dtype
@pytest.mark.parametrize("kind", [torch.optim.Adam, torch.optim.AdamW], ids=["Adam", "AdamW"])
def test_adam(kind, dtype):
    def reference(parameters):
        return kind(parameters, lr=RATE, betas=BETAS, weight_decay=DECAY)

    assert_steps_match(FusedAdam, reference, dtype, adam_w_mode=kind is torch.optim.AdamW)


@every_dtype
def test_lion(dtype):
    assert_steps_match(FusedLion, lambda parameters: Defined(parameters, lion), dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_lamb(dtype):
    # Its norms are sums over workgroups of 512, and then over those.
    assert_steps_match(FusedLamb, lambda parameters: Defined(parameters, lamb), dtype, [1, 700, 40_000])


@pytest.fixture
def one_rank(monkeypatch, tmp_path):
    for name, value in {"RANK": "0", "LOCAL_RANK": "0", "WORLD_SIZE": "1"}.items():
        monkeypatch.setenv(name, value)
    if not torch.distributed.is_initialized():
        torch.distributed.init_process_group("nccl", init_method=(tmp_path / "store").as_uri(), rank=0, world_size=1)


@pytest.mark.slow
@pytest.mark.parametrize("stage", [0, 2, 3])
def test_the_engine_trains_as_pytorch_does(one_rank, stage):
    model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1))
    twin, inputs = copy.deepcopy(model).double(), torch.randn(4, 8)
    settings = {"lr": 0.01, "weight_decay": DECAY, "eps": 1e-4}
    config = {"train_batch_size": 4, "optimizer": {"type": "AdamW", "params": settings}, "gradient_clipping": 0}
    config["zero_optimization"] = {"stage": stage, "reduce_bucket_size": 1000, "allgather_bucket_size": 1000}
    engine, *_ = deepspeed.initialize(model=model, model_parameters=model.parameters(), config=config)
    optimiser = torch.optim.AdamW(twin.parameters(), **settings)
    for _ in range(STEPS):
        engine.backward(engine(inputs.cuda()).square().mean())
        engine.step()
        optimiser.zero_grad()
        twin(inputs.double()).square().mean().backward()
        optimiser.step()
    with torch.no_grad():
        torch.testing.assert_close(engine(inputs.cuda()).cpu().double(), twin(inputs.double()), rtol=0, atol=1e-4)
