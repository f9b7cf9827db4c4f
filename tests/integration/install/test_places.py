"""Paths and URLs that cannot be used, and disks that are too small."""

import errno
import functools
import io
import logging
import os
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from gfxforge import matrix
from gfxforge.builder import vendor
from gfxforge.core import space
from gfxforge.core.errors import DiskFullError, InputError
from gfxforge.install.own_channel import OwnChannel
from gfxforge.install.pack import pack
from gfxforge.install.selection import select
from gfxforge.recipes import debian
from support.commands import gfxforge, run
from support.recipes import write_recipe
from support.servers import QuietFiles, serve
from support.sites import ONE_VARIANT
from support.wheels import make_index, provide, stand_in_wheels

BAD = {"~nosuchuser/x": "there is no user", "loop/x": "symbolic links", "http://[bad": "is not a valid URL"}
MIB = 2**20


@pytest.fixture
def app(site):
    site.python(), site.wheel("six")
    site.conda("native", files={"etc/where": "'@PREFIX@/lib'"})
    site.env(gpu=False, conda=["native"], pip=["six"])
    site.lock()
    Path("loop").symlink_to("loop")
    return site


def pack_into(output, form=None, mount_point=None):
    pack(select("app", None, None, None, None), OwnChannel("channel"), Path(output), form, mount_point)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("PIP_INDEX_URL", "http://[bad"),
        ("RATTLER_CACHE_DIR", "loop/x"),
        *(
            pytest.param(variable, value, marks=pytest.mark.full)
            for variable, values in {
                "CONDARC": ["~nosuchuser/x", "loop/x"],
                "GFXFORGE_CACHE": ["~nosuchuser/x", "loop/x"],
                "GFXFORGE_CONDA_FORGE": BAD,
                "RATTLER_CACHE_DIR": ["~nosuchuser/x"],
                "UV_FIND_LINKS": ["~nosuchuser/x", "http://[bad"],
                "SSL_CERT_FILE": ["~nosuchuser/x"],
                "https_proxy": ["http://[bad"],
            }.items()
            for value in values
        ),
    ],
)
def test_a_bad_variable_gets_a_message(app, variable, value):
    assert BAD[value] in gfxforge("install", "app", "--prefix", app.prefix, env={variable: value}, status=2).stderr


def test_a_bad_place_in_an_env_file_gets_a_message(site):
    site.env(gpu=False, requirements="~nosuchuser/x")
    assert "there is no user 'nosuchuser'" in gfxforge("lock", status=2).stderr


@pytest.mark.parametrize("name", ["o'brien", 'a"b', "a\\b", "a$b", "a\nb"])
def test_a_prefix_that_would_break_python_is_refused_first(app, name):
    app.prefix = app.root / name / "env"
    with pytest.raises(InputError, match="breaks Python"):
        app.install()
    with pytest.raises(InputError, match="breaks Python"):
        pack_into("app.tar", mount_point=app.prefix)
    assert not app.prefix.parent.exists()


def test_other_odd_characters_work(app):
    app.prefix = app.root / "dé jà (vu) [1] & 😀"
    app.install()
    run(app.prefix / "bin/python", "-c", "import six")


def test_a_pack_is_not_set_up_under_an_apostrophe_and_can_be_moved_from_there(app):
    pack_into("app.tar")
    there = app.root / "o'brien"
    there.mkdir()
    run("tar", "-xf", "app.tar", "-C", there)
    activate = ("bash", "-c", 'source "$1/bin/gfx-activate"', "bash")
    assert "an apostrophe" in run(*activate, there, status=1).stderr
    moved = there.rename(app.root / "obrien")
    run(*activate, moved)
    assert (moved / "etc/where").read_text() == f"'{moved}/lib'"


def test_a_pack_has_the_format_that_its_name_says(app):
    for name, mode in (("a.tar.xz", "r:xz"), ("a.TBZ2", "r:bz2"), ("a.pack", "r:")):
        pack_into(name)
        with tarfile.open(name, mode) as archive:
            assert archive.getmember("conda-meta/native-1.0-h_0.json").mode == 0o644
    for name, form in (
        ("b.zip", None),
        ("b.tar.lz4", None),
        ("b.tar.new", None),
        ("b.tgz", "squashfs"),
        ("b.sqfs", "tar"),
    ):
        with pytest.raises(InputError, match="would not be what its name says"):
            pack_into(name, form)
    assert not list(Path().glob("b.*"))


