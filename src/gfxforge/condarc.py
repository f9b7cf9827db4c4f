"""This user's conda settings: where a channel is, and the proxy and certificates to reach it with."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gfxforge.documents import read_yaml
from gfxforge.download import redact
from gfxforge.errors import InputError
from gfxforge.files import read_text
from gfxforge.paths import cache_dir

if TYPE_CHECKING:
    import rattler

CONDA_FORGE = "conda-forge"
RETRIES = 4

# Conda's and mamba's search path, the weakest first. A place whose variable is unset does not exist.
_FOLDERS = (
    "/etc/conda",
    "/var/lib/conda",
    "$CONDA_ROOT",
    "$MAMBA_ROOT_PREFIX",
    "$XDG_CONFIG_HOME/conda",
    "~/.config/conda",
    "~/.conda",
    "~",
    "$CONDA_PREFIX",
)


def channel_url(name: str = CONDA_FORGE) -> str:
    """Where this user reaches the channel `name`. The URL may hold credentials."""
    if name == CONDA_FORGE and (chosen := os.environ.get("GFXFORGE_CONDA_FORGE")):
        return as_url(chosen)
    settings = _settings()
    for key in ("mirrored_channels", "custom_multichannels"):
        if mirrors := _section(settings, key, dict).get(name):
            return as_url(mirrors[0] if isinstance(mirrors, list) else mirrors)
    if base := _section(settings, "custom_channels", dict).get(name):
        return f"{as_url(base)}/{name}"
    for entry in map(str, _section(settings, "channels", list)):
        if "://" in entry and entry.rstrip("/").endswith(f"/{name}"):
            return as_url(entry)
    if alias := os.environ.get("CONDA_CHANNEL_ALIAS") or _section(settings, "channel_alias", str):
        return f"{as_url(alias)}/{name}"
    import rattler

    default = rattler.Channel(name).base_url.rstrip("/")
    return _pixi_mirror(default) or default


def as_url(location: object) -> str:
    """A URL or a folder as a URL, without a final slash."""
    text = os.path.expandvars(str(location))
    return text.rstrip("/") if "://" in text else Path(text).expanduser().resolve().as_uri()


def without_login(url: str) -> str:
    """`url` without its secrets, for another program to use. An SSH URL keeps its user, as part of the address."""
    if url.startswith("file:"):
        return url  # a folder called `t` is no token
    user = re.match(r"(?:git\+)?ssh://([^/:@]+)[^/]*@", url)
    return redact(url).replace("://", f"://{user[1]}@" if user else "://", 1)


def rattler_cache() -> Path:
    """Repodata and unpacked packages. They are shared with pixi and rattler-build, unless GFXFORGE_CACHE is set."""
    if chosen := os.environ.get("RATTLER_CACHE_DIR"):
        return Path(chosen).absolute()
    if os.environ.get("GFXFORGE_CACHE"):
        return cache_dir("rattler")
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "rattler", "cache").expanduser()


def client_environment() -> dict[str, str]:
    """The variables that give rattler, uv and httpx this user's cache, proxy and certificates."""
    settings = _settings()
    variables = {"RATTLER_CACHE_DIR": str(rattler_cache())}
    for scheme, proxy in _section(settings, "proxy_servers", dict).items():
        if scheme in ("http", "https") and proxy and f"{scheme}_proxy" not in map(str.lower, os.environ):
            variables[f"{scheme.upper()}_PROXY"] = os.path.expandvars(str(proxy))
    bundles = (
        os.environ.get("CONDA_SSL_VERIFY"),
        settings.get("ssl_verify"),
        *map(os.environ.get, ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")),
    )
    # `ssl_verify` may also be a truth value, which names no file: verification is never turned off.
    paths = (Path(os.path.expandvars(bundle)).expanduser() for bundle in bundles if isinstance(bundle, str))
    if found := next((path for path in paths if path.is_file()), None):
        variables["SSL_CERT_FILE"] = str(found)
    return variables


def adopt() -> None:
    """Gives those settings to this process. Its HTTP clients take them from nowhere but the environment."""
    os.environ.update({key: value for key, value in client_environment().items() if key != "RATTLER_CACHE_DIR"})


def client() -> "rattler.Client":
    import rattler

    adopt()
    return rattler.Client.default_client(max_retries=RETRIES)


def gateway() -> "rattler.Gateway":
    import rattler

    return rattler.Gateway(cache_dir=rattler_cache() / "repodata", client=client())


def _files() -> Iterator[Path]:
    for pattern in _FOLDERS:
        folder = Path(os.path.expandvars(pattern)).expanduser()
        yield from (folder / name for name in (".condarc", "condarc", ".mambarc"))
        yield from sorted(folder.glob("condarc.d/*.y*ml"))
    yield from (Path(os.environ[name]).expanduser() for name in ("CONDARC", "MAMBARC") if os.environ.get(name))


def _settings() -> dict[str, Any]:
    merged: dict[str, Any] = {}
    # os.path.isfile, unlike Path.is_file, takes a folder that we may not enter for an absent one.
    for path in filter(os.path.isfile, _files()):
        data = read_yaml(path) or {}
        if not isinstance(data, dict):
            raise InputError(f"{path} does not hold conda settings.", "Correct or remove it.")
        for key, value in data.items():
            earlier = merged.get(key)
            if isinstance(earlier, dict) and isinstance(value, dict):
                value = earlier | value
            elif isinstance(earlier, list) and isinstance(value, list):
                value = value + earlier
            merged[key] = value
    return merged


def _section(settings: dict[str, Any], key: str, kind: type) -> Any:
    value = settings.get(key) or kind()
    if not isinstance(value, kind):
        raise InputError(f"the conda setting {key} is not a {kind.__name__}.", "Correct it in your .condarc.")
    return value


def _pixi_mirror(url: str) -> str | None:
    import rattler

    for path, _ in reversed(rattler.Config.config_search_paths("pixi")):
        if not os.path.isfile(path):  # noqa: PTH113
            continue
        try:
            mirrors = tomllib.loads(read_text(Path(path))).get("mirrors", {})
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path}: {error}.", "Correct the TOML there.") from error
        for original in sorted(mirrors, key=len, reverse=True):
            base = original.rstrip("/")
            if mirrors[original] and f"{url}/".startswith(f"{base}/"):
                return as_url(mirrors[original][0]) + url.removeprefix(base)
    return None
