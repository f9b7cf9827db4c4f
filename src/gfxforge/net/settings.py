"""This user's mirrors, proxies and certificates, from conda's, pixi's, pip's and uv's configuration."""

import os
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies_environment, proxy_bypass

from gfxforge.core.errors import InputError
from gfxforge.core.paths import user_path
from gfxforge.net import condarc
from gfxforge.net.pip_settings import PipSettings, pip_settings
from gfxforge.net.urls import checked, redact

_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class NetworkSettings:
    """Each file is read when first needed. Nothing here changes the environment: other programs get `variables()`."""

    @cached_property
    def pip(self) -> PipSettings:
        return pip_settings()

    @cached_property
    def _conda(self) -> dict[str, Any]:
        return condarc.read()

    def channel_url(self, name: str = condarc.CONDA_FORGE) -> str:
        """Where this user reaches the channel `name`. The URL may hold credentials."""
        if name == condarc.CONDA_FORGE and (chosen := os.environ.get("GFXFORGE_CONDA_FORGE")):
            return condarc.as_url(chosen)
        return condarc.mirror_of(name, self._conda) or _as_pixi_reaches(name)

    def proxy_for(self, url: str) -> str | None:
        """The proxy that a file names for `url`. Without one, the environment's variables decide."""
        parts = urlsplit(url)
        return self.pip.proxy or (None if proxy_bypass(parts.hostname or "") else self._conda_proxies.get(parts.scheme))

    @property
    def authorities(self) -> tuple[str, ...]:
        """Every file or folder of certificates that the user has named, for any of the tools."""
        named = (self.pip.cert, *self._conda_bundles)
        return tuple(dict.fromkeys(path for path in named if path and os.access(path, os.F_OK)))

    def variables(self) -> dict[str, str]:
        """What gives conda's proxies and certificates to rattler and uv, which take them from the environment."""
        for scheme, proxy in (getproxies_environment() | self._conda_proxies).items():
            if scheme in ("http", "https", "all"):
                checked(proxy, f"the {scheme} proxy")
        variables = {f"{scheme.upper()}_PROXY": proxy for scheme, proxy in self._conda_proxies.items()}
        bundle = next(filter(os.path.isfile, self._conda_bundles), None)
        return variables | ({"SSL_CERT_FILE": bundle} if bundle else {})

    @property
    def _conda_proxies(self) -> dict[str, str]:
        """Those that no variable outranks."""
        named = condarc.section(self._conda, "proxy_servers", dict)
        schemes = (scheme for scheme in ("http", "https") if scheme not in getproxies_environment())
        return {scheme: os.path.expandvars(str(named[scheme])) for scheme in schemes if named.get(scheme)}

    @property
    def _conda_bundles(self) -> list[str]:
        # `ssl_verify` may also be a truth value, which names no file: verification is never turned off.
        named = (os.environ.get("CONDA_SSL_VERIFY"), self._conda.get("ssl_verify"), *map(os.environ.get, _CA_VARIABLES))
        return [str(user_path(os.path.expandvars(path))) for path in named if path and isinstance(path, str)]


def _as_pixi_reaches(name: str) -> str:
    import rattler  # slow to import
    from rattler.exceptions import ConfigError

    url = rattler.Channel(name).base_url.rstrip("/")
    places = [place for place in rattler.Config.config_search_paths("pixi") if os.access(place[0], os.R_OK)]
    try:
        mirrors = rattler.Config.load_from_locations([*places]).mirrors
    except ConfigError as error:
        raise InputError(f"pixi's configuration is not valid: {redact(str(error))}", "Correct that file.") from None
    for original in sorted(mirrors, key=len, reverse=True):
        base = original.rstrip("/")
        if mirrors[original] and f"{url}/".startswith(f"{base}/"):
            return condarc.as_url(mirrors[original][0]) + url.removeprefix(base)
    return url
