"""gfxforge installed with pip, in a virtual environment that has none of the project's tools."""

import os
import sys

import pytest

from gfxforge.core import paths
from support.commands import ROOT, run
from support.recipes import published


@pytest.fixture
def repository(tmp_path):
    """A git repository with the files of the working tree."""
    copy = tmp_path / "repository"
    copy.mkdir()
    files = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).stdout.split("\0")
    run("cp", "--parents", "-t", copy, *(name for name in files if (ROOT / name).is_file()), cwd=ROOT)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Test"]):
        run(*git, *command, cwd=copy)
    return copy


@pytest.mark.parametrize("origin", ["wheel", pytest.param("git", marks=pytest.mark.full)])
def test_it_builds_monai_in_an_empty_directory(tmp_path, repository, build_packages, origin):
    in_checkout = build_packages("monai")["monai-rocm"]
    if origin == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, repository)
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    wanted = next(tmp_path.glob("*.whl")) if origin == "wheel" else f"git+{repository.as_uri()}"
    run(sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python", "install", "--no-compile", wanted)

    # Its own cache has no tools. The wheel's gets the finished packages but one; git's compiles all, through ccache.
    cache, empty = tmp_path / "cache", tmp_path / "empty"
    cache.mkdir()
    empty.mkdir()
    if origin == "wheel":
        run("cp", "-r", paths.cache_dir("packages"), cache)
        for file in cache.glob("packages/*/gfx-toolkit-*"):
            file.unlink()
    env = {"PATH": os.defpath, "GFXFORGE_CACHE": cache, "CCACHE_DIR": paths.cache_dir("ccache")}
    done = run(tmp_path / "venv/bin/gfxforge", "build", "monai", "--gfx", "gfx942", cwd=empty, env=env)

    assert "installing rattler-build" in done.stderr
    assert "building gfx-toolkit" in done.stderr
    (package,) = published(empty / "channel", "monai-rocm")
    assert package.stem.rpartition("_")[0] == in_checkout.stem.rpartition("_")[0]
    assert [path.name for path in empty.iterdir()] == ["channel"]
