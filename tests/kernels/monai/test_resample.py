"""grid_pull, grid_push, grid_count and grid_grad."""

import itertools

import pytest
import splines
import torch
from comparing import (
    DOUBLE,
    FLOAT,
    HALF,
    TOLERANCE,
    assert_gradients_match,
    assert_matches,
    dtypes,
    leaves,
    name_of,
    noise,
    upstream_fault,
)
from monai.config import USE_COMPILED
from monai.networks import layers
from monai.networks.blocks import Warp

OPERATORS = ("pull", "push", "count", "grad")
BOUNDS = ("replicate", "dct1", "dct2", "dst1", "dst2", "dft", "zero")
BATCH, CHANNELS = 2, 3
IMAGE = {1: (7,), 2: (5, 6), 3: (4, 5, 3)}
# With the batch, each is more than one wavefront and no multiple of one.
POINTS = {1: (37,), 2: (7, 5), 3: (3, 4, 3)}

each_operator = pytest.mark.parametrize("operator", OPERATORS)
planes_and_volumes = pytest.mark.parametrize("dimensions", [2, 3], ids="{}d".format)


def random_grid(points, shape, dtype, margin=3):
    """Coordinates in and around the image. Odd multiples of 1/32 are exact in half, and never on a spline's knot."""
    axes = [torch.randint(-16 * margin, 16 * (size - 1 + margin), (BATCH, *points)) for size in shape]
    return ((2 * torch.stack(axes, -1) + 1) / 32).to(dtype)


def sample(operator, dtype, orders, bounds, extrapolate=True, points=None):
    """The operator's output and inputs on the GPU, then the reference's."""
    shape, points = IMAGE[len(orders)], points or POINTS[len(orders)]
    grid = random_grid(points, shape, dtype, margin=3 if extrapolate else 1)
    values = noise(BATCH, CHANNELS, *(points if operator == "push" else shape), dtype=dtype)
    inputs, exact = leaves(grid) if operator == "count" else leaves(values, grid)
    options = [shape] * (operator in ("push", "count")) + [list(orders), list(bounds), extrapolate]
    actual = getattr(layers, f"grid_{operator}")(*inputs, *options)
    assert actual.dtype == dtype
    return actual, inputs, getattr(splines, operator)(*exact, *options), exact


def check(operator, dtype, orders, bounds, **options):
    actual, inputs, expected, exact = sample(operator, dtype, orders, bounds, **options)
    assert_matches(actual, expected, TOLERANCE[dtype])
    # grid_grad's gradient with respect to the grid has tests of its own.
    wanted = slice(1 if operator == "grad" else None)
    assert_gradients_match(actual, inputs[wanted], expected, exact[wanted], TOLERANCE[dtype])


def overruns(operator, dimensions, order):
    """These write out of bounds, and race. One test records that, and the rest keep away."""
    return operator == "grad" and dimensions == 1 and order > 1


def combinations():
    """All of them. The quick ones rotate the bound, and try every bound on each of the three code paths."""
    axes = (OPERATORS, IMAGE, range(8), BOUNDS, (HALF, FLOAT, DOUBLE))
    for numbered in itertools.product(*map(enumerate, axes)):
        numbers, (operator, dimensions, order, bound, dtype) = zip(*numbered, strict=True)
        if overruns(operator, dimensions, order):
            continue
        quick = sum(numbers) % len(BOUNDS) == 0 or (order <= 2 and dtype == FLOAT and operator == "pull")
        name = f"{operator}-{dimensions}d-order{order}-{bound}-{name_of(dtype)}"
        yield pytest.param(operator, dimensions, order, bound, dtype, id=name, marks=[pytest.mark.slow] * (not quick))


@pytest.mark.parametrize(("operator", "dimensions", "order", "bound", "dtype"), list(combinations()))
def test_forward_and_backward(operator, dimensions, order, bound, dtype):
    check(operator, dtype, [order] * dimensions, [bound] * dimensions)


@pytest.mark.parametrize(
    ("operator", "dimensions"), [case for case in itertools.product(OPERATORS, IMAGE) if not overruns(*case, 2)]
)
def test_points_outside_are_dropped_without_extrapolation(operator, dimensions):
    check(operator, FLOAT, [2] * dimensions, ["dct2"] * dimensions, extrapolate=False)


@each_operator
@pytest.mark.parametrize("orders", [(3, 2), (1, 3), (0, 1, 1), (2, 3, 3)], ids=str)
def test_each_axis_has_its_own_order_and_bound(operator, orders):
    check(operator, FLOAT, orders, ("dft", "dst2", "replicate")[: len(orders)])


