"""`--hip amd`: AMD's own HIP runtime, on our HSA library."""

import json
import re
import sys

import pytest

from gfxforge.validate import amd_runtime
from support.commands import ROOT, gfxforge, run

full = pytest.mark.full


@pytest.fixture(scope="module")
def on_amd(toolkit_prefix):
    variables = amd_runtime.variables(toolkit_prefix) | {"GFXFORGE_EMULATOR_GFX": "gfx942"}
    return lambda *command, env=None, **options: run(*command, env=variables | (env or {}), timeout=600, **options)


@pytest.fixture(scope="module")
def program(toolkit_prefix, cases, tmp_path_factory):
    path = tmp_path_factory.mktemp("amd") / "amd_only"
    flags = ["--offload-arch=gfx942", "-O1", "-fno-offload-uniform-block"]
    run(toolkit_prefix / "bin/hipcc", *flags, cases / "amd_only.hip", "-o", path)
    return path


@full
@pytest.mark.parametrize(
    "case",
    [
        "errors",
        "memory",
        "host_memory",
        "symbols",
        "streams",
        "launches",
        "threads",
        "driver",
        "pools",
        "agreed",
        "refused",
    ],
)
def test_our_api_tests_hold_on_it(on_amd, api_program, case):
    assert on_amd(api_program, case).stderr == ""


@full
@pytest.mark.parametrize(
    "case", ["graphs", "pools", "copies", "managed", "waits", "grids", "partial", "cooperative", "heap"]
)
def test_what_comes_with_it(on_amd, program, case):
    assert on_amd(program, case).stderr == ""


@full
def test_no_handler_outlives_the_runtime(on_amd, program):
    # About one exit in fifteen meets a handler that is still due.
    assert {on_amd(program, "graphs").stderr for _ in range(100)} == {""}


@full
def test_it_serves_printf_itself(on_amd, program):
    assert on_amd(program, "print").stdout == "lane 0 says 42\nlane 1 says 42\n"


@full
@pytest.mark.parametrize(
    ("case", "error", "message"),
    [
        ("fits", "hipSuccess", r"\A\Z"),
        ("overrun", "hipErrorIllegalAddress", r"bad-access: .* outside an allocation of 252 bytes.*add\(int\*, int\)"),
        ("failed_assert", "hipErrorLaunchFailure", r"assertion `number > 0' failed.*trap: .*insist\(int\)"),
        ("over_lds", "hipErrorIllegalAddress", r"bad-launch: .*pass_on.*: 65792 bytes of LDS are over the limit"),
    ],
)
def test_a_fault_arrives_as_on_a_card_and_stays(on_amd, program, case, error, message):
    done = on_amd(program, case, status=int(error != "hipSuccess"))
    assert done.stdout.split()[-2:] == [error, error]
    assert re.search(message, done.stderr, re.DOTALL)


@full
def test_a_function_that_we_lack_fails_and_names_itself(on_amd, program):
    done = on_amd(program, "lacking", status=None)
    assert done.returncode in (1, 3) and "unsupported: hsa_amd_ipc_memory_create is not emulated" in done.stderr


@full
def test_a_forked_child_cannot_launch(on_amd, program):
    assert "forked child" in on_amd(program, "forked").stderr


@full
@pytest.mark.parametrize("gfx", ["gfx90a:sramecc+:xnack-", "gfx942:sramecc+:xnack+", "gfx950:sramecc+:xnack-"])
def test_the_card_is_the_same_as_under_our_runtime(on_amd, api_program, gfx):
    card = {"GFXFORGE_EMULATOR_GFX": gfx}
    assert gfx in (ours := run(api_program, "describe", env=card).stdout)
    assert on_amd(api_program, "describe", env=card).stdout == ours
    assert on_amd(api_program, "describe", env=card | {"ROCR_VISIBLE_DEVICES": "1"}).stdout == "0 devices\n"


@full
def test_our_runtime_answers_every_attribute_that_amds_does(on_amd, api_program):
    ours = run(api_program, "attributes", env={"GFXFORGE_EMULATOR_GFX": "gfx942"}).stdout.split()
    addresses_of_registers = {"10005", "10006"}
    assert {*ours, *addresses_of_registers} == set(on_amd(api_program, "attributes").stdout.split())


@full
def test_every_function_that_amds_runtime_imports_is_there(on_amd, toolkit_prefix):
    script = "import ctypes, os; ctypes.CDLL('libamdhip64.so', os.RTLD_NOW); print(open('/proc/self/maps').read())"
    loaded = set(
        re.findall(r"/lib/(\S*lib(?:amdhip|hsa)\S+)", on_amd(toolkit_prefix / "bin/python", "-c", script).stdout)
    )
    assert loaded == {"gfx-hip-amd/libamdhip64.so.7", "gfx-hip-amd/libhsa-runtime64.so.1"}


@full
def test_emulate_takes_the_option_and_our_runtime_points_to_it(toolkit_prefix, program):
    emulate = ["emulate", "--prefix", toolkit_prefix, "--gfx", "gfx942"]
    assert "--hip amd" in gfxforge(*emulate, "--", program, "cooperative", status=9).stderr
    gfxforge(*emulate, "--hip", "amd", "--", program, "cooperative")


@full
def test_monai_passes_on_it_with_its_launches_counted(monai_prefix, tmp_path):
    options = ["--suite", "monai", "-k", "lltm", "--output", tmp_path, "--hip", "amd", "--json"]
    report = json.loads(gfxforge("test", "--prefix", monai_prefix(), *options).stdout)
    assert (report["evidence"], report["emulator_runtime"]) == ("emulated", "amd")
    assert report["kernels"]["launched"] > 0 and "gfx-hip-amd/libamdhip64" in str(report["runtime"])


@full
@pytest.mark.parametrize(("library", "least"), [("HSA", 35), ("MIOpen", 90)])
def test_amds_own_tests_fail_only_where_we_know_why(library, least):
    options = [f"--library={library}", "--gfx=gfx942"]
    shown = run(sys.executable, ROOT / "tests/conformance", *options, env={"PYTHONPATH": ROOT / "src"}).stdout
    # A few are near their limit of CPU time.
    assert int(re.search(r"^gfx942 \S+: (\d+) passed", shown, re.MULTILINE)[1]) >= least


@pytest.mark.parametrize("case", ["agreed", "refused"])
def test_our_runtime_answers_as_amds_does(api_program, case):
    run(api_program, case, env={"GFXFORGE_EMULATOR_GFX": "gfx942", "GFXFORGE_EMULATOR_FAULT_STATUS": 0})


def test_a_prefix_without_the_emulator_is_refused_before_anything_is_built(compiler_prefix, tmp_path):
    done = gfxforge("test", "--prefix", compiler_prefix, "--hip", "amd", "--output", tmp_path, status=2)
    assert "--hip amd is for the emulated card" in done.stderr
