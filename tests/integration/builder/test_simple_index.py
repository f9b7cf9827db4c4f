"""The channel's wheel index, as uv reads it over loopback."""

import os
import sys
from dataclasses import replace

import pytest

from gfxforge import matrix
from gfxforge.builder import simple_index
from gfxforge.builder.job import Built
from gfxforge.conda import tools
from gfxforge.conda.archive import write_conda
from gfxforge.conda.channel import Channel
from gfxforge.envs.all_recipes import plan
from support.commands import ROOT, run
from support.servers import serve_folder

SITE = "lib/python{}.{}/site-packages".format(*sys.version_info)


@pytest.fixture
def publish(tmp_path):
    data = matrix.load()
    planned = plan(["torch-scatter"], data.select(["gfx942"], data.stack()), data.stack())
    (scatter,) = (package for package in planned if package.name == "torch-scatter-rocm")

    def publish_build(number):
        site = tmp_path / f"tree{number}" / SITE
        (site / "My.Ops-1.dist-info").mkdir(parents=True)
        (site / "My.Ops-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: My.Ops\nVersion: 1\n")
        (site / "ops.so").write_text(f"build {number}")
        file = tmp_path / f"my-ops-rocm-1-gfx942_h0_{number}.conda"
        write_conda(tmp_path / f"tree{number}", {}, file)
        built = Built(replace(scatter, extra={"pypi": ["My.Ops"]}), file, True)
        simple_index.publish(built, data.stack(), Channel(tmp_path / "channel"))

    return publish_build


def install(tmp_path, status=0):
    with serve_folder(tmp_path / "channel") as url:
        options = ["--no-config", "--no-cache", "--no-deps", "--python", sys.executable, "--target", tmp_path / "site"]
        return run("uv", "pip", "install", "my_ops", "--index", f"{url}/simple/rocm72/gfx942/", *options, status=status)


def test_uv_installs_the_newest_build_and_older_ones_stay(publish, tmp_path):
    publish(2)
    publish(10)
    install(tmp_path)
    assert (tmp_path / "site/ops.so").read_text() == "build 10"
    page = (tmp_path / "channel/simple/rocm72/gfx942/my-ops/index.html").read_text()
    assert page.count("#sha256=") == len(list(tmp_path.glob("channel/**/*.whl"))) == 2
    assert 'href="my-ops/"' in (tmp_path / "channel/simple/rocm72/gfx942/index.html").read_text()


def test_a_changed_wheel_is_refused(publish, tmp_path):
    publish(0)
    publish(1)
    older, newer = sorted(tmp_path.glob("channel/**/*.whl"))
    newer.write_bytes(older.read_bytes())
    assert "Hash mismatch" in install(tmp_path, status=1).stderr


@pytest.mark.full
def test_publishing_renews_the_indexes_and_replaces_no_file(publish, tmp_path):
    env = {"PATH": f"{tools.program('rsync', 'rsync').parent}:{os.defpath}"}
    host = tmp_path / "host"
    publish(0)
    run(ROOT / "scripts/sync-channel", "publish", tmp_path / "channel", host, env=env)
    (first,) = tmp_path.glob("channel/**/*.whl")
    published = first.read_bytes()
    first.write_text("another")
    publish(1)
    run(ROOT / "scripts/sync-channel", "publish", tmp_path / "channel", host, env=env)
    run(ROOT / "scripts/sync-channel", "fetch", tmp_path / "fetched", host, env=env)
    assert next(tmp_path.glob(f"fetched/**/{first.name}")).read_bytes() == published
    assert (host / "simple/rocm72/gfx942/my-ops/index.html").read_text().count("#sha256=") == 2

    (host / "noarch").mkdir(exist_ok=True)
    (host / "noarch/theirs-1-0.conda").touch()
    refused = run(ROOT / "scripts/sync-channel", "publish", tmp_path / "channel", host, env=env, status=1)
    assert "noarch/theirs-1-0.conda" in refused.stderr
