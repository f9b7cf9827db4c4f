"""Choosing the conda packages of one variant."""

import json
import tempfile
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

from rattler import Channel, GenericVirtualPackage, PackageName, PackageRecord, RepoDataRecord, Version, solve
from rattler.exceptions import SolverError

from gfxforge.conda import clients, closure, rattler_loop
from gfxforge.core.errors import GfxforgeError, disk_full
from gfxforge.envs.catalog import OwnPackage
from gfxforge.net import condarc
from gfxforge.net.download import UnreachableError
from gfxforge.net.settings import NetworkSettings
from gfxforge.net.urls import redact
from gfxforge.pins.lockfile import SUBDIRS, CondaPin

# A lock is for the oldest system that the env serves, not for the machine that writes it. There is never a __cuda.
GLIBC = "2.28"
_EXPLANATION_LINES = 20

T = TypeVar("T")


class UnsolvableError(GfxforgeError):
    """No set of packages satisfies the request."""


@dataclass(frozen=True)
class Solution:
    own: Mapping[str, OwnPackage]
    others: Mapping[str, RepoDataRecord]
    chains: Mapping[str, tuple[str, ...]]  # by name: how the request leads to it


def _system(glibc: str) -> dict[str, tuple[str, str]]:
    return {"__unix": ("0", "0"), "__linux": ("4.18", "0"), "__glibc": (glibc, "0"), "__archspec": ("1", "x86_64")}


def system_records(glibc: str = GLIBC) -> dict[str, PackageRecord]:
    return {name: PackageRecord(name, *fields, 0, "noarch") for name, fields in _system(glibc).items()}


class Channels:
    """conda-forge and any other channels, by name, wherever this user reaches them."""

    def __init__(self, names: Iterable[str], glibc: str = GLIBC) -> None:
        """The first of `names` that has a package supplies it. conda-forge leads, unless it is placed among them."""
        order = [*names] if condarc.CONDA_FORGE in (names := [*names]) else [condarc.CONDA_FORGE, *names]
        self.urls = {name: NetworkSettings().channel_url(name) for name in order}
        self.glibc = glibc
        self._gateway = clients.gateway(self.urls.values())
        self._known_as = {name: clients.address(url) for name, url in self.urls.items()}

    def supplier(self, package: str) -> str | None:
        """The channel ahead of conda-forge that has `package`, if one does."""
        return next((name for name, packages in self._ahead.items() if package in packages), None)

    @cached_property
    def _ahead(self) -> dict[str, set[str]]:
        names = list(self.urls)[: list(self.urls).index(condarc.CONDA_FORGE)]
        listings = {name: self._run(self._gateway.names([self._known_as[name]], SUBDIRS)) for name in names}
        return {name: {package.normalized for package in listing} for name, listing in listings.items()}

    def pin(self, record: RepoDataRecord) -> CondaPin:
        if not record.sha256:
            raise GfxforgeError(f"its channel gives no sha256 for {record.file_name}.", "Ask for another version.")
        file = f"{record.subdir}/{record.file_name}"
        return CondaPin(file=file, size=record.size or 0, sha256=record.sha256.hex(), channel=self._of(record))

    def _of(self, record: RepoDataRecord) -> str:
        base = record.url.rsplit("/", 2)[0]
        return next((name for name, url in self._known_as.items() if _normal(url) == base), condarc.CONDA_FORGE)

    def records(self, pins: Iterable[CondaPin]) -> dict[CondaPin, RepoDataRecord]:
        """What the channels' indexes say of `pins`. A file that they no longer list is left out."""
        wanted = set(pins)
        if not wanted:
            return {}
        specs = [closure.parse(f"{pin.name} =={pin.version} {pin.build}") for pin in wanted]
        query = self._gateway.query(self._known_as.values(), SUBDIRS, specs, False, channel_relations="disabled")
        listed = {}
        for record in (record for records in self._run(query) for record in records if record.sha256):
            pin = self.pin(record)
            listed[pin.channel, pin.file] = pin, record
        found = {}
        for pin in wanted:
            if entry := listed.get((pin.channel, pin.file)):
                if entry[0].sha256 != pin.sha256:
                    raise GfxforgeError(
                        f"{pin.channel} lists {pin.file} with sha256 {entry[0].sha256}; the lock has {pin.sha256}.",
                        f"Check the mirror. To accept the new file, lock with --update-package {pin.name}.",
                    )
                found[pin] = entry[1]
        return found

    def matching(self, specs: Iterable[str], python: str | None = None) -> list[RepoDataRecord]:
        """Every record that one of `specs` matches, less those that are built for another Python than `python`."""
        parsed = [closure.parse(spec) for spec in specs]
        query = self._gateway.query(self._known_as.values(), SUBDIRS, parsed, False, channel_relations="disabled")
        found = (record for records in self._run(query) for record in records)
        return [record for record in found if not python or _is_for(python, record)]

    def solve(
        self,
        specs: Sequence[str],
        constraints: Sequence[str],
        own: Mapping[str, OwnPackage],
        favoured: Mapping[str, RepoDataRecord],
        only: Mapping[str, str] | None = None,
    ) -> Solution:
        """A name in `own` is never taken from a channel, and one in `only` from no other than that.

        `favoured` records are kept wherever they still fit.
        """
        only = {name: channel for name, channel in (only or {}).items() if name not in own and len(self.urls) > 1}
        asked = set(map(closure.name_of, specs))
        placed = [f"{self._known_as[channel]}::{name}" for name, channel in only.items() if name in asked]
        favoured = {
            name: record
            for name, record in favoured.items()
            if name not in own and (not (owed := only.get(name) or self.supplier(name)) or owed == self._of(record))
        }
        # Variants differ in little but our own packages, so one variant's answer usually serves the next.
        solution = _select(specs, own, favoured)
        if _is_complete(solution, specs, constraints, self.glibc):
            return solution
        with tempfile.TemporaryDirectory() as folder:
            write_index(Path(folder), own.values())
            solving = solve(
                [Path(folder).as_uri(), *self._known_as.values()],
                [closure.parse(spec) for spec in (*specs, *placed)],
                self._gateway,
                SUBDIRS,
                locked_packages=list(favoured.values()),
                virtual_packages=[
                    GenericVirtualPackage(PackageName(name), Version(version), build)
                    for name, (version, build) in _system(self.glibc).items()
                ],
                constraints=[closure.parse(spec) for spec in constraints],
                channel_relations="disabled",
            )
            records = {record.name.normalized: record for record in self._run(solving)}
        return _select(specs, own, {name: record for name, record in records.items() if name not in own})

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return rattler_loop.run(work)
        except SolverError as error:
            lines = redact(str(error)).removeprefix("Cannot solve the request because of: ").splitlines()
            if len(lines) > 2 * _EXPLANATION_LINES:  # the request is at its start, and the conflict at its end
                lines[_EXPLANATION_LINES:-_EXPLANATION_LINES] = ["..."]
            raise UnsolvableError("\n".join(lines)) from None
        except Exception as error:  # py-rattler's exceptions share no base class
            cause = redact(str(error))
            raise disk_full(cause, clients.rattler_cache()) or UnreachableError(
                f"cannot read the index of {redact(', '.join(self.urls.values()))}: {cause}",
                "Check the network, the proxy and your conda mirror settings.",
            ) from None


