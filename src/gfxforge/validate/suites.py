"""Kernel suites: folders of pytest files with a `suite.yaml`, and the downloads that they need."""

import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

from packaging.version import Version
from pydantic import BaseModel, Field, StringConstraints, model_validator

from gfxforge.core.documents import Model, check_version, read_yaml, validate
from gfxforge.core.errors import InputError
from gfxforge.core.paths import layers
from gfxforge.formats.extract import extract, top_folder
from gfxforge.recipes.local import LocalSource
from gfxforge.recipes.sources import PypiSource, Source, copy_files, files_under, from_pypi
from gfxforge.validate.environment import Interpreter
from gfxforge.validate.sanitizer import Suppression

OLDEST_PYTEST = Version("8")
MANIFEST = "suite.yaml"
PLUGIN = "gfxforge_plugin.py"

Backend = Literal["hardware", "emulator", "cuda", "none"]
TopLevelName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_]\w*$")]
DottedName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_]\w*(\.\w+)*$")]
TestPath = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*(/|::.+)?$")]
M = TypeVar("M", bound=BaseModel)


class Manifest(Model):
    version: int
    module: TopLevelName | None = None
    package: Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")] | None = None
    hip_runtime: Path | None = None
    extensions: tuple[DottedName, ...] = ()
    distribution: str | None = None
    libraries: tuple[Annotated[str, StringConstraints(pattern=r"^\w[\w.*+-]*$")], ...] = ()
    triton: bool = False
    backends: tuple[Backend, ...] = ("hardware", "emulator", "cuda")
    on_emulated_cards: tuple[TestPath, ...] = ()
    emulator_uses_cpu: bool = False
    uses_cpu: bool = False
    fails_on: tuple[str, ...] = ()
    complete: bool = False
    not_launched: dict[str, Annotated[str, StringConstraints(min_length=1)]] = Field(default={})
    known_findings: tuple[Suppression, ...] = ()
    sdist: Source | None = None
    tests: tuple[TestPath, ...] = ()
    keyword: str = ""
    wheels: dict[TopLevelName, PypiSource] = Field(default={})

    @model_validator(mode="after")
    def _says_when_it_applies(self) -> Self:
        if not self.module and (self.distribution or not self.package):
            raise ValueError('"module" is needed, or else "package" with no "distribution"')
        return self


class _Pytest(Model):
    version: int
    wheels: tuple[PypiSource, ...]
    before_python_311: tuple[PypiSource, ...]


@dataclass(frozen=True)
class Suite:
    folder: Path
    manifest: Manifest

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def has_kernels(self) -> bool:
        manifest = self.manifest
        return bool(manifest.extensions or manifest.distribution or manifest.libraries or manifest.triton)

    def applies(self, prefix: Path, contents: Interpreter) -> bool:
        installed = {record.name.rsplit("-", 2)[0] for record in prefix.glob("conda-meta/*.json")}
        return self.manifest.module in (None, *contents.modules) and self.manifest.package in (None, *installed)

    def stage(self, contents: Interpreter, tests: Path, site: Path) -> None:
        """Lays out the tests, and in `site` what they import and the environment lacks."""
        if sdist := self.manifest.sdist:
            if isinstance(sdist, LocalSource):
                sdist = LocalSource(path=(self.folder / sdist.path).resolve())
            _extract(sdist, [Path(test.partition("::")[0]) for test in self.manifest.tests], tests)
        copy_files(self.folder, tests)
        missing = [wheel for module, wheel in self.manifest.wheels.items() if module not in contents.modules]
        stage_modules(contents, site, missing)


def stage_modules(contents: Interpreter, site: Path, wheels: Sequence[PypiSource] = ()) -> None:
    """Fills `site` with our plugin, `wheels`, and pytest if the environment has none that will do."""
    site.mkdir(exist_ok=True)
    shutil.copyfile(Path(__file__).with_name("inside") / PLUGIN, site / PLUGIN)
    if not contents.pytest or Version(contents.pytest) < OLDEST_PYTEST:
        pytest = _read(_Pytest, Path(__file__).with_name("pytest.yaml"))
        wheels = [*wheels, *pytest.wheels, *(pytest.before_python_311 if contents.python < (3, 11) else ())]
    for wheel in wheels:
        extract(from_pypi(wheel.pypi, wheel.file, wheel.sha256), site)


def _extract(sdist: Source, tests: Sequence[Path], target: Path) -> None:
    """Takes only the tests and the conftest.py files above them: the package beside them is not the one installed."""
    conftests = {folder / "conftest.py" for test in tests for folder in test.parents}

    def taken(name: Path) -> bool:
        return name in conftests or any(map(name.is_relative_to, tests))

    with tempfile.TemporaryDirectory(prefix="gfxforge-") as folder:
        sdist.stage(Path(folder))
        (source,) = Path(folder).iterdir()
        tree = source
        if not source.is_dir():
            extract(
                source, Path(folder, "unpacked"), source.name, wanted=lambda name: taken(Path(*Path(name).parts[1:]))
            )
            tree = top_folder(Path(folder, "unpacked"))
        for name in filter(taken, (file.relative_to(tree) for file in files_under(tree))):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(tree / name, target / name)
    if missing := [test for test in tests if not (target / test).exists()]:
        raise InputError(f"{source.name} has no {missing[0]}.", f'Correct "tests" in the {MANIFEST}.')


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
    return sorted({name for suite in suites for name in (suite.manifest.module, *suite.manifest.wheels) if name})
