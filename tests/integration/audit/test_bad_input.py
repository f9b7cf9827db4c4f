"""Truncated, corrupt and oversized input, through the command line and under a memory cap."""

import bz2
import json
import os
import resource
import struct
import tarfile
import zipfile
from pathlib import Path

import msgpack
import pytest
import zstandard

from gfxforge.audit import audit
from gfxforge.core.errors import InputError
from support import audit_inputs as inputs
from support.audit_inputs import conda, kernels, prefix, problems, put, tree, wheel, zipped
from support.commands import gfxforge

MEMORY_CAP = 400 * 2**20
HIP = "hipv4-amdgcn-amd-amdhsa--gfx942"


def zeros(size):
    """A zstd frame of run-length blocks: 4 bytes for each 128 KiB."""
    block = 2**17 << 3 | 2
    return b"\x28\xb5\x2f\xfd\0\x38" + struct.pack("<I", block) * (size // 2**17 - 1) + struct.pack("<I", block | 1)


def patched(data, offset, layout, value):
    return data[:offset] + struct.pack(layout, value) + data[offset + struct.calcsize(layout) :]


def header(name, size, kind=tarfile.REGTYPE):
    entry = tarfile.TarInfo(name)
    entry.size, entry.type = size, kind
    return entry.tobuf(tarfile.GNU_FORMAT)


def bomb_conda(folder, start):
    info = zstandard.compress(inputs.tar({"info/index.json": "{}"}))
    parts = {"info-a.tar.zst": info, "pkg-a.tar.zst": zstandard.compress(start) + zeros(2**34)}
    return zipped(folder / "a.conda", parts, zipfile.ZIP_STORED)


def bomb_bundle(folder, stated):
    body = zeros(2**34)
    return put(folder / "a.co", b"CCOB" + struct.pack("<HHQQ8x", 3, 1, 32 + len(body), stated) + body)


def restated(path, size):
    """The wheel, with its first member's size changed in the directory."""
    data = path.read_bytes()
    return put(path, patched(data, data.index(b"PK\1\2") + 24, "<I", size))


def cut(path):
    return put(path, path.read_bytes()[: path.stat().st_size // 2])


def fifo(path):
    os.mkfifo(path)
    return path


def bundle_with(shop, offset, value):
    return patched(inputs.plain_bundle({HIP: shop.code_object(kernels("a"), "gfx942")}), offset, "<Q", value)


UNREADABLE = {
    "empty": (lambda shop, at: put(at / "a.so", b""), "not a package"),
    "text": (lambda shop, at: put(at / "a.txt", "hello"), "not a package"),
    "missing": (lambda shop, at: at / "nothing", "No such file"),
    "empty folder": (lambda shop, at: at, "holds no files"),
    "fifo": (lambda shop, at: fifo(at / "a.whl"), "neither a file nor"),
    "link loop": (lambda shop, at: put(at / "a.so", Path("a.so")), "Too many levels"),
    "cut library": (lambda shop, at: cut(put(at / "a.so", shop.fat("gfx942"))), "past the end"),
    "section table": (lambda shop, at: put(at / "a.so", patched(shop.fat("gfx942"), 40, "<Q", 2**62)), "past the end"),
    "entry count": (lambda shop, at: put(at / "a.co", bundle_with(shop, 24, 2**60)), "limit"),
    "entry offset": (lambda shop, at: put(at / "a.co", bundle_with(shop, 32, 2**63)), "past the end"),
    "entry size": (lambda shop, at: put(at / "a.co", bundle_with(shop, 40, 2**40)), "past the end"),
    "many bundles": (lambda shop, at: put(at / "a.co", inputs.plain_bundle({}) * 2**17), "limit"),
    "pack contents": (lambda shop, at: put(at / "a.kpack", b"KPAK" + struct.pack("<IQ", 1, 2**50)), "past the end"),
    "pack array": (
        lambda shop, at: put(at / "a.kpack", b"KPAK" + struct.pack("<IQ", 1, 16) + b"\xdd\0\3\xff\xff" * 1000),
        "damaged",
    ),
    "pack of empties": (
        lambda shop, at: put(at / "a.kpack", b"KPAK" + struct.pack("<IQ", 1, 16) + msgpack.packb([[{}] * 2**16] * 120)),
        "damaged",
    ),
    "cut wheel": (lambda shop, at: cut(wheel(at, {"a.so": shop.fat("gfx942")})), "cut short"),
    "cut conda": (lambda shop, at: cut(conda(at, {"a.so": shop.fat("gfx942")})), "cut short"),
    "cut tar.bz2": (lambda shop, at: cut(conda(at, {"a.so": shop.fat("gfx942")}, suffix=".tar.bz2")), "cut short"),
    "bad tar header": (
        lambda shop, at: put(at / "a.tar.bz2", bz2.compress(header("info/index.json", 2) + b"{}".ljust(2048))),
        "damaged",
    ),
    "no metadata": (lambda shop, at: zipped(at / "a.whl", {"a.py": ""}), "not a wheel"),
    "deep metadata": (
        lambda shop, at: put(at / "a.tar.bz2", bz2.compress(inputs.tar({"info/index.json": "[" * 10**5}))),
        "not valid JSON",
    ),
    "wheel understated": (lambda shop, at: restated(wheel(at, {"a.so": shop.fat("gfx942")}), 100), "size and CRC"),
    "wheel bomb": (lambda shop, at: restated(wheel(at, {"a.so": bytes(2**20)}), 2**31), "bomb"),
    "conda bomb": (lambda shop, at: bomb_conda(at, header("a.so", 2**34)), "bomb"),
    "conda name bomb": (lambda shop, at: bomb_conda(at, header("a", 2**34, tarfile.GNUTYPE_LONGNAME)), "limit"),
    "conda padding bomb": (lambda shop, at: bomb_conda(at, b""), "bomb"),
    "bundle bomb": (lambda shop, at: bomb_bundle(at, 2**34), "bomb"),
    "bundle understated": (lambda shop, at: bomb_bundle(at, 2**10), "bytes that it states"),
}


@pytest.mark.parametrize("case", UNREADABLE)
def test_a_clear_error(shop, tmp_path, case):
    make, words = UNREADABLE[case]
    with pytest.raises(InputError, match=words) as caught:
        audit(make(shop, tmp_path))
    assert caught.value.fix


def capped(*arguments, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    return gfxforge("audit", *arguments, preexec_fn=cap, **options)


def test_all_of_them_under_a_memory_cap_with_nothing_written(shop, tmp_path):
    for number, (case, (make, _)) in enumerate(UNREADABLE.items()):
        if case not in ("text", "missing", "empty folder", "empty", "link loop"):
            (tmp_path / f"in/{number}").mkdir(parents=True)
            make(shop, tmp_path / f"in/{number}")
    wheel(tmp_path / "in", {"../../escape.so": shop.fat("gfx942"), f"{tmp_path}/absolute.so": "x"}, "names")
    (tmp_path / "scratch").mkdir()
    before = set(tmp_path.rglob("*"))
    done = capped(tmp_path / "in", "--json", status=1, env={"TMPDIR": tmp_path / "scratch"}, cwd=tmp_path / "scratch")
    codes = [finding["code"] for finding in json.loads(done.stdout)["findings"]]
    assert sorted(codes) == ["unreadable"] * (len(UNREADABLE) - 5) + ["unsafe-path"] * 2
    assert set(tmp_path.rglob("*")) == before


def test_a_name_that_demangles_to_terabytes(shop, tmp_path):
    numbers = ["", *"0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"]
    name = "_Z1f1aIiiE" + "".join(f"S_IS{n}_S{n}_E" for n in numbers[1:])
    path = put(tmp_path / "a.co", shop.code_object(f'extern "C" __global__ void {name}() {{}}', "gfx942"))
    assert json.loads(capped(path, "--json").stdout)["resources"][0]["name"] == "f(...)"


def test_a_damaged_member_does_not_hide_the_rest(shop, tmp_path):
    report = audit(wheel(tmp_path, {"a.so": shop.fat("gfx942")[:900], "b.so": shop.fat("gfx942"), "c.so": bytes(9)}))
    assert problems(report) == ["error unreadable", "warning unknown-code"]
    assert [(file.path, file.unknown) for file in report.files] == [("a.so", True), ("b.so", False)]


@pytest.mark.parametrize("suffix", [".conda", ".tar.bz2"])
def test_names_and_links_that_leave_a_package(tmp_path, suffix):
    def check(files):
        return problems(audit(conda(tmp_path, files, suffix=suffix)))

    assert check({"lib/../../a": "x"}) == check({"/etc/a": "x"}) == ["error unsafe-path"]
    assert check({"lib/out": Path("../../.."), "lib/out/a": "x"}) == ["error unsafe-path"]
    assert check({"lib/a": Path("b"), "lib/b": Path("a")}) == ["error symlink-loop"] * 2
    assert check({"lib64": Path("lib"), "lib/a..b": "x", "bin/a": Path("../lib64/a..b"), "c": Path("elsewhere")}) == []


def test_links_and_odd_files_on_disk(shop, tmp_path):
    files = {"lib/a.so": shop.fat("gfx942"), "lib/up": Path(".."), "lib/gone.so": Path("nowhere")}
    env = prefix(tmp_path / "env", files | {"lib/libc.so": "GROUP ( libc.so.6 )", "bin/tool": Path("tool")})
    fifo(env / "lib/pipe.so")
    assert (problems(audit(env)), len(audit(env).files)) == ([], 1)
    assert problems(audit(tree(env, {"lib/loop.so": Path("loop.so")}))) == ["error symlink-loop"]


def test_a_prefix_made_of_links_is_read_through_them(shop, tmp_path):
    env = prefix(tmp_path / "env", {"lib/a.so": put(tmp_path / "store/a.so", shop.fat("gfx942"))})
    assert [file.path for file in audit(env).files] == ["lib/a.so"]
