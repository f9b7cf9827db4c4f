"""Code that neither our toolkit nor our headers had a hand in."""

import re
import shutil
import zipfile

import pytest

from gfxforge.formats.elf import read_elf
from gfxforge.recipes.sources import from_pypi
from support.commands import run
from support.environments import make_suite, run_suites
from support.vendor_layouts import LAYOUTS, RUNTIME, lay_out

pytestmark = pytest.mark.full

# The releases of torch-scatter-rocm that were built for each stack's PyTorch.
WHEELS = {
    "rocm71-torch210": (
        "torch_scatter_rocm-2.1.2.post3-cp312-cp312-manylinux_2_32_x86_64.whl",
        "9c5f24d865d12a34de3096920fadcfaed3f9a08dc88a30e6bfc166fde9ae67d5",
    ),
    "rocm72-torch214": (
        "torch_scatter_rocm-2.1.2.post7-cp313-cp313-manylinux_2_32_x86_64.whl",
        "630d1c852f72e0fe3df3ee44c9e14953fb3741f3b8d5f3efb74179ef2c47e748",
    ),
}


@pytest.fixture(scope="module", params=WHEELS)
def stack(request):
    return request.param


@pytest.fixture(scope="module")
def unpacked(stack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("amd")
    with zipfile.ZipFile(from_pypi("torch-scatter-rocm", *WHEELS[stack])) as wheel:
        wheel.extractall(folder)
    return folder


@pytest.mark.parametrize("gfx", ["gfx90a", "gfx942", "gfx950"])
def test_torch_scatter_matches_pytorch(stack_prefix, stack, unpacked, run_cases, gfx):
    settings = {"GFXFORGE_EMULATOR_GFX": gfx, "GFXFORGE_EMULATOR_FAULT_STATUS": 0}
    run_cases(stack_prefix(stack, "gfx-toolkit", "gfx-runtime"), "scatter.py", PYTHONPATH=unpacked, **settings)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_runs_on_a_prefixs_own_runtime(stack_prefix, prefix_with, stack, unpacked, cases, layout, tmp_path):
    """The prefix has HIP where a vendor's wheels do. Its PyTorch is the emulator's, as no vendor's is at hand."""
    base, prefix = stack_prefix(stack, "gfx-toolkit", "gfx-runtime"), tmp_path / "prefix"
    run(base / "bin/python", "-m", "venv", "--system-site-packages", "--without-pip", prefix)
    (site,) = prefix.glob("lib/python3.*/site-packages")
    shutil.copytree(unpacked, site, dirs_exist_ok=True)
    runtime = lay_out(site, layout, RUNTIME, prefix_with("gfx-hip-amd"), base)["libamdhip64.so.7"]
    # Before PyTorch can load ours. With no emulator under it, it does not load.
    load = f"import ctypes, os; 'LD_AUDIT' in os.environ and ctypes.CDLL({str(runtime)!r}, ctypes.RTLD_GLOBAL)"
    (site / "runtime.pth").write_text(load)
    manifest = {"module": "torch_scatter", "distribution": "torch_scatter_rocm", "keyword": "float32 or gradients"}
    make_suite(prefix, manifest, test_scatter=(cases / "scatter.py").read_text())
    report = run_suites(prefix, tmp_path, "--suite=sample", "--require=emulator", "--gfx=gfx942")
    assert (report["evidence"], report["passed"], report["skipped"]) == ("emulated", 46, 0)
    assert report["kernels"]["launched"] > 0 and [path for path in report["runtime"] if "amdhip" in path] == [
        str(runtime)
    ]


def imports(libraries, pattern):
    symbols = (symbol for library in libraries for symbol in read_elf(library).undefined)
    return {symbol.name: symbol.version for symbol in symbols if re.match(pattern, symbol.name)}


def test_our_monai_asks_for_the_same_names(stack_prefix, stack, unpacked):
    (library,) = {
        path.resolve() for path in stack_prefix(stack, "monai-rocm", gfx="gfx90a").glob("lib/*/*/monai/_C.so")
    }
    theirs = sorted(unpacked.glob("torch_scatter/*_cuda.so"))
    gpu_side = r"_ZNK?(3c10|2at)(4cuda|3hip)"
    assert set() < imports([library], gpu_side).keys() <= imports(theirs, gpu_side).keys()
    # Our headers are ROCm 7.2's, so nothing may be asked of the runtime that an older one lacks.
    versions = imports([library], r"_*hip")
    assert versions["hipLaunchKernel"] == imports(theirs, "hipLaunchKernel")["hipLaunchKernel"]
    assert max(versions.values()) <= "hip_7.1"
