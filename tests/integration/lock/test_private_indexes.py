"""A public package never takes a private one's place."""

import pytest

from gfxforge.core.errors import GfxforgeError, InputError
from support.sites import source_tree, versions, write_files

PROJECT = '[project]\nname = "app"\nversion = "1"\ndependencies = ["labkit", "plain"]\n'
UV_INDEX = '[[tool.uv.index]]\nname = "lab"\nurl = "PRIVATE"\n'
UV_BOUND = f'[tool.uv.sources]\nlabkit = {{ index = "lab" }}\n{UV_INDEX}explicit = true\n'
POETRY_SOURCE = '[[tool.poetry.source]]\nname = "lab"\nurl = "PRIVATE"\n'
POETRY_BOUND = f'labkit = {{ version = "*", source = "lab" }}\n{POETRY_SOURCE}priority = "explicit"\n'
PIXI = '[workspace]\nchannels = ["conda-forge"]\n[pypi-dependencies]\nplain = "*"\n'
UV_LOCK = """version = 1
requires-python = ">=3.12"
[[package]]
name = "app"
source = { virtual = "." }
dependencies = [{ name = "labkit" }]
[[package]]
name = "labkit"
version = "1.0"
source = { registry = "PRIVATE" }
"""


@pytest.fixture
def lab(site):
    """The private index has labkit 1.0. The public one has another 1.0, and 99.0."""
    site.python()
    public, site.index = site.index, site.root / "private"
    site.ours = site.wheel("labkit", files={"labkit.py": "origin = 'lab'"})
    site.private, site.index = site.index, public
    site.wheel("labkit"), site.wheel("labkit", "99.0"), site.wheel("plain")
    return site


def locked_from(site, name, text, **fields):
    write_files(site.project, {name: text.replace("PRIVATE", site.private.as_uri())})
    site.env(gpu=False, **fields or {"requirements": f"../{name}"})
    return {pin.name: pin for pin in site.lock().pypi}


def is_ours(site, pins):
    return pins["labkit"].sha256 in (site.ours.parent / "index.html").read_text()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", PROJECT + UV_BOUND),
        ("pyproject.toml", PROJECT + UV_INDEX),
        ("pyproject.toml", f"[tool.poetry.dependencies]\n{POETRY_BOUND}"),
        ("pyproject.toml", f"{PROJECT}[tool.poetry.dependencies]\n{POETRY_BOUND}"),
        ("pyproject.toml", f'{PROJECT}[[tool.pdm.source]]\nname = "a"\nurl = "PRIVATE"\ninclude_packages = ["lab*"]'),
        ("pixi.toml", PIXI + 'labkit = { version = "*", index = "PRIVATE" }\n'),
        ("pixi.toml", PIXI + 'labkit = "*"\n[pypi-options]\nextra-index-urls = ["PRIVATE"]\n'),
        ("uv.lock", UV_LOCK),
        ("requirements.txt", "--extra-index-url PRIVATE\nlabkit\n"),
        ("requirements.txt", "-f PRIVATE/labkit\nlabkit\n"),
    ],
)
def test_the_private_package_is_locked(lab, name, text):
    assert is_ours(lab, locked_from(lab, name, text))


def test_an_explicit_index_serves_nothing_else_and_install_finds_it(lab):
    public, lab.index = lab.index, lab.private
    lab.wheel("plain", "5.0")
    lab.index = public
    assert locked_from(lab, "pyproject.toml", PROJECT + UV_BOUND)["plain"].version == "1.0"
    lab.empty_caches(), lab.install()
    assert "lab" in next(lab.prefix.glob("lib/*/site-packages/labkit.py")).read_text()


def test_a_bound_package_that_its_index_lacks_is_an_error(lab):
    with pytest.raises(GfxforgeError, match=r"plain is to come from .* does not have it"):
        locked_from(lab, "pyproject.toml", PROJECT + UV_BOUND.replace("labkit", "plain"))
    with pytest.raises(InputError, match="not defined"):
        locked_from(lab, "pyproject.toml", PROJECT + UV_BOUND.replace('name = "lab"', 'name = "other"'))


