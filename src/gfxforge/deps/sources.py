"""What an sdist, a git commit or a folder needs in order to build.

Those needs are locked with the rest, and the build runs in the prefix itself. An isolated build would solve at
install time, and would compile against a PyTorch from PyPI.
"""

import tarfile
import tempfile
import tomllib
import zipfile
from pathlib import Path, PurePosixPath

from gfxforge import process
from gfxforge.deps.access import Access
from gfxforge.deps.lockfile import PypiPin
from gfxforge.download import redact
from gfxforge.errors import GfxforgeError
from gfxforge.files import MAX_TEXT_BYTES, read_text

_DEFAULT = ("setuptools", "wheel")
# Backends ask for these only once they run.
_LATE_NEEDS = {"setuptools": "wheel", "hatchling": "editables", "pdm": "editables"}


def build_requirements(pin: PypiPin, access: Access, lock_folder: Path) -> list[str]:
    if pin.is_wheel:
        return []
    member = str(PurePosixPath(pin.subdirectory or "", "pyproject.toml"))
    if pin.file:
        text = read_member(access.fetch(pin, lock_folder), member).decode("utf-8-sig", "replace")
    elif pin.git:
        text = _from_git(access.with_login(pin.git), f"{pin.commit}:{member}")
    else:
        file = lock_folder.joinpath(pin.path or "", member).resolve()
        text = read_text(file) if file.is_file() else ""
    try:
        system = tomllib.loads(text).get("build-system", {})
    except tomllib.TOMLDecodeError as error:
        raise GfxforgeError(f"the pyproject.toml of {pin.name} is not valid: {error}.", "Correct it.") from None
    late = _LATE_NEEDS.get(system.get("build-backend", "setuptools").partition(".")[0])
    return [*system.get("requires", _DEFAULT), *([late] if late == "wheel" or (late and pin.editable) else [])]


def read_member(archive: Path, member: str) -> bytes:
    """A file of an sdist by its path under the top folder, or nothing if there is none."""

    def wanted(name: str) -> bool:
        return name.removeprefix("./").partition("/")[2] == member

    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            name = next(filter(wanted, zipped.namelist()), None)
            return zipped.open(name).read(MAX_TEXT_BYTES) if name else b""
    try:
        with tarfile.open(archive) as tar:
            file = next((tar.extractfile(info) for info in tar if wanted(info.name)), None)
            return file.read(MAX_TEXT_BYTES) if file else b""
    except tarfile.TarError as error:
        raise GfxforgeError(f"{archive.name} is not an sdist: {error}.", "Ask for another release.") from None


def _from_git(url: str, blob: str) -> str:
    # The URL goes by the environment, because a command line would show its password.
    remote = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "remote.origin.url", "GIT_CONFIG_VALUE_0": url}
    env = process.environment(GIT_TERMINAL_PROMPT="0", **remote)
    with tempfile.TemporaryDirectory() as folder:

        def git(*arguments: str) -> process.Result:
            return process.run(["git", "--git-dir", folder, *arguments], env=env)

        git("init", "--bare").check()
        # Not every server hands out a single commit.
        if not git("fetch", "--depth=1", "origin", blob.partition(":")[0]).ok:
            fetched = git("fetch", "origin", "+refs/*:refs/*")
            if not fetched.ok:
                raise GfxforgeError(redact(f"cannot fetch {url}: {fetched.stderr.strip()}"), "Check the URL.")
        return git("show", blob).stdout
