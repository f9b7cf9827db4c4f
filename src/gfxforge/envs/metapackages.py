"""A recipe for each env, `gfx-env-NAME`, that depends on the env's conda packages."""

import hashlib
import json
from pathlib import Path
from typing import Any

from gfxforge import __version__, envs
from gfxforge.core.files import write_text
from gfxforge.core.paths import bundled, cache_entry

PREFIX = "gfx-env-"


def recipe_dirs() -> list[Path]:
    """The folders of the bundled envs' recipes. They are written from the env files, into the cache."""
    return [_folder(envs.load(str(path))) for path in envs.files([bundled("envs")]).values()]


def _folder(env: envs.Env) -> Path:
    text = json.dumps(_recipe(env), indent=2)  # JSON is YAML, and needs no quoting rules of ours
    folder = cache_entry("metapackages", hashlib.sha256(text.encode()).hexdigest()[:16]) / f"{PREFIX}{env.name}"
    if not (folder / "recipe.yaml").exists():
        write_text(folder / "recipe.yaml", text)
    return folder


def _recipe(env: envs.Env) -> dict[str, Any]:
    return {
        "package": {"name": f"{PREFIX}{env.name}", "version": __version__},
        "build": {"noarch": "generic", "number": "${{ number }}", "string": "h${{ inputs }}_${{ number }}"},
        "requirements": {"run": [spec for ancestor in env.lineage for spec in ancestor.file.conda]},
        "about": {"summary": env.file.summary or env.name, "license": "MIT"},
    }
