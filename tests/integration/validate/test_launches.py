"""Counting launches, with real kernels in the emulator and no PyTorch."""

import shutil

import pytest

from gfxforge.matrix import Target
from gfxforge.validate import project
from support.commands import run
from support.environments import by_name, codes, make_environment, make_suite, run_suites, site_packages

KERNELS = """
#include <hip/hip_runtime.h>
template <class T, int N> __global__ void fill(T *out, long index) { out[index] = N; }
template <class T, int N> int launch(long index) {
    T *memory, value = 0;
    (void)hipMalloc(&memory, sizeof(T));
    fill<T, N><<<1, 1>>>(memory, index);
    (void)hipMemcpy(&value, memory, sizeof(T), hipMemcpyDeviceToHost);
    (void)hipGetLastError();
    return value;
}
extern "C" int float_1(long index) { return launch<float, 1>(index); }
extern "C" int float_2(long index) { return launch<float, 2>(index); }
extern "C" int double_1(long index) { return launch<double, 1>(index); }
__global__ void spin(volatile int *flag) { while (!*flag) {} }
extern "C" void forever() {
    int *flag;
    (void)hipMalloc(&flag, 4), (void)hipMemset(flag, 0, 4);
    spin<<<1, 1>>>(flag);
}
extern "C" int from_module(const char *path, unsigned lanes) {
    hipModule_t module;
    hipFunction_t function;
    if (hipModuleLoad(&module, path) || hipModuleGetFunction(&function, module, "loaded"))
        return -1;
    return hipModuleLaunchKernel(function, 1, 1, 1, lanes, 1, 1, 0, nullptr, nullptr, nullptr);
}
"""
LOAD = "import ctypes, pytest, sample\nkernels = ctypes.CDLL(sample.__path__[0] + '/kernels.so')\n"
FLOAT = LOAD + "def test_float(): assert kernels.float_1(0) == 1\n"
MANIFEST = {"module": "sample", "distribution": "sample"}


@pytest.fixture(scope="module")
def library(tmp_path_factory, toolkit_prefix):
    folder = tmp_path_factory.mktemp("kernels")
    (folder / "kernels.hip").write_text(KERNELS)
    run(toolkit_prefix / "bin/hipcc", "--offload-arch=gfx942", "-fPIC", "-c", "kernels.hip", cwd=folder)
    run(toolkit_prefix / "bin/hipcc", "-shared", "kernels.o", "-o", "kernels.so", cwd=folder)
    return folder / "kernels.so"


@pytest.fixture
def install(tmp_path, library, monkeypatch):
    monkeypatch.setenv("GFXFORGE_EMULATOR_GFX", "gfx942")

    def install(**options):
        site = site_packages(prefix := make_environment(tmp_path / "prefix", **options))
        for folder in ("sample", "sample-1.dist-info"):
            (site / folder).mkdir()
        (site / "sample/__init__.py").touch()
        shutil.copy(library, site / "sample")
        (site / "sample-1.dist-info/METADATA").write_text("Name: sample\nVersion: 1\n")
        (site / "sample-1.dist-info/RECORD").write_text("sample/__init__.py,,\nsample/kernels.so,,\n")
        return prefix

    return install


def test_only_a_kernel_that_ran_counts(install, tmp_path):
    source = FLOAT + (
        "def test_on_the_cpu(): assert True\n"
        "@pytest.mark.no_kernel\ndef test_meant_to(): assert True\n"
        "def test_unchecked_launch(): kernels.double_1(1000)\n"
    )
    report = run_suites(make_suite(install(), MANIFEST, test_it=source), tmp_path, status=1)
    cases = by_name(report)
    assert [case["outcome"] for case in cases.values()] == ["passed", "failed", "passed", "failed"]
    assert "launched none" in cases["test_on_the_cpu"]["message"]
    assert "fill<double, 1>" in cases["test_unchecked_launch"]["message"]
    assert (report["kernels"]["launched"], report["kernels"]["total"]) == (1, 4)


def test_a_launch_through_a_module_counts_for_the_library_that_loaded_it(install, tmp_path, toolkit_prefix, library):
    (source := tmp_path / "loaded.hip").write_text('extern "C" __attribute__((global)) void loaded() {}')
    options = ["-x", "hip", "-nogpuinc", "-nogpulib", "--offload-device-only", "--offload-arch=gfx942"]
    run(toolkit_prefix / "bin/clang++", *options, source, "-o", image := tmp_path / "loaded.co")
    tests = LOAD + (
        f"def test_ours(): assert kernels.from_module({bytes(image)}, 64) == 0\n"
        f"def test_anothers(): assert ctypes.CDLL({str(library)!r}).from_module({bytes(image)}, 64) == 0\n"
        f"def test_unchecked(): kernels.from_module({bytes(image)}, 2000)\n"
    )
    cases = by_name(run_suites(make_suite(install(), MANIFEST, test_it=tests), tmp_path, status=1))
    assert (cases["test_ours"]["outcome"], cases["test_ours"]["launches"]) == ("passed", 1)
    assert "launched none" in cases["test_anothers"]["message"]
    assert "cannot launch kernel loaded" in cases["test_unchecked"]["message"]


