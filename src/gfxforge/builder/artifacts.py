"""Files of a package that are also of use without conda. A recipe lists them in `extra: {artifacts: [GLOB]}`."""

from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from gfxforge.core.files import replacing
from gfxforge.formats import archive
from gfxforge.formats.region import Allowance
from gfxforge.recipes.planning import Planned


def export(package: Planned, file: Path, channel: Path) -> None:
    """Copies them out of `file`, into `files/NAME-VERSION-BUILD/` of the channel."""
    patterns = package.extra.get("artifacts", ())
    for member in archive.members(file, Allowance(file.stat().st_size)) if patterns else ():
        target = channel / "files" / file.stem / PurePosixPath(member.name).name
        if any(fnmatch(member.name, pattern) for pattern in patterns) and not target.exists():
            with replacing(target) as partial, partial.open("wb") as copy:
                copy.writelines(member.chunks)
