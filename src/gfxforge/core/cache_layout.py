"""Telling which paths of a cache are ours. GFXFORGE_CACHE may name a folder with other uses, so a name proves nothing.

A path is ours if it was recorded before it was made (`paths.cache_entry`), or if its content proves it.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from gfxforge.core.files import sha256_of
from gfxforge.core.scratch import is_scratch

IN_USE = ".gfxforge-in-use"
RECORDS = ".gfxforge-written"

AREAS = {
    "downloads": "packages and wheels, as downloaded",
    "rattler": "unpacked conda packages and indexes",
    "tools": "the prefixes of emulate, check and the build tools",
    "packages": "our packages, as built here",
    "ccache": "compiled objects",
    "uv": "unpacked wheels and PyPI's indexes",
    "debian": "Debian's files",
    "upstream": "upstream sources",
    "git": "checkouts of git sources",
    "jit": "extensions that PyTorch compiled at run time",
    "triton": "kernels that Triton compiled",
    "miopen": "the kernels that a vendor's MIOpen found fastest in the emulator",
    "vendor": "wheels being repackaged",
    "pack": "prefixes being packed",
    "extensions": "the builds of checked projects",
    "rendered": "rendered recipes",
    "metapackages": "the envs' recipes",
    "stand-ins": "conda packages' metadata, for uv",
    "launches": "the library that counts launches",
    "outputs": "the hashes of the files that were written to an --output",
    "work": "builds in progress",
    "logs": "the logs of builds and checks",
    "locks": "lock files",
    "channel": "our packages, for the prefixes in tools",
}

_SHA = "[0-9a-f]{64}"
_CHANNEL = "(packages|channel)(/label/[a-z]+)?/(linux-64|noarch)"
_DEEPEST = 5


def _is_download(folder: Path) -> bool:
    return all(is_scratch(file.name) or sha256_of(file) == folder.name for file in folder.iterdir())


def _is_metapackage(folder: Path) -> bool:
    (recipe,) = (path for path in folder.rglob("*") if path.is_file())
    return hashlib.sha256(recipe.read_bytes()).hexdigest().startswith(folder.name)


def _is_package(file: Path) -> bool:
    with file.open("rb") as stream:
        return b"metadata.json" in stream.read(64)


def _holds(*names: str) -> Callable[[Path], bool]:
    return lambda folder: all((folder / name).exists() for name in names)


# What has no record, as another program or release 0.1.0 wrote it, and shows by its content that it is ours.
_PROOFS: dict[str, Callable[[Path], bool]] = {
    rf"downloads/{_SHA}": _is_download,
    rf"debian/{_SHA}\.\w+": lambda file: sha256_of(file) == file.stem,
    r"debian/(experimental|sid)(-source)?": _holds("apt.lock", "sources.list"),
    r"tools/[0-9a-f]{12}": _holds(".complete", "conda-meta"),
    rf"rendered/{_SHA}\.json": lambda file: "recipe" in json.loads(file.read_bytes())[0],
    r"metapackages/[0-9a-f]{16}": _is_metapackage,
    r"extensions/builds/[0-9a-f]{12,64}": _holds("build.json", "files"),
    r"extensions/wheels/[0-9a-f]{12}": _holds(".complete", ".present"),
    rf"{_CHANNEL}/.+-.+-.*h[0-9a-f]{{12}}_\d+\.conda": _is_package,  # the hash of its inputs is in the build string
    r"jit/[^/]+-hip[^/]+-torch[^/]+-py3\.\d+": Path.is_dir,  # a name that only our activation makes
    rf"locks/{_SHA}\.lock": lambda file: not file.stat().st_size,
}
# What other tools write, or anyone might name so. It is ours in a tree that we made, and in a cache with no other use.
_LAYOUT = re.compile(
    "|".join(
        [
            rf"{_CHANNEL}/repodata\.json(\.zst)?|(packages|channel)(/label/[a-z]+)?/\.lock",
            r"ccache/([0-9a-f]|lock|tmp|precompiled|CACHEDIR\.TAG)",
            r"uv/([a-z-]+-v\d+|\.lock|\.gitignore|CACHEDIR\.TAG)",
            r"rattler/(pkgs|repodata|uv-cache|CACHEDIR\.TAG|[0-9a-f]{8}\.(json|info\.json|lock|shards-cache-v\d+))",
            rf"triton/([A-Z2-7]{{52}}|[\w-]{{43}}|{_SHA})",
            rf"upstream/(\.lock|{_SHA})",
            r"vendor/([0-9a-f]{16}|[0-9a-f]{16}\.lock|records\.lock)",
            r"work/[^/]+/(\.lock|\w{8})",
        ]
    )
)
# Names that only we make. They are ours in a cache that it has provably used.
_EARLIER = re.compile(
    "|".join(
        [
            r"git/[0-9a-f]{40}([0-9a-f]{24})?",
            rf"upstream/(digests|unpacked)/{_SHA}",
            r"stand-ins/(v1|[0-9a-f]{16})",
            r"extensions/(conda-names\.json|machines/[0-9a-f]{12,64}\.json)",
            r"launches/[0-9a-f]{16}-[^/]*\.so",
            r"logs/([^/]*h[0-9a-f]{12}|verify-[0-9a-f]{12}|[0-9a-f]{8}-[a-z-]+-gfx\w+)\.log",
        ]
    )
)


@dataclass
class Sorted:
    """Paths from the cache's root. A folder in `ours` or `theirs` stands for all that it holds."""

    ours: list[str] = field(default_factory=list)
    theirs: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)  # ours once they are empty; each after those in it


