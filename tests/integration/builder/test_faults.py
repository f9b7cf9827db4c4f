"""What goes wrong in a build, as a user meets it. These recipes need nothing from the network."""

import hashlib
import http.server
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from gfxforge.conda.channel import Channel
from gfxforge.core.errors import GfxforgeError
from support.commands import ROOT, gfxforge, run
from support.recipes import published, write_recipe
from support.servers import serve, serve_folder

PAYLOAD = b"the source"
SHA256 = hashlib.sha256(PAYLOAD).hexdigest()
DEB = {"debian": "tiny", "file": "tiny_1~a_all.deb", "sha256": SHA256, "sha1": hashlib.sha1(PAYLOAD).hexdigest()}
COMMAND = ("build", "app", "--gfx", "gfx942")


class Missing(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def warm_cache(tmp_path_factory):
    """A cache with the renderings and the packages that every build adds, so that each test builds its own alone."""
    project = tmp_path_factory.mktemp("warm")
    cache = project / "cache"
    gfxforge("build", "gfx942", "--gfx", "gfx942", cwd=project, env={"GFXFORGE_CACHE": cache})
    return cache


@pytest.fixture
def env(tmp_path, warm_cache):
    run("cp", "-r", warm_cache, tmp_path / "cache")
    with serve(Missing) as nothing:
        places = dict.fromkeys(("GFXFORGE_DEBIAN_MIRROR", "GFXFORGE_DEBIAN_SNAPSHOT", "PIP_INDEX_URL"), nothing)
        yield places | {"GFXFORGE_CACHE": tmp_path / "cache", "PIP_CONFIG_FILE": os.devnull}


@pytest.fixture
def build(tmp_path, env):
    return lambda status=0, **more: gfxforge(*COMMAND, cwd=tmp_path, env=env | more, status=status)


@pytest.mark.parametrize(("gfx", "cause"), [("gfx9422", "Did you mean gfx942?"), ("sm_90", "NVIDIA architecture")])
def test_a_wrong_architecture_stops_before_any_work(tmp_path, gfx, cause):
    assert cause in gfxforge("build", "monai", "--gfx", gfx, cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_an_architecture_too_new_for_the_stack(tmp_path):
    (tmp_path / "matrix.yaml").write_text('version: 1\nstacks: {old: {rocm: "6.4", pytorch: "2.9.0", python: "3.12"}}')
    error = gfxforge("build", "--gfx", "MI350X", "--stack", "old", cwd=tmp_path, status=2).stderr
    assert "gfx950 is too new for the stack old: it needs ROCm 7.0" in error


def test_native_refuses_a_python_without_pytorch(tmp_path):
    error = gfxforge("build", "monai", "--native", sys.executable, cwd=tmp_path, status=2).stderr
    assert "No module named 'torch'" in error


def test_a_debian_file_that_left_the_mirror_comes_from_the_snapshot_archive(tmp_path, build):
    write_recipe(tmp_path, "app", "grep 'the source' *.deb", sources=[DEB])
    error = build(status=1).stderr
    assert "cannot fetch tiny_1~a_all.deb" in error
    assert "HTTP 404" in error
    assert "GFXFORGE_DEBIAN_MIRROR" in error

    archived = tmp_path / "archive/file" / DEB["sha1"]
    archived.parent.mkdir(parents=True)
    with serve_folder(tmp_path / "archive") as archive:
        archived.write_bytes(b"something else")
        assert f"expected sha256 {SHA256}" in build(status=1, GFXFORGE_DEBIAN_SNAPSHOT=archive).stderr
        archived.write_bytes(PAYLOAD)
        build(GFXFORGE_DEBIAN_SNAPSHOT=archive)
    assert len(published(tmp_path / "channel", "app")) == 1


def test_an_sdist_with_another_hash_is_refused(tmp_path, build):
    write_recipe(tmp_path, "app", sources=[{"pypi": "tiny", "file": "tiny-1.tar.gz", "sha256": SHA256}])
    assert "tiny" in build(status=1).stderr
    (tmp_path / "index/tiny").mkdir(parents=True)
    (tmp_path / "index/tiny/tiny-1.tar.gz").write_bytes(b"something else")
    with serve_folder(tmp_path / "index") as index:
        assert "hash mismatch" in build(status=1, PIP_INDEX_URL=index).stderr
    assert not published(tmp_path / "channel", "app")


def test_a_disk_that_fills_during_the_build(tmp_path, build):
    write_recipe(tmp_path, "app", "head -c 1 /dev/zero > /dev/full")
    assert "the disk is full" in build(status=1).stderr


def test_a_channel_on_a_full_disk_keeps_its_index_whole(tmp_path, env):
    write_recipe(tmp_path, "app", 'head -c 2000000 /dev/urandom > "$PREFIX/noise"')
    (tmp_path / "channel").mkdir()
    script = 'mount -t tmpfs -o size=1m none channel && ! "$@" && cp -r channel left'
    command = ["unshare", "-rm", "sh", "-c", script, "sh", sys.executable, "-m", "gfxforge", *COMMAND]
    error = run(*command, cwd=tmp_path, env=env | {"PYTHONPATH": ROOT / "src"}).stderr
    assert "error: the disk is full" in error
    assert "channel/linux-64/app-1-" in error
    assert not published(tmp_path / "left", "app")
    assert not list((tmp_path / "left").rglob("*.partial"))


def test_changed_inputs_add_a_build_that_sorts_higher(tmp_path, build):
    write_recipe(tmp_path, "app", "echo one")
    build()
    (first,) = published(tmp_path / "channel", "app")
    content = first.read_bytes()
    assert "added" not in build().stdout
    write_recipe(tmp_path, "app", "echo two")
    build()
    (second,) = set(published(tmp_path / "channel", "app")) - {first}
    assert (first.stem[-2:], second.stem[-2:]) == ("_0", "_1")

    (tmp_path / first.name).write_bytes(second.read_bytes())
    with pytest.raises(GfxforgeError, match="already published"):
        Channel(tmp_path / "channel").publish(tmp_path / first.name)
    assert first.read_bytes() == content


def test_two_builds_at_once_build_each_package_once(tmp_path, build):
    write_recipe(tmp_path, "app", f"sleep 1; echo ran >> {tmp_path}/runs")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: build(), range(2)))
    assert (tmp_path / "runs").read_text() == "ran\n"
    assert len(published(tmp_path / "channel", "app")) == 1


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["kill", "term"])
def test_the_build_after_a_killed_one_goes_on(tmp_path, env, build, how):
    started, go = tmp_path / "started", tmp_path / "go"
    write_recipe(tmp_path, "tool", f"echo ran >> {tmp_path}/runs")
    wait = f"touch {started}; for _ in $(seq 600); do test -e {go} || sleep 0.1; done"
    write_recipe(tmp_path, "app", wait, host=["tool"])
    variables = os.environ | {name: str(value) for name, value in env.items()} | {"PYTHONPATH": str(ROOT / "src")}
    with subprocess.Popen([sys.executable, "-m", "gfxforge", *COMMAND], cwd=tmp_path, env=variables) as victim:
        while not started.exists():
            assert victim.poll() is None
            time.sleep(0.05)
        victim.send_signal(how)
    assert not published(tmp_path / "channel", "app")
    go.touch()
    build()
    assert len(published(tmp_path / "channel", "app")) == 1
    assert (tmp_path / "runs").read_text() == "ran\n"


def test_a_package_that_was_copied_in_but_not_indexed_is_indexed_next_time(tmp_path, build):
    write_recipe(tmp_path, "app")
    build()
    (tmp_path / "channel/linux-64/repodata.json").unlink()
    (tmp_path / "channel/linux-64/.0.partial").write_text("half")
    assert "added" not in build().stdout
    assert len(published(tmp_path / "channel", "app")) == 1
    assert not list((tmp_path / "channel").rglob("*.partial"))
