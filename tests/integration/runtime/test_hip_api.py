"""libamdhip64, through a program that hipcc built."""

import re
import struct
import zlib

import pytest

from support.commands import run


@pytest.fixture
def api(api_program):
    def run_case(*arguments, status=0, env=None, **settings):
        variables = {
            f"GFXFORGE_EMULATOR_{name.upper()}": value for name, value in ({"gfx": "gfx942"} | settings).items()
        }
        return run(api_program, *arguments, env=variables | (env or {}), status=status)

    return run_case


@pytest.mark.parametrize(
    "case", ["errors", "memory", "host_memory", "symbols", "streams", "launches", "threads", "driver", "pools"]
)
def test_the_api(api, case):
    assert api(case).stderr == ""


@pytest.mark.parametrize(
    ("gfx", "description"),
    [
        ("gfx90a", "gfxforge emulated gfx90a|gfx90a:sramecc+:xnack-|64|65536"),
        (" GFX942:xnack+ ", "gfxforge emulated gfx942|gfx942:sramecc+:xnack+|64|65536"),
        ("gfx950", "gfxforge emulated gfx950|gfx950:sramecc+:xnack-|64|163840"),
        ("gfx1100", "gfxforge emulated gfx1100|gfx1100|32|65536"),
        ("gfx1030", "0 devices"),
        ("", "0 devices"),
    ],
)
def test_the_card(api, gfx, description):
    assert api("describe", gfx=gfx).stdout.strip() == description


@pytest.mark.parametrize(
    ("masks", "visible"),
    [
        ({"CUDA_VISIBLE_DEVICES": ""}, False),
        ({"CUDA_VISIBLE_DEVICES": "0,1"}, True),
        ({"CUDA_VISIBLE_DEVICES": "-1", "HIP_VISIBLE_DEVICES": "0"}, True),
        ({"ROCR_VISIBLE_DEVICES": "1", "HIP_VISIBLE_DEVICES": "0"}, False),
    ],
)
def test_masks_hide_the_card(api, masks, visible):
    assert ("emulated" in api("describe", env=masks).stdout) == visible


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("gfx", "sm_90"),
        ("gfx", "gfx942:xnack"),
        ("seed", "x"),
        ("timeout", "-1"),
        ("threads", "1e3"),
        ("timeout", "nan"),
    ],
)
def test_a_bad_setting_stops_the_program(api, name, value):
    assert (
        f'GFXFORGE_EMULATOR_{name.upper()} is "{value}"; set it to' in api("describe", status=2, **{name: value}).stderr
    )


