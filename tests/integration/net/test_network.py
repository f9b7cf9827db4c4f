"""Locking and installing behind mirrors that want a login, fail now and then, or sit behind a proxy."""

import base64
import collections
import functools
import shutil
import ssl
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from gfxforge.conda import tools
from gfxforge.net import download
from gfxforge.net.download import HashMismatchError
from support.commands import gfxforge, run
from support.servers import QuietFiles, serve, serve_folder
from support.sites import ONE_VARIANT, installed, write_files
from support.wheels import make_wheel

SECRET = "hunter2secret"


def serving(site, handler):
    return serve(functools.partial(handler, directory=str(site.root)))


def use_mirror(site, monkeypatch, url, condarc="", pip=""):
    monkeypatch.delenv("GFXFORGE_CONDA_FORGE", raising=False)
    monkeypatch.delenv("PIP_INDEX_URL", raising=False)
    monkeypatch.delenv("PIP_CONFIG_FILE", raising=False)
    settings = {
        ".condarc": f"channel_alias: {url}/mirror\n{condarc}",
        ".config/pip/pip.conf": f"[global]\nindex-url = {url}/simple\nextra-index-url =\nfind-links =\n{pip}",
    }
    write_files(site.root / "home", settings)


@pytest.fixture
def app(site):
    site.python(), site.conda("zlib"), site.wheel("six")
    site.env(gpu=False, conda=["zlib"], pip=["six"])
    return site


class WantsLogin(QuietFiles):
    def send_head(self):
        if self.headers.get("Authorization") == "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode():
            return super().send_head()
        return self.send_error(401)


def test_a_lock_made_behind_one_mirror_installs_behind_another(app, monkeypatch):
    with serve_folder(app.root) as url:
        use_mirror(app, monkeypatch, url)
        app.lock()
    assert "127.0.0.1" not in app.lock_text()
    app.empty_caches()
    with serve_folder(app.root) as url:
        use_mirror(app, monkeypatch, url)
        assert "zlib" in app.install()
    assert "zlib" in app.install()  # and then from the cache, with no server at all


def test_no_login_reaches_a_lockfile_a_log_a_prefix_or_an_export(app, monkeypatch):
    direct = make_wheel(app.root / "private", "mine", "1.0", {"mine.py": ""}, tag="py3-none-any")
    with serving(app, WantsLogin) as bare:
        url = bare.replace("://", f"://me:{SECRET}@")
        use_mirror(app, monkeypatch, url)
        app.env(conda=["zlib"], pip=["six", f"mine @ {url}/private/{direct.name}"], **ONE_VARIANT)
        runs = [gfxforge("lock")]
        app.publish_own(*app.lock().own)
        app.empty_caches()
        options = ["--gfx", "gfx942", "--channel", f"{url}/project/channel"]
        runs.append(gfxforge("install", "app", "--prefix", app.prefix, *options))
        runs += [gfxforge("export", "app", "--format", form, *options) for form in ("pixi", "conda-lock", "explicit")]
        tool = tools.environment(["zlib"])
        shutil.rmtree(app.root / "mirror"), app.empty_caches()
        elsewhere = ["install", "app", "--prefix", app.root / "second", *options]
        runs += [gfxforge(*command, status=1) for command in (["lock"], elsewhere)]
    assert f"{bare}/private/{direct.name}" in app.lock_text() and (app.prefix / "share/zlib.txt").exists()
    texts = [done.stdout + done.stderr for done in runs]
    files = (path for folder in (app.project / "lockfiles", app.prefix, tool) for path in folder.rglob("*"))
    texts += [path.read_text(errors="replace") for path in files if path.is_file()]
    assert not [text for text in texts if SECRET in text]


@pytest.mark.parametrize("fault", [429, 503, "cut"])
def test_passing_faults_are_retried(app, monkeypatch, fault):
    monkeypatch.setattr(download, "FIRST_WAIT_SECONDS", 0.01)
    asked = collections.Counter()

    class Flaky(QuietFiles):
        def do_GET(self):
            file = Path(self.translate_path(self.path))
            asked[self.path] += 1
            if asked[self.path] > 1 or not file.exists():
                return super().do_GET()
            if fault != "cut":
                return self.send_error(fault)
            self.send_response(200)
            self.send_header("Content-Length", "9999")
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"{")

    with serving(app, Flaky) as url:
        use_mirror(app, monkeypatch, url)
        app.lock()
        assert "zlib" in app.install()
    for ending in ("linux-64/repodata.json.zst", "zlib-1.0-h_0.conda", "/six/", ".whl"):
        assert max(count for path, count in asked.items() if path.endswith(ending)) > 1


def test_a_corrupt_download_is_not_cached(app, monkeypatch):
    app.lock()
    file = app.forge / "linux-64/zlib-1.0-h_0.conda"
    good = file.read_bytes()
    file.write_bytes(good[::-1])
    with serve_folder(app.root) as url:
        use_mirror(app, monkeypatch, url)
        with pytest.raises(HashMismatchError):
            app.install()
        assert not list(app.cache.rglob("zlib*")) and not app.prefix.exists()
        file.write_bytes(good)
        assert "zlib" in app.install()


def test_the_proxy_in_condarc_is_used(app, monkeypatch):
    class Proxy(QuietFiles):
        def translate_path(self, path):
            return super().translate_path(urlsplit(path).path)

    for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    # The mirror's own server has nothing, so whatever arrives has come from the proxy.
    with serve_folder(app.project) as url, serving(app, Proxy) as proxy:
        use_mirror(app, monkeypatch, url, f"proxy_servers: {{http: '{proxy}'}}")
        gfxforge("lock")
        gfxforge("install", "app", "--prefix", app.prefix)
    assert "zlib" in installed(app.prefix)


def test_the_private_authority_in_the_settings_is_trusted_and_nothing_else_is(app, monkeypatch):
    openssl = [Path(sys.executable).with_name("openssl"), "req", "-x509", "-nodes", "-days", "1", "-newkey", "rsa:2048"]
    signing = ["-addext", "keyUsage=keyCertSign"]
    run(*openssl, "-subj", "/CN=Site", *signing, "-keyout", "ca.key", "-out", "ca.pem", cwd=app.root)
    leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE", "-CA", "ca.pem"]
    run(*openssl, "-subj", "/CN=mirror", *leaf, "-CAkey", "ca.key", "-keyout", "m.key", "-out", "m.pem", cwd=app.root)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(app.root / "m.pem", app.root / "m.key")

    class Secure(QuietFiles):
        def setup(self):
            self.request = context.wrap_socket(self.request, server_side=True)
            super().setup()

    app.lock(), app.empty_caches()
    with serving(app, Secure) as url:
        use_mirror(app, monkeypatch, url.replace("http", "https"))
        assert "certificate" in gfxforge("install", "app", "--prefix", app.prefix, status=1).stderr.lower()
        use_mirror(
            app,
            monkeypatch,
            url.replace("http", "https"),
            f"ssl_verify: {app.root}/ca.pem",
            f"cert = {app.root}/ca.pem",
        )
        gfxforge("lock", "--update")
        gfxforge("install", "app", "--prefix", app.prefix)
    assert "zlib" in installed(app.prefix)
