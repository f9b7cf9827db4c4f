import os

import pytest
import rattler

from gfxforge.core.errors import InputError
from gfxforge.net.settings import NetworkSettings
from support.sites import write_files

MIRROR = "https://mirror.example.org/conda"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("CONDA", "MAMBA", "XDG_", "GFXFORGE_CONDA", "PIXI_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SITE_MIRROR", MIRROR)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".condarc", f"channel_alias: {MIRROR}/"),
        (".condarc", "channel_alias: ${SITE_MIRROR}"),
        (".conda/condarc.d/site.yml", f"custom_channels:\n  conda-forge: {MIRROR}"),
        (".config/conda/condarc", f"channels: [bioconda, {MIRROR}/conda-forge]"),
        (".condarc", f"custom_multichannels:\n  conda-forge: [{MIRROR}/conda-forge]"),
        (".mambarc", f"mirrored_channels:\n  conda-forge: [{MIRROR}/conda-forge]"),
        (".pixi/config.toml", f'[mirrors]\n"{rattler.Channel("conda-forge").base_url}" = ["{MIRROR}/conda-forge"]'),
    ],
    ids=range(7),
)
def test_each_way_of_naming_a_mirror_is_followed(tmp_path, file, text):
    write_files(tmp_path, {file: text})
    assert NetworkSettings().channel_url() == f"{MIRROR}/conda-forge"


def test_the_file_named_by_condarc_outranks_the_home_folders(tmp_path, monkeypatch):
    write_files(tmp_path, {".condarc": "channel_alias: https://example.org", "site": f"channel_alias: {MIRROR}"})
    monkeypatch.setenv("CONDARC", str(tmp_path / "site"))
    assert NetworkSettings().channel_url("bioconda") == f"{MIRROR}/bioconda"


def test_the_proxy_and_the_certificates_are_passed_on_and_the_environments_proxy_wins(tmp_path, monkeypatch):
    settings = "ssl_verify: ~/ca.pem\nproxy_servers: {http: 'http://one:1', https: 'http://two:2'}"
    write_files(tmp_path, {".condarc": settings, "ca.pem": ""})
    monkeypatch.setenv("http_proxy", "http://mine:3")
    variables = NetworkSettings().variables()
    assert variables["SSL_CERT_FILE"] == str(tmp_path / "ca.pem")
    assert variables["HTTPS_PROXY"] == "http://two:2" and "HTTP_PROXY" not in variables


@pytest.mark.parametrize("text", ["- a list", "custom_channels: [a]", "a: ["])
def test_a_wrong_condarc_is_named(tmp_path, text):
    write_files(tmp_path, {".condarc": text})
    with pytest.raises(InputError) as caught:
        NetworkSettings().channel_url()
    assert ".condarc" in caught.value.message + caught.value.fix
