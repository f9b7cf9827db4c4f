"""What an env asks for in one variant, once its files have been read and filtered."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from rattler import MatchSpec
from rattler.exceptions import InvalidMatchSpecError

from gfxforge.core.errors import InputError
from gfxforge.core.files import read_text, sha256_of
from gfxforge.envs.spec import NAME, Env
from gfxforge.filter import Dependencies, Entry, Rules, filter_entries, load_rules, read_dependencies
from gfxforge.filter.family import Misfit
from gfxforge.lock.overrides import Overrides, conda_bounds
from gfxforge.lock.pypi.locations import PypiLocations
from gfxforge.matrix import Matrix
from gfxforge.net.condarc import CONDA_FORGE
from gfxforge.net.pip_settings import as_url
from gfxforge.net.urls import local_path, redact, without_login
from gfxforge.pins import lockfile
from gfxforge.pins.variants import EVERYWHERE, Variant

# What a folder's requirements are read from.
_PROJECT_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
_ANACONDA = ("defaults", "nodefaults", "anaconda", "main", "pkgs/main", "pkgs/r", "free")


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
    locations: PypiLocations
    changes: tuple[str, ...]  # what the filter did
    overrides: tuple[PypiRequirement, ...] = ()
    limits: tuple[str, ...] = ()  # what the overrides ask of conda's packages
    excluded: frozenset[str] = frozenset()
    misfits: tuple[Misfit, ...] = ()  # the bounds that rule out this stack, and that no override lifts


class EnvRequests:
    def __init__(self, env: Env, matrix: Matrix, locked: Collection[Variant] | None = None) -> None:
        """`locked` are the variants of the env's lock. What the matrix has gained since is then left out."""
        self.env = env
        self.matrix = matrix
        self.possible = env.variants(matrix)
        self.variants = self.wanted(locked)
        self._made: dict[tuple[str, str], VariantRequest] = {}

    def wanted(self, locked: Collection[Variant] | None) -> list[Variant]:
        if not locked or not self.env.gpu or EVERYWHERE in locked:
            return self.possible
        stacks = {name for name, stack in self.matrix.stacks.items() if stack.extends_locks}
        cards = {name for name, architecture in self.matrix.architectures.items() if architecture.extends_locks}
        stacks |= {variant.stack for variant in locked}
        cards |= {variant.gfx for variant in locked}
        any_stack = self.env.names("stacks") or self.env.bound("pytorch") or self.env.bound("python")
        any_card = self.env.names("architectures")
        return [
            variant
            for variant in self.possible
            if (any_stack or variant.stack in stacks) and (any_card or variant.gfx in cards)
        ] or self.possible

    def of(self, variant: Variant) -> VariantRequest:
        key = variant.stack, variant.gfx
        if key not in self._made:
            self._made[key] = _request(self.env, variant, self.matrix)
        return self._made[key]

    def digest(self, locked: Collection[Variant] | None = None) -> str:
        """It changes with what is asked for, and not with comments, logins or the place of the project."""
        variants = self.wanted(locked) if locked else self.variants
        return lockfile.digest({str(variant): _describe(self.of(variant)) for variant in variants})


def _describe(request: VariantRequest) -> object:
    def portable(requirement: PypiRequirement) -> object:
        line, files = requirement.line, []
        if path := requirement.path:
            line = line.replace(path.as_uri(), os.path.relpath(path))
            files = [read_text(path / name).split() for name in _PROJECT_FILES if (path / name).is_file()]
            files += [[sha256_of(path)]] if path.is_file() else []
        return redact(line), requirement.hashes, files

    pypi = [sorted(map(portable, group), key=str) for group in (request.pypi, request.constraints)]
    described = [sorted(request.conda), sorted(request.optional), pypi, request.channels, request.python]
    # An env without these has the digest that it had before there were such keys.
    more = [sorted(map(portable, request.overrides), key=str), sorted(request.limits), sorted(request.excluded)]
    return described + more if any(more) else described