def sort_out(root: Path, *, is_default: bool, quick: bool = False) -> Sorted:
    """With `quick`, a download goes by its name, which serves a listing."""
    records = {unquote(path.name) for path in (root / RECORDS).glob("*")}
    found, proved, named, fitting, visited = Sorted(), list[str](), list[str](), list[str](), list[str]()

    def visit(name: str) -> None:
        path, area = root / name, name.partition("/")[0]
        if path.is_symlink():
            found.theirs.append(name)
        elif is_scratch(path.name) or (name in records and name not in AREAS):
            found.ours.append(name)
        elif _is_proved(name, path, quick):
            proved.append(name)
        elif _EARLIER.fullmatch(name) and not (path / ".git").exists():
            named.append(name)
        elif _LAYOUT.fullmatch(name):
            (found.ours if area in records else fitting).append(name)
        elif path.is_dir() and name.count("/") < _DEEPEST and (area in AREAS or f"{area}/" in records):
            for child in sorted(path.glob("*")):
                visit(f"{name}/{child.name}")
            visited.append(name)
        else:
            found.theirs.append(name)

    for path in sorted(root.glob("*")):
        if path.name not in (RECORDS, IN_USE) and not is_scratch(path.name) and not path.name.startswith("pixi-"):
            visit(path.name)
    entries = {*found.ours, *proved, *named, *fitting}
    locks = [
        name for name in found.theirs if name.removesuffix(".lock") in entries | records and _is_empty(root / name)
    ]
    found.theirs = [name for name in found.theirs if name not in locks]
    # Later releases record all that they write in these.
    earlier = is_default or any(
        name.startswith(("rendered/", "metapackages/", "tools/", "extensions/")) for name in proved
    )
    (found.ours if earlier else found.theirs).extend(named)
    no_other_use = is_default or (earlier and not found.theirs)
    found.ours += proved + locks
    (found.ours if no_other_use else found.theirs).extend(fitting)
    found.folders = [name for name in visited if no_other_use or {f"{name}/", name.partition("/")[0]} & records]
    return found


def is_anothers_channel(root: Path, name: str) -> bool:
    """Indexing it as ours would overwrite its index. Ours has a lock file, or our packages."""
    if name not in ("packages", "channel") or (root / name / ".lock").exists():
        return False
    files = [path for subdir in ("linux-64", "noarch") for path in (root / name / subdir).glob("*")]
    return bool(files) and not any(_is_proved(str(path.relative_to(root)), path, quick=True) for path in files)


def is_unused_by_its_tool(root: Path, name: str) -> bool:
    """Whatever the tool writes there from now on, it writes for us."""
    is_a_tools = name in ("ccache", "uv", "rattler", "triton", "packages", "channel") and not (root / name).is_symlink()
    return is_a_tools and not any(_LAYOUT.fullmatch(f"{name}/{path.name}") for path in (root / name).glob("*"))


def _is_proved(name: str, path: Path, quick: bool) -> bool:
    for pattern, proof in _PROOFS.items():
        if re.fullmatch(pattern, name):
            with suppress(OSError, ValueError, LookupError, TypeError):
                return (quick and proof is _is_download) or proof(path)
    return False


def _is_empty(file: Path) -> bool:
    return file.is_file() and not os.lstat(file).st_size
