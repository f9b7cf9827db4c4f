"""Resolving one variant of an env with as many further requirements as it can take."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

from gfxforge.core.errors import DiskFullError, GfxforgeError
from gfxforge.envs.catalog import Catalog
from gfxforge.envs.spec import Env, EnvFile
from gfxforge.lock.request import EnvRequests
from gfxforge.lock.variant_set import VariantSet
from gfxforge.net.download import UnreachableError
from gfxforge.pins.lockfile import Lock, Pins


class Wish(NamedTuple):
    """A requirement that an env does without if it must."""

    key: str  # the env's `conda` or `pip`
    name: str
    line: str


def granting(file: EnvFile, wishes: Iterable[Wish]) -> EnvFile:
    for wish in wishes:
        file = file.adding(wish.key, wish.line)
    return file


def requests_of(file: EnvFile, catalog: Catalog) -> EnvRequests:
    return EnvRequests(Env("check", Path("the project"), file, None), catalog.matrix)


class Granter:
    """Finds the wishes that cannot be met, by halves. Its lock, for `path`, is not written."""

    def __init__(self, catalog: Catalog, kept: Pins, path: Path) -> None:
        self.catalog, self.kept, self.path = catalog, kept, path
        self.unbounded: list[Wish] = []  # those that are met by another version
        self.refused: dict[Wish, GfxforgeError] = {}
        self._results: dict[EnvFile, Lock | GfxforgeError] = {}

    def lock(self, file: EnvFile, wishes: Sequence[Wish]) -> tuple[Lock, EnvFile] | GfxforgeError:
        """The lock and the env that it is of, or why `file` itself does not resolve."""
        if self._failure(granting(file, wishes)) and (error := self._failure(file)):
            return error
        lock = self._results[file := self._fit(file, wishes)]
        assert isinstance(lock, Lock)
        return lock, file

    def _fit(self, file: EnvFile, wishes: Sequence[Wish]) -> EnvFile:
        wanted = granting(file, wishes)
        if not (error := self._failure(wanted)):
            return wanted
        if half := len(wishes) // 2:
            return self._fit(self._fit(file, wishes[:half]), wishes[half:])
        (wish,) = wishes
        unbounded = wanted.adding("overrides", wish.name)
        if wish.key == "pip" and Requirement(wish.line).specifier and not self._failure(unbounded):
            self.unbounded.append(wish)
            return unbounded
        self.refused[wish] = error
        return file

    def _failure(self, file: EnvFile) -> GfxforgeError | None:
        if file not in self._results:
            try:
                self._results[file] = self._resolve(requests_of(file, self.catalog))
            except (UnreachableError, DiskFullError):
                raise
            except GfxforgeError as error:
                self._results[file] = error
        result = self._results[file]
        return None if isinstance(result, Lock) else result

    def _resolve(self, requests: EnvRequests) -> Lock:
        (variant,) = requests.variants
        solved = {
            variant: VariantSet(requests, self.catalog, self.path.parent, {variant: self.kept}, {}).solve(variant)
        }
        return Lock(self.path, requests.env.name, requests.digest(solved), solved)
