"""What an env asks for in one variant, once its files have been read and filtered."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from rattler import MatchSpec
from rattler.exceptions import InvalidMatchSpecError

from gfxforge.conda.closure import name_of, parse
from gfxforge.core.errors import InputError
from gfxforge.core.files import read_text, sha256_of
from gfxforge.envs.conda_solve import GLIBC
from gfxforge.envs.spec import NAME, Env
from gfxforge.filter import (
    CudaBuild,
    Dependencies,
    Entry,
    Index,
    Rules,
    filter_entries,
    filter_file,
    load_rules,
    read_dependencies,
)
from gfxforge.filter.family import Misfit, member
from gfxforge.lock.overrides import Overrides, conda_bounds, key
from gfxforge.lock.pypi.locations import PypiLocations
from gfxforge.matrix import Matrix
from gfxforge.net.condarc import CONDA_FORGE
from gfxforge.net.urls import VARIABLE, local_path, redact, without_login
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
class Stated:
    """A bound as the env or one of its files has it."""

    name: str  # as `overrides.key` gives it
    bound: str
    origin: str
    conda: bool = False


@dataclass(frozen=True)
class VariantRequest:
    conda: tuple[str, ...]
    optional: tuple[str, ...]  # our own packages, wherever the variant has them
    pypi: tuple[PypiRequirement, ...]
    constraints: tuple[PypiRequirement, ...]
    channels: tuple[str, ...]  # the strongest first, with conda-forge among them
    python: str | None
    rules: Rules
    locations: PypiLocations
    changes: tuple[str, ...]  # what the filter did
    overrides: tuple[PypiRequirement, ...] = ()
    limits: tuple[str, ...] = ()  # what the overrides ask of conda's packages
    excluded: frozenset[str] = frozenset()
    misfits: tuple[Misfit, ...] = ()  # the bounds that rule out this stack, and that no override lifts
    from_channels: tuple[tuple[str, str], ...] = ()  # by conda package: the only channel that may supply it
    glibc: str = GLIBC
    as_of: date | None = None  # the day whose releases are preferred
    cuda_builds: tuple[CudaBuild, ...] = ()
    accept_cpu: frozenset[str] = frozenset()
    holding: tuple[Stated, ...] = ()  # the bounds that stand
    lifted: tuple[Stated, ...] = ()  # those that an override or the stack has done away with

    @property
    def placed(self) -> set[str]:
        """The distributions that the env wants from a URL, a folder or an index of their own."""
        asked = (*self.pypi, *self.overrides, *self.constraints)
        by_url = {one.name for one in asked if one.name and re.search(r"://|@\s*\$", one.line)}
        return by_url | {name for name, _ in self.locations.bound}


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
        card = variant.stack, variant.gfx
        if card not in self._made:
            self._made[card] = _request(self.env, variant, self.matrix)
        return self._made[card]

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

    def place(url: str) -> str:
        return redact(url) if "://" in url or url.startswith("$") else os.path.relpath(url)

    channels, locations = [name for name in request.channels if name != CONDA_FORGE], request.locations
    pypi = [sorted(map(portable, group), key=str) for group in (request.pypi, request.constraints)]
    described = [sorted(request.conda), sorted(request.optional), pypi, channels, request.python]
    # An env without these has the digest that it had before there were such keys.
    more = [sorted(map(portable, request.overrides), key=str), sorted(request.limits), sorted(request.excluded)]
    sources = {
        "first": request.channels[: request.channels.index(CONDA_FORGE)],
        "channels": sorted(pair for pair in request.from_channels if channels),
        "indexes": [place(index.url) for index in locations.indexes],
        "bound": sorted((name, place(index.url)) for name, index in locations.bound),
        "public": sorted(locations.public),
        "glibc": request.glibc != GLIBC and request.glibc,
        "as_of": request.as_of and str(request.as_of),
        "accept_cpu": sorted(request.accept_cpu),
    }
    stated = {name: value for name, value in sources.items() if value}
    return described + (more if any(more) else []) + ([stated] if stated else [])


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
    named += [name for part in parts for name in part.channels]
    channels = _channels([*named, CONDA_FORGE, *(channel for _, channel in conda if channel)], env)
    from_channels = {name_of(spec): name for spec, channel in conda if channel for name in _channels([channel], env)}
    entries = [entry for part in parts for entry in overrides.pypi(part.pypi)]
    forced = list(overrides.for_uv(entries))
    optional = [name for ancestor in env.lineage for name in ancestor.file.where_available]
    optional += dict.fromkeys(name for part in parts for name in part.where_available)
    constraints = [entry for part in parts for entry in part.constraints if not overrides.touches(entry.name)]
    folders = list(_folders(entries, rules))
    placed = [entry for part in (*parts, *folders) for entry in part.placed if not overrides.touches(entry.name)]
    everything = (*parts, *folders)
    lost = {name: why for part in everything for name, why in part.lost.items() if not overrides.touches(name)}
    lost = {name: why for name, why in lost.items() if not member(name, "pypi")}
    if missed := [lost[entry.name] for entry in entries if entry.name in lost]:
        raise InputError(f"{missed[0]}.", "Correct that source. PyPI's package of that name may be a stranger's.")
    stated = [one for part in parts for one in stated_in(part)]
    mutexes = [] if anywhere else [variant.gfx, f"gfx-stack-{stack.name}"]
    return VariantRequest(
        conda=tuple(dict.fromkeys([*mutexes, *(spec for spec, _ in conda), *(["python"] if entries else [])])),
        optional=tuple(name for name in optional if name not in overrides.excluded),
        pypi=tuple(map(_pypi_requirement, entries)),
        constraints=(*map(_pypi_requirement, constraints), *_held_in_place(placed, entries), *map(_barred, lost)),
        channels=channels,
        python=None if anywhere else stack.python,
        rules=rules,
        locations=PypiLocations(
            indexes=tuple(dict.fromkeys(index for part in everything for index in _indexes(part, part in parts))),
            urls=tuple(
                entry.url
                for entry in (*entries, *forced, *constraints, *placed, *(e for part in folders for e in part.pypi))
                if entry.url and (entry.url.startswith("$") or re.match(r"(?!file:)[\w+]+://", entry.url))
            ),
            main_index=next((part.index_url for part in reversed(parts) if part.index_url), None),
            bound=tuple({name: index for part in everything[::-1] for name, index in part.bound.items()}.items()),
            public=frozenset(canonicalize_name(name) for ancestor in env.lineage for name in ancestor.file.public),
        ),
        changes=(
            *(note for part in parts for note in part.notes),
            *(str(change) for part in parts for change in part.changes if change.taken and change.new != change.old),
        ),
        overrides=tuple(map(_pypi_requirement, forced)),
        limits=tuple(overrides.limits()),
        excluded=overrides.excluded,
        misfits=tuple(misfit for part in parts for misfit in part.misfits if not overrides.touches(misfit.name)),
        from_channels=tuple(from_channels.items()),
        glibc=env.bound("glibc") or GLIBC,
        as_of=date.fromisoformat(day) if (day := env.bound("as_of")) else None,
        cuda_builds=tuple(build for part in parts for build in part.cuda_builds if not overrides.touches(build.name)),
        accept_cpu=frozenset(key(name) for ancestor in env.lineage for name in ancestor.file.accept_cpu),
        holding=(
            *(one for one in stated if not overrides.touches(one.name)),
            *(Stated(name, new.bounds, "`overrides`") for name, new in overrides.replaced.items() if new.bounds),
        ),
        lifted=(
            *(Stated(one.name, one.bound.strip(), one.origin, True) for part in parts for one in part.misfits),
            *(one for one in stated if one.name in overrides.replaced),
        ),
    )


def stated_in(part: Dependencies) -> Iterator[Stated]:
    for entry in part.conda:
        if entry.name and (version := parse(entry.text.rpartition("::")[2]).version):
            yield Stated(key(entry.name), str(version), entry.origin, conda=True)
    for entry in (*part.pypi, *part.constraints):
        with suppress(InvalidRequirement):
            if entry.name and (specifier := Requirement(entry.text).specifier):
                yield Stated(key(entry.name), str(specifier), entry.origin)


def _indexes(part: Dependencies, is_listed: bool) -> Iterator[Index]:
    """A folder that the env only depends on does not get to replace PyPI."""
    yield from map(Index, [*part.index_urls, *([part.index_url] if part.index_url and not is_listed else [])])
    yield from (Index(url, flat=True) for url in part.find_links)


def _folders(entries: Iterable[Entry], rules: Rules) -> Iterator[Dependencies]:
    """What the folders among the requirements say of where theirs come from, which their metadata leaves out."""
    queue, seen = list(entries), set()
    while queue:
        path = _path_of(queue.pop())
        if path and path not in seen and (path / "pyproject.toml").is_file():
            seen.add(path)
            yield (found := filter_file(path / "pyproject.toml", rules)[1])
            queue += [*found.pypi, *found.placed]


def _held_in_place(placed: Iterable[Entry], asked: Sequence[Entry]) -> Iterator[PypiRequirement]:
    """Constraints that send whatever needs one of `placed` to its URL or folder, and never to an index."""
    settled = {entry.name for entry in asked if entry.url}
    for name, entry in {entry.name: entry for entry in placed if entry.name not in settled}.items():
        if not (path := _path_of(entry)):
            yield PypiRequirement(name, f"{name} @ {entry.url}")
        else:
            yield PypiRequirement(name, f"{name} @ {path.as_uri()}", (), path) if path.exists() else _barred(name)


def _barred(name: str | None) -> PypiRequirement:
    return PypiRequirement(name, f"{name}==0+its.source.is.missing")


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
    wanted = [name for name in names if name not in _ANACONDA]
    wanted = [name for name in wanted if not re.search(r"/(anaconda/)?pkgs/(main|free|r|pro|msys2)/?$", name)]
    wanted = [CONDA_FORGE if name.rstrip("/").rpartition("/")[2] == CONDA_FORGE else name for name in wanted]
    if unfit := [name for name in wanted if not NAME.fullmatch(name)]:
        raise InputError(
            f"{env.path}: a lock names no hosts, so it cannot hold the channel {without_login(unfit[0])}.",
            "Give the channel a name under `custom_channels` in your .condarc, and use that name.",
        )
    return tuple(dict.fromkeys(wanted))


def _location(url: str) -> str:
    return re.sub(r"(\[[^]/]*\])?(#.*)?$", "", url, count=1)


def _path_of(entry: Entry) -> Path | None:
    """The file or folder that it names, if it names one. A variable at the start of its URL may hold either."""
    url = entry.url or ""
    if not url or re.match(r"(?!file:)[\w+]+://", url):
        return None
    if url.startswith("$") and (first := VARIABLE.match(url)) and "://" in os.environ.get(first[1], "://"):
        return None
    location = re.sub(r"^file:///?\$\{PROJECT_ROOT\}", ".", _location(url))
    location = VARIABLE.sub(lambda match: os.environ.get(match[1], match[0]), location)
    return (entry.base / (local_path(location) or Path(location).expanduser())).resolve()


def _pypi_requirement(entry: Entry) -> PypiRequirement:
    hashes = tuple(digest.removeprefix("sha256:").lower() for digest in entry.hashes)
    line, path = entry.text, _path_of(entry)
    if entry.url and path:
        location = _location(entry.url)
        if not path.exists():
            raise InputError(f"{entry.origin}: there is no {path}.", "Give the path from the folder of that file.")
        before, _, after = line.rpartition(entry.url)
        line = before + path.as_uri() + entry.url.removeprefix(location) + after
    # git cannot be edited in place by uv, and a lock pins its commit anyway.
    return PypiRequirement(entry.name, f"-e {line}" if entry.editable and path else line, hashes, path)
