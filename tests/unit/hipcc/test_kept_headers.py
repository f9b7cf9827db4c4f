import os
import shutil
from pathlib import Path

import pytest

from gfxforge.hipcc import kept_headers


@pytest.fixture
def header(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(kept_headers.VARIABLE, str(tmp_path / "precompiled"))
    Path("torch.h").write_text("one")
    return kept("key")


def kept(key):
    header = Path("pch", key, "pch.h")
    header.parent.mkdir(parents=True)
    header.with_suffix(".d").write_text("device: torch.h\n")
    header.with_suffix(".h.gch").write_text("compiled")
    header.with_suffix(".words").write_text(" one ")
    kept_headers.keep(header)
    shutil.rmtree(header.parent)
    header.parent.mkdir()
    return header


def test_it_comes_back_while_its_headers_are_the_same(header):
    Path("torch.h").write_text("one")
    assert kept_headers.restore(header)
    assert header.with_suffix(".h.gch").read_text() == "compiled"


def test_a_header_of_the_same_size_and_time_with_other_contents_makes_it_stale(header):
    before = Path("torch.h").stat()
    Path("torch.h").write_text("two")
    os.utime("torch.h", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not kept_headers.restore(header)
    assert not list(header.parent.iterdir())


@pytest.mark.parametrize(
    "damage", [lambda: Path("torch.h").unlink(), lambda: os.truncate("precompiled/key/pch.h.gch", 3)]
)
def test_a_lost_header_or_a_cut_file_is_a_miss(header, damage):
    damage()
    assert not kept_headers.restore(header)


def test_the_least_recently_used_go(header):
    os.utime("precompiled/key", (1, 1))
    newer = [kept(f"key{number}") for number in range(kept_headers.KEPT)]
    assert not kept_headers.restore(header)
    assert all(map(kept_headers.restore, newer))
