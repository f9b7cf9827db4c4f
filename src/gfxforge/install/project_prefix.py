"""The prefix in which `run` and `shell` work: locked and installed if need be, and else found at once.

Nothing slow may be imported at the top, as this is on the way of every command that is run.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable
from contextlib import chdir, suppress
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gfxforge import __version__
from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.core.files import Stamp, locked, read_text, recorded_reads, stamp_of, write_text
from gfxforge.core.progress import log

if TYPE_CHECKING:
    from gfxforge.lock.locking import Outcome

    Tell = Callable[[Outcome, bool], None]

FOLDER = ".gfxforge"

_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n# gfxforge's prefixes. `gfxforge run` makes them again.\n"
_ENV_KEY = re.compile(r'(?m)(^|[{,] *")(conda|pip|requirements|extends|gpu)"? *:')
_TOPOLOGY = Path("/sys/class/kfd/kfd/topology/nodes")
_CHOOSE_GPUS = ("_VISIBLE_DEVICES", "HSA_OVERRIDE_GFX_VERSION", "GPU_DEVICE_ORDINAL")


@dataclass(frozen=True)
class Wanted:
    env: str | None
    gfx: str | None
    stack: str | None
    runtime: str | None
    channel: str | None
    frozen: bool


def prefix_for(wanted: Wanted, import_seconds: float, tell: "Tell") -> Path:
    """`tell` shows what locking did, if it comes to that."""
    root = _root()
    if wanted.env and wanted.env.endswith((".yaml", ".yml")):
        wanted = replace(wanted, env=str(Path(wanted.env).absolute()))
    if wanted.channel and "://" not in wanted.channel:
        wanted = replace(wanted, channel=str(Path(wanted.channel).absolute()))
    key = json.dumps([__version__, __file__, str(root), astuple(wanted), wanted.gfx in (None, "auto") and _gpus()])
    note = root / FOLDER / "runs" / hashlib.sha256(key.encode()).hexdigest()[:16]
    if prefix := _if_current(note):
        return prefix
    with chdir(root):
        env = _env(wanted.env)
        _make_folder(root / FOLDER)
        with locked(root / FOLDER / "lock", "this project's envs"):  # the ranks of a job all come at once
            if prefix := _if_current(note):
                return prefix
            prefix, inputs = _bring_up_to_date(replace(wanted, env=env), import_seconds, tell)
            stamps = {str(path): stamp for path, stamp in inputs.items()}
            write_text(note, json.dumps({"version": 1, "prefix": str(prefix), "inputs": stamps}))
    return prefix


def _root() -> Path:
    """The nearest folder with envs of gfxforge's, or else the current one."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        with suppress(OSError, InputError):
            # Anyone can leave a project in /tmp, and its sources would be built and run.
            if folder != here and folder.stat().st_mode & 0o002:
                break
            if any(map(_is_env, folder.glob("envs/*.y*ml"))):
                return folder
    return here


def _is_env(file: Path) -> bool:
    """A folder called `envs` may as well hold conda's files, or a simulator's settings."""
    text = read_text(file)
    return bool(_ENV_KEY.search(text)) and not re.search(r"(?m)^dependencies:", text)


def _gpus() -> list[object]:
    """What decides the card, without the cost of finding it."""
    cards: list[object] = [pair for pair in sorted(os.environ.items()) if any(part in pair[0] for part in _CHOOSE_GPUS)]
    for node in sorted(_TOPOLOGY.glob("*/properties")):
        with suppress(OSError):
            cards += [line for line in node.read_text().splitlines() if line.startswith("gfx_target_version")]
    return cards


def _if_current(note: Path) -> Path | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        noted = json.loads(note.read_bytes())
        if noted["version"] == 1 and all(stamp_of(Path(path)) == stamp for path, stamp in noted["inputs"].items()):
            return Path(noted["prefix"])
    return None


def _env(name: str | None) -> str:
    from gfxforge import envs

    if name:
        envs.load(name)
        return name
    names = envs.local_names()
    if len(names) == 1:
        return names[0]
    if names:
        raise InputError("this project has several envs.", f"Give --env one of {', '.join(names)}.")
    raise InputError(
        "there is no env in ./envs or in a folder above.",
        f"Make one with `gfxforge init`, or give --env one of {', '.join(envs.files())}.",
    )


def _make_folder(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, text in ((".gitignore", "*\n"), ("CACHEDIR.TAG", _TAG)):
        if not os.path.lexists(folder / name):
            write_text(folder / name, text)


def _bring_up_to_date(wanted: Wanted, import_seconds: float, tell: "Tell") -> tuple[Path, dict[Path, Stamp]]:
    """Also gives the files on which the answer rests."""
    from gfxforge import envs, matrix
    from gfxforge.core.paths import bundled
    from gfxforge.envs import toolchain_lock
    from gfxforge.envs.catalog import Catalog
    from gfxforge.install import imports, inventory
    from gfxforge.install.installing import install, real_path
    from gfxforge.install.own_channel import OwnChannel
    from gfxforge.install.selection import THIS_OR_ONLY, select
    from gfxforge.lock import locking
    from gfxforge.pins import lockfile
    from gfxforge.pins.variants import EVERYWHERE

    assert wanted.env
    channel = wanted.channel or "channel"
    # A file that comes into being changes what is read.
    inputs = {path.absolute(): stamp_of(path) for path in map(Path, ("envs", "matrix.yaml", "recipes"))}
    with recorded_reads() as read:
        env, catalog = envs.load(wanted.env), Catalog(matrix.load())
        found = lockfile.find(env.name)
        is_bundled = found and found.is_relative_to(bundled("lockfiles")) and env.path.is_relative_to(bundled("envs"))
        reasons = [] if wanted.frozen or is_bundled else locking.check(env, catalog)
    if reasons:
        log.info("locking, as %s", "; ".join(reasons))
        if env.gpu:
            toolchain_lock.lock(catalog.matrix, update=False)
        tell(locking.lock(env, catalog, locking.Update(), channel), env.gpu)
    inputs |= {path: stamp_of(path) if "lockfiles" in path.parts else stamp for path, stamp in read.items()}
    with recorded_reads() as read:
        selection = select(
            wanted.env, None, wanted.gfx or THIS_OR_ONLY, wanted.stack, wanted.runtime, frozen=wanted.frozen
        )
    inputs = read | inputs
    name = "-".join([env.name, *(() if selection.variant == EVERYWHERE else selection.variant)])
    prefix = real_path(Path(FOLDER, "envs", name))
    install(selection, prefix, OwnChannel(channel, None, wanted.frozen))
    try:
        imports.check(selection, prefix, import_seconds)
    except GfxforgeError as error:  # the command may be the very one that looks into it
        log.warning("%s", error.message)
    watched = (lockfile.output_path(env.name), prefix / inventory.MARKER, prefix / "bin/gfx-activate")
    return prefix, inputs | {path: stamp_of(path) for path in watched}
