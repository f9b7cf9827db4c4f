"""Where an extension's source is: a release on PyPI, an sdist or a project folder."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidSdistFilename, canonicalize_name, parse_sdist_filename
from packaging.version import InvalidVersion, Version

from gfxforge.core.errors import InputError
from gfxforge.core.files import sha256_of
from gfxforge.formats.extract import extract, top_folder
from gfxforge.net import download, indexes
from gfxforge.net.urls import without_login
from gfxforge.recipes import git, working_tree
from gfxforge.recipes.local import LocalSource

MAX_UNPACKED_BYTES = 4 * 2**30
# A larger file is linked, unless it is code: it holds weights or data, which tests only read.
MAX_COPIED_BYTES = 4 * 2**20
_CODE = {".py", ".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp", ".hip", ".inl"}
_USAGE = "Give NAME==VERSION, an sdist, a git URL, or a folder with setup.py or pyproject.toml."


@dataclass(frozen=True)
class Origin:
    # A private copy of the source.
    tree: Path
    # The folder or archive on this machine; None for PyPI and git.
    local: Path | None = None
    release: dict[str, str] | None = None

    def source(self, relative_to: Path) -> dict[str, str]:
        """Its entry in a YAML file in the folder `relative_to`."""
        return self.release or {"path": os.path.relpath(self.local or "", relative_to)}

    def reference(self, relative_to: Path, release: str) -> str:
        """What to give `gfxforge check` in the folder `relative_to`. `release` is its NAME==VERSION."""
        if self.release and "git" in self.release:
            folder = f"#subdirectory={self.release['subdirectory']}" if "subdirectory" in self.release else ""
            return f"git+{self.release['git']}@{self.release['commit']}{folder}"
        return os.path.relpath(self.local, relative_to) if self.local else release

    @property
    def staged_name(self) -> str:
        """What a build calls it under `sources/`."""
        if self.release:
            return self.release.get("file", "tree")
        return self.local.name if self.local and self.local.is_file() else "tree"


def obtain(text: str, scratch: Path) -> Origin:
    if repository := git.resolve(text):
        LocalSource(path=_project(repository.checkout(), Path(repository.subdirectory or "the repository"))).stage(
            scratch
        )
        entry = repository.model_dump(exclude_defaults=True)
        public = without_login(repository.git) if repository.git.startswith("http") else repository.git
        return Origin(scratch / "tree", release=entry | {"git": public})
    path = Path(text).expanduser()
    if path.is_dir():
        _copy(_project(path, path).resolve(), scratch / "tree")
        return Origin(scratch / "tree", local=path.resolve())
    if path.is_file():
        if not re.fullmatch(r"\w[\w.+-]*", path.name):
            raise InputError(f"the name of {path} has unusual characters.", "Rename it to NAME-VERSION.tar.gz.")
        return Origin(_unpack(path, scratch), local=path.resolve())
    name, file = _find_sdist(text)
    if file.sha256:
        archive = indexes.fetch_from_index(name, file.filename, file.sha256)
    else:
        archive = download.fetch(file.url, scratch / file.filename, None)
    return Origin(
        _unpack(archive, scratch), release={"pypi": name, "file": file.filename, "sha256": sha256_of(archive)}
    )


def _copy(tree: Path, target: Path) -> None:
    for file in working_tree.files(tree, with_ignored_tests=True):
        copy = target / file.relative_to(tree)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if file.stat().st_size > MAX_COPIED_BYTES and file.suffix not in _CODE:
            copy.symlink_to(file)
        else:
            shutil.copyfile(file, copy)
            copy.chmod(0o755 if os.access(file, os.X_OK) else 0o644)


def _project(folder: Path, what: Path) -> Path:
    if not any((folder / name).is_file() for name in ("setup.py", "pyproject.toml")):
        raise InputError(f"{what} has no setup.py or pyproject.toml.", "Name the top of the Python project.")
    return folder


def _find_sdist(text: str) -> tuple[str, indexes.IndexFile]:
    try:
        requirement = Requirement(text)
        (pin,) = (bound for bound in requirement.specifier if bound.operator == "==")
        wanted = Version(pin.version)
    except (InvalidRequirement, InvalidVersion, ValueError):
        raise InputError(f"{text!r} is neither a path nor an exact release.", _USAGE) from None
    name = canonicalize_name(requirement.name)
    offered: set[Version] = set()
    for index in indexes.index_urls():
        for file in indexes.list_files(name, index):
            try:
                version = parse_sdist_filename(file.filename)[1]
            except InvalidSdistFilename:
                continue
            if version == wanted:
                return name, file
            offered.add(version)
    newest = ", ".join(map(str, sorted(offered)[-5:]))
    fix = f"The newest that have one are {newest}." if offered else "Check the name, or give a checkout of its source."
    raise InputError(f"the index has no sdist of {name} {wanted}.", fix)


def _unpack(archive: Path, scratch: Path) -> Path:
    extract(archive, scratch / "unpacked", max_bytes=MAX_UNPACKED_BYTES)
    return _project(top_folder(scratch / "unpacked"), archive)