def test_the_users_own_extra_index_holds_at_any_depth_unless_the_env_opens_a_name(lab, monkeypatch):
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", lab.private.as_uri())
    lab.wheel("top", requires=["labkit"])
    assert is_ours(lab, locked_from(lab, "r.txt", "top"))
    with pytest.raises(GfxforgeError, match=r"add `public: \[labkit\]`"):
        locked_from(lab, "r.txt", "labkit>2")
    assert locked_from(lab, "r.txt", "labkit>2", requirements="../r.txt", public="labkit")["labkit"].version == "99.0"


def test_an_index_of_copies_hides_no_release(lab):
    copied = lab.wheel("deep")
    lab.wheel("top", "0.1"), lab.wheel("deep", "2.0"), lab.wheel("top", requires=["deep>=2"])
    (lab.private / "deep").mkdir()
    (lab.private / "deep" / copied.name).write_bytes(copied.read_bytes())
    lab.offer(lab.private / "deep" / copied.name)
    assert locked_from(lab, "r.txt", "--extra-index-url PRIVATE\ntop")["deep"].version == "2.0"


def test_a_private_main_index_outranks_the_public_one_among_the_extra(lab):
    text = f"--index-url PRIVATE\n--extra-index-url {lab.index.as_uri()}\nlabkit\nplain"
    assert is_ours(lab, locked_from(lab, "r.txt", text))


def test_a_lock_that_holds_the_public_package_goes_stale_and_is_mended(lab):
    assert not is_ours(lab, locked_from(lab, "pyproject.toml", PROJECT.replace("labkit", "labkit==1.0")))
    (lab.project / "pyproject.toml").write_text(
        PROJECT.replace("labkit", "labkit==1.0") + UV_BOUND.replace("PRIVATE", lab.private.as_uri())
    )
    assert lab.stale() and is_ours(lab, {pin.name: pin for pin in lab.lock().pypi})


def test_a_folders_own_sources_hold_for_what_it_needs(lab):
    lab.wheel("member", "99.0")
    files = source_tree("kit", "", needs=["labkit", "member"])
    sources = UV_BOUND.replace("labkit =", "member = { workspace = true }\nlabkit =")
    text = f'{files.pop("pyproject.toml")}[tool.uv.workspace]\nmembers = ["libs/*"]\n{sources}'
    write_files(lab.project, files), write_files(lab.project / "libs/member", source_tree("member", ""))
    pins = locked_from(lab, "pyproject.toml", text, pip="..")
    assert is_ours(lab, pins) and pins["member"].path == "../libs/member"
    assert locked_from(lab, "pyproject.toml", text)["member"].path == "../libs/member"


def test_a_package_from_a_url_or_its_own_index_takes_the_place_of_condas(lab):
    lab.conda("labkit", "7.0", pypi="labkit"), lab.conda("tool", depends=["labkit"])
    lab.wheel("top", requires=[f"labkit @ {lab.ours.as_uri()}"])
    for name, text in (("pyproject.toml", PROJECT + UV_BOUND), ("r.txt", f"labkit @ {lab.ours.as_uri()}")):
        assert is_ours(lab, locked_from(lab, name, text, conda="tool", requirements=f"../{name}"))
        assert "labkit-7.0" not in lab.lock_text()


@pytest.mark.parametrize(
    ("fields", "channel"),
    [
        ({"conda": "lab::aligner"}, "lab"),
        ({"conda": "aligner", "channels": "lab"}, "lab"),
        ({"conda": "aligner", "channels": ["conda-forge", "lab"]}, "conda-forge"),
        ({"conda": "conda-forge::aligner", "channels": "lab"}, "conda-forge"),
    ],
)
def test_a_conda_package_comes_from_the_channel_that_is_named_or_first(site, fields, channel):
    site.conda("aligner", "99.0")
    site.env(gpu=False, conda="aligner")
    assert versions(site.lock().conda) == {"aligner": "99.0"}
    site.forge = site.root / "elsewhere/lab"
    site.conda("aligner")
    write_files(site.root / "home", {".condarc": f"custom_channels:\n  lab: {site.forge.parent.as_uri()}\n"})
    site.env(gpu=False, **fields)
    assert [pin.channel for pin in site.lock().conda] == [channel]
