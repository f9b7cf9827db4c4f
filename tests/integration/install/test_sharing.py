"""A prefix that others use: its modes and group, and the whole workflow as two real users with no privileges."""

import json
import os
import shutil
import stat
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from gfxforge.core import paths
from support.commands import ROOT, run
from support.environments import TORCH
from support.sites import ONE_VARIANT, SITE_PACKAGES, Site, write_files

# Linux needs no account for a number to be a user.
TEAM, ALICE, BOB = 61000, 61001, 61002
RECIPE = """
package: {name: solver, version: "1"}
build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  noarch: generic
  script: mkdir -p $PREFIX/share && echo solved > $PREFIX/share/solver.txt
"""
CHECKOUT = ("src", "recipes", "envs", "lockfiles", "emulator", "tests/kernels", "matrix.yaml")


@contextmanager
def umask(mask):
    earlier = os.umask(mask)
    try:
        yield
    finally:
        os.umask(earlier)


def everything(folder):
    return [path for path in (folder, *folder.rglob("*")) if not path.is_symlink()]


def modes(folder):
    return {path.stat().st_mode & 0o777 for path in everything(folder)}


def test_modes_follow_the_umask_and_one_prefix_does_not_change_anothers(site):
    site.python(), site.wheel("tool", scripts=["tool = tool:main"])
    site.env(gpu=False, pip=["tool"])
    site.lock()
    expected = {0o002: {0o664, 0o775}, 0o077: {0o600, 0o700}, 0o022: {0o644, 0o755}}
    for mask, wanted in expected.items():
        site.prefix = site.root / f"prefix{mask}"
        with umask(mask):
            site.install()
        assert modes(site.prefix) == wanted
    assert all(mode & 0o044 == 0o044 for mode in modes(site.root / f"prefix{0o002}"))
    assert modes(site.root / f"prefix{0o077}") == expected[0o077]
    assert (site.prefix / "pyvenv.cfg").stat().st_nlink > 1


class Team:
    """A site that every user can reach, with a setgid folder of the group TEAM."""

    def __init__(self, root, monkeypatch):
        self.checkout = self._reachable(ROOT, CHECKOUT, root / "checkout")
        self.python = self._reachable(Path(sys.prefix), ["."], root / "python") / "bin/python"
        rendered = paths.cache_dir("rendered")
        monkeypatch.setattr(sys, "executable", str(self.python))
        self.site, self.shared = Site(root, monkeypatch), root / "team"
        self.shared.mkdir()
        os.chown(self.shared, 0, TEAM)
        self.shared.chmod(0o2770)
        for user in (ALICE, BOB):
            shutil.copytree(
                rendered, root / f"{user}/.cache/gfxforge/rendered", ignore=shutil.ignore_patterns("tmp*", ".*")
            )
            run("chown", "-R", f"{user}:{user}", root / str(user))
            (root / str(user)).chmod(0o700)

    @staticmethod
    def _reachable(folder, parts, copy):
        if all(place.stat().st_mode & stat.S_IXOTH for place in (folder, *folder.parents)):
            return folder
        copy.mkdir()
        if run("cp", "-al", "--parents", *parts, copy, cwd=folder, status=None).returncode:
            run("cp", "-af", "--parents", *parts, copy, cwd=folder)
        copy.chmod(0o755)
        return copy

    def run(self, user, *command, mask=0o022, env=None, status=0):
        variables = {"HOME": self.site.root / str(user), "GFXFORGE_CACHE": "", "PYTHONPATH": self.checkout / "src"}
        variables |= {"PATH": f"{self.python.parent}:/usr/bin:/bin", "TMPDIR": self.site.root.parent}
        identity = {"user": user, "group": user, "extra_groups": [TEAM], "umask": mask}
        done = run(*command, env=variables | (env or {}), status=status, **identity)
        assert "Traceback" not in done.stderr, done.stderr
        return done.stdout + done.stderr

    def gfxforge(self, user, *arguments, **options):
        return self.run(user, self.python, "-m", "gfxforge", *arguments, **options)


@pytest.fixture
def team(monkeypatch):
    if os.geteuid():
        pytest.skip("only root can become two other users")
    # pytest's own folders are private.
    with umask(0o022), tempfile.TemporaryDirectory(dir="/tmp") as root:
        Path(root).chmod(0o755)
        yield Team(Path(root), monkeypatch)


def offer_a_testable_environment(site, python):
    suite = "share/gfxforge/kernels/sample"
    files = {
        f"{SITE_PACKAGES}/torch/__init__.py": TORCH.format(card="emulated GPU", gfx="gfx942", hip="7.2"),
        f"{SITE_PACKAGES}/pytest.pth": str(python.parents[1] / SITE_PACKAGES),
        f"{suite}/suite.yaml": json.dumps({"version": 1, "module": "torch"}),
        f"{suite}/test_it.py": "def test_one(): assert 1 + 1 == 2",
    }
    site.python(), site.conda("testable", files=files), site.wheel("six")


