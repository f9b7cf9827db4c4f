import os
import pty
import subprocess
import sys

from support.commands import ROOT

# A build of a second and a half, with the pauses shortened to match.
WORK = """
import pathlib, sys
from gfxforge.cli import progress
from gfxforge.core import process
from gfxforge.core.progress import counted, step
progress.QUIET_SECONDS, progress.FIRST_LINE_SECONDS, progress.LINE_SECONDS = 0, 0.2, 0.4
with progress.shown(), step("gfxforge build", quiet=True):
    for name in counted("building", ["a"], "packages"):
        process.run(["sh", "-c", "echo '[3/4] secret'; sleep 1.5"], log_file=pathlib.Path(sys.argv[1]))
    process.attach(["sh", "-c", "sleep 0.3; printf 'half a ' >&2; sleep 0.8; echo line >&2"])
"""


def work(tmp_path, stderr):
    env = os.environ | {"PYTHONPATH": str(ROOT / "src"), "TERM": "xterm"}
    command = [sys.executable, "-c", WORK, tmp_path / "log"]
    return subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=stderr, text=True, check=True)


def test_a_log_gets_lines_that_say_how_far_a_quiet_program_is(tmp_path):
    done = work(tmp_path, subprocess.PIPE)
    assert "  building: 0 of 1 packages > running sh: 3 of 4 (0:0" in done.stderr
    assert "half a line\n" in done.stderr and not {"\r", "\x1b"} & set(done.stderr) and not done.stdout


def test_a_terminal_gets_a_bar(tmp_path):
    ours, theirs = pty.openpty()
    work(tmp_path, theirs)
    shown = os.read(ours, 2**16).decode()
    os.close(ours), os.close(theirs)
    assert "[###############-----]" in shown and "half a line" in shown and "secret" not in shown
