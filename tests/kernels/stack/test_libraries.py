"""BLAS, MIOpen, FFT, random numbers and sparse, on every GPU, against the CPU in float64."""

import math

import pytest
import torch

# The largest error allowed, as a fraction of the reference's largest magnitude.
TOLERANCE = {torch.bfloat16: 3e-2, torch.float16: 4e-3, torch.float32: 1e-4, torch.float64: 1e-11}
SAMPLES = 1_000_003


def dtypes(*chosen):
    return pytest.mark.parametrize("dtype", chosen, ids=lambda dtype: str(dtype).removeprefix("torch."))


# With no GPU there is still one case of each test, which fails.
@pytest.fixture(params=range(max(torch.cuda.device_count(), 1)), ids="gpu{}".format)
def gpu(request, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    torch.manual_seed(0)
    return torch.device("cuda", request.param)


def check(function, shapes, dtype, gpu):
    """Compares `function` and its gradients, on random tensors of `shapes`."""
    values = [torch.randn(shape).to(dtype) for shape in shapes]
    cotangent = None
    results = []
    for device, precision in (("cpu", torch.float64), (gpu, dtype)):
        inputs = [value.to(device, precision, copy=True).requires_grad_() for value in values]
        output = function(*inputs)
        cotangent = torch.randn(output.shape).to(dtype) if cotangent is None else cotangent
        results.append([output, *torch.autograd.grad(output, inputs, cotangent.to(output))])
    for expected, actual in zip(*results, strict=True):
        assert actual.device == gpu
        allowed = TOLERANCE[dtype] * expected.abs().max().item()
        torch.testing.assert_close(actual.cpu().double(), expected, rtol=0, atol=allowed)


@dtypes(*TOLERANCE)
@pytest.mark.parametrize("batch", [(), (3,)], ids=["single", "batched"])
def test_matmul(gpu, batch, dtype):
    check(torch.matmul, [(*batch, 131, 257), (*batch, 257, 67)], dtype, gpu)


@dtypes(*TOLERANCE)
def test_linear_with_bias(gpu, dtype):
    check(torch.nn.functional.linear, [(131, 264), (72, 264), (72,)], dtype, gpu)


@dtypes(torch.bfloat16, torch.float16, torch.float32)
@pytest.mark.parametrize("name", ["conv2d", "conv3d", "conv_transpose3d"])
def test_convolution(gpu, name, dtype):
    dimensions = int(name[-2])
    shapes = [(2, 8, *(19, 13, 11)[:dimensions]), (8, 8, *(3,) * dimensions)]
    check(getattr(torch.nn.functional, name), shapes, dtype, gpu)


def as_parameters(*tensors):
    """MIOpen takes a normalisation only with float weights, whatever the input. Otherwise PyTorch's own kernels do."""
    return [tensor.to(torch.promote_types(tensor.dtype, torch.float32)) for tensor in tensors]


# MIOpen compiles these as they are first used, which needs C++ headers on the node. Convolutions mostly come prebuilt.
@dtypes(torch.bfloat16, torch.float16, torch.float32)
@pytest.mark.parametrize("training", [True, False], ids=["training", "inference"])
@pytest.mark.parametrize("size", [(19, 13), (9, 13, 11)], ids=["2d", "3d"])
def test_batch_norm(gpu, size, training, dtype):
    def normalise(batch, weight, bias):
        weight, bias = as_parameters(weight, bias)
        mean, variance = torch.linspace(-1, 1, 8).to(weight), torch.linspace(0.5, 2, 8).to(weight)
        return torch.nn.functional.batch_norm(batch, mean, variance, weight, bias, training)

    check(normalise, [(4, 8, *size), (8,), (8,)], dtype, gpu)


@dtypes(torch.bfloat16, torch.float16, torch.float32)
@pytest.mark.parametrize("size", [(19, 13), (9, 13, 11)], ids=["2d", "3d"])
def test_instance_norm(gpu, size, dtype):
    def normalise(batch, weight, bias):
        return torch.nn.functional.instance_norm(batch, None, None, *as_parameters(weight, bias))

    check(normalise, [(3, 8, *size), (8,), (8,)], dtype, gpu)


@dtypes(torch.float32, torch.float64)
@pytest.mark.parametrize("shape", [(256,), (251,), (12, 35, 9)], ids=str)
def test_fft(gpu, shape, dtype):
    check(lambda signal: torch.view_as_real(torch.fft.rfftn(signal)), [shape], dtype, gpu)


@pytest.mark.parametrize("draw", [torch.rand, torch.randn], ids=["uniform", "normal"])
def test_random_numbers_follow_the_cpus_distribution(gpu, draw):
    ours, theirs = draw(SAMPLES, device=gpu).cpu(), draw(SAMPLES).sort().values
    # Kolmogorov-Smirnov for two samples, and the correlation of neighbours: chance exceeds each bound once in 10^8.
    distance = (torch.searchsorted(theirs, ours.sort().values) - torch.arange(SAMPLES)).abs().max() / SAMPLES
    assert distance < 4.4 / math.sqrt(SAMPLES)
    assert torch.corrcoef(torch.stack([ours[1:], ours[:-1]]))[0, 1].abs() < 5.8 / math.sqrt(SAMPLES)


def test_random_numbers_follow_the_seed(gpu):
    first, again, other = (
        torch.rand(1031, device=gpu, generator=torch.Generator(gpu).manual_seed(seed)) for seed in (1, 1, 2)
    )
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


@dtypes(torch.float32, torch.float64)
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr], ids=["coo", "csr"])
def test_sparse_matmul(gpu, layout, dtype):
    matrix = (torch.randn(131, 257) * (torch.rand(131, 257) < 0.05)).to(dtype)
    check(lambda dense: torch.sparse.mm(matrix.to(dense).to_sparse(layout=layout), dense), [(257, 67)], dtype, gpu)