@pytest.mark.parametrize("mask", [0o022, pytest.param(0o007, marks=pytest.mark.full)], ids=oct)
def test_one_builds_and_installs_and_the_other_lists_audits_tests_and_installs_again(team, mask):
    site, prefix, channel = team.site, team.shared / "env", team.shared / "channel"
    offer_a_testable_environment(site, team.python)
    write_files(site.project / "recipes/solver", {"recipe.yaml": RECIPE})
    site.env(conda=["solver", "testable"], pip=["six"], **ONE_VARIANT)
    site.lock()
    install = ("install", "app", "--gfx", "gfx942", "--prefix", prefix, "--channel", channel)

    team.gfxforge(ALICE, "build", "solver", "--gfx", "gfx942", "--channel", channel, mask=mask)
    team.gfxforge(ALICE, *install, mask=mask)
    team.run(ALICE, "sh", "-c", 'mkdir "$1" && echo weights > "$1/model.pt"', "sh", prefix / "results", mask=mask)
    assert {path.stat().st_gid for path in everything(team.shared)} == {TEAM}

    assert "solver" in team.run(BOB, "micromamba", "list", "-p", prefix)
    assert "unreadable" not in team.gfxforge(BOB, "audit", prefix)
    assert "1 passed" in team.gfxforge(BOB, "test", "--prefix", prefix, "--output", team.shared / "report", mask=mask)
    said = team.gfxforge(BOB, *install, mask=mask)
    assert (prefix / "share/solver.txt").stat().st_uid == BOB
    assert {path.stat().st_gid for path in everything(team.shared)} == {TEAM}
    # Under umask 022 Bob cannot take a folder out of Alice's prefix, so that stays whole, beside the new one.
    (model,) = team.shared.glob("env*/results/model.pt")
    assert model.read_text() == "weights\n" and str(model.parents[1]) in said
    assert (model.parents[1] == prefix) == (mask == 0o007)

    team.gfxforge(ALICE, *install, mask=mask)
    team.run(BOB, prefix / "bin/python", "-c", "import six")


@pytest.mark.full
def test_two_users_share_one_cache_and_one_channel(team):
    options = {"mask": 0o002, "env": {"GFXFORGE_CACHE": team.shared / "cache"}}
    team.site.python()
    for user in (ALICE, BOB):
        write_files(team.site.project / "recipes/solver", {"recipe.yaml": RECIPE.replace("solved", str(user))})
        team.site.env(conda=["solver", "python"], **ONE_VARIANT)
        team.site.lock()
        places = ("--prefix", team.shared / "env", "--channel", team.shared / "channel")
        team.gfxforge(user, "install", "app", "--gfx", "gfx942", *places, **options)
        assert (team.shared / "env/share/solver.txt").read_text() == f"{user}\n"
    assert not [path for path in team.shared.glob(".env.*") if path.is_dir()]


@pytest.mark.full
def test_a_place_that_the_user_cannot_use_is_named(team):
    site, install = team.site, ("install", "app", "--prefix")
    site.python(), site.wheel("six")
    site.env(gpu=False, pip=["six"])
    site.lock()
    given = site.root / "sw/given"
    given.mkdir(parents=True)
    os.chown(given, ALICE, TEAM)
    given.chmod(0o2750)
    said = team.gfxforge(ALICE, *install, given, status=2)
    assert f"cannot write in {given.parent}" in said and f"{given}/env" in said and "CACHE" not in said

    home = {"HOME": site.root / str(BOB)}
    assert f"(HOME) {home['HOME']} cannot be entered" in team.gfxforge(
        ALICE, *install, given / "env", env=home, status=2
    )
    team.gfxforge(ALICE, *install, given / "env", env=home | {"GFXFORGE_CACHE": given / "cache"})
    in_own_folder = {"env": home | {"GFXFORGE_CACHE": given / "cache"}}
    team.gfxforge(ALICE, "build", "gfx-arch", "--gfx", "gfx942", "--channel", given / "channel", **in_own_folder)

    # The group may be that of the prefix alone.
    ready = site.root / f"{ALICE}/ready"
    ready.mkdir()
    os.chown(ready, ALICE, TEAM)
    ready.chmod(0o2770)
    team.gfxforge(ALICE, *install, ready)
    assert {path.stat().st_gid for path in everything(ready)} == {TEAM} and ready.stat().st_mode & stat.S_ISGID
