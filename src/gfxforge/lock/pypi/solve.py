"""Choosing the PyPI distributions of one variant, on top of its conda packages."""

import os
import re
import sys
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import tomlkit
from packaging import tags
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from gfxforge.conda import closure, tools
from gfxforge.core.documents import validate
from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.core.files import sha256_of
from gfxforge.core.scratch import scratch_folder
from gfxforge.envs.conda_solve import GLIBC
from gfxforge.lock.conflicts import ConflictError, SuppliedError
from gfxforge.lock.pypi import sdists, uv
from gfxforge.lock.pypi.locations import PypiLocations
from gfxforge.lock.pypi.routing import Routes
from gfxforge.lock.pypi.stand_ins import StandIn, extras_in
from gfxforge.net import download
from gfxforge.net.urls import local_path, shareable, split_login
from gfxforge.pins.lockfile import PypiPin
from gfxforge.scaffold.metadata import WITH_PKG_RESOURCES

# The only ones that uv knows.
_UV_GLIBCS = (17, 28, *range(31, 41))
NEWEST_GLIBC = "2.40"


@dataclass(frozen=True)
class Problem:
    requirements: tuple[str, ...]  # lines of a requirements file
    constraints: tuple[str, ...]
    hashes: tuple[tuple[str, tuple[str, ...]], ...]  # by name: the only files that the user accepts
    stand_ins: tuple[StandIn, ...]
    guarded: tuple[str, ...]  # the stand-ins that even a build environment must not take from PyPI
    python: str
    kept: tuple[PypiPin, ...]
    locations: PypiLocations
    routes: Routes = field(compare=False)
    lock_folder: Path
    overrides: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    movable: tuple[str, ...] = ()  # the stand-ins that conda may have other versions of
    glibc: str = GLIBC
    preferred: tuple[tuple[str, str], ...] = ()  # by name: the version to take where it fits
    binary: tuple[str, ...] = ()  # those to take as wheels only
    # The bounds on what setup.py files are run with. It gains one when one of them fails for want of it.
    for_builds: set[str] = field(default_factory=set, compare=False)
    # By name and version: the needs of sdists that cannot be run. It gains those that are met on the way.
    recorded: dict[tuple[str, str], tuple[str, ...]] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Answer:
    pins: tuple[PypiPin, ...]
    from_conda: tuple[str, ...]
    wanted: tuple[tuple[str, str], ...] = ()  # the movable stand-ins that are needed at another version, with that
    urls: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)  # by file name


def resolve(problem: Problem) -> Answer:
    provided = {stand_in.name for stand_in in problem.stand_ins}
    packages = _packages(problem)
    for package in (package for package in packages if package["name"] in problem.movable):
        if {"vcs", "directory", "archive"} & package.keys():
            raise SuppliedError(package["name"])
    pins = tuple(_pin(package, problem) for package in packages if package["name"] not in provided)
    chosen = {package["name"]: package.get("version") for package in packages if package["name"] in provided}
    wanted = tuple(
        (stand_in.name, version)
        for stand_in in problem.stand_ins
        if stand_in.name in problem.movable
        and (version := chosen.get(stand_in.name))
        and Version(version) != Version(stand_in.version)
    )
    wheels = (wheel for package in packages for wheel in package.get("wheels", ()) if "url" in wheel)
    return Answer(pins, tuple(chosen), wanted, {_filename(wheel): wheel["url"] for wheel in wheels})


def _packages(problem: Problem) -> list[dict[str, Any]]:
    routes = problem.routes
    for pin in problem.kept:  # an index with nothing for this system takes no pin away
        if routes.hider(pin.name) and not any(fits(file.filename, problem) for file in routes.files(pin.name)):
            routes.keep_public(pin.name)
    return list(tomllib.loads(_compile(problem, "pylock.toml")).get("packages", []))


def fits(filename: str, problem: Problem) -> bool:
    """Whether a file is an sdist, or a wheel for the problem's Python and system."""
    return not filename.endswith(".whl") or bool(
        parse_wheel_filename(filename)[3] & tag_ranks(problem.python, problem.glibc).keys()
    )


