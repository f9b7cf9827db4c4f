"""What GPU code a Python distribution has, by its files."""

import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from gfxforge import __version__
from gfxforge.builder.runner import BuildError
from gfxforge.core.errors import InputError
from gfxforge.core.files import write_text
from gfxforge.core.paths import cache_entry
from gfxforge.core.scratch import scratch_folder
from gfxforge.formats.extract import extract, top_folder
from gfxforge.formats.region import MalformedError
from gfxforge.formats.zips import open_zip
from gfxforge.lock.conflicts import UnportableError
from gfxforge.lock.pypi.locations import PypiLocations
from gfxforge.matrix import Stack
from gfxforge.net import download, indexes
from gfxforge.pins.lockfile import PypiPin, digest
from gfxforge.recipes.git import GitSource
from gfxforge.recipes.local import LocalSource
from gfxforge.scaffold import metadata, recipe, scan
from gfxforge.scaffold.sources import NATIVE, text_of

_GPU_SOURCES = (".cu", ".hip")
_READ = (*NATIVE, ".py", ".toml", ".txt", ".cmake")
# A smaller wheel is quicker to fetch than to read in parts, and `install` then has it.
_FETCHED_WHOLE_BYTES = 2**20


@dataclass(frozen=True)
class GpuCode:
    has_sources: bool = False
    is_extension: bool = False  # its build compiles them
    stock: bool = False  # with AMD's tools alone
    at_import: tuple[str, ...] = ()  # the conda packages with which it compiles kernels as it runs
    blockers: tuple[str, ...] = ()
    can_be_asked: bool = False  # its setup.py says, with its metadata, whether it compiles them

    @property
    def compilers(self) -> list[str]:
        """What building it in a prefix takes."""
        if not self.is_extension:
            return ["gfx-toolkit"] * self.has_sources
        return ["gfx-toolkit", "gfx-torch-headers"] if self.stock else [recipe.LAYER]


def of_source(pin: PypiPin, locations: PypiLocations, lock_folder: Path) -> GpuCode:
    if not pin.file:
        return of_folder(folder_of(pin, locations, lock_folder))
    archive = locations.fetch(pin, lock_folder)
    if not _has_gpu_sources(_names_in(archive)):
        return GpuCode()
    with _unpacked(archive, _READ) as tree:
        return _scanned(top_folder(tree) / (pin.subdirectory or ""))


def as_asked(code: GpuCode, pin: PypiPin, locations: PypiLocations, lock_folder: Path, stack: Stack) -> GpuCode:
    """`code`, by the word of its setup.py. Many a CUDAExtension is off until a switch of its own turns it on."""
    if not code.can_be_asked:
        return code
    fixed = pin.sha256 or pin.commit
    note = cache_entry("gpu-code", f"{digest([__version__, fixed, pin.subdirectory, stack.pytorch])}.json")
    if fixed and note.exists():
        is_extension, stock = json.loads(note.read_bytes())
    else:
        with copy_of(pin, locations, lock_folder) as tree:
            try:
                _, stock, is_extension = recipe.described(tree, stack)
            except BuildError as error:
                raise UnportableError(pin.name, f"its setup.py fails. {error.message}") from None
        if fixed:
            write_text(note, json.dumps([is_extension, stock]))
    return replace(code, is_extension=is_extension, stock=stock, can_be_asked=False)


def build_requirements(pin: PypiPin, locations: PypiLocations, lock_folder: Path) -> list[str]:
    """They are locked with the rest. An isolated build would solve at install time, and take PyTorch from PyPI."""
    if not pin.file:
        return metadata.build_requirements(folder_of(pin, locations, lock_folder), editable=pin.editable)
    with _unpacked(locations.fetch(pin, lock_folder), (*metadata.BUILD_FILES, "PKG-INFO")) as tree:
        return metadata.build_requirements(top_folder(tree) / (pin.subdirectory or ""))


def of_folder(folder: Path) -> GpuCode:
    """A working tree also holds environments and build folders, so a view of its sources is read."""
    files = [file for file in LocalSource(path=folder).files() if file.name.endswith(_READ)]
    has_kernels = _has_gpu_sources([file.name for file in files])
    if not has_kernels and not any("load_inline" in text_of(file) for file in files if file.suffix == ".py"):
        return GpuCode()
    with scratch_folder() as view:
        for file in files:
            (link := view / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file)
        return _scanned(view)


