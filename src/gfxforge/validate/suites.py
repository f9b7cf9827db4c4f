"""Kernel suites: folders of pytest files with a `suite.yaml`, and the downloads that they need."""

import shutil
import tarfile
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from packaging.version import Version
from pydantic import BaseModel, Field, StringConstraints

from gfxforge.documents import Model, check_version, read_yaml, validate
from gfxforge.errors import InputError
from gfxforge.indexes import fetch_from_index
from gfxforge.paths import layers
from gfxforge.validate.environment import Contents

OLDEST_PYTEST = Version("8")
MANIFEST = "suite.yaml"

Backend = Literal["hardware", "emulator", "cuda", "none"]
TopLevelName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_]\w*$")]
DottedName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_]\w*(\.\w+)*$")]
TestPath = Annotated[str, StringConstraints(pattern=r"^(\w[\w-]*/)*\w[\w-]*\.py(::.+)?$")]
M = TypeVar("M", bound=BaseModel)


class Download(Model):
    pypi: str
    file: str
    sha256: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]

    def fetch(self) -> Path:
        return fetch_from_index(self.pypi, self.file, self.sha256)


class Manifest(Model):
    version: int
    module: TopLevelName
    extensions: tuple[DottedName, ...] = ()
    backends: tuple[Backend, ...] = ("hardware", "emulator", "cuda")
    complete: bool = False
    not_launched: dict[str, Annotated[str, StringConstraints(min_length=1)]] = Field(default={})
    sdist: Download | None = None
    tests: tuple[TestPath, ...] = ()
    wheels: dict[TopLevelName, Download] = Field(default={})


class _Pytest(Model):
    version: int
    wheels: tuple[Download, ...]
    before_python_311: tuple[Download, ...]


@dataclass(frozen=True)
class Suite:
    folder: Path
    manifest: Manifest

    @property
    def name(self) -> str:
        return self.folder.name

    def wheels(self, contents: Contents) -> list[Download]:
        """What the tests import and the environment lacks."""
        missing = [wheel for module, wheel in self.manifest.wheels.items() if module not in contents.modules]
        if contents.pytest and Version(contents.pytest) >= OLDEST_PYTEST:
            return missing
        pytest = _read(_Pytest, Path(__file__).with_name("pytest.yaml"))
        return [*missing, *pytest.wheels, *(pytest.before_python_311 if contents.python < (3, 11) else ())]

    def fetch(self, contents: Contents) -> None:
        for download in filter(None, [self.manifest.sdist, *self.wheels(contents)]):
            download.fetch()

    def stage(self, contents: Contents, tests: Path, site: Path) -> None:
        """Lays out the tests, and in `site` the modules to add to the environment's."""
        # Not copytree: that would copy the modes of a read-only installation.
        for source in self.folder.rglob("*"):
            if source.is_file() and "__pycache__" not in source.parts:
                _write(tests / source.relative_to(self.folder), source.read_bytes())
        if self.manifest.sdist:
            _extract(self.manifest.sdist.fetch(), {test.partition("::")[0] for test in self.manifest.tests}, tests)
        for wheel in self.wheels(contents):
            with zipfile.ZipFile(wheel.fetch()) as archive:
                archive.extractall(site)
        site.mkdir(exist_ok=True)
        shutil.copy(Path(__file__).with_name("inside") / "gfxforge_plugin.py", site)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _extract(sdist: Path, wanted: set[str], target: Path) -> None:
    missing = set(wanted)
    with tarfile.open(sdist) as archive:
        for member in archive:
            name = member.name.partition("/")[2]
            if name in missing and (file := archive.extractfile(member)):
                _write(target / name, file.read())
                missing.remove(name)
    if missing:
        raise InputError(f"{sdist.name} has no {min(missing)}.", f'Correct "tests" in the {MANIFEST}.')


def _read(model: type[M], path: Path) -> M:
    data = read_yaml(path)
    check_version(data, 1, path)
    return validate(model, data, path)


def discover(prefix: Path, names: Sequence[str] = ()) -> list[Suite]:
    """The suites called `names`, or all: bundled, the current directory's, and those of packages in `prefix`."""
    roots = [prefix / "share/gfxforge/kernels", *layers("tests/kernels")]
    files = {file.parent.name: file for root in roots for file in root.glob(f"*/{MANIFEST}")}
    if unknown := [name for name in names if name not in files]:
        raise InputError(f"there is no suite {unknown[0]!r}.", f"Choose from {', '.join(sorted(files))}.")
    return [Suite(files[name].parent, _read(Manifest, files[name])) for name in sorted(set(names) or files)]


def modules_of(suites: Iterable[Suite]) -> list[str]:
    """The modules whose presence decides what runs and what is fetched."""
    return sorted({module for suite in suites for module in (suite.manifest.module, *suite.manifest.wheels)})
