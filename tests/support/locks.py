"""The bundled envs with today's recipes, so that a test needs no relocking after an edit."""

import contextlib
import json

from gfxforge import envs, matrix
from gfxforge.envs.catalog import Catalog
from gfxforge.lock import locking


def lock_with_current_recipes(folder, name, gfx="gfx942"):
    """Makes `folder` a project that has the env for `gfx` in the emulator. Other people's packages keep their pins."""
    narrowed = {
        "extends": name,
        "stacks": matrix.load().default_stack,
        "architectures": gfx,
        "runtimes": "emulator",
    }
    (folder / "envs").mkdir(exist_ok=True)
    (folder / f"envs/{name}.yaml").write_text(json.dumps(narrowed))
    with contextlib.chdir(folder):
        (pins,) = locking.lock(envs.load(name), Catalog(matrix.load()), locking.Update()).lock.pins.values()
    return pins