def _is_for(python: str, record: RepoDataRecord) -> bool:
    return all(spec.startswith(f"python_abi {python}.") for spec in record.depends if spec.startswith("python_abi "))


@cache
def _normal(url: str) -> str:
    return Channel(url).base_url.rstrip("/")


def _select(specs: Sequence[str], own: Mapping[str, OwnPackage], others: Mapping[str, RepoDataRecord]) -> Solution:
    chains = closure.conda_chains(specs, {**others, **{name: package.record for name, package in own.items()}})
    return Solution(
        {name: own[name] for name in chains if name in own},
        {name: others[name] for name in chains if name in others},
        chains,
    )


def _is_complete(solution: Solution, specs: Sequence[str], constraints: Sequence[str], glibc: str) -> bool:
    records = {**solution.others, **{name: package.record for name, package in solution.own.items()}}
    needed = {spec for record in records.values() for spec in record.depends}
    limits = {spec for record in records.values() for spec in record.constrains}
    return not closure.unmet([*specs, *needed], [*constraints, *limits], records | system_records(glibc))


def write_index(folder: Path, packages: Iterable[OwnPackage]) -> None:
    """Our packages as a channel. They need not have been built."""
    entries = {
        f"{package.pin.name}-{package.pin.version}-{package.record.build}.conda": package.record for package in packages
    }
    for subdir in SUBDIRS:
        listed = {name: json.loads(record.to_json()) for name, record in entries.items() if record.subdir == subdir}
        (folder / subdir).mkdir()
        (folder / subdir / "repodata.json").write_text(json.dumps({"packages": {}, "packages.conda": listed}))
