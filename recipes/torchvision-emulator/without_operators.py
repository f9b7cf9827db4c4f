# Added to torchvision.extension by gfxforge.
import torch as _torch

# torchvision registers their shapes as it is imported, whether or not its library has defined them.
for _name in ("nms", "qnms"):
    _torch.library.define(f"torchvision::{_name}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")


def _assert_has_ops() -> None:
    raise RuntimeError(
        "Under the emulator, gfxforge has no build of torchvision's compiled operators for this PyTorch. "
        'An env with `pytorch: "2.13"` has them, and so does the ROCm runtime.'
    )
