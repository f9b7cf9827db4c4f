"""Finding recipes, and rendering them with rattler-build."""

import hashlib
import json
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from gfxforge.conda import clients, tools
from gfxforge.core import process
from gfxforge.core.documents import quoted
from gfxforge.core.errors import InputError
from gfxforge.core.files import read_text, write_text
from gfxforge.core.paths import cache_dir, cache_entry, layers
from gfxforge.core.scratch import scratch_folder

# Stands for the hash of the inputs, which is known only once the recipe has been rendered.
INPUTS = "INPUTS"


@dataclass(frozen=True)
class Rendered:
    """A recipe, for one set of variables."""

    folder: Path
    name: str
    version: str
    build_string: str
    subdir: str
    noarch: str | None
    variables: Mapping[str, str]
    requirements: Mapping[str, tuple[str, ...]]
    extra: Mapping[str, Any]


def written_recipes() -> list[Path]:
    """The folders of the bundled recipes and the project's, which replace those of the same folder name."""
    found = {path.parent.name: path.parent for root in layers("recipes") for path in root.glob("*/recipe.yaml")}
    return sorted(found.values())


@cache
def rattler_build(version: str) -> Path:
    """That very version, as it has a part in a package's bytes."""
    beside = Path(sys.executable).with_name("rattler-build")
    if beside.is_file() and any(Path(sys.prefix).glob(f"conda-meta/rattler-build-{version}-*.json")):
        return beside
    return tools.environment([f"rattler-build {version}.*"]) / "bin/rattler-build"


def write_variants(folder: Path, variables: Mapping[str, str]) -> None:
    (folder / "variants.yaml").write_text("".join(f"{key}: [{quoted(value)}]\n" for key, value in variables.items()))


def render(folder: Path, variables: Mapping[str, str]) -> Rendered | None:
    """None if the recipe skips this variant."""
    path = folder / "recipe.yaml"
    text = read_text(path).replace("\r\n", "\n")
    # Leaving out what the text never mentions lets the variants of most recipes share one rendering.
    offered = {key: value for key, value in variables.items() if re.search(rf"\b{key}\b", text)}
    offered |= {"inputs": INPUTS, "number": "0"}
    key = hashlib.sha256(json.dumps([text, offered, variables["rattler_build"]]).encode()).hexdigest()
    cached = cache_entry("rendered", f"{key}.json")
    if not cached.exists():
        write_text(cached, json.dumps(_render(path, text, offered, variables["rattler_build"])))
    outputs = json.loads(cached.read_text())
    if not outputs:
        return None
    recipe, variant = outputs[0]["recipe"], outputs[0]["variant"]
    if len(outputs) > 1 or not recipe["build"]["string"].endswith(f"h{INPUTS}_0"):
        raise InputError(
            f"{path} must have one output, whose build string ends in h${{{{ inputs }}}}_${{{{ number }}}}.",
            "That is how a build is told from those with other inputs. docs/guides/building.md has an example.",
        )
    requirements = {kind: tuple(recipe["requirements"].get(kind, ())) for kind in ("build", "host", "run")}
    requirements["run_constraints"] = tuple(recipe["requirements"].get("run_constraints", ()))
    if not all(isinstance(spec, str) for specs in requirements.values() for spec in specs):
        raise InputError(
            f"{path} pins a requirement at build time.", "State the version: locks are solved before that."
        )
    # rattler-build leaves `python` out of the variant of a noarch recipe, even where an expression uses it.
    used = {*variant, *re.findall(r"\w+", " ".join(re.findall(r"\$\{\{(.*?)\}\}", text)))} - {"inputs", "number"}
    return Rendered(
        folder=folder,
        name=recipe["package"]["name"],
        version=recipe["package"]["version"],
        build_string=recipe["build"]["string"],
        subdir=variant["target_platform"],
        noarch=recipe["build"].get("noarch"),
        variables={key: value for key, value in offered.items() if key in used},
        requirements=requirements,
        extra=recipe.get("extra", {}),
    )


def _render(path: Path, text: str, variables: Mapping[str, str], version: str) -> list[dict[str, Any]]:
    with scratch_folder(cache_dir("rendered")) as scratch:
        (scratch / "recipe.yaml").write_text(text, encoding="utf-8")
        write_variants(scratch, variables)
        command = ["build", "--render-only", "--color=never", "--quiet", "--target-platform=linux-64"]
        env = process.environment(**clients.usable_home())
        result = process.run([rattler_build(version), *command], env=env, cwd=scratch)
    if not result.ok:
        cause = result.stderr.partition("Error:")[2].replace(str(scratch), str(path.parent)).strip(" \n\u00d7")
        raise InputError(f"{path}: {cause or result.stderr}", "Correct the recipe.")
    outputs = json.loads(result.stdout or "[]")
    return [{"recipe": output["recipe"], "variant": output["build_configuration"]["variant"]} for output in outputs]