FAULTS = {
    "host_pointer": r"bad-access: (?=.*number)(?=.*workgroup)(?=.*lane)",
    "freed_pointer": r"bad-access: .*number",
    "over_launch_bounds": r"bad-launch: (?=.*number)(?=.*129)(?=.*128)",
    "over_workgroup_limit": r"bad-launch: (?=.*reverse)(?=.*1024)",
    "empty_grid": r"bad-launch: .*number",
    "over_lds": r"bad-launch: .*reverse.*256 bytes of static and 65536 of dynamic LDS",
    "lds_that_wraps": r"bad-launch: .*reverse.*4294967552",
    "destroyed_stream": r"bad-launch: .*number.*stream was destroyed",
    "copy_past_the_end": r"bad-copy: .*1025 bytes at offset 0, runs past an allocation of 1024",
    "copy_the_wrong_way": r"bad-copy: the destination .* is not device memory",
    "memset_past_the_end": r"bad-copy: .*memset, 5 bytes at offset 1020",
    "into_the_last_word": r"bad-copy: .*offset 6, runs past an allocation of 5 bytes",
    "past_a_symbol": r"bad-copy: .*runs past a variable of 16 bytes",
    "lacking": r"unsupported: hipIpcGetMemHandle is not emulated",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_an_ignored_fault_still_fails_the_program(api, fault):
    assert re.search(FAULTS[fault], api("faults", fault, status=1).stderr, re.DOTALL)


def test_the_same_program_passes_without_a_fault(api):
    assert api("faults", "none").stderr == ""


@pytest.mark.parametrize(
    ("gfx", "why"),
    [
        ("gfx950", "has no code for gfx950:sramecc+:xnack-; it was built for gfx942"),
        ("gfx90a", "has no code for gfx90a"),
    ],
)
def test_a_binary_without_code_for_the_card(api, api_program, gfx, why):
    assert f"number(int*, int) in {api_program.resolve()} {why}" in api("faults", "none", gfx=gfx, status=1).stderr


@pytest.mark.parametrize("status", [0, 77])
def test_a_fault_reaches_every_thread_until_it_is_collected(api, status):
    assert "number" in api("pending", fault_status=status, status=status).stdout


@pytest.fixture
def image(toolkit_prefix, cases, tmp_path):
    def compile_for(*targets, flags=()):
        path = tmp_path / "module.co"
        clang = [toolkit_prefix / "bin/clang++", "-x", "hip", "-nogpuinc", "-nogpulib", "--offload-device-only"]
        run(*clang, *(f"--offload-arch={each}" for each in targets), *flags, cases / "module.hip", "-o", path)
        return path

    return compile_for


@pytest.mark.parametrize(
    ("targets", "flags", "card", "result"),
    [
        (["gfx90a", "gfx942", "gfx1100"], [], "gfx90a", 20),
        (["gfx90a", "gfx950"], ["--offload-compress"], "gfx950", 20),
        (["gfx942"], ["--no-gpu-bundle-output"], "gfx942", 20),
        (["gfx9-4-generic", "gfx942"], [], "gfx942", 20),
        (["gfx9-4-generic", "gfx942"], [], "gfx950", 30),
        (["gfx942:xnack+"], [], "gfx942:xnack+", 20),
        (["gfx942:xnack+", "gfx942:xnack-"], [], "gfx942", 20),
    ],
)
def test_the_code_that_fits_best_is_loaded(api, image, targets, flags, card, result):
    assert int(api("module", image(*targets, flags=flags), gfx=card).stdout) == result


@pytest.mark.parametrize("flags", [[], ["--no-gpu-bundle-output"]])
@pytest.mark.parametrize(
    ("target", "card"), [("gfx942:xnack+", "gfx942"), ("gfx942:sramecc-", "gfx942"), ("gfx9-4-generic", "gfx90a")]
)
def test_code_for_another_mode_is_not(api, image, target, card, flags):
    assert f"it was built for {target}\n" in api("module", image(target, flags=flags), gfx=card, status=1).stderr


@pytest.mark.parametrize("order", [1, -1])
def test_every_metadata_note_is_read(api, toolkit_prefix, cases, tmp_path, order):
    """Linking keeps the note of each object. One of rocBLAS's files has 321."""
    other, linked = tmp_path / "other.hip", tmp_path / "linked.co"
    other.write_text('extern "C" __attribute__((global)) void other() {}')
    clang = [toolkit_prefix / "bin/clang++", "-x", "hip", "-nogpuinc", "-nogpulib", "--offload-device-only"]
    objects = []
    for source in (cases / "module.hip", other):
        objects.append(tmp_path / f"{source.stem}.o")
        assembly = run(*clang, "--offload-arch=gfx942", "-O1", "-S", source, "-o", "-").stdout
        # Tensile adds its own settings, with numbers for keys.
        (tmp_path / "kernel.s").write_text(
            assembly.replace("amdhsa.version:", "custom.config: {3: 32}\namdhsa.version:")
        )
        target = ["--target=amdgcn-amd-amdhsa", "-mcpu=gfx942"]
        run(toolkit_prefix / "bin/clang", *target, "-c", tmp_path / "kernel.s", "-o", objects[-1])
    run(toolkit_prefix / "bin/ld.lld", "-shared", *objects[::order], "-o", linked)
    assert int(api("module", linked).stdout) == 20
    assert ": 2 kernels" in run(toolkit_prefix / "bin/gfx-unsupported", linked).stdout


def compressed(bundle, size=None):
    """With zlib, in the header of version 2, as older compilers write it."""
    packed = zlib.compress(bundle)
    return struct.pack("<4sHHIIQ", b"CCOB", 2, 0, 24 + len(packed), size or len(bundle), 0) + packed


def test_older_compressed_bundles_load_and_damaged_images_do_not(api, image):
    path = image("gfx942")
    bundle = path.read_bytes()
    path.write_bytes(compressed(bundle))
    assert int(api("module", path).stdout) == 20
    damaged = [
        b"",
        b"text",
        bundle[:40],
        bundle[:-100],
        bundle[:24] + b"\xff" * 8 + bundle[32:],
        bundle[bundle.index(b"\x7fELF") :][:-100],
        compressed(bundle)[:-9],
        compressed(bundle, size=99),
        compressed(b"text"),
    ]
    for data in damaged:
        path.write_bytes(data)
        assert f"bad-code-object: cannot load {path}" in api("module", path, status=1).stderr