def _request(env: Env, variant: Variant, matrix: Matrix) -> VariantRequest:
    anywhere = variant == EVERYWHERE
    stack = matrix.stack(None if anywhere else variant.stack)
    rules = load_rules(stack, list(matrix.architectures) if anywhere else [variant.gfx])
    parts = [part for ancestor in env.lineage for part in _read(ancestor, rules)]
    overrides = Overrides.of(env, rules, (entry for part in parts for entry in part.overrides))
    conda = [_conda_spec(entry) for part in parts for entry in overrides.conda(part.conda)]
    if anywhere and (python := env.bound("python")):
        conda.append(
            (f"python {python.removesuffix('.*') + '.*' if python[0].isdigit() else conda_bounds(python)}", "")
        )
    named = [name for ancestor in env.lineage for name in ancestor.file.channels]
    named += [channel for _, channel in conda if channel]
    named += [name for part in parts for name in part.channels]
    entries = [entry for part in parts for entry in overrides.pypi(part.pypi)]
    forced = list(overrides.for_uv(entries))
    optional = [name for ancestor in env.lineage for name in ancestor.file.where_available]
    optional += dict.fromkeys(name for part in parts for name in part.where_available)
    constraints = [entry for part in parts for entry in part.constraints if not overrides.touches(entry.name)]
    mutexes = [] if anywhere else [variant.gfx, f"gfx-stack-{stack.name}"]
    return VariantRequest(
        conda=tuple(dict.fromkeys([*mutexes, *(spec for spec, _ in conda), *(["python"] if entries else [])])),
        optional=tuple(name for name in optional if name not in overrides.excluded),
        pypi=tuple(map(_pypi_requirement, entries)),
        constraints=tuple(map(_pypi_requirement, constraints)),
        channels=_channels(named, env),
        python=None if anywhere else stack.python,
        rules=rules,
        locations=PypiLocations(
            tuple(os.path.expandvars(url) for part in parts for url in part.index_urls),
            tuple(as_url(os.path.expandvars(url)) for part in parts for url in part.find_links),
            tuple(entry.url for entry in (*entries, *forced) if entry.url),
            next((os.path.expandvars(part.index_url) for part in reversed(parts) if part.index_url), None),
        ),
        changes=(
            *(note for part in parts for note in part.notes),
            *(str(change) for part in parts for change in part.changes if change.new != change.old),
        ),
        overrides=tuple(map(_pypi_requirement, forced)),
        limits=tuple(overrides.limits()),
        excluded=overrides.excluded,
        misfits=tuple(misfit for part in parts for misfit in part.misfits if not overrides.touches(misfit.name)),
    )


def _read(env: Env, rules: Rules) -> Iterator[Dependencies]:
    if options := [line for line in env.file.pip if line.startswith("-") and not re.match(r"-e|--editable", line)]:
        raise InputError(
            f"{env.path}: {redact(options[0])!r} is an option, and `pip:` lists packages.",
            "Put options in a requirements file, and name that under `requirements:`.",
        )

    def lists(*, fit: bool) -> tuple[Dependencies, Dependencies]:
        conda = filter_entries(env.file.conda, "conda", rules, str(env.path), fit=fit)
        return conda, filter_entries(env.file.pip, "pypi", rules, str(env.path), fit=fit)

    # The env's own bounds stand. But where a CUDA build of PyTorch gave way, its companions must follow.
    conda, listed = lists(fit=False)
    if any(
        change.new != change.old and re.match(r"(py)?torch[=\[]", change.new or "")
        for change in (*conda.changes, *listed.changes)
    ):
        conda, listed = lists(fit=True)
    yield conda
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
    wanted = [name for name in dict.fromkeys(names) if name not in _ANACONDA]
    wanted = [name for name in wanted if not re.search(r"/(anaconda/)?pkgs/(main|free|r|pro|msys2)/?$", name)]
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