@pytest.mark.parametrize(
    ("listed", "found"),
    [
        (["spin"], ["not-launched"]),
        (["spin", "fill<double, N>"], []),
        (["spin", "fill<double, N>", "fill<float, N>"], ["stale-reason"]),
    ],
)
def test_a_complete_suite_launches_each_template_in_each_type_or_says_why(install, tmp_path, listed, found):
    manifest = MANIFEST | {"complete": True, "not_launched": dict.fromkeys(listed, "a reason")}
    report = run_suites(make_suite(install(), manifest, test_it=FLOAT), tmp_path, status=int("not-launched" in found))
    assert codes(report) == found
    assert list(report["kernels"]["not_launched"]) == ["fill<double, N>", "spin"]


def test_upstream_tests_that_launch_nothing_are_skipped(install, tmp_path):
    (tests := tmp_path / "theirs/tests").mkdir(parents=True)
    (tests.parent / "sample.py").write_text("raise ImportError('the source tree must not be staged')")
    (tests / "test_it.py").write_text(FLOAT + "def test_cpu(): assert True\ndef test_huge(): assert False")
    upstream = {"sdist": {"path": str(tests.parent)}, "tests": ["tests"], "keyword": "not huge"}
    report = run_suites(make_suite(install(), MANIFEST | upstream), tmp_path)
    assert [case["outcome"] for case in report["tests"]] == ["passed", "skipped"]


def test_the_card_must_match_the_package(install, tmp_path):
    report = run_suites(make_suite(install(gfx="gfx950"), MANIFEST, test_it=FLOAT), tmp_path, status=1)
    assert (codes(report), report["tests"]) == (["missing-target"], [])


def test_a_function_that_is_missing_shows_before_it_is_called(install, tmp_path, toolkit_prefix):
    prefix = make_suite(install(), MANIFEST, test_it=FLOAT)
    source = 'void absent(); const char *section = ".hip_fatbin"; void later() { absent(); }'
    target = site_packages(prefix) / "sample/kernels.so"
    run(
        toolkit_prefix / "bin/clang",
        "-shared",
        "-fPIC",
        "-nostdlib",
        "-fuse-ld=lld",
        "-xc",
        "-",
        "-o",
        target,
        input=source,
    )
    (finding,) = run_suites(prefix, tmp_path, status=1)["findings"]
    assert finding["code"] == "broken-extension" and "undefined symbol: absent" in finding["message"]


def test_a_package_without_pytorch(install, tmp_path, toolkit_prefix):
    prefix = install(torch="")
    (prefix / "conda-meta").mkdir()
    (prefix / "conda-meta/my-lib-1-0.json").write_text(
        '{"name": "my-lib", "version": "1", "build": "0", "sha256": "5"}'
    )
    manifest = {"module": None, "package": "my-lib", "hip_runtime": str(toolkit_prefix / "lib/libamdhip64.so.7")}
    report = run_suites(make_suite(prefix, manifest, test_it=FLOAT), tmp_path)
    assert (report["backend"], report["gfx"], report["packages"][0]["sha256"]) == ("emulator", "gfx942", "5")


@pytest.mark.parametrize(
    ("keyword", "status", "found"),
    [
        ("float or cpu", 0, []),
        ("cpu", 3, ["no-tests"]),
        ("float or endless", 3, ["beyond-emulator"]),
        ("wrong or endless", 1, ["beyond-emulator"]),
    ],
)
def test_a_projects_own_tests(install, tmp_path, monkeypatch, keyword, status, found):
    monkeypatch.setenv("GFXFORGE_EMULATOR_TIMEOUT", "0.2")
    site = site_packages(prefix := install())
    (tree := tmp_path / "tree/sample").mkdir(parents=True)
    (tree / "__init__.py").write_text("raise ImportError('this is the source tree, not the build')")
    (tree.parent / "pytest.ini").write_text("[pytest]\ntestpaths = checks\npython_files = *.py")
    (tree.parent / "checks").mkdir()
    (tree.parent / "checks/all.py").write_text(
        FLOAT + "def test_cpu(): assert True\ndef test_endless(): kernels.forever()\n"
        "def test_wrong(): assert kernels.float_2(0) == 1"
    )
    libraries = [site / "sample/kernels.so"]
    report = project.test(
        prefix, tree.parent, ["-k", keyword], site=site, libraries=libraries, gfx=Target("gfx942"), timeout=60
    )
    assert (report.status, [finding.code for finding in report.findings]) == (status, found)


def test_a_library_that_the_suite_names_counts_in_a_child_process(install, tmp_path, library):
    other = shutil.copy(library, tmp_path / "other.so")
    source = f"""
        import subprocess, sys, pytest
        def launch_in_a_child(path):
            subprocess.run([sys.executable, "-c", f"import ctypes; ctypes.CDLL({{path!r}}).float_1(0)"], check=True)
        def test_named(): launch_in_a_child({str(library)!r})
        def test_another(): launch_in_a_child({str(other)!r})
        @pytest.mark.no_kernel
        def test_on_the_cpu(): assert True
    """
    prefix = make_suite(install(), {"libraries": ["kern*.so"], "emulator_uses_cpu": True}, test_it=source)
    assert "launched none" in by_name(run_suites(prefix, tmp_path, status=1))["test_another"]["message"]
    report = run_suites(prefix, tmp_path, "-k", "named")
    assert (report["evidence"], report["suites"][0]["kernels"]) == ("emulated", {"launched": 1, "total": 1})
    assert run_suites(prefix, tmp_path, "-k", "cpu")["evidence"] == "cpu"
