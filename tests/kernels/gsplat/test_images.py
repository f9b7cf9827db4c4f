"""gsplat's tiling and rasterisers, against every Gaussian blended at every pixel in float64 on the CPU."""

import gsplat
import pytest
import torch
from gsplat.cuda import _torch_impl as plain
from gsplat.cuda import _torch_impl_2dgs as plain_2d
from gsplat.cuda._wrapper import rasterize_to_pixels_eval3d
from scenes import COUNT, HEIGHT, WIDTH, assert_both_passes_match, blended, gaussians, lenses, pixels, poses

TILES = (16, 3, 2)  # their side, and how many across and down


def paint(*shape):
    return {"opacities": 0.1 + 0.6 * torch.rand(shape[:-1]), "colors": torch.rand(shape)}


def in_every_tile(depths):
    """The arguments that give each tile all Gaussians, in order of depth."""
    centres, radii = torch.ones(2, COUNT, 2).cuda(), torch.full((2, COUNT, 2), 99, dtype=torch.int32).cuda()
    _, keys, order = gsplat.isect_tiles(centres, radii, depths.float().cuda(), *TILES)
    return WIDTH, HEIGHT, TILES[0], gsplat.isect_offset_encode(keys, 2, *TILES[1:]), order


@pytest.mark.parametrize("segmented", [False, True])
def test_gaussians_are_sorted_by_tile_and_depth(segmented):
    given = (40 * torch.rand(2, COUNT, 2), torch.randint(9, (2, COUNT, 2), dtype=torch.int32), torch.rand(2, COUNT))
    found = gsplat.isect_tiles(*(tensor.cuda() for tensor in given), *TILES, segmented=segmented)
    expected = plain._isect_tiles(*given, *TILES)
    assert [result.tolist() for result in found] == [result.tolist() for result in expected]
    offsets = gsplat.isect_offset_encode(found[1], 2, *TILES[1:])
    assert torch.equal(offsets.cpu(), plain._isect_offset_encode(expected[1], 2, *TILES[1:]))


# With more channels at once, the backward pass needs over 64 KiB of LDS. gsplat takes 32 unless told otherwise.
@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    "channels", [1, 3, 8, *(pytest.param(count, marks=pytest.mark.slow) for count in (2, 4, 5, 9, 16, 17, 32, 33))]
)
def test_rendering(channels, packed):
    def kernel(**given):
        sizes = {"width": WIDTH, "height": HEIGHT, "channel_chunk": channels}
        return gsplat.rasterization(**given, **sizes, Ks=lenses(given["means"]), packed=packed)[:2]

    def reference(means, quats, scales, opacities, colors, viewmats):
        covariances = plain._quat_scale_to_covar_preci(quats, scales, compute_preci=False)[0]
        projected = plain._fully_fused_projection(means, covariances, viewmats, lenses(means), WIDTH, HEIGHT)
        _, centres, depths, conics, _ = projected
        (x, y), (a, b, c) = (centres[:, None] - pixels()[:, None]).unbind(3), conics[:, None].unbind(3)
        return blended((a * x * x + c * y * y) / 2 + b * x * y, opacities, colors, depths)

    assert_both_passes_match(kernel, reference, gaussians() | paint(COUNT, channels) | {"viewmats": poses()}, 2e-3)


def test_rendering_discs():
    scene = gaussians()
    projected = plain_2d._fully_fused_projection_2dgs(*scene.values(), poses(), lenses(poses()), WIDTH, HEIGHT)
    _, centres, depths, transforms, normals = projected

    def kernel(centres, transforms, opacities, colors):
        given = (centres, transforms, colors, opacities, normals.cuda(), torch.zeros_like(centres))
        return gsplat.rasterize_to_pixels_2dgs(*given, *in_every_tile(depths))[:2]

    def reference(centres, transforms, opacities, colors):
        planes = pixels()[:, None, :, None] * transforms[:, None, :, 2:] - transforms[:, None, :, :2]
        hit = torch.linalg.cross(*planes.unbind(3))
        on_disc = (hit[..., :2] / hit[..., 2:]).square().sum(3)
        on_screen = 2 * (centres[:, None] - pixels()[:, None]).square().sum(3)
        return blended(on_disc.minimum(on_screen) / 2, opacities, colors, depths)

    inputs = {"centres": centres, "transforms": transforms.contiguous()} | paint(2, COUNT, 3)
    assert_both_passes_match(kernel, reference, inputs, 2e-3)


def test_rendering_along_rays():
    scene, to_world = gaussians(), poses().double().inverse()
    depths = scene["means"] @ poses()[:, 2, :3, None] + 4

    def kernel(means, quats, scales, opacities, colors):
        given = (means, quats, scales, colors, opacities, poses().cuda(), lenses(means))
        return rasterize_to_pixels_eval3d(*given, *in_every_tile(depths[..., 0]))

    def reference(means, quats, scales, opacities, colors):
        rays = torch.nn.functional.pad(pixels(), (0, 1), value=1) @ (to_world[:, :3, :3] @ lenses(means).inverse()).mT
        axes = plain._quat_to_rotmat(quats) / scales[:, None]
        origins = torch.einsum("cgi,gij->cgj", to_world[:, None, :3, 3] - means, axes)
        directions = torch.nn.functional.normalize(torch.einsum("cpi,gij->cpgj", rays, axes), dim=3)
        distances = torch.linalg.cross(directions, origins[:, None]).square().sum(3)
        return blended(distances / 2, opacities, colors, depths[..., 0])

    assert_both_passes_match(kernel, reference, scene | paint(2, COUNT, 3), 2e-3)
