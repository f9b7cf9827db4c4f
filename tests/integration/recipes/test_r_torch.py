"""The real recipes, env, suite and R package, round stand-ins for the two sources that no registry carries."""

import json
import shutil
import zipfile

import pytest

from gfxforge.audit import audit
from gfxforge.conda import tools
from gfxforge.formats.elf import read_elf
from gfxforge.net import download
from support import audit_inputs, small_lantern
from support.commands import ROOT, gfxforge, run

pytestmark = pytest.mark.full

GFX = "gfx90a"
ADD_ONE = ROOT / "tests/kernels/r-torch/add_one.R"
MATRIX = """
version: 1
r_torch:
  table:
    "2.13.0": {r_torch: ["0.13"], rocm: "7.2", architectures: [gfx90a], url: "file:///nowhere"}
"""


@pytest.fixture(scope="module")
def r_prefix():
    return tools.environment(["r-torch 0.13.0.*"])


@pytest.fixture(scope="module")
def emulator(prefix_with):
    return prefix_with("gfx-runtime", "gfx-toolkit", GFX, gfx=GFX)


@pytest.fixture(scope="module")
def project(tmp_path_factory, r_prefix, emulator):
    """A folder in which lantern-rocm has been built. Its channel is its own: these packages are no evidence."""
    folder = tmp_path_factory.mktemp("r-torch")
    (folder / "matrix.yaml").write_text(MATRIX)
    small_lantern.checkout(folder / "checkout", r_prefix)
    small_lantern.libtorch(folder / "libtorch", emulator, "2.13.0+rocm7.2")
    in_project(folder, "lock", "r-torch")
    in_project(folder, "build", "lantern-rocm", "--gfx", GFX)
    return folder


@pytest.fixture(scope="module")
def prefix(project):
    in_project(project, "install", "r-torch", "--gfx", GFX, "--prefix", project / "env")
    return project / "env"


def in_project(folder, *arguments, **options):
    sources = {"GFXFORGE_SOURCE_R_TORCH": folder / "checkout", "GFXFORGE_SOURCE_LIBTORCH": folder / "libtorch"}
    return gfxforge(*arguments, cwd=folder, env=sources, **options)


def error_codes(*arguments):
    report = json.loads(gfxforge("audit", *arguments, "--json", status=1).stdout)
    return {finding["code"] for finding in report["findings"] if finding["severity"] == "error"}


def test_the_suite_adds_one_to_a_cuda_tensor_in_the_emulator(project, prefix):
    report = json.loads(in_project(project, "test", "--prefix", prefix, "--json").stdout)
    assert (report["backend"], report["gfx"], report["passed"], report["failed"]) == ("emulator", GFX, 3, 0)


def test_it_links_the_bundled_libraries_and_audits_clean(project, prefix):
    needed = read_elf(prefix / "opt/r-torch/lib/liblantern.so").needed
    assert {f"lib{name}.so" for name in ("torch_hip", "amdhip64", "hipblas", "hipfft", "hiprand", "hipsparse")} < {
        *needed
    }
    (package,) = project.glob("channel/linux-64/lantern-rocm-*.conda")
    report = json.loads(gfxforge("audit", package, "--gfx", GFX, "--prefix", prefix, "--json").stdout)
    assert [(file["targets"], file["kernels"]) for file in report["files"]] == [([GFX], 1)]


def test_activation_sets_torch_home(prefix, tmp_path):
    command = [tools.program("micromamba", "micromamba"), "run", "--prefix", prefix, "printenv", "TORCH_HOME"]
    assert run(*command, env={"MAMBA_ROOT_PREFIX": tmp_path}).stdout.strip() == str(prefix / "opt/r-torch")


