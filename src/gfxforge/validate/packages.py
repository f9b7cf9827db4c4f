"""Which packages a result is about."""

import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from gfxforge.core.errors import InputError
from gfxforge.core.findings import Finding
from gfxforge.validate.report import Extension, ReportedPackage


def tested(
    prefix: Path, modules: Collection[Path], extensions: Collection[Extension], names: Collection[str] = ()
) -> tuple[list[ReportedPackage], list[Finding]]:
    """gfxforge's conda packages in `prefix`, those called `names`, and those that own these files.

    A package whose extension has changed since it was installed is left out: its hash is not of what ran.
    """
    root = prefix.resolve()
    files = dict.fromkeys(modules, "") | {Path(extension.path): extension.sha256 for extension in extensions}
    hashes = {
        str(real.relative_to(root)): sha256
        for path, sha256 in files.items()
        if (real := path.resolve()).is_relative_to(root)
    }
    packages, findings = [], []
    for record in map(_read, sorted(prefix.glob("conda-meta/*.json"))):
        owned = [entry for entry in record.get("paths_data", {}).get("paths", ()) if entry["_path"] in hashes]
        if changed := [entry["_path"] for entry in owned if _differs(entry, hashes[entry["_path"]])]:
            findings.append(
                Finding.warning(
                    "modified-package",
                    f"{changed[0]} is not the file that {record['name']} installed, so no result is tied to it.",
                    f"Install {record['name']} again.",
                )
            )
        elif owned or record["name"] in names or record["name"].startswith("gfx"):
            packages.append(ReportedPackage(**{key: record.get(key) for key in ReportedPackage.model_fields}))
    return packages, findings


def owners(prefix: Path, files: Mapping[str, Collection[Path]]) -> dict[str, list[str]]:
    """For each group of files, the names of the conda packages that installed them."""
    root = prefix.resolve()
    found: dict[str, list[str]] = {group: [] for group in files}
    wanted = {group: {os.path.relpath(path.resolve(), root) for path in paths} for group, paths in files.items()}
    for record in map(_read, sorted(prefix.glob("conda-meta/*.json"))):
        installed = [entry["_path"] for entry in record.get("paths_data", {}).get("paths", ())]
        for group, paths in wanted.items():
            found[group] += [] if paths.isdisjoint(installed) else [record["name"]]
    return found


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}.", "Install the environment again.") from error


def _differs(entry: dict[str, str], sha256: str) -> bool:
    installed = entry.get("sha256_in_prefix") or entry.get("sha256")
    return bool(sha256 and installed) and installed != sha256
