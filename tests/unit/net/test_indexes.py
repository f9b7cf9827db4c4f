import json
import os
from pathlib import Path

import pytest

from gfxforge.core.errors import InputError
from gfxforge.core.files import sha256_of
from gfxforge.net.download import HashMismatchError, NotFoundError, UnreachableError
from gfxforge.net.indexes import fetch_from_index, index_urls, list_files
from gfxforge.net.pip_settings import pip_settings
from support.servers import QuietFiles, serve, serve_folder
from support.wheels import make_index, make_wheel


def write(path, text, encoding="utf-8"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding=encoding)


def url(name):
    return f"https://{name}.invalid/simple"


@pytest.fixture
def wheel(tmp_path):
    file = make_wheel(tmp_path / "made", "my-lib", "1.0+local", {"a.py": ""})
    return file, ("My_Lib", file.name, sha256_of(file))


def test_each_setting_outranks_those_before(monkeypatch, tmp_path):
    assert [url.startswith("https://") for url in index_urls()] == [True]
    monkeypatch.delenv("PIP_CONFIG_FILE")
    monkeypatch.delenv("UV_NO_CONFIG")
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "etc"))
    files = {
        ".pip/pip.conf": "[global]\nindex-url = {}\n",
        ".config/pip/pip.conf": "[global]\nindex-url = x\n[install]\r\nindex_url: {}\r\n",
        "etc/uv/uv.toml": 'index-url = "{}"',
        ".config/uv/uv.toml": '[pip]\nindex-url = "{}"',
        "uv.toml": '[[index]]\nurl = "{}"\ndefault = true',
    }
    for number, (path, text) in enumerate(files.items()):
        write(path, text.format(url(number)), "utf-8-sig")
        assert pip_settings().index_url == url(number)
    for variable in ("PIP_INDEX_URL", "UV_INDEX_URL", "UV_DEFAULT_INDEX"):
        monkeypatch.setenv(variable, url(variable))
        assert index_urls()[0] == url(variable)


def test_extra_indexes_and_uvs_logins(monkeypatch):
    write("pip.conf", f"[global]\nindex-url = {url('main')}\nextra-index-url =\n  {url('a')}\n  {url('b')}\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", "pip.conf")
    monkeypatch.setenv("PIP_NO_INDEX", "no")
    assert index_urls() == [url("main"), url("a"), url("b")]
    monkeypatch.setenv("UV_INDEX", f"my-site={url('site')}")
    monkeypatch.setenv("UV_INDEX_MY_SITE_USERNAME", "me")
    monkeypatch.setenv("UV_INDEX_MY_SITE_PASSWORD", "p/ss")
    assert pip_settings().extra_index_urls == (url("me:p%2Fss@site"),)
    assert "ss@" not in repr(pip_settings())


@pytest.mark.parametrize(
    ("variable", "text"),
    [("PIP_CONFIG_FILE", "index-url = secret"), ("PIP_CONFIG_FILE", "[global]\nsecret"), ("UV_CONFIG_FILE", "secret")],
)
def test_a_broken_settings_file_is_named_and_not_quoted(monkeypatch, variable, text):
    write("settings", text)
    monkeypatch.setenv(variable, "settings")
    with pytest.raises(InputError, match=r"^settings") as caught:
        pip_settings()
    assert "secret" not in caught.value.message


def test_a_file_comes_from_any_index_that_has_it_and_then_from_the_cache(monkeypatch, tmp_path, wheel):
    file, pin = wheel
    other = make_wheel(tmp_path / "other", "my-lib", "1.0+local", {"a.py": "changed"})
    make_index(tmp_path / "good", {"my-lib": file})
    make_index(tmp_path / "bad", {"my-lib": other})
    with serve_folder(tmp_path) as server:
        monkeypatch.setenv("PIP_INDEX_URL", f"{server}/empty")
        with pytest.raises(NotFoundError, match=f"is not on {server}/empty"):
            fetch_from_index(*pin)
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{server}/bad")
        with pytest.raises(HashMismatchError):
            fetch_from_index(*pin)
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{server}/bad {server}/good")
        with pytest.raises(NotFoundError):
            fetch_from_index(*pin, index=f"{server}/empty")
        assert fetch_from_index(*pin).read_bytes() == file.read_bytes()
    assert fetch_from_index(*pin).read_bytes() == file.read_bytes()


def test_a_folder_serves_with_no_index(monkeypatch, wheel):
    file, pin = wheel
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", os.path.relpath(file.parent))
    assert index_urls() == []
    assert sha256_of(fetch_from_index(*pin)) == pin[2]


def test_a_json_index_behind_a_login_and_a_redirect(wheel):
    file, pin = wheel
    listed = [{"url": f"../{file.name}", "hashes": {"sha256": pin[2]}}, {"url": file.as_uri()}]
    pages = {
        "/moved/my-lib/": json.dumps({"files": listed}).encode(),
        "/simple/broken/": b"[",
        f"/moved/{file.name}": file.read_bytes(),
    }

    class Handler(QuietFiles):
        def do_GET(self):
            self.send_response(401 if not self.headers["Authorization"] else 200 if self.path in pages else 302)
            self.send_header("Location", "/moved/my-lib/")
            self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
            self.end_headers()
            self.wfile.write(pages.get(self.path, b""))

    with serve(Handler) as server:
        index = server.replace("://", "://me:secret@") + "/simple"
        assert [file.sha256 for file in list_files("my-lib", index)] == [pin[2]]
        assert sha256_of(fetch_from_index(*pin, index=index)) == pin[2]
        with pytest.raises(UnreachableError, match="not a package index's page"):
            list_files("broken", index)


@pytest.mark.parametrize(
    ("filename", "sha256"), [("../a.whl", "0" * 64), ("..", "0" * 64), ("a.whl", "../" + "0" * 61)]
)
def test_a_pin_cannot_leave_the_cache(monkeypatch, filename, sha256):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(InputError):
        fetch_from_index("a", filename, sha256)
