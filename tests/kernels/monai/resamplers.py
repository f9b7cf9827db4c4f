"""Calls of everything in MONAI that reaches a reader of `USE_COMPILED`. As a script, it saves what each call gives."""

import itertools
import sys
import warnings

import numpy as np
import torch
from monai import transforms
from monai.data import MetaTensor
from monai.networks.blocks import DVF2DDF, Warp

READERS = {"networks/blocks/warp.py", "transforms/spatial/array.py", "transforms/spatial/functional.py"}
MODES, PADDINGS = ("nearest", "bilinear", "bicubic"), ("zeros", "border", "reflection")
SHAPES = ((7, 6), (5, 6, 4))
# A type of the inputs, and one for autocast.
PRECISIONS = (
    (torch.float32, None),
    (torch.float64, None),
    (torch.float16, None),
    (torch.float32, torch.float16),
    (torch.float32, torch.bfloat16),
)


def noise(like, *shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(like.device, like.dtype)


def field(image):
    """Displacements that leave the image, and some that end on a voxel or halfway between two."""
    values = 3 * noise(image, image.ndim - 1, *image.shape[1:])
    return torch.where(values.abs() < 1, (2 * values).round() / 2, values)


def placed(image, spacing=1.0):
    affine = torch.diag(torch.tensor([spacing] * (image.ndim - 1) + [1.0], dtype=torch.float64))
    affine[0, -1] = 4 * (1 - spacing)
    return MetaTensor(image, affine=affine)


def seeded(transform):
    return transform.set_random_state(0)


def affine(image, **options):
    return transforms.Affine(rotate_params=0.4, translate_params=(2.5, -1), image_only=True, **options)(image)


def elastic(image, **options):
    if image.ndim == 3:
        return seeded(transforms.Rand2DElastic((3, 3), (1, 2), prob=1, **options))(image)
    return seeded(transforms.Rand3DElastic((1, 2), (10, 20), prob=1, **options))(image)


def lazily(image, **options):
    steps = [transforms.Spacing((0.7,) * (image.ndim - 1)), transforms.Rotate((0.4,) * (2 * image.ndim - 5))]
    return transforms.Compose(steps, lazy=True, overrides=options)(placed(image))


def block(kind):
    def call(image, **options):
        image, shift = image[None].clone().requires_grad_(), field(image)[None].requires_grad_()
        # Under autocast, a network's field has the shorter type.
        device = image.device.type
        predicted = shift.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else shift
        inputs = (image, shift) if kind is Warp else (shift,)
        output = Warp(**options)(image, predicted) if kind is Warp else DVF2DDF(3, **options)(predicted)
        return [output, *torch.autograd.grad(output, inputs, noise(output, *output.shape))]

    return call


def resample(image, **options):
    return [transforms.Resample(norm_coords=norm, **options)(image, field(image)) for norm in (True, False)]


def spatial_resample(image, **options):
    return transforms.SpatialResample(**options)(placed(image), placed(image, 1.5).affine, image.shape[1:])


def with_both_alignments(call):
    return lambda image, **options: [call(image, align_corners=align, **options) for align in (False, True)]


CALLS = {
    "Resample": with_both_alignments(resample),
    "Affine": with_both_alignments(affine),
    "RandAffine": lambda image, **options: seeded(transforms.RandAffine(1, rotate_range=0.9, **options))(image),
    "RandElastic": elastic,
    "RandGridDistortion": lambda image, **options: seeded(transforms.RandGridDistortion(2, 1, 0.4, **options))(image),
    "SpatialResample": with_both_alignments(spatial_resample),
    "Spacing": with_both_alignments(lambda image, **options: transforms.Spacing(0.7, **options)(placed(image))),
    "lazy": lazily,
    "Warp": block(Warp),
    "DVF2DDF": block(DVF2DDF),
}


def arrays(value):
    if isinstance(value, list):
        return [array for part in value for array in arrays(part)]
    return [(str(value.dtype), np.array(value.detach().cpu().double().tolist()))]


def results(name, device):
    """For each combination of options, the types and values that came out, or the kind of error."""
    found = {}
    for shape, mode, padding, (dtype, autocast) in itertools.product(SHAPES, MODES, PADDINGS, PRECISIONS):
        image = noise(torch.empty(0, dtype=dtype, device=device), 2, *shape)
        with warnings.catch_warnings(action="ignore"), torch.autocast(device, autocast, enabled=bool(autocast)):
            try:
                outcome = arrays(CALLS[name](image, mode=mode, padding_mode=padding))
            except (RuntimeError, TypeError, ValueError) as error:
                outcome = type(error).__name__
        found[f"{len(shape)}d {mode} {padding} {dtype} autocast={autocast}"] = outcome
    return found


if __name__ == "__main__":
    torch.save({case: results(*case) for case in itertools.product(CALLS, ("cpu", "cuda"))}, sys.argv[1])
