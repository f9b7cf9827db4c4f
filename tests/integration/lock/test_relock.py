"""`pixi run relock`, and what `lock` says of a package whose bytes it does not know."""

import sys

import pytest

from gfxforge.builder import job
from gfxforge.core.files import sha256_of
from gfxforge.pins import lockfile
from support.commands import ROOT, gfxforge, run
from support.recipes import write_recipe


@pytest.fixture
def project(real_site):
    for name, per_gfx in (("edited", True), ("untouched", False)):
        edit(real_site, name, "first", per_gfx)
    real_site.env(conda=["edited", "untouched"], architectures=["gfx90a", "gfx942"], stacks="rocm72", runtimes="rocm")
    real_site.lock()
    return real_site


def edit(project, name, text, per_gfx=True):
    write_recipe(project.project, name, f'echo {text} {project.root.name} > "$PREFIX/{name}"', per_gfx=per_gfx)


def relock(*arguments, status=0):
    return run(sys.executable, "-m", "gfxforge.cli.relock", *arguments, env={"PYTHONPATH": ROOT / "src"}, status=status)


def pin(name, gfx):
    return next(pin for pin in lockfile.read(lockfile.find("app")).pins["rocm72", gfx, "rocm"].own if pin.name == name)


@pytest.mark.full
def test_it_builds_what_changed_and_tells_of_each_hash_that_is_lost(project):
    relock("edited", "untouched")
    before = pin("edited", "gfx942")
    assert before.sha256 and pin("edited", "gfx90a").sha256

    edit(project, "edited", "second")
    done = relock("--gfx", "gfx942")
    assert "building untouched" not in done.stderr and "building edited 1 (gfx90a)" not in done.stderr
    assert "lost their sha256" in done.stderr and done.stderr.strip().endswith("edited (gfx90a)")
    after = pin("edited", "gfx942")
    (file,) = job.store().path.glob(f"*/edited-1-{after.build}_0.conda")
    assert before.sha256 != after.sha256 == sha256_of(file)
    assert pin("untouched", "gfx90a").sha256 and not pin("edited", "gfx90a").sha256

    listed = gfxforge("lock", "--check").stdout.partition("pinned by inputs alone: ")[2]
    assert "edited (gfx90a)" in listed and "untouched" not in listed
