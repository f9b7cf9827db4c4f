"""What an env asks for in one variant, once its files have been read and filtered."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from rattler import MatchSpec
from rattler.exceptions import InvalidMatchSpecError

from gfxforge.core.errors import InputError
from gfxforge.core.files import read_text, sha256_of
from gfxforge.envs.spec import NAME, Env
from gfxforge.filter import Dependencies, Entry, Rules, filter_entries, load_rules, read_dependencies
from gfxforge.lock.pypi_locations import PypiLocations
from gfxforge.matrix import Matrix
from gfxforge.net.condarc import CONDA_FORGE
from gfxforge.net.pip_settings import as_url
from gfxforge.net.urls import local_path, redact, without_login
from gfxforge.pins import lockfile
from gfxforge.pins.variants import EVERYWHERE, Variant

# What a folder's requirements are read from.
_PROJECT_FILES = ("pyproject.toml", "setup.cfg", "setup.py")


@dataclass(frozen=True)
class PypiRequirement:
    name: str | None
    line: str = field(repr=False)  # as uv reads it, with any path made absolute; it may hold a password
    hashes: tuple[str, ...] = ()
    path: Path | None = None


@dataclass(frozen=True)
class VariantRequest:
    conda: tuple[str, ...]
    optional: tuple[str, ...]  # our own packages, wherever the variant has them
    pypi: tuple[PypiRequirement, ...]
    constraints: tuple[PypiRequirement, ...]
    channels: tuple[str, ...]
    python: str | None
    rules: Rules
    access: PypiLocations
    changes: tuple[str, ...]  # what the filter did


class EnvRequests:
    def __init__(self, env: Env, matrix: Matrix) -> None:
        self.env = env
        self.matrix = matrix
        self.variants = env.variants(matrix)
        self._made: dict[tuple[str, str], VariantRequest] = {}

    def of(self, variant: Variant) -> VariantRequest:
        key = variant.stack, variant.gfx
        if key not in self._made:
            self._made[key] = _request(self.env, variant, self.matrix)
        return self._made[key]

    def digest(self) -> str:
        """It changes with what is asked for, and not with comments, logins or the place of the project."""
        return lockfile.digest({str(variant): _describe(self.of(variant)) for variant in self.variants})


def _describe(request: VariantRequest) -> object:
    def portable(requirement: PypiRequirement) -> object:
        line, files = requirement.line, []
        if path := requirement.path:
            line = line.replace(path.as_uri(), os.path.relpath(path))
            files = [read_text(path / name).split() for name in _PROJECT_FILES if (path / name).is_file()]
            files += [[sha256_of(path)]] if path.is_file() else []
        return redact(line), requirement.hashes, files

    pypi = [sorted(map(portable, group), key=str) for group in (request.pypi, request.constraints)]
    return sorted(request.conda), sorted(request.optional), pypi, request.channels, request.python


def _request(env: Env, variant: Variant, matrix: Matrix) -> VariantRequest:
    anywhere = variant == EVERYWHERE
    stack = matrix.stack(None if anywhere else variant.stack)
    rules = load_rules(stack, list(matrix.architectures) if anywhere else [variant.gfx])
    parts = [part for ancestor in env.lineage for part in _read(ancestor, rules)]
    conda = [_conda_spec(entry) for part in parts for entry in part.conda]
    named = [name for ancestor in env.lineage for name in ancestor.file.channels]
    named += [channel for _, channel in conda if channel]
    named += [name for part in parts for name in part.channels]
    entries = [entry for part in parts for entry in part.pypi]
    mutexes = [] if anywhere else [variant.gfx, f"gfx-stack-{stack.name}"]
    return VariantRequest(
        conda=tuple(dict.fromkeys([*mutexes, *(spec for spec, _ in conda), *(["python"] if entries else [])])),
        optional=tuple(name for ancestor in env.lineage for name in ancestor.file.where_available),
        pypi=tuple(map(_pypi_requirement, entries)),
        constraints=tuple(_pypi_requirement(entry) for part in parts for entry in part.constraints),
        channels=_channels(named, env),
        python=None if anywhere else stack.python,
        rules=rules,
        access=PypiLocations(
            tuple(os.path.expandvars(url) for part in parts for url in part.index_urls),
            tuple(as_url(os.path.expandvars(url)) for part in parts for url in part.find_links),
            tuple(entry.url for entry in entries if entry.url),
            next((os.path.expandvars(part.index_url) for part in reversed(parts) if part.index_url), None),
        ),
        changes=tuple(str(change) for part in parts for change in part.changes if change.new != change.old),
    )


def _read(env: Env, rules: Rules) -> Iterator[Dependencies]:
    yield filter_entries(env.file.conda, "conda", rules, str(env.path))
    if options := [line for line in env.file.pip if line.startswith("-") and not re.match(r"-e|--editable", line)]:
        raise InputError(
            f"{env.path}: {redact(options[0])!r} is an option, and `pip:` lists packages.",
            "Put options in a requirements file, and name that under `requirements:`.",
        )
    listed = filter_entries(env.file.pip, "pypi", rules, str(env.path))
    yield replace(listed, pypi=[replace(entry, base=env.path.parent) for entry in listed.pypi])
    for name in env.file.requirements:
        yield read_dependencies(Path(os.path.normpath(env.path.parent / Path(name).expanduser())), rules)


def _conda_spec(entry: Entry) -> tuple[str, str]:
    """The spec, and apart from it the channel that it names: a channel's URL differs from mirror to mirror."""
    channel, _, spec = entry.text.rpartition("::")
    try:
        if "://" in spec or MatchSpec(spec).channel:
            raise InputError(
                f"{entry.origin}: {redact(spec)} names a host or a file.", "Ask for it by name and version."
            )
    except InvalidMatchSpecError as error:
        raise InputError(
            f"{entry.origin}: {spec!r} is not a conda spec: {error}.", "Write it as `numpy >=2`."
        ) from None
    return spec, re.sub(r"/(linux-64|noarch)$", "", channel)


def _channels(names: list[str], env: Env) -> tuple[str, ...]:
    # Anaconda's `defaults` does not mix with conda-forge, which has the same packages.
    wanted = [name for name in dict.fromkeys(names) if name not in ("defaults", "nodefaults")]
    wanted = [name for name in wanted if name.rstrip("/").rpartition("/")[2] != CONDA_FORGE]
    if unfit := [name for name in wanted if not NAME.fullmatch(name)]:
        raise InputError(
            f"{env.path}: a lock names no hosts, so it cannot hold the channel {without_login(unfit[0])}.",
            "Give the channel a name under `custom_channels` in your .condarc, and use that name.",
        )
    return tuple(wanted)


def _pypi_requirement(entry: Entry) -> PypiRequirement:
    hashes = tuple(digest.removeprefix("sha256:").lower() for digest in entry.hashes)
    line, path = entry.text, None
    if entry.url and (entry.url.startswith("file:") or "://" not in entry.url):
        location = re.sub(r"(\[[^]/]*\])?(#.*)?$", "", entry.url, count=1)
        path = (entry.base / (local_path(location) or Path(location).expanduser())).resolve()
        if not path.exists():
            raise InputError(f"{entry.origin}: there is no {path}.", "Give the path from the folder of that file.")
        before, _, after = line.rpartition(entry.url)
        line = before + path.as_uri() + entry.url.removeprefix(location) + after
    # git cannot be edited in place by uv, and a lock pins its commit anyway.
    return PypiRequirement(entry.name, f"-e {line}" if entry.editable and path else line, hashes, path)
