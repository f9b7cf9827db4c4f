"""PyTorch's own operators on two streams. It prints each case's name on stderr, ahead of that case's findings."""

import sys

import torch

side = torch.cuda.Stream()
data = torch.ones(8, 32, device="cuda")


def racing_read():
    data.mul_(2)
    with torch.cuda.stream(side):
        data.sum()


def racing_columns():
    data[:, :17].mul_(2)
    with torch.cuda.stream(side):
        data[:, 16:].mul_(3)


def racing_copy():
    host = torch.empty(8, 32).pin_memory()
    with torch.cuda.stream(side):
        host.copy_(data, non_blocking=True)
    data.zero_()


def ordered():
    data.mul_(2)
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        data.sum()
        done = side.record_event()
    done.wait()
    data.mul_(2).sum().item()  # the host waits for it
    with torch.cuda.stream(side):
        data.cpu()
    # Parts that do not meet.
    data[:, :16].mul_(2)
    with torch.cuda.stream(side):
        data[:, 16:].mul_(3)
    torch.cuda.synchronize()
    data[torch.tensor([0], device="cuda")] = 5
    with torch.cuda.stream(side):
        data[torch.tensor([1], device="cuda")] = 6


for case in (ordered, racing_read, racing_columns, racing_copy):
    torch.cuda.synchronize()
    print(f"case {case.__name__}", file=sys.stderr, flush=True)
    case()
