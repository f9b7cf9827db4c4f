"""How this user reaches PyPI, read from where pip and uv read it."""

import configparser
import os
import re
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gfxforge.core.errors import InputError
from gfxforge.core.files import read_text
from gfxforge.core.paths import user_path
from gfxforge.net.urls import checked

# Options under pip's names. A list is joined with white space, as pip has it.
Options = dict[str, str]

_PLACES = ("index-url", "extra-index-url", "find-links", "no-index")
_KEYS = (*_PLACES, "trusted-host", "cert", "client-cert", "proxy", "timeout", "default-timeout")


@dataclass(frozen=True, repr=False)  # the URLs may hold passwords
class PipSettings:
    index_url: str | None
    extra_index_urls: tuple[str, ...]
    find_links: tuple[str, ...]
    no_index: bool
    trusted_hosts: tuple[str, ...]
    cert: str | None
    client_cert: str | None
    proxy: str | None
    timeout: float | None

    def uv_environment(self) -> dict[str, str]:
        """Variables that make uv, which reads nothing of pip's, go the same way. A command line would show secrets."""
        variables = {
            "UV_INSECURE_HOST": " ".join(self.trusted_hosts),
            "SSL_CERT_FILE": self.cert,
            "SSL_CLIENT_CERT": self.client_cert,
            "HTTP_PROXY": self.proxy,
            "HTTPS_PROXY": self.proxy,
        }
        return {name: value for name, value in variables.items() if value}


def pip_settings(environ: Mapping[str, str] = os.environ) -> PipSettings:
    """Variables outrank files, and uv's settings outrank pip's, option by option."""
    options: Options = {}
    for path in _pip_files(environ):
        options |= _pip_file(path)
    for path in _uv_files(environ):
        options |= _uv_file(path, environ)
    options |= {key: value for key in _KEYS if (value := environ.get(f"PIP_{key.upper().replace('-', '_')}"))}
    options |= _uv_variables(environ)
    timeout = options.get("timeout") or options.get("default-timeout", "")
    return PipSettings(
        index_url=as_url(options["index-url"]) if options.get("index-url") else None,
        extra_index_urls=tuple(map(as_url, options.get("extra-index-url", "").split())),
        find_links=tuple(map(as_url, options.get("find-links", "").split())),
        no_index=options.get("no-index", "").lower() in ("1", "true", "yes", "on"),
        trusted_hosts=tuple(options.get("trusted-host", "").split()),
        cert=options.get("cert"),
        client_cert=options.get("client-cert"),
        proxy=options.get("proxy"),
        timeout=float(timeout) if re.fullmatch(r"\d+\.?\d*", timeout) else None,
    )


def as_url(location: str) -> str:
    """A URL as it is, and a path as a file URL."""
    return checked(location.strip()) if "://" in location else user_path(location).as_uri()


def _config_homes(environ: Mapping[str, str]) -> tuple[list[Path], Path, Path]:
    """The system's configuration folders, the home, and the user's configuration folder."""
    home = Path(environ.get("HOME") or os.path.expanduser("~"))  # noqa: PTH111 (Path's raises with no home)
    system = [*map(Path, (environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"))]
    return system, home, Path(environ.get("XDG_CONFIG_HOME") or home / ".config")


def _pip_files(environ: Mapping[str, str]) -> list[Path]:
    named = environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    system, home, user = _config_homes(environ)
    files = [*(folder / "pip/pip.conf" for folder in system), Path("/etc/pip.conf")]
    if not (named and os.access(named, os.F_OK)):
        files += [home / ".pip/pip.conf", user / "pip/pip.conf"]
    files += [Path(sys.prefix, "pip.conf"), *([Path(named)] if named else [])]
    return [path for path in files if os.access(path, os.R_OK)]


def _pip_file(path: Path) -> Options:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(read_text(path))
    except configparser.Error as error:
        # configparser's message quotes the line, which may hold a password.
        line = getattr(error, "lineno", None) or getattr(error, "errors", [(1,)])[0][0]
        raise InputError(f"{path}:{line}: this is not valid pip configuration.", "Correct that line.") from None
    sections = filter(parser.has_section, ("global", "download", "install"))
    return {key.lstrip("-").replace("_", "-"): value for name in sections for key, value in parser.items(name)}


def _uv_files(environ: Mapping[str, str]) -> list[Path]:
    if named := environ.get("UV_CONFIG_FILE"):
        return [Path(named)]
    if environ.get("UV_NO_CONFIG", "").lower() in ("1", "true", "yes", "on"):
        return []
    system, _, user = _config_homes(environ)
    here = Path.cwd()
    groups = (
        [folder / "uv/uv.toml" for folder in (*system, Path("/etc"))],
        [user / "uv/uv.toml"],
        [folder / "uv.toml" for folder in (here, *here.parents)],
    )
    return [found[0] for group in groups if (found := [path for path in group if os.access(path, os.R_OK)])]


def _uv_file(path: Path, environ: Mapping[str, str]) -> Options:
    try:
        document = tomllib.loads(read_text(path))
        table: dict[str, Any] = document | document.get("pip", {})
        options = {key: _joined(table[key]) for key in _PLACES if key in table}
        if hosts := table.get("allow-insecure-host"):
            options["trusted-host"] = _joined(hosts)
        extra = []
        for index in table.get("index", []):
            url = with_named_login(index.get("name", ""), index["url"], environ)
            if index.get("default"):
                options["index-url"] = url
            elif not index.get("explicit"):
                extra.append(url)
    except (tomllib.TOMLDecodeError, AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not valid uv configuration: {error}.", "Correct the file.") from None
    if extra:
        options["extra-index-url"] = " ".join([*extra, options.get("extra-index-url", "")])
    return options


def _joined(value: Any) -> str:
    return " ".join(value) if isinstance(value, list) else str(value)


def _uv_variables(environ: Mapping[str, str]) -> Options:
    def urls(*names: str) -> list[str]:
        items = (item for name in names for item in environ.get(name, "").split())
        named = (re.fullmatch(r"(?:([\w.-]+)=)?(.+)", item) for item in items)
        return [with_named_login(match[1] or "", match[2], environ) for match in named if match]

    options = {
        "index-url": "".join(urls("UV_DEFAULT_INDEX", "UV_INDEX_URL")[:1]),
        "extra-index-url": " ".join(urls("UV_INDEX", "UV_EXTRA_INDEX_URL")),
        "find-links": environ.get("UV_FIND_LINKS", "").replace(",", " "),
        "trusted-host": environ.get("UV_INSECURE_HOST", ""),
        "timeout": environ.get("UV_HTTP_TIMEOUT", ""),
        "client-cert": environ.get("SSL_CLIENT_CERT", ""),
    }
    return {key: value for key, value in options.items() if value}


def with_named_login(name: str, url: str, environ: Mapping[str, str] = os.environ) -> str:
    """uv takes a named index's login from UV_INDEX_NAME_USERNAME and UV_INDEX_NAME_PASSWORD, and Poetry likewise."""
    for tool in ("UV_INDEX", "POETRY_HTTP_BASIC"):
        stem = f"{tool}_{re.sub(r'[^A-Z0-9]', '_', name.upper())}"
        user, password = (quote(environ.get(f"{stem}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD"))
        if (user or password) and "@" not in url:
            return url.replace("://", f"://{user}:{password}@", 1)
    return url
