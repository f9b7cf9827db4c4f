"""An extension that `cpp_extension.load` builds on the spot. It runs inside a prefix."""

import shutil
from pathlib import Path

import pytest
import torch
from torch.profiler import ProfilerActivity
from torch.utils import cpp_extension


@pytest.fixture(scope="module")
def example():
    # hipify writes its output beside the source.
    source = shutil.copy(Path(__file__).with_name("extension.cu"), Path.cwd())
    cpp_extension.load("example", [source], extra_cuda_cflags=["-O1"], is_python_module=False, build_directory=".")
    return torch.ops.example


def test_its_kernel_works_on_a_view(example):
    data = torch.arange(100.0, device="cuda")
    example.scale(data[30:], 2, 70)
    assert data.tolist() == [*range(30), *range(60, 200, 2)]


def test_it_shares_streams_and_random_state_with_python(example):
    with torch.cuda.stream(side := torch.cuda.Stream()):
        assert example.current_stream() == side.cuda_stream != 0
    torch.manual_seed(0)
    assert [example.take_offset(), example.take_offset(), torch.cuda.default_generators[0].get_offset()] == [0, 12, 24]
    assert example.is_arch("gfx942") and not example.is_arch("gfx90a")


def test_its_kernels_are_captured_and_draw_afresh_at_each_replay(example):
    data, offset, graph = torch.ones(2, device="cuda"), torch.tensor(-1, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        example.scale(data.add_(1), 3, 2)
        example.offset_on_card(offset)
    torch.manual_seed(0)
    graph.replay()
    graph.replay()
    assert data.tolist() == [21, 21] and offset.item() == 12


def test_without_a_device_guard_it_faults_on_the_second_card(example):
    data = torch.ones(2, device="cuda:1")
    with torch.cuda.device(1):
        example.scale(data, 3, 2)
    assert data.tolist() == [3, 3]
    example.scale(data, 3, 2)
    with pytest.raises(RuntimeError, match=r"extension\.py:\d+ .* on device 1, but the kernel runs on device 0"):
        torch.cuda.synchronize()


def test_the_profiler_has_a_row_for_its_kernel(example):
    with torch.profiler.profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        example.scale(torch.ones(2, device="cuda"), 3, 2)
    assert {row.key: row.device_time_total for row in profiler.key_averages()}["scale_kernel(float*, int, float)"] > 0


NEXT_STEPS = {
    "operator": lambda _: torch.ones(1, device="cuda"),
    "python": lambda _: torch.cuda.synchronize(),
    "c++": lambda example: example.synchronize(0),
}


@pytest.mark.parametrize("step", NEXT_STEPS)
def test_one_element_too_far_is_raised_by_whatever_comes_next(example, step):
    NEXT_STEPS[step](example)
    example.scale(torch.ones(70, device="cuda"), 2, 71)
    with pytest.raises(RuntimeError, match="scale_kernel"):
        NEXT_STEPS[step](example)
    assert torch.ones(2, device="cuda").sum() == 2


def test_a_fault_says_where_in_python_the_memory_was_made_and_freed(example):
    def make():
        return torch.ones(70, device="cuda")

    def free(owners):
        owners.clear()

    owners = [make()]
    borrowed = torch._C._construct_storage_from_data_pointer(owners[0].data_ptr(), owners[0].device, 280)
    dangling = torch.empty(0, device="cuda").set_(borrowed, 0, (70,), (1,))
    free(owners)
    example.scale(dangling, 2, 70)
    with pytest.raises(RuntimeError, match=r"extension\.py:\d+ in make.*extension\.py:\d+ in free"):
        torch.cuda.synchronize()


def test_a_cpu_tensor_is_a_fault_unless_it_is_pinned(example):
    example.scale(pinned := torch.ones(3).pin_memory(), 2, 3)
    torch.cuda.synchronize()
    assert pinned.sum() == 6
    example.scale(torch.ones(3), 2, 3)
    with pytest.raises(RuntimeError, match="scale_kernel"):
        torch.cuda.synchronize()
