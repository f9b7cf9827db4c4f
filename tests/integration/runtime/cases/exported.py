"""libtorch_hip's functions for extensions, called as C would. It runs inside a prefix with no ROCm library."""

import ctypes

import pytest
import torch

LIBRARY = ctypes.CDLL("libtorch_hip.so")


def pointer_from(function, *arguments):
    found = ctypes.c_void_p()
    assert function(*arguments, ctypes.byref(found)) == 0
    return found


def test_the_stable_abi_shares_streams_with_python():
    with torch.cuda.stream(side := torch.cuda.Stream()):
        assert pointer_from(LIBRARY.aoti_torch_get_current_cuda_stream, 0).value == side.cuda_stream

    pooled = pointer_from(LIBRARY.torch_get_cuda_stream_from_pool, False, 0)
    guard = pointer_from(LIBRARY.aoti_torch_create_cuda_stream_guard, pooled, 0)
    assert torch.cuda.current_stream().cuda_stream == pooled.value
    assert LIBRARY.torch_cuda_stream_synchronize(pooled, 0) == LIBRARY.aoti_torch_delete_cuda_stream_guard(guard) == 0
    assert torch.cuda.current_stream().cuda_stream == 0


def test_the_stable_abi_guards_the_one_device():
    guard = pointer_from(LIBRARY.aoti_torch_create_cuda_guard, 0)
    assert LIBRARY.aoti_torch_cuda_guard_set_index(guard, 1) != 0
    assert LIBRARY.aoti_torch_cuda_guard_set_index(guard, 0) == LIBRARY.aoti_torch_delete_cuda_guard(guard) == 0


def test_the_stable_abi_allocates_from_pytorch():
    torch.cuda.init()
    before = torch.cuda.memory_allocated()
    data = pointer_from(LIBRARY.aoti_torch_cuda_caching_allocator_raw_alloc, ctypes.c_uint64(100))
    assert torch.cuda.memory_allocated() == before + 100
    assert LIBRARY.aoti_torch_cuda_caching_allocator_raw_delete(data) == 0
    assert torch.cuda.memory_allocated() == before


def test_a_function_in_c_that_is_lacking_says_so_and_fails(capfd):
    assert LIBRARY.aoti_torch_cuda_mm_out(None, None, None) != 0
    assert capfd.readouterr().err == "gfxforge emulator: unsupported: aoti_torch_cuda_mm_out is not emulated\n"


def test_a_handle_names_the_library_that_it_needs():
    with pytest.raises(NotImplementedError, match=r"unsupported: hipblasCreate needs libhipblas\.so\.3, which is not"):
        torch.cuda.current_blas_handle()


@pytest.mark.parametrize("lacking", [torch.cuda.memory._record_memory_history, torch.cuda.memory_snapshot])
def test_what_python_lacks_is_said_in_the_same_words(lacking):
    with pytest.raises(NotImplementedError, match=r"^gfxforge emulator: unsupported: .* is not emulated"):
        lacking()
