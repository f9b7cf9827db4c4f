"""Programs from conda-forge that gfxforge installs for itself, into its cache."""

import asyncio
import hashlib
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from gfxforge.download import redact
from gfxforge.errors import GfxforgeError, disk_full
from gfxforge.files import locked
from gfxforge.paths import cache_dir
from gfxforge.progress import step


def conda_forge() -> str:
    """The name or URL under which this user reaches conda-forge."""
    return os.environ.get("GFXFORGE_CONDA_FORGE", "conda-forge")


def environment(specs: Sequence[str], channels: Sequence[str] = ()) -> Path:
    """A prefix that holds `specs`, from `channels` or else conda-forge. It is made once."""
    key = hashlib.sha256("\n".join([*specs, *channels]).encode()).hexdigest()[:12]
    prefix = cache_dir("tools") / key
    complete = prefix / ".complete"
    with locked(prefix.with_suffix(".lock"), specs[0]):
        if not complete.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            with step(f"installing {', '.join(specs)}"):
                asyncio.run(_create(prefix, specs, channels or [conda_forge()]))
            complete.touch()
    return prefix


async def _create(prefix: Path, specs: Sequence[str], channels: Sequence[str]) -> None:
    import rattler

    try:
        records = await rattler.solve(channels, specs, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, show_progress=False)
    except Exception as error:  # py-rattler's exceptions share no base class
        cause = redact(str(error))
        raise disk_full(cause, prefix) or GfxforgeError(
            f"cannot install {', '.join(specs)}: {cause}", "Check the network and your conda mirror settings."
        ) from None
