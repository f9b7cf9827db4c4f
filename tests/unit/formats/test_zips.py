import struct
import zipfile

import pytest

from gfxforge.audit import audit
from gfxforge.builder.vendor.unpack import read_contents
from gfxforge.core.errors import GfxforgeError
from gfxforge.formats.extract import extract
from gfxforge.formats.region import MalformedError
from gfxforge.formats.zips import open_zip


def test_too_many_members_are_refused_before_one_is_read(tmp_path):
    """Only the end records are there, so nothing else could give the count."""
    wheel = tmp_path / "many-1-py3-none-any.whl"
    zip64 = struct.pack("<4sQ2H2L4Q", b"PK\6\6", 44, 45, 45, 0, 0, 200_100, 200_100, 0, 0)
    wheel.write_bytes(zip64 + struct.pack("<4sLQL", b"PK\6\7", 0, 0, 1) + b"PK\5\6".ljust(22, b"\0"))
    for read in (audit, read_contents, lambda file: extract(file, tmp_path / "out")):
        with pytest.raises(GfxforgeError, match="the limit of 200000"):
            read(wheel)


def test_the_real_count_decides_where_none_is_stated(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in "abc":
            archive.writestr(name, "")
    with open_zip(tmp_path / "a.zip", 3) as archive:
        assert archive.namelist() == [*"abc"]
    with pytest.raises(MalformedError, match="limit of 2"):
        open_zip(tmp_path / "a.zip", 2)
