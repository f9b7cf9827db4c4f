import json
import os
import stat

import pytest
import zstandard

from gfxforge.conda.channel import Channel
from gfxforge.core import scratch
from gfxforge.core.documents import quoted, yaml_parser
from gfxforge.core.errors import InputError
from gfxforge.core.files import replacing, write_text
from support.sites import make_conda


def test_writing_keeps_a_link_and_a_mode_and_never_replaces_a_pipe(tmp_path):
    real, link, pipe = (tmp_path / name for name in ("real", "link", "pipe"))
    real.touch(0o600)
    link.symlink_to(real)
    write_text(link, "new")
    assert (link.is_symlink(), real.read_text(), stat.S_IMODE(real.stat().st_mode)) == (True, "new", 0o600)
    os.mkfifo(pipe)
    with pytest.raises(InputError, match="a pipe"), replacing(pipe):
        pass
    assert pipe.is_fifo()


def test_only_abandoned_scratch_is_cleared(tmp_path):
    fresh, stale = (tmp_path / f".gfx-00000000-1-0000000{digit}.partial" for digit in "01")  # another node's
    theirs = tmp_path / ".thesis.partial"
    with scratch.scratch_folder(tmp_path) as live:
        dead = live.with_name(live.name.replace(f"-{os.getpid()}-", "-9999999-"))
        for path in (fresh, stale, theirs, dead):
            path.touch()
        for path in (stale, theirs, live):
            os.utime(path, (0, 0))
        scratch.clear_abandoned(tmp_path)
        assert set(tmp_path.iterdir()) == {live, fresh, theirs}
    assert not live.exists()


@pytest.mark.parametrize("text", ["fast 🚀", 'a: "b" # \\ c', "\x7f\x85\u2028\n", "é"])
def test_quoted_text_stays_text(text):
    assert yaml_parser().load(f"key: {quoted(text)}") == {"key": text}


def test_a_channels_compressed_index_is_never_behind_and_the_users_files_stay(tmp_path):
    channel = Channel(tmp_path / "channel")
    channel.publish(make_conda(tmp_path, "a", "1", "h_0", {}))
    packed, theirs = channel.path / "linux-64/repodata.json.zst", channel.path / ".thesis.partial"
    packed.write_bytes(zstandard.compress(b"{}"))
    theirs.touch()
    channel.index()
    assert list(json.loads(zstandard.decompress(packed.read_bytes()))["packages.conda"]) == ["a-1-h_0.conda"]
    assert (channel.path / "noarch/repodata.json.zst").exists() and theirs.exists()