def test_the_installer_takes_the_zip_and_the_r_test_passes_on_the_cpu(project, r_prefix, tmp_path):
    (zipped,) = project.glob(f"channel/files/lantern-rocm-*/lantern-0.13.0+rocm7.2+{GFX}+x86_64-Linux.zip")
    assert f"{zipped.stem}/lib/liblantern.so" in zipfile.ZipFile(zipped).namelist()
    home = shutil.copytree(project / "libtorch", tmp_path / "home", symlinks=True)
    env = {"TORCH_HOME": home, "TORCH_URL": home, "LANTERN_URL": zipped, "HIP_VISIBLE_DEVICES": "-1"}
    rscript = r_prefix / "bin/Rscript"
    assert "there is no lantern" in run(rscript, ADD_ONE, "cpu", env=env, status=1).stderr
    run(rscript, "-e", "torch::install_torch()", env=env)
    assert run(rscript, ADD_ONE, "cpu", env=env).stdout.split() == ["cpu", *map(str, range(2, 102))]
    assert "sees no GPU" in run(rscript, ADD_ONE, "cuda", env=env, status=1).stderr


def cpu_library(project, emulator, folder, symbol):
    """A liblantern.so with no GPU code that calls `symbol` of libtorch."""
    (folder / "lantern.c").write_text(f"void {symbol}(void); void call(void) {{ {symbol}(); }}")
    libraries = [f"-L{project / 'libtorch/lib'}", "-Wl,--no-as-needed", "-lc10", "-ltorch_cpu", "-ltorch_hip"]
    run(emulator / "rocm/bin/gfx-gcc", "-shared", "-fPIC", "lantern.c", *libraries, "-o", "liblantern.so", cwd=folder)
    files = {"opt/r-torch/lib/liblantern.so": (folder / "liblantern.so").read_bytes()}
    return audit_inputs.conda(folder, files, "lantern-rocm", "0.13.0", f"{GFX}_h0_0", ["lantern-libtorch"])


def test_a_lantern_that_came_out_cpu_only_fails_the_audit(project, prefix, emulator, tmp_path):
    package = cpu_library(project, emulator, tmp_path, "_ZN2at15get_num_threadsEv")
    assert error_codes(package, "--prefix", prefix) == {"no-gpu-code"}


def test_a_lantern_with_a_symbol_that_its_libtorch_lacks_fails_the_audit(project, prefix, emulator, tmp_path):
    package = cpu_library(project, emulator, tmp_path, "_ZN2at15get_num_threadzEv")
    assert "undefined-symbol" in error_codes(package, "--prefix", prefix)


def test_the_code_for_rocm_5_has_its_layout_and_code_object_version(emulator, tmp_path):
    (tmp_path / "old.hip").write_text(
        "#include <hip/hip_runtime.h>\n"
        "static_assert(sizeof(hipDeviceProp_t) == sizeof(hipDeviceProp_tR0000));\n"
        "__global__ void kernel(int *out) { *out = blockDim.x; }\n"
        "int query(hipDeviceProp_t *properties) { return hipGetDeviceProperties(properties, 0); }\n"
    )
    flags = [f"-include{ROOT}/recipes/lantern-rocm/cmake/rocm5.h", "-mcode-object-version=4", f"--offload-arch={GFX}"]
    run(emulator / "bin/hipcc", *flags, "-fPIC", "-shared", "old.hip", "-o", "old.so", cwd=tmp_path)
    imports = {symbol.name for symbol in read_elf(tmp_path / "old.so").undefined if "Properties" in symbol.name}
    assert imports == {"hipGetDeviceProperties"}
    assert [file.code_object_versions for file in audit(tmp_path / "old.so").files] == [(4,)]


def test_conda_forges_r_torch_has_nothing_for_an_amd_gpu(r_prefix, tmp_path):
    record = json.loads(next(r_prefix.glob("conda-meta/r-torch-*.json")).read_text())
    url = f"{tools.conda_forge().rstrip('/')}/linux-64/{record['fn']}"
    assert error_codes(download.fetch(url, tmp_path / record["fn"], record["sha256"]), "--gfx", GFX) == {"no-gpu-code"}
