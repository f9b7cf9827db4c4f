import pytest

from gfxforge.hipcc.programs import ProgramFailedError
from gfxforge.nvcc import presenting, standards, translation
from gfxforge.nvcc.mirror import Unit
from gfxforge.nvcc.names import Names
from support.sites import write_files

NAMES = Names(
    {"cudaMalloc": "hipMalloc", "cub": "hipcub", "USE_CUDA": "USE_ROCM", "vector_types.h": "hip/hip_vector_types.h"}
    | {"__CUDACC__": "__HIPCC__"},
    frozenset({"hipLibraryUnload", "HIP_INF_F"}),
)


def translated(text, rocm=False, own=()):
    return translation.translate(text, NAMES, rocm, lambda name, _: name in own)


@pytest.mark.parametrize(
    ("cuda", "hip"),
    [
        ("cudaMalloc(my_cudaMalloc, cudaMallocMine)", "hipMalloc(my_cudaMalloc, cudaMallocMine)"),
        ("cudaLibraryUnload(CUDART_INF_F, cudaCheck)", "hipLibraryUnload(HIP_INF_F, cudaCheck)"),
        ('# include "device_launch_parameters.h" // x', "# include <hip/hip_runtime.h> // x"),
        ("#include <cub/warp/warp_scan.cuh>", "#include <hipcub/hipcub.hpp>"),
        ("#include <ATen/cuda/CUDAContextLight.h>", "#include <ATen/hip/HIPContextLight.h>"),
        ("#include <cuda/std/cstdint>\n#include <cub>", "#include <cstdint>\n#include <cub>"),
        ("k<T> << <grid,\n block >> > (x << 1);", "k<T> <<<grid,\n block >>> (x << 1);"),
        ("cub::WarpReduce<float> a; cub::WarpReduce<int, 8> b;", None),
        ("namespace cub = hipcub; namespace c = cub;", " namespace c = hipcub;"),
        ("cuda::std::tuple<int> t = thrust::make_tuple(1);", "thrust::tuple<int> t = thrust::make_tuple(1);"),
        ("#ifdef USE_CUDA", "#ifdef USE_CUDA"),
    ],
)
def test_each_line_stays_where_it_was(cuda, hip):
    expected = hip or "hipcub::WarpReduce<float GFXFORGE_WARP_ARGUMENT> a; hipcub::WarpReduce<int, 8> b;"
    assert translated(cuda) == expected


@pytest.mark.parametrize(("later", "first"), [("__HIP__", "__CUDACC__"), ("__clang__", "__HIPCC__")])
def test_a_branch_that_was_written_for_hip_is_not_shadowed(later, first):
    text = "#if {}\n#  ifdef {}\n#  endif\n#elif defined({})\n#endif\n"
    found = translation.translate(text.format("__CUDACC__", "__CUDACC__", later), NAMES, True, lambda *_: False)
    assert found == text.format(first, "__HIPCC__", later)


@pytest.mark.parametrize(
    ("text", "becomes"),
    [
        ("#ifdef {0}\natomicAdd(p, 1);\n#else\n++*p;\n#endif // __CUDA_ARCH__", "__HIP_DEVICE_COMPILE__"),
        ("#if X\n#elif defined ( {0} ) && \\\n {0} > 0 // not asm\n#endif", "__HIP_DEVICE_COMPILE__"),
        ("#ifdef {0}\n#define BOTH __host__ \\\n __device__\n#else\n#define BOTH\n#endif", "__HIPCC__"),
        ("#ifndef {0}\n#define __host__\n#define __device__\n#endif", "__HIPCC__"),
        ("#ifdef {0}\n#define ONE __device__\n#else\n#define ONE __host__\n#endif", "__HIP_DEVICE_COMPILE__"),
        ('#ifdef {0}\n#if 1\nasm("trap;");\n#endif\n#else\nabort();\n#endif', "__CUDA_ARCH__"),
        ("#if defined({0}) && {0} < 600\n#endif", "__CUDA_ARCH__"),
        ("#ifndef {0}\n#define LEVEL 0\n#else\n#define LEVEL {0}\n#endif", "__CUDA_ARCH__"),
    ],
)
def test_the_devices_pass_gets_the_branch_that_was_written_for_it(text, becomes):
    cuda = text.format("__CUDA_ARCH__")
    assert translated(cuda) == text.format(becomes)
    assert translated(cuda, rocm=True) == cuda


@pytest.mark.parametrize(("header", "knows"), [("third_party/glm/platform.h", False), ("include/platform.h", True)])
def test_a_vendored_library_that_knows_rocm_does_not_speak_for_the_project(tmp_path, header, knows):
    write_files(tmp_path / "extern/project", {"k.cu": f'#include "{header}"', header: "#ifdef __HIP__\n#endif"})
    assert Unit.read(tmp_path / "extern/project/k.cu", []).knows_rocm == knows


def test_a_header_of_the_projects_keeps_its_name():
    line = '#include "vector_types.h"'
    assert translated(line, own={"vector_types.h"}) == line
    assert translated(line) == "#include <hip/hip_vector_types.h>"


def test_code_that_knows_rocm_keeps_hips_own_warp_functions():
    assert translated("__ballot_sync(m, USE_CUDA)", rocm=True) == "__ballot_sync(m, USE_ROCM)"
    assert translated("__ballot_sync(m, 1)") == "__cuda_ballot_sync(m, 1)"


@pytest.mark.parametrize(
    ("code", "warp"),
    [("id % 32", "half"), ("id % warpSize + 0.32f + int32_t", "whole"), ("id % warpSize; for (int d = 16;", "unknown")],
)
def test_what_a_unit_means_by_a_warp(code, warp):
    assert translation.warp_of(code) == warp


@pytest.mark.parametrize(
    ("name", "text", "knows"),
    [
        ("setup.py", "# torch.version.hip\nCUDA_HOME", False),
        ("setup.py", "if torch.version.hip: pass", True),
        ("CMakeLists.txt", "project(chip LANGUAGES CXX CUDA)", False),
        ("CMakeLists.txt", "project(k LANGUAGES CXX HIP)", True),
    ],
)
def test_only_a_project_that_knows_no_rocm_is_shown_cuda(tmp_path, name, text, knows):
    (tmp_path / name).write_text(text)
    assert presenting.knows_rocm(presenting.scripts_of(tmp_path)) == knows


def clashing(tried):
    def compile_with(flags):
        tried.append(next(flag for flag in flags if flag.startswith("-std")))
        if tried[-1] == "-std=c++20":
            with open(2, "w", closefd=False) as stderr:
                stderr.write("a.cu:3:1: error: reference to 'span' is ambiguous\n")
            raise ProgramFailedError(1)

    return compile_with


def test_a_clash_with_cxx20_is_compiled_as_cxx17_where_pytorch_allows():
    tried = []
    standards.compile_under(17, ["-std=c++20"], clashing(tried))
    standards.compile_under(17, ["-std=c++14"], clashing(tried))
    assert tried == ["-std=c++20", "-std=c++17", "-std=c++17"]


def test_where_it_does_not_the_cause_is_named(capsys):
    with pytest.raises(ProgramFailedError):
        standards.compile_under(20, ["-std=c++17"], clashing([]))
    assert f"{standards.UNSUPPORTED} `span` may clash with C++20's" in capsys.readouterr().err
