"""gsplat's kernels that treat each Gaussian alone, against its own PyTorch forms in float64 on the CPU."""

import gsplat
import pytest
import torch
from gsplat.cuda import _torch_impl as plain
from gsplat.cuda import _torch_impl_2dgs as plain_2d
from gsplat.cuda._wrapper import adam, fully_fused_projection_with_ut
from scenes import COUNT, HEIGHT, WIDTH, assert_both_passes_match, gaussians, lenses, poses

CAMERAS = {"pinhole": plain._persp_proj, "ortho": plain._ortho_proj, "fisheye": plain._fisheye_proj}


def covariances(quats, scales):
    return plain._quat_scale_to_covar_preci(quats, scales, compute_preci=False)[0]


def in_view():
    """The kernels leave the results of other Gaussians unwritten."""
    scene = gaussians()
    return scene | {"means": scene["means"] / 2, "viewmats": poses()}


@pytest.mark.parametrize("triu", [False, True])
def test_covariance_and_precision(triu):
    assert_both_passes_match(
        lambda **given: gsplat.quat_scale_to_covar_preci(**given, triu=triu),
        lambda **given: plain._quat_scale_to_covar_preci(**given, triu=triu),
        {name: tensor for name, tensor in gaussians().items() if name != "means"},
    )


@pytest.mark.parametrize("degree", range(1, 5))
def test_spherical_harmonics(degree):
    assert_both_passes_match(
        lambda **given: (gsplat.spherical_harmonics(degree, **given),),
        lambda **given: (plain._spherical_harmonics(degree, **given),),
        {"dirs": torch.randn(COUNT, 3), "coeffs": torch.randn(COUNT, 25, 3)},
    )


@pytest.mark.parametrize("camera", CAMERAS)
def test_projection_from_the_cameras_frame(camera):
    scene = in_view()
    means, covars = plain._world_to_cam(scene["means"], covariances(scene["quats"], scene["scales"]), poses())
    assert_both_passes_match(
        lambda means, covars: gsplat.proj(means, covars, lenses(means), WIDTH, HEIGHT, camera),
        lambda means, covars: CAMERAS[camera](means, covars, lenses(means), WIDTH, HEIGHT),
        {"means": means, "covars": covars},
        1e-3,
    )


# The gradients of the poses are summed over labelled partitions of tiles of 32 lanes.
@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("camera", ["pinhole", "fisheye"])
def test_projection_from_the_world(camera, packed):
    def kernel(means, quats, scales, viewmats):
        given = (means, None, quats, scales, viewmats, lenses(means), WIDTH, HEIGHT)
        results = gsplat.fully_fused_projection(*given, packed=packed, camera_model=camera)[-4:-1]
        return [result.unflatten(0, (2, COUNT)) if packed else result for result in results]

    def reference(means, quats, scales, viewmats):
        given = (means, covariances(quats, scales), viewmats, lenses(means), WIDTH, HEIGHT)
        return plain._fully_fused_projection(*given, camera_model=camera)[1:4]

    assert_both_passes_match(kernel, reference, in_view(), 1e-3)


@pytest.mark.parametrize("packed", [False, True])
def test_projection_of_discs(packed):
    scene = in_view()
    views = scene.pop("viewmats")

    def kernel(means, quats, scales):
        given = (means, quats, scales, views.cuda(), lenses(means), WIDTH, HEIGHT)
        results = gsplat.fully_fused_projection_2dgs(*given, packed=packed)[-3:]
        return [result.unflatten(0, (2, COUNT)) if packed else result for result in results]

    def reference(means, quats, scales):
        # The PyTorch form scales the normal by the third size, which a disc does not have.
        flat = torch.nn.functional.pad(scales[:, :2], (0, 1), value=1)
        given = (means, quats, flat, views.double(), lenses(means), WIDTH, HEIGHT)
        return plain_2d._fully_fused_projection_2dgs(*given)[2:]

    assert_both_passes_match(kernel, reference, scene, 1e-3)


def test_the_unscented_projection_of_small_gaussians_is_the_linear_one():
    means, quats, scales, views = in_view().values()
    given = (means, quats, scales / 4, torch.ones(COUNT), views, lenses(means))
    found = fully_fused_projection_with_ut(*(tensor.cuda() for tensor in given), WIDTH, HEIGHT)
    expected = plain._fully_fused_projection(means, covariances(quats, scales / 4), *given[4:], WIDTH, HEIGHT)
    for result, reference in zip(found[1:4], expected[1:4], strict=True):
        torch.testing.assert_close(result.cpu(), reference, rtol=1e-2, atol=2e-2)


def test_adam_moves_the_visible_gaussians_alone():
    start, gradient, first, second = torch.rand(4, COUNT, 3)
    visible, moved = torch.rand(COUNT) < 0.6, start.cuda()
    adam(moved, gradient.cuda(), first.cuda(), second.cuda(), visible.cuda(), 0.1, 0.9, 0.99, 1e-8)
    step = first.lerp(gradient, 0.1) / second.lerp(gradient.square(), 0.01).sqrt()
    torch.testing.assert_close(moved.cpu(), start - 0.1 * step * visible[:, None])
