"""What an sdist, a git commit or a folder needs in order to build.

Those needs are locked with the rest, and the build runs in the prefix itself. An isolated build would solve at
install time, and would compile against a PyTorch from PyPI.
"""

import tempfile
import tomllib
from pathlib import Path, PurePosixPath

from gfxforge.core import process
from gfxforge.core.errors import GfxforgeError
from gfxforge.core.files import read_text
from gfxforge.formats.extract import read_member
from gfxforge.lock.pypi.locations import PypiLocations
from gfxforge.net.urls import redact
from gfxforge.pins.lockfile import PypiPin
from gfxforge.recipes.git import with_origin

_DEFAULT = ("setuptools", "wheel")
# Backends ask for these only once they run.
_LATE_NEEDS = {"setuptools": "wheel", "hatchling": "editables", "pdm": "editables"}


def build_requirements(pin: PypiPin, locations: PypiLocations, lock_folder: Path) -> list[str]:
    if pin.is_wheel:
        return []
    member = str(PurePosixPath(pin.subdirectory or "", "pyproject.toml"))
    if pin.file:
        text = read_member(locations.fetch(pin, lock_folder), member).decode("utf-8-sig", "replace")
    elif pin.git:
        text = _from_git(locations.with_login(pin.git), f"{pin.commit}:{member}")
    else:
        file = lock_folder.joinpath(pin.path or "", member).resolve()
        text = read_text(file) if file.is_file() else ""
    try:
        system = tomllib.loads(text).get("build-system", {})
    except tomllib.TOMLDecodeError as error:
        raise GfxforgeError(f"the pyproject.toml of {pin.name} is not valid: {error}.", "Correct it.") from None
    late = _LATE_NEEDS.get(system.get("build-backend", "setuptools").partition(".")[0])
    return [*system.get("requires", _DEFAULT), *([late] if late == "wheel" or (late and pin.editable) else [])]


def _from_git(url: str, blob: str) -> str:
    env = with_origin(url)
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
