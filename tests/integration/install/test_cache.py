import json
from contextlib import ExitStack

from gfxforge.core import cache
from support.commands import gfxforge, run
from support.sites import write_files


def test_cleaning_frees_what_is_ours_and_can_be_made_again(site):
    site.python(), site.wheel("six"), site.conda("big", files={"data": "x" * 2**21})
    site.env(gpu=False, conda=["big"], pip=["six"])
    site.lock(), site.install()
    theirs = {"downloads/thesis.pdf": "mine", "tools/hammer/a": "mine", "notes/a": "mine", "logs/a.log": "failed"}
    write_files(site.cache, theirs)
    assert gfxforge("cache").stdout.splitlines()[1].split()[:4] == ["2.0", "MiB", "rattler", "frees"]

    with ExitStack() as stack:
        cache.hold(stack)
        assert "another gfxforge is using" in gfxforge("cache", "--clean", status=1).stderr
    report = json.loads(gfxforge("cache", "--clean", "--json").stdout)
    assert report["freed_bytes"] > 2**21 and report["bytes"] < 2**12
    assert {name: (site.cache / name).read_text() for name in theirs} == theirs
    assert list((site.cache / "rendered").iterdir())  # a link to another cache
    run(site.prefix / "bin/python", "-c", "import six")
    assert "big" in site.install()