def of_wheel(pin: PypiPin, url: str | None, locations: PypiLocations, lock_folder: Path) -> GpuCode:
    """Few wheels hold sources, so the list of its files is read first, and the answer is kept."""
    note = cache_entry("gpu-code", f"{pin.sha256}.json")
    if not note.exists():
        names = _remote_names(pin, url) or _names_in(locations.fetch(pin, lock_folder))
        found = GpuCode()
        if _has_gpu_sources(names):
            with _unpacked(locations.fetch(pin, lock_folder), _READ) as tree:
                found = GpuCode(at_import=_scanned(tree).at_import)
        write_text(note, json.dumps(asdict(found)))
    return GpuCode(at_import=tuple(json.loads(note.read_bytes())["at_import"]))


def folder_of(pin: PypiPin, locations: PypiLocations, lock_folder: Path) -> Path:
    """That of a git commit, or of a folder."""
    return (git_source(pin, locations).checkout() if pin.git else lock_folder / (pin.path or "")).resolve()


def git_source(pin: PypiPin, locations: PypiLocations | None) -> GitSource:
    url = locations.with_login(pin.git or "") if locations else pin.git
    return GitSource.model_construct(git=url, commit=pin.commit, subdirectory=pin.subdirectory or "")


@contextmanager
def copy_of(pin: PypiPin, locations: PypiLocations, lock_folder: Path) -> Iterator[Path]:
    """The whole source, in a folder that may be written in and beside."""
    if pin.file:
        with _unpacked(locations.fetch(pin, lock_folder), ("",)) as tree:
            yield top_folder(tree)
        return
    with scratch_folder() as scratch:
        LocalSource(path=folder_of(pin, locations, lock_folder)).stage(scratch)
        yield scratch / "tree"


def _scanned(tree: Path) -> GpuCode:
    found = scan.scan(tree)
    scripts = "\n".join(text_of(path) for name in ("setup.py", "pyproject.toml") if (path := tree / name).is_file())
    lists = text_of(tree / "CMakeLists.txt") if (tree / "CMakeLists.txt").is_file() else ""
    # Many a library has CUDA sources that its build leaves out unless it is asked, or that it compiles later.
    surely = "CUDAExtension" in scripts or re.search(r"(?i)find_package\(\s*torch|project\([^)]*\b(CUDA|HIP)\b", lists)
    is_extension = found.ships_kernels and bool(
        surely or (found.has_gpu_build and not (found.cmake or lists or found.compiles_at_import))
    )
    at_import = [spec for spec in recipe.run_specs(found) if spec != "triton-rocm"]
    blockers = [finding.message for finding in scan.blockers(tree, found)] if is_extension else []
    # Some name their modules only when they are asked for more than metadata.
    names_late = re.search(r"(egg|dist)_info", scripts)
    can_be_asked = is_extension and "CUDAExtension" in scripts and not (found.cmake or names_late)
    return GpuCode(found.gpu_sources, is_extension, found.stock, tuple(at_import), tuple(blockers), can_be_asked)


def _has_gpu_sources(names: Sequence[str]) -> bool:
    return any(name.endswith(_GPU_SOURCES) for name in names)


@contextmanager
def _unpacked(archive: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    with scratch_folder() as scratch:
        extract(archive, scratch / "unpacked", wanted=lambda name: name.endswith(suffixes))
        yield scratch / "unpacked"


def _names_in(archive: Path) -> list[str]:
    if archive.suffix == ".whl":
        with suppress(zipfile.BadZipFile, MalformedError), open_zip(archive) as wheel:
            return wheel.namelist()
        return []  # `install` says what is wrong with it
    names: list[str] = []

    def note(name: str) -> bool:
        names.append(name)
        return False

    with scratch_folder() as scratch:
        extract(archive, scratch, wanted=note)
    return names


def _remote_names(pin: PypiPin, url: str | None) -> list[str]:
    """None if the wheel is at hand or small, or if its server sends no ranges."""
    assert pin.file and pin.sha256
    if url and url.startswith("http") and not indexes.cached_path(pin.file, pin.sha256).is_file():
        with suppress(download.UnreachableError, zipfile.BadZipFile, MalformedError, InputError):
            if not pin.size or pin.size > _FETCHED_WHOLE_BYTES:
                with open_zip(download.RemoteFile(url)) as wheel:  # type: ignore[arg-type]
                    return wheel.namelist()
    return []
