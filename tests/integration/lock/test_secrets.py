"""A made-up secret, put in any URL, variable or settings file, appears in nothing that gfxforge writes or prints."""

import base64
import functools
import random
import re
import string
from urllib.parse import quote, urlsplit

import pytest

from gfxforge.core.errors import GfxforgeError
from support.commands import gfxforge, run
from support.servers import QuietFiles, serve
from support.sites import source_tree, write_files

WHEEL = "labkit-1.0-py3-none-any.whl"
# Where the secret stands in a URL. Those with a variable get it from LAB_KEY.
FORMS = {
    "password": "http://me:SECRET@HOST/PATH",
    "user": "http://SECRET@HOST/PATH",
    "token": "http://HOST/t/SECRET/PATH",
    "query": "http://HOST/PATH?key=SECRET",
    "password variable": "http://me:${LAB_KEY}@HOST/PATH",
    "path variable": "http://HOST/${LAB_KEY}/PATH",
    "query variable": "http://HOST/PATH?key=${LAB_KEY}",
}
LOGINS = ("password", "user")
IN_FILES = (*LOGINS, "token", "password variable", "path variable")
UV_SOURCE = '[project]\ndependencies = ["labkit"]\n[tool.uv.sources]\nlabkit = {index = "a"}\n[[tool.uv.index]]\n'
# By the file or variable that holds the URL: its text, the path on the server, and the forms that its tool reads.
PLACES = {
    "direct": ("r.txt", "labkit @ URL", f"simple/labkit/{WHEEL}", tuple(FORMS)),
    "git": ("r.txt", "labkit @ git+URL", "labkit.git", IN_FILES),
    "index": ("r.txt", "--extra-index-url URL\nlabkit", "simple", IN_FILES),
    "links": ("r.txt", "-f URL\nlabkit", "simple/labkit/", IN_FILES),
    "source": ("pyproject.toml", UV_SOURCE + 'name = "a"\nurl = "URL"\nexplicit = true', "simple", IN_FILES),
    "condarc": ("~/.condarc", "mirrored_channels: {conda-forge: ['URL']}", "mirror/conda-forge", IN_FILES),
    "pip.conf": ("~/.config/pip/pip.conf", "[global]\nindex-url = URL", "simple", (*LOGINS, "token")),
    "uv.toml": ("~/.config/uv/uv.toml", 'index-url = "URL"', "simple", (*LOGINS, "token")),
    "pip variable": ("PIP_INDEX_URL", "URL", "simple", (*LOGINS, "token")),
    "conda variable": ("GFXFORGE_CONDA_FORGE", "URL", "mirror/conda-forge", IN_FILES),
}
CASES = [(place, form) for place, (*_, forms) in PLACES.items() for form in forms]
QUICK = [("direct", "path variable"), ("conda variable", "password")]


class Guarded(QuietFiles):
    """It serves only those who give the secret, so a command that succeeds has used it."""

    def __init__(self, *arguments, secret, **named):
        self.secret = secret
        super().__init__(*arguments, **named)

    def send_head(self):
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        # git asks a plain file server for objects and HEAD with no login, and does not try again.
        if self.secret not in login + self.path and not re.search("/objects/|/HEAD$", self.path):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="lab"')
            self.send_header("Content-Length", "0")
            return self.end_headers()
        self.path = self.path.replace(f"/t/{self.secret}", "").replace(f"/{self.secret}", "")
        return super().send_head()


def holders(secret, site, written):
    spellings = {secret.encode(), quote(secret).encode(), base64.b64encode(f"me:{secret}".encode())}
    paths = (path for path in site.root.rglob("*") if path != written and "rendered" not in path.parts)
    return [
        path
        for path in paths
        if secret in path.name or (path.is_file() and any(spelling in path.read_bytes() for spelling in spellings))
    ]


@pytest.mark.parametrize(
    ("place", "form"), [case if case in QUICK else pytest.param(*case, marks=pytest.mark.full) for case in CASES]
)
def test_a_secret_is_used_and_appears_nowhere(site, monkeypatch, caplog, place, form):
    secret = "".join(random.Random(f"{place} {form}").choices(string.ascii_letters, k=20))
    name, text, path, _ = PLACES[place]
    site.python(), site.wheel("labkit")
    if place == "git":
        tree = write_files(site.root / "tree", source_tree("labkit", ""))
        script = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a"
        run("sh", "-c", f"{script} && git clone -q --bare . ../labkit.git", cwd=tree)
        run("git", "update-server-info", cwd=site.root / "labkit.git")
    (site.root / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(site.root / "tmp"))
    monkeypatch.setenv("LAB_KEY", secret)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("PIP_CONFIG_FILE")
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(site.root / "none"))
    monkeypatch.delenv("GFXFORGE_CONDA_FORGE" if place == "condarc" else "NOTHING", raising=False)
    monkeypatch.delenv("PIP_INDEX_URL" if name.startswith("~/.config") else "NOTHING", raising=False)
    listed = name in ("r.txt", "pyproject.toml")
    site.env(gpu=False, **{"requirements": f"../{name}"} if listed else {"pip": "labkit"})
    written = site.root / "home" / name[2:] if name[0] == "~" else site.project / name
    printed = []

    def commands(status):
        site.empty_caches()
        lines = ["lock", f"install app --prefix {site.prefix}{status}", "export app --format explicit"]
        lines += [f"export app --format {kind}" for kind in ("conda-lock", "pixi", "environment-yml")] * (not status)
        for line in lines:
            done = gfxforge(*line.split(), *["--update"] * bool(status and line == "lock"), status=None)
            printed.append(done.stdout + done.stderr)
            assert bool(done.returncode) == bool(status) or (line.startswith("export") and status), printed[-1]

    with serve(functools.partial(Guarded, directory=str(site.root), secret=secret)) as server:
        url = FORMS[form].replace("SECRET", secret).replace("HOST", urlsplit(server).netloc).replace("PATH", path)
        if name.isupper():
            monkeypatch.setenv(name, url)
        else:
            write_files(written.parent, {written.name: text.replace("URL", url)})
        commands(0)
        assert holders(secret, site, written) == []
        # Failures quote URLs too.
        (site.root / path.partition("/")[0]).rename(site.root / "gone")
        commands(1)
    assert holders(secret, site, written) == [] and not [text for text in printed if secret in text]


def test_a_variable_stays_in_the_lock_and_is_read_at_install(site, monkeypatch):
    site.python(), site.wheel("labkit")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with serve(functools.partial(Guarded, directory=str(site.root), secret="k1")) as server:
        url = f"{server}/${{LAB_KEY}}/simple/labkit/{WHEEL}"
        site.env(gpu=False, pip=f"labkit @ {url}")
        with pytest.raises(GfxforgeError, match="needs the variable LAB_KEY"):
            site.lock()
        monkeypatch.setenv("LAB_KEY", "k1")
        assert site.lock().pypi[0].url == url
        site.empty_caches(), (site.project / "envs/app.yaml").unlink()
        site.install(lock=site.project / "lockfiles/app.lock")
        monkeypatch.delenv("LAB_KEY")
        assert url in gfxforge("export", "--lock", "lockfiles/app.lock", "--format", "explicit").stdout
