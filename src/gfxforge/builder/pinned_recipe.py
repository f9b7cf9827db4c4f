"""Holds rattler-build to exactly the files that a provenance names, with no network and no solve of its own."""

import io
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from gfxforge.builder.provenance import Environment, Provenance
from gfxforge.conda import package_cache
from gfxforge.conda.archive import EPOCH
from gfxforge.conda.channel import SUBDIRS
from gfxforge.conda.package_cache import Artifact, CachedPackage
from gfxforge.conda.reading import read_index
from gfxforge.core.documents import read_yaml
from gfxforge.core.files import sha256_of
from gfxforge.hipcc.toolkit import VENDOR_LIBRARY_FOLDERS
from gfxforge.net.settings import NetworkSettings
from gfxforge.pins.lockfile import CondaPin


def fetch(pins: Iterable[CondaPin]) -> list[CachedPackage]:
    url = NetworkSettings().channel_url()
    return package_cache.fetch(Artifact(url, pin.file, pin.sha256, pin.size) for pin in pins)


def write_channel(folder: Path, provenance: Provenance, ours: Sequence[Path]) -> None:
    """Its records have no dependencies, so a later patch to conda-forge's index changes nothing.

    Nor have they run exports: a package needs what its recipe states, which is what the locks were solved with.
    """
    packages = fetch(provenance.conda)
    for file in ours:
        name = f"{read_index(file)['subdir']}/{file.name}"
        packages.append(CachedPackage(Artifact(folder.as_uri(), name, sha256_of(file), file.stat().st_size), file))
    for subdir in SUBDIRS:
        (folder / subdir).mkdir(parents=True)
        listed: dict[str, dict[str, Any]] = {"packages": {}, "packages.conda": {}}
        for package in (package for package in packages if package.artifact.file.startswith(subdir)):
            artifact = package.artifact
            record = json.loads(package.record().to_json()) | {"depends": [], "constrains": [], "run_exports": {}}
            section = "packages.conda" if artifact.file.endswith(".conda") else "packages"
            listed[section][artifact.filename] = {k: v for k, v in record.items() if k not in ("url", "channel", "fn")}
            # rattler looks for an archive only if its cache does not hold it unpacked.
            if package.location.is_file():
                (folder / artifact.file).symlink_to(package.location.absolute())
        (folder / subdir / "repodata.json").write_text(json.dumps({"info": {"subdir": subdir}, **listed}))


def rewrite(recipe: Path, provenance: Provenance) -> None:
    """Puts the pins in place of the recipe's requirements, and takes the clock out of its build."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 2**16
    document = yaml.load(recipe.read_text(encoding="utf-8"))
    requirements, build = _section(document, "requirements"), _section(document, "build")
    for kind, environment in provenance.environments.items():
        requirements[kind] = _specs(environment)
    # rattler-build's bytecode names its temporary folder, and the time of each source.
    _section(build, "python")["skip_pyc_compilation"] = ["**/*.py"]
    if provenance.site:
        # A site's Python or compiler may put its own folders into a run path, as conda's do.
        python = read_yaml(recipe.with_name("variants.yaml")).get("python", ())
        vendors = (
            f"lib/python{version}/site-packages/{folder}/" for version in python for folder in VENDOR_LIBRARY_FOLDERS
        )
        linking = _section(build, "dynamic_linking")
        linking.update(binary_relocation=True, rpaths=linking.get("rpaths") or [*vendors, "lib/"])
    if script := build.get("script") or ((recipe.parent / "build.sh").exists() and "build.sh"):
        if not isinstance(script, Mapping) or "if" in script:
            is_file = isinstance(script, str) and script.endswith(".sh") and len(script.split()) == 1
            build["script"] = {"file" if is_file else "content": [script] if isinstance(script, Mapping) else script}
        _section(build["script"], "env").setdefault("SOURCE_DATE_EPOCH", str(EPOCH))
    text = io.StringIO()
    yaml.dump(document, text)
    recipe.write_text(text.getvalue(), encoding="utf-8")


def _section(parent: Any, key: str) -> Any:
    if not parent.get(key):
        parent[key] = {}
    return parent[key]


def _specs(environment: Environment) -> list[str]:
    ours = [f"{own.name} =={own.version} {own.build}_*" for own in environment.ours]
    return [*ours, *(f"{pin.name} =={pin.version} {pin.build}" for pin in environment.conda)]
