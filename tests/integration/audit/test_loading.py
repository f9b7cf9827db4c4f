"""What keeps a sound library from loading: its program headers, and another distribution's files over it."""

import ctypes
import struct

import pytest

from gfxforge.audit import audit
from support.audit_inputs import dist_info, in_site, prefix, problems, put, said, wheel


@pytest.mark.parametrize(
    ("flag", "expected"),
    [("-zexecstack", True), ("-znognustack", True), ("-znoexecstack", False)],
)
def test_a_library_that_asks_for_an_executable_stack(shop, tmp_path, flag, expected):
    report = audit(wheel(tmp_path, {"ext/_C.so": shop.library(link=[flag])}))
    assert problems(report) == ["warning executable-stack"] * expected
    assert ("patchelf --clear-execstack ext/_C.so" in said(report, "executable-stack")) == expected


def test_a_segment_that_the_loader_cannot_map(shop, tmp_path):
    data = bytearray(shop.library())
    load = next(at for at in range(64, 640, 56) if struct.unpack_from("<I", data, at) == (1,))
    struct.pack_into("<Q", data, load + 8, 8)
    struct.pack_into("<Q", data, load + 16, 16)
    with pytest.raises(OSError, match="aligned"):
        ctypes.CDLL(put(tmp_path / "libbad.so", bytes(data)))
    assert problems(audit(tmp_path / "libbad.so")) == ["error misaligned-segment"]


PLUG_IN = "onnxruntime/capi/_pybind_state.py"


def test_two_distributions_that_own_one_file(tmp_path):
    ours = dist_info("onnxruntime-migraphx", "1.23.2", files=[PLUG_IN]) | {PLUG_IN: "import onnxruntime.capi"}
    healthy = prefix(tmp_path / "healthy", in_site(ours))
    report = audit(prefix(tmp_path / "both", in_site(ours | dist_info("onnxruntime", "1.30.0", files=[PLUG_IN]))))
    assert (problems(audit(healthy)), problems(report)) == ([], ["error file-conflict"])
    assert "onnxruntime 1.30.0 and onnxruntime-migraphx 1.23.2" in said(report, "file-conflict")
    for name, expected in ("onnxruntime", ["error file-conflict"]), ("onnxruntime-migraphx", []):
        assert problems(audit(wheel(tmp_path, {PLUG_IN: "def run(): pass"}, name), prefix=healthy)) == expected


@pytest.mark.parametrize(
    ("path", "source", "hashes", "expected"),
    [
        ("space/__init__.py", "", ("", ""), []),
        ("space/__init__.py", "import pkgutil\n__path__ = pkgutil.extend_path(__path__, __name__)", "ab", []),
        ("space/__init__.py", "from space.core import run", "ab", ["error file-conflict"]),
        ("one/__init__.py", "", ("", ""), ["error file-conflict"]),
        ("one/core.py", "def run(): pass", "aa", []),
        ("tests/conftest.py", "import pytest", "ab", []),
        ("README.md", "words", "ab", []),
    ],
)
def test_what_may_be_shared(tmp_path, path, source, hashes, expected):
    records = {
        f"{name}-1.dist-info/RECORD": f"{path},{digest},0\r\n"
        for name, digest in zip(("one", "two"), hashes, strict=True)
    }
    assert problems(audit(prefix(tmp_path, in_site(records | {path: source})))) == expected
