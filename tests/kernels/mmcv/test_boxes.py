"""Overlaps and suppression of boxes, against mmcv's CPU code for the same shapes."""

import pytest
import torch
from agreeing import assert_agree
from mmcv import ops

# Suppression works in blocks of 64 boxes.
COUNT = 150


def upright(count=COUNT):
    corner = 40 * torch.rand(count, 2)
    return torch.cat([corner, corner + 5 + 15 * torch.rand(count, 2)], 1)


def rotated(count=COUNT):
    return torch.rand(count, 5) * torch.tensor([40, 40, 15, 15, 3]) + torch.tensor([0, 0, 5, 5, 0])


def corners(boxes):
    x, y, width, height, angle = boxes.T
    square = torch.tensor([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2
    offsets = torch.complex(square.real * width[:, None], square.imag * height[:, None]) * (1j * angle[:, None]).exp()
    return torch.view_as_real(torch.complex(x, y)[:, None] + offsets).flatten(1)


def solid(boxes):
    """Of one height, so that they overlap as their footprints do."""
    return torch.cat([boxes[:, :2], 0 * boxes[:, :1], boxes[:, 2:4], 0 * boxes[:, :1] + 2, boxes[:, 4:]], 1)


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("mode", ["iou", "iof"])
@pytest.mark.parametrize(
    ("overlaps", "boxes"),
    [(ops.bbox_overlaps, upright), (ops.box_iou_rotated, rotated), (ops.box_iou_quadri, lambda: corners(rotated()))],
    ids=["upright", "rotated", "quadrilateral"],
)
def test_overlaps(overlaps, boxes, mode, aligned):
    assert_agree(lambda a, b: overlaps(a, b, mode, aligned), boxes(), boxes())


@pytest.mark.parametrize(
    ("suppress", "boxes"),
    [(ops.nms, upright), (ops.nms_rotated, rotated), (ops.nms_quadri, lambda: corners(rotated()))],
    ids=["upright", "rotated", "quadrilateral"],
)
def test_suppression(suppress, boxes):
    assert_agree(lambda given, scores: suppress(given, scores, 0.3), boxes(), torch.rand(COUNT))


def test_overlaps_of_solids():
    # This kernel takes a corner within 0.01 of a box to be inside it.
    given = (rotated(40), rotated(70))
    assert_agree(
        lambda a, b: ops.boxes_iou3d(solid(a), solid(b)), *given, reference=ops.box_iou_rotated, tolerance=5e-3
    )


def test_suppression_of_solids():
    assert_agree(
        lambda boxes, scores: ops.nms3d(solid(boxes), scores, 0.3),
        rotated(),
        torch.rand(COUNT),
        reference=lambda boxes, scores: ops.nms_rotated(boxes, scores, 0.3)[1],
    )


def test_the_differentiable_overlap():
    boxes = rotated()
    assert_agree(
        lambda a, b: ops.diff_iou_rotated_2d(a[None], b[None])[0],
        boxes,
        boxes + torch.rand(COUNT, 5),
        reference=lambda a, b: ops.box_iou_rotated(a, b, aligned=True),
    )


def test_the_overlap_of_a_convex_hull():
    a, b = rotated(20), rotated(30)
    found = ops.convex_iou(torch.cat([corners(a), a[:, :2].repeat(1, 5)], 1).cuda(), corners(b).cuda())
    torch.testing.assert_close(found.cpu(), ops.box_iou_rotated(a, b), rtol=0, atol=1e-4)


def test_points_in_boxes():
    points = torch.rand(1, 300, 3) * torch.tensor([40, 40, 3])
    assert_agree(ops.points_in_boxes_all, points, solid(rotated(9))[None], reference=ops.points_in_boxes_cpu)


def test_points_in_polygons():
    points, boxes = 40 * torch.rand(300, 2), rotated(9)
    inside = ops.points_in_boxes_cpu(torch.nn.functional.pad(points, (0, 1), value=1)[None], solid(boxes)[None])[0]
    assert_agree(ops.points_in_polygons, points, corners(boxes), reference=lambda *_: inside)