def named_in(message: str) -> set[str]:
    """The packages in uv's account of a failure."""
    found = re.findall(r"`([\w.-]+)[`=]|(?<![\w/.-])([a-z][\w.-]*)(?:\[[^]]*\]|\{[^}]*\})?[=<>!~]=?\d", message)
    found += re.findall(r"(?:versions? of|depends on|you require)\s+([a-z][\w.-]*)()", message)
    return {canonicalize_name((quoted or bounded).rstrip(".")) for quoted, bounded in found}


def graph(problem: Problem) -> tuple[list[str], dict[str, list[str]]]:
    """What is asked for, and what each distribution needs. Only uv's requirements format tells."""
    needs: dict[str, list[str]] = defaultdict(list)
    named = {}
    for line in _compile(problem, "requirements.txt").splitlines():
        if match := re.fullmatch(r"([\w.-]+)(?:==| @ ).*# via (.*)", line):
            named[match[1]] = match[2].split(", ")
            for parent in named[match[1]]:
                needs[parent].append(match[1])
    # A parent without a line of its own is a folder, which uv lists by its path.
    roots = [child for child, parents in named.items() if any(parent.startswith("-r ") for parent in parents)]
    roots += [parent for parent in needs if parent not in named and not parent.startswith("-")]
    return roots, {parent: children for parent, children in needs.items() if not parent.startswith("-")}


def chain(problem: Problem, name: str) -> tuple[str, ...]:
    """How the requirements lead to `name`."""
    return closure.reach(*graph(problem)).get(name, (name,))


def mentions(message: str, name: str) -> bool:
    """Whether uv's account of a conflict, or rattler's, has a version of `name` in it."""
    spelt = "[-_.]".join(map(re.escape, name.split("-")))
    return bool(re.search(rf"(?<![\w-]){spelt}(\[[^]]*\]|\{{[^}}]*\}})? ?[=<>!~]", message))


def _compile(problem: Problem, output: str) -> str:
    """Holds the kept versions, and lets go only of those that uv names in a conflict.

    uv has preferences for this, but it passes over a preferred version that one of several indexes has no
    fitting wheel for.
    """
    provided = {stand_in.name for stand_in in problem.stand_ins}
    held = [pin for pin in problem.kept if not (pin.git or pin.url or pin.path or pin.name in provided)]
    while True:
        holding = replace(
            problem,
            constraints=(*problem.constraints, *(f"{pin.name}=={pin.version}" for pin in held)),
            kept=tuple(pin for pin in problem.kept if pin not in held),
        )
        try:
            return _run(holding, output)
        except uv.UvError as error:
            if not (loose := [pin for pin in held if mentions(error.message, pin.name)]):
                raise
            held = [pin for pin in held if pin not in loose]


def _run(problem: Problem, output: str) -> str:
    """A movable stand-in is only preferred. uv sees the index's other versions of it, with the stand-in's needs."""
    movable = [stand_in for stand_in in problem.stand_ins if stand_in.name in problem.movable]
    fixed = (stand_in for stand_in in problem.stand_ins if stand_in.name not in problem.movable)
    references = {stand_in.name: f"{stand_in.name} @ {stand_in.wheel().as_uri()}" for stand_in in fixed}
    inputs = {
        "requirements.in": problem.requirements,
        "constraints.in": [*problem.constraints, *references.values()],
        "build.in": [*(references[name] for name in problem.guarded), *problem.for_builds],
        "overrides.in": problem.overrides,
        "excludes.in": problem.excluded,
    }
    metadata = [
        {"name": stand_in.name, "requires-dist": stand_in.extras, "provides-extras": stand_in.extra_names}
        for stand_in in movable
    ]
    metadata += [
        {"name": name, "version": version, "requires-dist": needs, "provides-extras": extras_in(needs)}
        for (name, version), needs in problem.recorded.items()
    ]
    minor = max(known for known in _UV_GLIBCS if known <= int(problem.glibc[2:]))
    arguments = ["compile", "requirements.in", "-c", "constraints.in", "-b", "build.in", "-o", output, "--no-header"]
    arguments += ["--annotation-style", "line", "--python", sys.executable, "--python-version", problem.python]
    arguments += ["--python-platform", f"x86_64-manylinux_2_{minor}", "--index-strategy", "first-index"]
    arguments += ["--overrides", "overrides.in", "--excludes", "excludes.in", "--config-file", "uv.toml"]
    arguments += [word for name in problem.binary for word in ("--only-binary", name)]
    with scratch_folder() as scratch:
        folder = scratch.resolve()
        (folder / "conda").mkdir()
        for stand_in in movable:  # conda's version may be one that the index lacks
            (folder / "conda" / stand_in.wheel().name).symlink_to(stand_in.wheel())
        tables, variables = problem.routes.for_uv()
        settings = {"dependency-metadata": metadata, "find-links": [str(folder / "conda")], "index": tables}
        (folder / "uv.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")
        for file, lines in inputs.items():
            (folder / file).write_text("\n".join([*lines, ""]), encoding="utf-8")
        (folder / output).write_text(_preferences(problem, movable, output), encoding="utf-8")
        try:
            uv.run(arguments, folder, **variables)
        except uv.UvError as error:
            problem.routes.raise_failure()
            if _take_as_recorded(error, problem) or _keep_pkg_resources(error, problem):
                return _run(problem, output)
            if "No module named 'torch'" not in error.message:
                raise
            uv.run(arguments, folder, **variables, PYTHONPATH=str(_cpu_pytorch(problem)))
        problem.routes.raise_failure()  # uv may have gone round the package, to an older release of another
        text = (folder / output).read_text(encoding="utf-8")
        # uv gives paths from the folder of its output, which is about to go.
        return re.sub(r'\bpath = "(?!/)', lambda _: f'path = "{folder}/', text)


