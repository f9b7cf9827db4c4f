"""CuPy, cuCIM and Debian's builds of ROCm's libraries, on the emulator."""

import pytest

from support.commands import run
from support.environments import run_suites

# ROCm's large libraries are 1.4 GB to fetch.
full = pytest.mark.full

SMALL = """
import cupy
squares = cupy.ElementwiseKernel("int64 x", "int64 y", "y = x * x", "square")(cupy.asarray(range(1000)))
print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode(), squares.sum())
"""


def test_cupy_compiles_and_runs_a_kernel(prefix_with, tmp_path):
    prefix = prefix_with("cupy-rocm-core", "gfx-rocfft", "gfx942")
    output = run(prefix / "bin/python", "-c", SMALL, env={"CUPY_CACHE_DIR": tmp_path}).stdout
    assert output == "gfxforge emulated gfx942 332833500\n"


@pytest.fixture
def cucim_prefix(prefix_with):
    return lambda gfx: prefix_with("cucim-rocm", "gfx-runtime", gfx=gfx, specs=("pillow", "pytest"))


@full
@pytest.mark.parametrize("gfx", ["gfx90a", "gfx942"])
def test_a_prefix_holds_only_its_own_cards_kernel_files(cucim_prefix, gfx):
    files = [path.name for path in cucim_prefix(gfx).glob("lib/rocblas/5/library/*gfx*")]
    assert files and all(gfx in name for name in files)


@full
def test_every_library_links_with_the_glibc_that_it_states(cucim_prefix):
    prefix = cucim_prefix("gfx942")
    glibc = prefix / "x86_64-conda-linux-gnu/sysroot/lib64"
    loader = [glibc / "ld-2.28.so", "--inhibit-cache", "--library-path", f"{glibc}:{prefix / 'lib'}"]
    names = [marker.name for marker in prefix.glob("share/gfx-emulator/libraries/*")]
    assert {"librocsolver.so.0", "libamd_comgr.so.3"} < set(names)
    for name in names:
        tracing = dict.fromkeys(["LD_TRACE_LOADED_OBJECTS", "LD_WARN", "LD_BIND_NOW"], 1)
        done = run(*loader, prefix / "lib" / name, env=tracing)
        assert done.stderr == "" and "not found" not in done.stdout and str(glibc / "libc.so.6") in done.stdout


@full
@pytest.mark.parametrize(
    ("gfx", "lacking"), [("gfx90a", []), ("gfx942", []), ("gfx950", ["rocBLAS", "rocRAND", "rocSPARSE"])]
)
def test_the_cucim_suite(prefix_with, tmp_path, gfx, lacking):
    specs = ("openslide", "pillow", "pytest", "tifffile")
    report = run_suites(prefix_with("cucim-rocm", "monai-rocm", gfx=gfx, specs=specs), tmp_path, "--suite=cucim")
    assert report["evidence"] == "emulated" and report["kernels"]["launched"] > 100
    warnings = " ".join(finding["message"] for finding in report["findings"])
    assert [name for name in ("rocBLAS", "rocFFT", "rocRAND", "rocSPARSE") if name in warnings] == lacking
