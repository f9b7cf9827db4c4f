import pytest

from gfxforge import matrix
from gfxforge.extensions.compiles import Compiles
from gfxforge.extensions.portability import PLACES_SHOWN, cuda_version_guards, warnings

LANE = "int lane = threadIdx.x % 32;"


@pytest.fixture
def found(tmp_path):
    def warned(text, live=((1, 99),), gfx="gfx942"):
        (tmp_path / "a.cu").write_bytes(text.encode())
        compiles, card = Compiles(live={"a.cu": list(live)}), matrix.load().architectures[gfx]
        return {finding.code: finding.message for finding in warnings(tmp_path, compiles, card)}

    return warned


@pytest.mark.parametrize(
    "line",
    [
        "#define WARP_SIZE 32",
        "constexpr int kWarpSize = 32;",
        LANE,
        "int warp = index >> 5;",
        "v += __shfl_down_sync(0xffffffffull, v, 16);",
        "unsigned votes = __ballot(x);",
    ],
)
def test_a_warp_of_32_is_named_where_it_is_live_on_64_lanes(found, line):
    text = f"\ufeff/* one\r\n   two */\r\n{line}\r\n"
    assert found(text)["assumes-32-lanes"].startswith("a.cu:3: ")
    assert found(text, live=[(1, 2)]) == found(text, gfx="gfx1100") == {}


@pytest.mark.parametrize(
    "text",
    [
        f"// {LANE}",
        'puts("http://example.org"); int lane = threadIdx.x % warpSize; int tile = n / 32;',
        "v = __shfl_down_sync(0xffffffffffffffffull, v, 16);",
        f"{LANE} // gfxforge: ignore",
        f"// gfxforge: ignore[assumes-32-lanes]\n{LANE}",
    ],
)
def test_portable_and_silenced_code_raises_nothing(found, text):
    assert found(text) == {}


def test_a_long_list_is_one_warning(found):
    assert found(f"{LANE}\n" * (PLACES_SHOWN + 8))["assumes-32-lanes"].endswith("a.cu:6 and 7 more")


@pytest.mark.parametrize(
    ("text", "is_lost"),
    [
        ("#if __CUDA_ARCH__ >= 600\n  y = 2;\n#endif", True),
        ("#ifdef __CUDA_ARCH__\n  y = 2;\n#else\n  y = 3;\n#endif", False),
        ("#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600\n__device__ void f() { y = 2; }\n#endif", False),
    ],
)
def test_a_guard_that_leaves_amds_compiler_nothing_is_named(found, text, is_lost):
    assert ("cuda-arch-guard" in found(text, live=[(1, 1), (3, 9)])) == is_lost
    assert found(text) == {}


def test_python_that_loads_its_kernels_for_cuda_alone_is_named(tmp_path):
    (tmp_path / "cuda.py").write_text("import torch\nif torch.version.cuda is not None:\n    import _C")
    (tmp_path / "both.py").write_text("if torch.version.cuda or torch.version.hip:\n    import _C")
    assert [finding.message.partition(": ")[0] for finding in cuda_version_guards(tmp_path)] == ["cuda.py:2"]
