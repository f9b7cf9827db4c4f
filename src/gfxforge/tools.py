"""Programs from conda-forge that gfxforge installs for itself, into its cache."""

import hashlib
import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from gfxforge import condarc, rattler_loop
from gfxforge.download import redact
from gfxforge.errors import GfxforgeError, disk_full
from gfxforge.files import locked
from gfxforge.paths import cache_dir
from gfxforge.progress import step


def conda_forge() -> str:
    """The URL at which this user reaches conda-forge."""
    return condarc.channel_url()


def program(name: str, spec: str) -> Path:
    """The program `name`: the one installed with gfxforge's own Python, or else that of the package `spec`."""
    beside = Path(sys.executable).with_name(name)
    return beside if beside.is_file() else environment([spec]) / "bin" / name


def environment(specs: Sequence[str], channels: Sequence[str] = ()) -> Path:
    """A prefix that holds `specs`, from `channels` or else conda-forge. It is made once."""
    key = hashlib.sha256("\n".join([*specs, *channels]).encode()).hexdigest()[:12]
    prefix = cache_dir("tools") / key
    complete = prefix / ".complete"
    with locked(prefix.with_suffix(".lock"), specs[0]):
        if not complete.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            with step(f"installing {', '.join(spec.split()[0] for spec in specs)}"):
                rattler_loop.run(_create(prefix, specs, channels or [conda_forge()]))
            complete.touch()
    return prefix


async def _create(prefix: Path, specs: Sequence[str], channels: Sequence[str]) -> None:
    import rattler

    gateway, client = condarc.gateway(), condarc.client()
    try:
        records = await rattler.solve(channels, specs, gateway, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, condarc.rattler_cache() / "pkgs", client=client, show_progress=False)
    except Exception as error:  # py-rattler's exceptions share no base class
        cause = redact(str(error))
        raise disk_full(cause, prefix) or GfxforgeError(
            f"cannot install {', '.join(specs)}: {cause}", "Check the network and your conda mirror settings."
        ) from None
    for record in records:
        # rattler notes each package's URL as it was given, login and all.
        if (url := condarc.without_login(record.url)) != record.url:
            note = prefix / "conda-meta" / f"{record.name.normalized}-{record.version}-{record.build}.json"
            fields = json.loads(note.read_bytes()) | {"url": url, "channel": url.rsplit("/", 2)[0]}
            note.write_text(json.dumps(fields, indent=2))
