"""Ctrl-C ends a command at once, and what a kill leaves is cleared by the next run."""

import functools
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.commands import ROOT, gfxforge
from support.recipes import write_recipe
from support.servers import QuietFiles, serve
from support.sites import BACKEND, source_tree, write_files

# Far more than a busy machine needs, and far less than the waits that these tests would otherwise sit out.
PATIENCE = 45


@contextmanager
def running(*arguments, **variables):
    env = os.environ | {"PYTHONPATH": str(ROOT / "src")} | variables
    restore = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits it ignored
    command = [sys.executable, "-m", "gfxforge", *arguments]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True, preexec_fn=restore) as child:
        try:
            yield child
        finally:
            child.kill()


def wait_for(condition, child=None):
    deadline = time.monotonic() + (300 if child else PATIENCE)
    while not condition():
        assert time.monotonic() < deadline and (not child or child.poll() is None), child and child.stderr.read()
        time.sleep(0.05)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def temporary(site):
    return sorted(map(str, (*site.root.rglob("*.partial"), *site.root.glob(".prefix.*/"), *site.root.glob("tmp/*"))))


@pytest.mark.parametrize("stalled", [".conda", pytest.param(".whl", marks=pytest.mark.full)])
def test_ctrl_c_ends_a_stalled_download(site, stalled):
    site.python(), site.wheel("six")
    site.env(gpu=False, pip=["six"])
    site.lock()
    site.empty_caches()
    asked, finished = threading.Event(), threading.Event()

    class Stalling(QuietFiles):
        def copyfile(self, source, output):
            if self.path.endswith(stalled):
                asked.set()
                finished.wait(600)
            else:
                super().copyfile(source, output)

    with serve(functools.partial(Stalling, directory=site.root)) as url:
        mirrors = {"GFXFORGE_CONDA_FORGE": f"{url}/mirror/conda-forge", "PIP_INDEX_URL": f"{url}/simple"}
        try:
            with running("install", "app", "--prefix", site.prefix, PIP_TIMEOUT="600", **mirrors) as child:
                wait_for(asked.is_set, child)
                child.send_signal(signal.SIGINT)
                assert child.wait(PATIENCE) == 130 and "Traceback" not in child.stderr.read()
        finally:
            finished.set()
    assert not temporary(site) and not site.prefix.exists()


@pytest.mark.parametrize(
    "command",
    [("pack", "--output", "app.tar"), pytest.param(("install", "--prefix", "../prefix"), marks=pytest.mark.full)],
    ids=min,
)
def test_a_kill_ends_the_source_build_and_the_next_run_clears_up(site, monkeypatch, command):
    site.python()
    tree, note = write_files(site.project / "mine", source_tree("mine", "")), site.root / "pid"
    site.env(gpu=False, pip=["../mine"])
    site.lock()
    (site.root / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(site.root / "tmp"))
    write_files(tree, {"backend.py": f"import os, time\nprint(os.getpid(), file=open('{note}', 'w'))\ntime.sleep(120)"})
    with running(*command, "app") as child:
        wait_for(lambda: note.exists() and note.read_text(), child)
    wait_for(lambda: has_ended(int(note.read_text())))
    assert temporary(site)
    write_files(tree, {"backend.py": BACKEND})
    gfxforge(*command, "app")
    assert not temporary(site)


@pytest.mark.full
def test_a_kill_ends_the_builds_script_and_the_next_build_clears_up(site):
    note = site.root / "pid"
    write_recipe(site.project, "app", f"sleep 120 & echo $! > {note}; wait")
    with running("build", "app", "--gfx", "gfx942") as child:
        wait_for(lambda: note.exists() and note.read_text(), child)
    wait_for(lambda: has_ended(int(note.read_text())))
    assert list(site.cache.glob("work/*/*/"))
    write_recipe(site.project, "app")
    gfxforge("build", "app", "--gfx", "gfx942")
    assert not list(site.cache.glob("work/*/*/")) and not temporary(site)


def test_what_a_kill_left_half_unpacked_is_cleared(site):
    site.conda("zlib")
    site.env(gpu=False, conda=["zlib"])
    site.lock()
    write_files(site.cache / "rattler/pkgs", {".cache.lock": "", ".zlib-1.0-h_0zLMJye/share/zlib.txt": ""})
    site.install()
    assert not list(site.cache.glob("rattler/pkgs/.*/"))
