import struct
import zipfile

import pytest

from gfxforge.audit import audit
from gfxforge.builder.vendor.unpack import read_contents
from gfxforge.core.errors import GfxforgeError
from gfxforge.formats import zips
from gfxforge.formats.extract import extract
from gfxforge.formats.region import MalformedError
from support.audit_inputs import wheel

READERS = {"audit": audit, "vendor": read_contents, "extract": lambda file: extract(file, file.with_name("out"))}


def stating(file, count):
    """Gives `file` the end records of an archive with `count` members."""
    data = file.read_bytes()
    size, offset = struct.unpack("<II", data[-10:-2])
    record = struct.pack("<4sQ2H2I4Q", b"PK\6\6", 44, 45, 45, 0, 0, count, count, size, offset)
    file.write_bytes(data[:-22] + record + struct.pack("<4sIQI", b"PK\6\7", 0, len(data) - 22, 1) + data[-22:])
    return file


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_too_many_members_are_refused_before_any_is_listed(read, tmp_path, monkeypatch):
    read(stating(wheel(tmp_path, {"ext.py": ""}), 200_000))
    file = stating(wheel(tmp_path, {"ext.py": ""}), 200_100)
    monkeypatch.delattr(zipfile, "ZipFile")
    with pytest.raises(GfxforgeError, match="limit of 200000"):
        read(file)


def test_an_understated_count_does_not_pass(tmp_path):
    with pytest.raises(MalformedError, match="more members"):
        zips.open_zip(stating(wheel(tmp_path, {"ext.py": ""}), 1), limit=2)