class Ranges(QuietFiles):
    """Notes the bytes of each wheel that it sends."""

    def __init__(self, sent, *arguments, **options):
        self.sent = sent
        super().__init__(*arguments, **options)

    def send_head(self):
        if not self.path.endswith(".whl"):
            return super().send_head()
        data = Path(self.translate_path(self.path)).read_bytes()
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        part = data[int(asked[1]) : int(asked[2]) + 1] if asked else data
        self.send_response(206 if asked else 200)
        if asked:
            self.send_header("Content-Range", f"bytes {asked[1]}-{asked[2]}/{len(data)}")
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        self.sent.append(len(part))
        return io.BytesIO(part)


@pytest.fixture
def sent(site, monkeypatch):
    """A vendor's index whose PyTorch is 2 MiB, and 10 MiB unpacked."""
    wheels, sizes = stand_in_wheels(site.root / "wheels", matrix.load().stack("rocm72"), "gfx942"), []
    with zipfile.ZipFile(wheels["torch"], "a", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("torch/data", os.urandom(2 * MIB) + bytes(8 * MIB))
    site.pytorch_dependencies()
    site.env(conda=["gfx-runtime"], **ONE_VARIANT)
    pins = site.lock()
    site.publish_own(*(pin for pin in pins.own if not pin.build.startswith("rocm72") or pin.name == "gfx-stack"))
    with serve(functools.partial(Ranges, sizes, directory=make_index(site.root / "vendor", wheels))) as url:
        monkeypatch.setenv("GFXFORGE_VENDOR_INDEX", url)
        yield sizes


def with_free(monkeypatch, free):
    usage = shutil.disk_usage("/")._replace(free=free)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)


def test_the_total_is_stated_and_checked_before_a_wheel_is_downloaded(site, sent, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "gfxforge")
    with_free(monkeypatch, 15 * MIB)  # the wheel, its files, and the package in the cache and in the channel
    for attempt in (site.install, lambda: provide("pytorch")):
        with pytest.raises(DiskFullError, match=r"it needs 16\.\d MiB .* 15\.0 MiB are free"):
            attempt()
    assert sum(sent) < MIB and not site.prefix.exists()
    assert "3 vendors' wheels (2.0 MiB)" in caplog.text and "a prefix of about 10.0 MiB" in caplog.text
    with_free(monkeypatch, 17 * MIB)
    assert "pytorch" in site.install()


def test_a_quota_is_checked_first_too(site, sent, monkeypatch):
    monkeypatch.setattr(space, "_file_system", lambda _: "lustre")
    monkeypatch.setattr(space, "_reserve", lambda _, size: errno.EDQUOT if size > 15 * MIB else 0)
    with pytest.raises(DiskFullError, match=r"quota is used up before this would end: it needs 16\.\d MiB"):
        site.install()
    assert sum(sent) < MIB
    monkeypatch.setenv(space.SWITCH, "0")
    assert "pytorch" in site.install()


def test_a_dry_run_says_what_it_takes_and_debians_files_come_before_the_wheels(site, sent, monkeypatch):
    source = {"debian": "tiny", "file": "tiny_1_all.deb", "sha256": "0" * 64, "sha1": "0" * 40}
    write_recipe(site.project, "headers", sources=[source])
    site.env(conda=["gfx-runtime", "headers"], **ONE_VARIANT)
    site.lock()
    said = gfxforge("install", "app", "--gfx", "gfx942", "--prefix", site.prefix, "--dry-run").stderr
    assert "compile:  headers\n" in said and "3 vendors' wheels (2.0 MiB)" in said
    assert sum(sent) < MIB and not site.prefix.exists()

    def unreachable(*_):
        raise LookupError

    monkeypatch.setattr(debian, "fetch", unreachable)
    monkeypatch.setattr(vendor, "provide", lambda *_, **__: pytest.fail("the wheels came first"))
    with pytest.raises(LookupError):
        site.install()
