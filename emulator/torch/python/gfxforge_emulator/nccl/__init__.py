"""The `nccl` backend of torch.distributed. Gloo moves the data, on loopback; the rules are NCCL's."""

from datetime import timedelta

import torch


def install() -> None:
    """Runs just before `torch.distributed.constants` is imported, when PyTorch's own types are there."""
    from gfxforge_emulator.nccl.backend import ProcessGroupNCCL

    vars(torch._C._distributed_c10d).update(
        ProcessGroupNCCL=ProcessGroupNCCL, _DEFAULT_PG_NCCL_TIMEOUT=timedelta(minutes=10)
    )
    vars(torch._C).update(_nccl_version=lambda: 2 << 32 | 27 << 16 | 7, _nccl_version_suffix=lambda: b"")
