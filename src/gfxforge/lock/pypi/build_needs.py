"""What an sdist, a git commit or a folder needs in order to build.

Those needs are locked with the rest, and the build runs in the prefix itself. An isolated build would solve at
install time, and would compile against a PyTorch from PyPI.
"""

import tomllib
from pathlib import Path, PurePosixPath

from gfxforge.core.errors import GfxforgeError
from gfxforge.core.files import decode, read_text
from gfxforge.formats.extract import read_member
from gfxforge.lock.pypi import gpu_code
from gfxforge.lock.pypi.locations import PypiLocations
from gfxforge.pins.lockfile import PypiPin

_DEFAULT = ("setuptools", "wheel")
# Backends ask for these only once they run.
_LATE_NEEDS = {"setuptools": "wheel", "hatchling": "editables", "pdm": "editables"}


def build_requirements(pin: PypiPin, locations: PypiLocations, lock_folder: Path) -> list[str]:
    if pin.is_wheel:
        return []
    member = str(PurePosixPath(pin.subdirectory or "", "pyproject.toml"))
    if pin.file:
        text = decode(read_member(locations.fetch(pin, lock_folder), member))
    else:
        file = gpu_code.folder_of(pin, locations, lock_folder) / "pyproject.toml"
        text = read_text(file) if file.is_file() else ""
    try:
        system = tomllib.loads(text).get("build-system", {})
    except tomllib.TOMLDecodeError as error:
        raise GfxforgeError(f"the pyproject.toml of {pin.name} is not valid: {error}.", "Correct it.") from None
    late = _LATE_NEEDS.get(system.get("build-backend", "setuptools").partition(".")[0])
    return [*system.get("requires", _DEFAULT), *([late] if late == "wheel" or (late and pin.editable) else [])]
