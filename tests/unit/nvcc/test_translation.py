import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gfxforge.nvcc.lexer import tokens
from gfxforge.nvcc.names import Names
from gfxforge.nvcc.translation import Change, translate

HIPIFY = {
    "cudaMalloc": "hipMalloc",
    "cuLaunchKernel": "hipModuleLaunchKernel",
    "thrust::cuda": "thrust::hip",
    "CUDA_VERSION": "TORCH_HIP_VERSION",
}
OWN = frozenset({"CUDA_VERSION", "__CUDA_ARCH__", "__shfl_sync", "warpSize", "__half2int_rn"})
PIECES = [*HIPIFY, *OWN, *"\"'\\\n#<>();/* ", "::", "//", "/*", "*/", 'R"(', ')"', "include", "dlsym", "1'0", "\r\n"]


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    include = tmp_path_factory.mktemp("include")
    (include / "hip").mkdir()
    (include / "hip/hip_runtime_api.h").write_text("hipError_t hipLibraryUnload(hipLibrary_t);")
    return Names(HIPIFY, OWN, include=include)


@pytest.mark.parametrize(
    ("cuda", "hip"),
    [
        ("cudaMalloc(my_cudaMalloc, cudaMallocMine)", "hipMalloc(my_cudaMalloc, cudaMallocMine)"),
        ("cudaLibraryUnload(CUlibrary, cudaCheck)", "hipLibraryUnload(hipLibrary_t, cudaCheck)"),
        ("::thrust::cuda::par, cuda::atomic", "::thrust::hip::par, cuda::atomic"),
        ("#if CUDA_VERSION > __CUDA_ARCH__", "#if __gfxforge_CUDA_VERSION > __gfxforge___CUDA_ARCH__"),
        ("#if USE_ROCM || __HIPCC__", "#if __gfxforge_off_USE_ROCM || __gfxforge_off___HIPCC__"),
        ("k<T> << <grid,\n block >> > (x << 1);", "k<T> <<<grid,\n block >>> (x << 1);"),
        ("k <<\n< 1, 1 >>>();", "k <<\\\n< 1, 1 >>>();"),
        (
            'dlsym(dlopen("libcuda.so.1", 0), "cuLaunchKernel")',
            'dlsym(dlopen("libamdhip64.so.7", 0), "hipModuleLaunchKernel")',
        ),
        (
            'nvrtcCreateProgram; "__global__ cudaMalloc warpSize"',
            'nvrtcCreateProgram; "__global__ hipMalloc __gfxforge_warpSize"',
        ),
    ],
)
def test_names_are_translated(names, cuda, hip):
    assert translate(cuda, names).text == hip


@pytest.mark.parametrize(
    "text",
    [
        'm.def("cudaMalloc", f); getenv("CUDA_VERSION"); puts("__global__ cudaMalloc");',
        'dlsym(f("cudaMalloc"), name); g("cudaMalloc")',
        "// cudaMalloc \\\n cudaMalloc\n/* cudaMalloc\n*/",
        'R"x(cudaMalloc )" cudaMalloc)x"',
        "#include <cudaMalloc/warpSize.h>",
        "#error cudaMalloc isn't here",
        "friend A operator<< <T>(B<C<D> > >(x));",
        "0x1cudaMalloc",
    ],
)
def test_what_is_no_name_in_the_code_is_left_alone(names, text):
    assert translate(text, names).text == text


def test_only_what_hipify_would_not_do_counts_as_help(names):
    text = "cudaMalloc\n#if __CUDA_ARCH__ && !USE_ROCM\n__shfl_sync(__half2int_rn(x))"
    expected = [("arch", 2, "__CUDA_ARCH__"), ("warp", 3, "__shfl_sync"), ("function", 3, "__half2int_rn")]
    assert translate(text, names).changes == list(map(Change._make, expected))


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_keeps_its_lines(names, text):
    assert "".join(token.text for token in tokens(text)) == text
    assert translate(text, names).text.count("\n") == text.count("\n")