def _take_as_recorded(error: uv.UvError, problem: Problem) -> bool:
    """For an sdist whose setup.py wants PyTorch or a GPU toolkit before it will name its requirements."""
    failed = re.search(r"Failed to (?:download and )?build `([\w.-]+)==([^`]+)`", error.message)
    if not failed or not re.search(r"'torch'|CUDA_HOME|nvcc|ROCM_HOME", error.message):
        return False
    release = failed[1], failed[2]
    if release in problem.recorded or (needs := sdists.recorded_requirements(*release, problem.routes)) is None:
        return False
    problem.recorded[release] = needs
    return True


def _keep_pkg_resources(error: uv.UvError, problem: Problem) -> bool:
    if WITH_PKG_RESOURCES in problem.for_builds or "No module named 'pkg_resources'" not in error.message:
        return False
    problem.for_builds.add(WITH_PKG_RESOURCES)
    return True


def _cpu_pytorch(problem: Problem) -> Path:
    """A site-packages folder for a setup.py that imports torch before it will name its own requirements."""
    version = next((stand_in.version for stand_in in problem.stand_ins if stand_in.name == "torch"), "").partition("+")[
        0
    ]
    python = "{}.{}".format(*sys.version_info)
    prefix = tools.environment([f"pytorch {version}{'.*' if version else '*'} cpu*", f"python {python}.*"])
    return prefix / f"lib/python{python}/site-packages"


def _preferences(problem: Problem, movable: Sequence[StandIn], output: str) -> str:
    """uv keeps the versions and commits that it finds in its output file."""
    wanted = dict(problem.preferred) | {stand_in.name: stand_in.version for stand_in in movable}
    kept = [pin for pin in problem.kept if pin.name not in wanted]
    if not output.endswith(".toml"):
        versions = {pin.name: pin.version for pin in kept if pin.version} | wanted
        return "".join(f"{name}=={version}\n" for name, version in versions.items())
    packages: list[dict[str, Any]] = [{"name": name, "version": version} for name, version in wanted.items()]
    for pin in kept:
        package: dict[str, Any] = {"name": pin.name} | ({"version": pin.version} if pin.version else {})
        if pin.git:
            with suppress(InputError):  # the env may have dropped it, and its variable
                url = split_login(problem.locations.with_login(pin.git))[0] if "$" in pin.git else pin.git
                revision = {"requested-revision": pin.ref} if pin.ref else {}
                package["vcs"] = {"type": "git", "url": url, "commit-id": pin.commit} | revision
        packages.append(package)
    return tomlkit.dumps({"lock-version": "1.0", "created-by": "gfxforge", "packages": packages})


