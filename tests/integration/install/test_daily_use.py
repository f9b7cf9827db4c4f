"""`run`, `shell`, the activation script, and what `install` says at its end."""

import os
import sys

import pytest

from gfxforge.core.errors import GfxforgeError
from gfxforge.install import imports
from gfxforge.install.selection import select
from support.commands import gfxforge, run
from support.sites import ONE_VARIANT, SITE_PACKAGES, write_files

SHOW = "import os, sys, six; print(os.getcwd(), os.environ['GREETING'], *sys.argv[1:]); sys.exit(7)"


@pytest.fixture
def app(site):
    site.python(), site.wheel("six"), site.wheel("idna")
    site.conda("greeter", files={"etc/conda/activate.d/greeter.sh": 'echo noise; export GREETING="hello$NOT_SET$1"'})
    write_files(site.project, {"requirements.txt": "six\n", "src/keep": ""})
    site.env(gpu=False, conda=["greeter"], requirements="../requirements.txt")
    return site


def test_run_locks_and_installs_once_and_again_when_a_requirement_changes(app):
    words = ["python", "-c", SHOW, "--env", "~/x", "$HOME; `id`"]
    expected = f"{app.project}/src hello --env ~/x $HOME; `id`\n"
    first = gfxforge("run", "--", *words, cwd="src", status=7)
    assert first.stdout == expected and "locking, as it has no lockfile" in first.stderr
    second = gfxforge("run", *words, cwd="src", status=7)
    assert (second.stdout, second.stderr) == (expected, "noise\n")

    write_files(app.project, {"requirements.txt": "six\nidna\n"})
    for command in (["run", "--frozen", "true"], ["install", "app", "--frozen", "--prefix", app.prefix]):
        assert "is stale: requirements.txt" in gfxforge(*command, status=1).stderr
    assert "adding 1 packages and removing 0" in gfxforge("run", "python", "-c", "import idna").stderr
    inside = gfxforge("shell", input="echo $CONDA_PREFIX; exit 3", env={"SHELL": "/bin/sh"}, status=3)
    assert inside.stdout == f"{app.project}/.gfxforge/envs/app\n"


def test_run_asks_which_env(site):
    assert "gfxforge init" in gfxforge("run", "true", status=2).stderr
    site.env("a", gpu=False), site.env("b", gpu=False)
    assert "Give --env one of a, b." in gfxforge("run", "true", status=2).stderr


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_every_prefix_can_be_activated_in_a_strict_shell(app, shell):
    app.lock(), app.install()
    script = f'set -eu; . "{app.prefix}/bin/gfx-activate" >&2; command -v python; echo "$GREETING $PYTHONNOUSERSITE"'
    assert run(shell, "-c", script).stdout == f"{app.prefix}/bin/python\nhello 1\n"


def test_a_dependency_that_does_not_import_is_named_and_the_prefix_stays(site):
    modules = {
        "healthy": f"open('{site.root}/imports', 'a').write('.')",
        "broken": "from healthy import gone",
        "crashes": "import os; os.abort()",
        "hangs": "import time; time.sleep(60)",
        "card": "raise RuntimeError('No HIP GPUs are available')",
    }
    site.python(), site.wheel("indirect", files={"indirect.py": "raise ValueError"})
    for name, code in modules.items():
        site.wheel(f"py-{name}", files={f"{name}/__init__.py": code, f"{name}/x.py": ""}, requires=["indirect"])
    site.env(gpu=False, pip=[f"py-{name}" for name in modules])
    site.lock()
    done = gfxforge("install", "app", "--prefix", site.prefix, "--import-timeout", 2, status=1)
    named = done.stderr.partition("cannot be imported:\n")[2].splitlines()[:-2]
    assert [line.partition(" from")[0] for line in named] == [
        "  py-broken: ImportError: cannot import name 'gone'",
        "  py-crashes: it ended Python (Aborted)",
        "  py-hangs: it did not end in 2 seconds",
    ]
    assert "py-card is not judged" in done.stderr or os.access("/dev/kfd", os.F_OK)

    site.env(gpu=False, pip=["py-healthy", "py-crashes"])
    site.lock(), site.install()
    imported = (site.root / "imports").read_text()
    with pytest.raises(GfxforgeError, match="py-crashes"):
        imports.check(select("app", None, None, None, None), site.prefix, 30)
    assert (site.root / "imports").read_text() == imported


def test_a_dry_run_estimates_the_vendors_wheels_that_it_cannot_measure(site):
    site.pytorch_dependencies()
    site.env(conda=["gfx-runtime"], **ONE_VARIANT)
    site.lock()
    arguments = ("install", "app", "--gfx", "gfx942", "--prefix", site.prefix, "--dry-run")
    done = gfxforge(*arguments, env={"GFXFORGE_SPACE_CHECK": 0})
    assert 30 < float(done.stderr.partition("disk:     about ")[2].partition(" GiB more")[0]) < 45
    assert "these figures are an estimate" in done.stderr
    assert done.stdout == "by that estimate it fits; nothing was installed\n"


def test_a_package_in_the_users_home_does_not_hide_the_locked_one(app):
    app.lock(), app.install()
    write_files(app.root / "home/.local" / SITE_PACKAGES, {"six.py": "origin = 'home'", "extra.py": ""})
    # The stand-in Python is a virtual environment, which never looks there.
    code = f"import site; site.addsitedir('{app.prefix / SITE_PACKAGES}'); import extra, six; print(six.origin)"
    assert (
        run(sys.executable, "-c", code.replace("import site;", "import site; site.addsitedir(site.USER_SITE);")).stdout
        == "pypi\n"
    )
