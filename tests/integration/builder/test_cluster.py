"""`gfxforge build --slurm`, on a real Slurm."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gfxforge.conda import clients
from gfxforge.core.files import sha256_of
from support import slurm
from support.commands import ROOT, gfxforge
from support.recipes import published, write_recipe
from support.servers import serve_folder
from support.wheels import make_index, make_sdist

COMMAND = ("build", "app", "--gfx", "gfx942,gfx950", "--slurm", "--cpus-per-task", "2")
# The job's own process is the first ancestor that has Slurm's variables.
NOTE_THE_JOB = """
pid=$$
until grep -qz ^SLURM_JOB_ID= /proc/$pid/environ; do pid=$(awk '/^PPid/ { print $2 }' /proc/$pid/status); done
echo $pid $(tr '\\0' '\\n' < /proc/$pid/environ | sed -n 's/^SLURM_JOB_PARTITION=//p') >> "SEEN/$PKG_NAME-GFX"
"""


@pytest.fixture
def env(slurm_cluster, tmp_path):
    (tmp_path / "seen").mkdir()
    return slurm_cluster | {"GFXFORGE_CACHE": tmp_path / "cache", "RATTLER_CACHE_DIR": clients.rattler_cache()}


def write_recipes(project, more="", **options):
    note = NOTE_THE_JOB.replace("SEEN", str(project / "seen"))
    write_recipe(project, "tool", note.replace("GFX", "all"))
    script = note.replace("GFX", "${{ gfx }}") + more
    write_recipe(project, "app", script, host=["tool"], run=["${{ gfx }}"], per_gfx=True, **options)


def runs(project, name):
    """The process and partition of each job that built it."""
    path = project / "seen" / name
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


def architectures(project):
    return sorted(file.name.split("-")[2].partition("_")[0] for file in published(project / "channel", "app"))


def test_each_architecture_gets_a_job_that_needs_no_network(tmp_path, env):
    sdist = make_sdist(tmp_path / "made", "tiny", "1", {"a": "b"})
    write_recipes(
        tmp_path, "test -e tiny-1.tar.gz", sources=[{"pypi": "tiny", "file": sdist.name, "sha256": sha256_of(sdist)}]
    )
    variables = {key: str(value) for key, value in (os.environ | env | {"PYTHONPATH": ROOT / "src"}).items()}
    command = [sys.executable, "-m", "gfxforge", *COMMAND, "--partition", "gfx950=new"]
    with serve_folder(make_index(tmp_path / "index", {"tiny": sdist})) as index:
        child = subprocess.Popen(
            command, cwd=tmp_path, env=variables | {"PIP_INDEX_URL": index}, stderr=subprocess.PIPE, text=True
        )
        next(line for line in child.stderr if line.startswith("submitted job"))
    said = child.communicate(timeout=300)[1]
    assert child.returncode == 0, said
    (shared,), (first,), (second,) = (runs(tmp_path, name) for name in ("tool-all", "app-gfx942", "app-gfx950"))
    assert len({shared[0], first[0], second[0]}) == 3
    assert (first[1], second[1]) == ("old", "new")
    assert architectures(tmp_path) == ["gfx942", "gfx950"]
    assert "submitted" not in gfxforge(*COMMAND, cwd=tmp_path, env=env).stderr


def test_a_killed_job_is_reported_and_the_next_build_does_only_its_share(tmp_path, env):
    go = tmp_path / "go"
    write_recipes(tmp_path, f"for _ in $(seq 600); do test ${{{{ gfx }}}} = gfx942 -o -e {go} || sleep 0.1; done")
    variables = {key: str(value) for key, value in (os.environ | env | {"PYTHONPATH": ROOT / "src"}).items()}
    command = [sys.executable, "-m", "gfxforge", *COMMAND]
    with subprocess.Popen(command, cwd=tmp_path, env=variables, stderr=subprocess.PIPE, text=True) as child:
        ((victim, _),) = slurm.wait_for(lambda: runs(tmp_path, "app-gfx950"), 120)
        assert not (tmp_path / "channel").exists()  # the jobs leave the channel to the login node
        os.kill(int(victim), signal.SIGKILL)
        said = child.communicate(timeout=300)[1]
    assert child.returncode == 1
    assert "for gfx950 failed (FAILED)" in said
    assert "for gfx942 failed" not in said
    assert architectures(tmp_path) == ["gfx942"]

    go.touch()
    assert gfxforge(*COMMAND, cwd=tmp_path, env=env).stderr.count("submitted job") == 1
    assert architectures(tmp_path) == ["gfx942", "gfx950"]
    assert [len(runs(tmp_path, name)) for name in ("tool-all", "app-gfx942", "app-gfx950")] == [1, 1, 2]


def test_a_failed_build_shows_its_error_and_what_needs_it_is_not_submitted(tmp_path, env):
    write_recipes(tmp_path)
    write_recipe(tmp_path, "tool", "echo 'a.c:1:2: error: no such thing'; exit 1")
    said = gfxforge(*COMMAND, cwd=tmp_path, env=env, status=1).stderr
    assert said.count("submitted job") == 1
    assert "a.c:1:2: error: no such thing" in said
    assert Path(said.partition("Its log is ")[2].splitlines()[0].removesuffix(".")).is_file()
    assert architectures(tmp_path) == []


def test_slurms_options_need_slurm(tmp_path):
    assert "means nothing without --slurm" in gfxforge("build", "--partition", "a", cwd=tmp_path, status=2).stderr