def _pin(package: Mapping[str, Any], problem: Problem) -> PypiPin:
    fields = {"name": package["name"], "version": package.get("version")}
    if vcs := package.get("vcs"):
        fields |= {"git": problem.locations.for_lock(vcs["url"]), "commit": vcs["commit-id"]}
        fields |= {"ref": vcs.get("requested-revision"), "subdirectory": vcs.get("subdirectory")}
    elif folder := package.get("directory"):
        fields |= {"path": _relative(folder["path"], problem), "editable": folder.get("editable", False)}
    elif archive := package.get("archive"):
        fields |= _file(archive, problem) | {"subdirectory": archive.get("subdirectory")}
        local = archive.get("path") or local_path(archive["url"])
        fields |= {"path": _relative(local, problem)} if local else {"url": problem.locations.for_lock(archive["url"])}
    else:
        fields |= _file(_best_file(package, problem), problem)
    pin = validate(PypiPin, fields, f"the distribution {package['name']}")
    if (accepted := dict(problem.hashes).get(pin.name)) and pin.sha256 not in accepted:
        raise GfxforgeError(
            f"{pin.file or pin.name} has sha256 {pin.sha256}, which is none of the hashes in your requirements.",
            "Check the index, and that the hashes include the file for Linux and this Python.",
        )
    # A remote file that changes under its name must fail at install, and not slip into the lock.
    same = (old for old in problem.kept if pin.file and not pin.path and (old.file, old.url) == (pin.file, pin.url))
    old = next((old for old in same if not old.path), pin)
    private = old.sha256 != pin.sha256 and (pin.name in problem.routes.bound or problem.routes.hider(pin.name))
    return pin if accepted or (private and problem.routes.is_public(pin.name, old.sha256)) else old


def _relative(path: str | Path, problem: Problem) -> str:
    return os.path.relpath(Path(path).resolve(), problem.lock_folder.resolve())


def _filename(file: Mapping[str, Any]) -> str:
    return str(file.get("name") or Path(file.get("path") or unquote(urlsplit(file["url"]).path)).name)


def _file(file: Mapping[str, Any], problem: Problem) -> dict[str, Any]:
    sha256 = file.get("hashes", {}).get("sha256")
    if not sha256:  # a folder of wheels gives none, and nor do some indexes
        url = Path(file["path"]).resolve().as_uri() if "path" in file else file["url"]
        if (locked := problem.locations.for_lock(url)) in map(shareable, problem.locations.direct_references()):
            url = problem.locations.with_login(locked)
        url = problem.routes.with_login(url)
        with tempfile.TemporaryDirectory() as folder:
            sha256 = sha256_of(local_path(url) or download.fetch(url, Path(folder, "file"), None))
    return {"file": _filename(file), "size": file.get("size"), "sha256": sha256}


def _best_file(package: Mapping[str, Any], problem: Problem) -> Mapping[str, Any]:
    """The file that the earlier lock had, or else the most specific wheel, or else the sdist."""
    ranks = tag_ranks(problem.python, problem.glibc)
    accepted = dict(problem.hashes).get(package["name"], ())
    earlier = {pin.file for pin in problem.kept}
    candidates = [(len(ranks), package["sdist"])] if "sdist" in package else []
    for wheel in package.get("wheels", []):
        if fitting := [ranks[tag] for tag in parse_wheel_filename(_filename(wheel))[3] if tag in ranks]:
            candidates.append((min(fitting), wheel))
    if not candidates:
        raise ConflictError(f"{package['name']} has no file for Python {problem.python} and glibc {problem.glibc}.")

    def order(candidate: tuple[int, Mapping[str, Any]]) -> tuple[bool, bool, int]:
        rank, file = candidate
        return file.get("hashes", {}).get("sha256") not in accepted, _filename(file) not in earlier, rank

    best: Mapping[str, Any] = min(candidates, key=order)[1]
    return best


@cache
def tag_ranks(python: str, glibc: str) -> dict[tags.Tag, int]:
    version = tuple(map(int, python.split(".")[:2]))
    platforms = [f"manylinux_2_{minor}_x86_64" for minor in range(int(glibc[2:]), 4, -1)]
    platforms += [f"{name}_x86_64" for name in ("manylinux2014", "manylinux2010", "manylinux1", "linux")]
    interpreter = "cp{}{}".format(*version)
    supported = [
        *tags.cpython_tags(version, [interpreter], platforms),
        *tags.compatible_tags(version, interpreter, platforms),
    ]
    return {tag: rank for rank, tag in enumerate(dict.fromkeys(supported))}
