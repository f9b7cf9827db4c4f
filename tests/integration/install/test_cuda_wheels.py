"""Wheels whose libraries need CUDA, though no name or requirement says so."""

import logging
import struct

import pytest

from gfxforge.core.errors import GfxforgeError
from gfxforge.install import cuda_wheels
from gfxforge.net.indexes import fetch_from_index
from gfxforge.pins.lockfile import PypiPin
from support.real_wheels import real_wheel
from support.wheels import CUCIM, make_wheel

MODULE = "audio/_C.cpython-312-x86_64-linux-gnu.so"
TRYING = "try: from . import _C\nexcept ImportError:"


def library(*needed, section=".text"):
    """An ELF file with nothing but a dynamic section and one other."""
    strings = b"".join(name.encode() + b"\0" for name in ("", section, *needed))
    start = 64 + 2 * 56 + 3 * 64
    tags = [
        *((1, strings.index(b"\0%b\0" % name.encode()) + 1) for name in needed),
        (5, start),
        (10, len(strings)),
        (0, 0),
    ]
    dynamic, at = b"".join(struct.pack("<qQ", *tag) for tag in tags), start + len(strings)
    header = struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 3, 62, 1, 0, 64, 176, 0, 64, 56, 2, 64, 3, 2)
    segments = [(1, 0, at + len(dynamic)), (2, at, len(dynamic))]
    tables = [struct.pack("<IIQQQQQQ", kind, 4, place, place, place, size, size, 1) for kind, place, size in segments]
    for name, kind in ((0, 0), (1, 1), (0, 3)):
        tables.append(struct.pack("<IIQQQQIIQQ", name, kind, 0, 0, start, len(strings), 0, 0, 1, 0))
    return b"".join([header, *tables, strings, dynamic])


def verdict(caplog, wheel):
    caplog.set_level(logging.WARNING, "gfxforge")
    try:
        cuda_wheels.check([(PypiPin(name="audio", version="1", file="audio.whl", sha256="0" * 64), wheel)], "app")
    except GfxforgeError:
        return "error"
    assert "not checked" not in caplog.text
    return "warning" if "audio 1 has CUDA code" in caplog.text else "fine"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({MODULE: library("libc.so.6")}, "fine"),
        ({MODULE: library("libcudart.so.13")}, "error"),
        ({MODULE: library("libcudart.so.13"), "audio/__init__.py": f"{TRYING} _C = None"}, "warning"),
        ({MODULE: library("libcudart.so.13"), "audio/__init__.py": f"{TRYING} raise OSError"}, "error"),
        ({MODULE: library("libcore.so"), "a/libcore.so": library("libcublas.so.12"), "a/libb.so": library()}, "error"),
        ({"a/_ops_cpu.so": library("libc10.so"), "a/_ops_cuda.so": library("libc10_cuda.so")}, "error"),
        ({MODULE: library(), "audio/torch_ops.so": library("libc10_cuda.so")}, "warning"),
        ({MODULE: library("libc10.so"), "audio/torch_ops.so": library("libc10_cuda.so")}, "error"),
        ({"a/libboost.so": library(section=".nv_fatbin")}, "warning"),
        ({MODULE: library(), "audio/libplugin.so": library("libcudart.so.12")}, "warning"),
        ({MODULE: library(), "audio/_cuda.abi3.so": library("libcuda.so.1")}, "warning"),
        (
            {
                MODULE: library("libcudart-0123abcd.so.12"),
                "audio.libs/libcudart-0123abcd.so.12": library(section=".nv_fatbin"),
            },
            "warning",
        ),
        ({"a/libcuda128.so": library("libcudart.so.12"), "a/librocm.so": library("libamdhip64.so.7")}, "fine"),
        ({"triton/backends/nvidia/lib/libcupti.so": library("libcuda.so.1"), "a/script.so": "INPUT(-lc)"}, "fine"),
    ],
    ids=range(14),
)
def test_what_cannot_load_is_an_error_and_what_does_without_is_a_warning(tmp_path, caplog, files, expected):
    assert verdict(caplog, make_wheel(tmp_path, "audio", "1", files)) == expected


@pytest.mark.full
def test_real_wheels(caplog):
    assert verdict(caplog, real_wheel("torch-scatter-rocm")) == "fine"
    assert verdict(caplog, fetch_from_index(*CUCIM)) == "warning"  # it reads slides on a CPU


def test_the_prefix_is_untouched_and_the_line_to_paste_works(site):
    site.python(), site.wheel("model", requires=["audio"])
    site.env(gpu=False, conda=["python"])
    site.lock(), site.install()
    marker = (site.prefix / "conda-meta/gfxforge").stat()
    site.wheel("audio", files={MODULE: library("libcudart.so.13")})
    site.env(gpu=False, pip=["model"])
    site.lock()
    with pytest.raises(GfxforgeError, match=r"audio 1\.0 cannot load without CUDA: .* needs libcudart") as caught:
        site.install()
    assert (site.prefix / "conda-meta/gfxforge").stat().st_ino == marker.st_ino
    (line,) = (line.strip() for line in caught.value.fix.splitlines() if "exclude:" in line)
    (site.project / "envs/app.yaml").write_text(f"gpu: false\npip: [model]\n{line}\n")
    site.lock(), site.install()
    assert [path.parent.name for path in site.prefix.glob("lib/*/site-packages/*/__init__.py")] == ["model"]