@each_operator
def test_more_points_than_one_workgroup(operator):
    check(operator, FLOAT, [1, 1], ["dct1", "dct1"], points=(23, 29))


@dtypes(HALF, FLOAT, DOUBLE)
def test_an_image_too_large_for_32_bit_offsets(dtype):
    row = noise(BATCH, CHANNELS, 1, 6, dtype=dtype)
    grid = random_grid(POINTS[2], (1, 6), dtype)
    actual = layers.grid_pull(row.cuda().expand(-1, -1, 2**31, -1), grid.cuda(), 3, "dft")
    assert_matches(actual, splines.pull(row.double(), grid.double(), [3, 3], ["dft", "dft"]), TOLERANCE[dtype])


@planes_and_volumes
@pytest.mark.parametrize(("bound", "padding"), [("zero", "zeros"), ("replicate", "border"), ("dct1", "reflection")])
def test_linear_pull_is_pytorchs_grid_sample(dimensions, bound, padding):
    shape = IMAGE[dimensions]
    image, grid = noise(BATCH, CHANNELS, *shape, dtype=FLOAT), random_grid(POINTS[dimensions], shape, FLOAT)
    normalized = (2 * grid.double() / (torch.tensor(shape) - 1) - 1).flip(-1)
    expected = torch.nn.functional.grid_sample(image.double(), normalized, padding_mode=padding, align_corners=True)
    assert_matches(layers.grid_pull(image.cuda(), grid.cuda(), "linear", bound), expected, TOLERANCE[FLOAT])


@pytest.mark.parametrize("dtype", [FLOAT, HALF], ids=["plain", "autocast"])
@pytest.mark.parametrize(
    ("mode", "padding", "order", "bound"), [(3, "zeros", 3, "zero"), ("bilinear", "dft", 1, "dft")]
)
def test_warp_uses_the_compiled_kernel_for_what_pytorch_lacks(mode, padding, order, bound, dtype):
    assert USE_COMPILED, "Warp ignores the compiled kernels unless BUILD_MONAI=1 is set at run time"
    image, shift = noise(BATCH, CHANNELS, 7, 5, dtype=FLOAT), random_grid((7, 5), (1, 1), dtype).movedim(-1, 1)
    identity = torch.stack(torch.meshgrid(torch.arange(7), torch.arange(5), indexing="ij"))
    expected = splines.pull(image.double(), (identity + shift.double()).movedim(1, -1), [order] * 2, [bound] * 2)
    with torch.autocast("cuda", enabled=dtype == HALF):
        assert_matches(Warp(mode, padding)(image.cuda(), shift.cuda()), expected, TOLERANCE[FLOAT])


def check_second_derivative(dimensions, order, dtype, contiguous):
    actual, inputs, expected, exact = sample("grad", dtype, [order] * dimensions, ["dct2"] * dimensions)
    cotangent = noise(dimensions, *actual.shape[:-1], dtype=dtype).cuda().movedim(0, -1)
    cotangent = cotangent.contiguous() if contiguous else cotangent
    assert_gradients_match(actual, inputs[1:], expected, exact[1:], TOLERANCE[dtype], cotangent)


NO_HESSIAN = upstream_fault("interpolation_common.h returns 0 for the second derivative of orders 5 to 7")


@planes_and_volumes
@dtypes(HALF, FLOAT, DOUBLE)
@pytest.mark.parametrize("order", [0, 1, 2, 3, 4, *(pytest.param(order, marks=NO_HESSIAN) for order in (5, 6, 7))])
def test_grad_backward_to_the_grid(dimensions, order, dtype):
    check_second_derivative(dimensions, order, dtype, contiguous=False)


@planes_and_volumes
@upstream_fault("pushpull_cuda.cu tests trgt_sK > 1 (a stride) for trgt_K > 0, and uses second derivatives never set")
def test_grad_backward_to_the_grid_from_a_contiguous_gradient(dimensions):
    check_second_derivative(dimensions, 3, FLOAT, contiguous=True)


@upstream_fault("PushPullImpl's constructor copies the second axis's order to the third")
def test_the_third_axis_has_its_own_order():
    check("pull", FLOAT, (2, 2, 3), ["dct2"] * 3)


@pytest.mark.skipif("emulat" not in torch.cuda.get_device_name().lower(), reason="a GPU lets this overrun pass unseen")
@upstream_fault("interpolate1d zeroes a second component of the gradient, past the output's end", RuntimeError)
def test_grad_of_a_line_stays_within_its_output():
    check("grad", FLOAT, [3], ["dct2"])
