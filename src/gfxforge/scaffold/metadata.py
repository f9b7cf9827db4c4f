"""What a project says of itself."""

import re
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from email.message import Message
from email.parser import HeaderParser
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import Any

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
from packaging.utils import InvalidName, canonicalize_name
from packaging.version import InvalidVersion, Version

from gfxforge.core.errors import InputError
from gfxforge.core.files import read_text
from gfxforge.scaffold.sources import text_of

WITH_PKG_RESOURCES = "setuptools <82"
BUILD_FILES = ("pyproject.toml", "setup.py")
_DEFAULT_BUILD_REQUIREMENTS = ("setuptools", "wheel")
# Backends ask for these only once they run.
_FOR_EDITING = {"hatchling": "editables", "pdm": "editables"}
_LICENCE_FILE = re.compile(r"(LICEN[CS]E|COPYING|NOTICE)[\w.-]*", re.IGNORECASE)
# Phrases that tell the common licences apart, the more specific first.
_LICENCE_TEXTS = {
    "Apache-2.0": r"Apache License,? Version 2\.0",
    "BSD-3-Clause": r"Redistribution and use in source and binary forms.*endorse or promote",
    "BSD-2-Clause": r"Redistribution and use in source and binary forms",
    "MIT": r"Permission is hereby granted, free of charge",
    "MPL-2.0": r"Mozilla Public License,? Version 2\.0",
}
_CLASSIFIERS = {"MIT License": "MIT", "Apache Software License": "Apache-2.0", "ISC License (ISCL)": "ISC"}


@dataclass(frozen=True)
class Project:
    name: str
    version: str
    summary: str
    homepage: str
    # An SPDX expression, or None if the project states none that can be recognised.
    licence: str | None
    licence_files: tuple[str, ...]
    requirements: tuple[str, ...]
    module: str


def build_requirements(tree: Path, *, editable: bool = False) -> list[str]:
    system = _pyproject(tree).get("build-system", {})
    lines = list(system.get("requires", _DEFAULT_BUILD_REQUIREMENTS))
    backend = system.get("build-backend", "setuptools").partition(".")[0]
    if backend == "setuptools" and "wheel" not in lines:
        lines.append("wheel")
    if editable and backend in _FOR_EDITING:
        lines.append(_FOR_EDITING[backend])
    setup = text_of(tree / "setup.py") if (tree / "setup.py").is_file() else ""
    return lines + [WITH_PKG_RESOURCES] * bool(re.search(r"(?m)^\s*(from|import) pkg_resources\b", setup))


def group_requirements(tree: Path, groups: Iterable[str]) -> list[str]:
    """Those of pyproject.toml's dependency groups, which no wheel's metadata has."""
    table = _pyproject(tree).get("dependency-groups", {})
    return [line for group in groups for line in table.get(group, ()) if isinstance(line, str)]


def development_requirements(tree: Path) -> list[str]:
    """Those of every dependency group, and pytest's plug-ins in the requirements files at its top."""
    files = [path for pattern in ("*requirements*.txt", "requirements/*.txt") for path in sorted(tree.glob(pattern))]
    plugins = re.findall(r"(?m)^pytest-[\w.-]+", "\n".join(map(text_of, files)))
    return [*group_requirements(tree, _pyproject(tree).get("dependency-groups", {})), *plugins]


def read(tree: Path, ask_backend: Callable[[], Path]) -> Project:
    """From an sdist's PKG-INFO or a static pyproject.toml; else `ask_backend` runs the project to get a dist-info."""
    info = next((path.parent for path in tree.glob("**/*.egg-info/PKG-INFO")), None)
    table = _pyproject(tree).get("project", {})
    if (tree / "PKG-INFO").is_file():
        fields = HeaderParser().parsestr(read_text(tree / "PKG-INFO"))
    elif {"name", "version"} <= table.keys() and not {"dependencies", "optional-dependencies"} & {
        *table.get("dynamic", ())
    }:
        fields = _fields_of(table)
    else:
        info = ask_backend()
        fields = HeaderParser().parsestr(read_text(info / "METADATA"))
    try:
        name = canonicalize_name(fields.get("Name", ""), validate=True)
        # The local part describes the machine on which setup.py ran.
        version = Version(fields.get("Version", "")).public
    except (InvalidName, InvalidVersion) as error:
        raise InputError(f"the project's metadata is wrong: {error}.", "Correct its name and version.") from error
    # Older setuptools wrote the requirements into the egg-info alone.
    requirements = fields.get_all("Requires-Dist") or (PathDistribution(info).requires if info else None) or ()
    files = sorted(path.name for path in tree.iterdir() if path.is_file() and _LICENCE_FILE.fullmatch(path.name))
    urls = [fields.get("Home-page"), *(line.partition(",")[2].strip() for line in fields.get_all("Project-URL", ()))]
    return Project(
        name=name,
        version=version,
        summary=" ".join(fields.get("Summary", name).split()),
        homepage=next((url for url in urls if url and re.fullmatch(r"https?://\S+", url)), ""),
        licence=_licence(fields, (tree / file for file in files)),
        licence_files=tuple(files),
        requirements=tuple(requirements),
        module=_module(name, tree, info),
    )


def _pyproject(tree: Path) -> dict[str, Any]:
    path = tree / "pyproject.toml"
    try:
        return tomllib.loads(read_text(path)) if path.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"pyproject.toml is not valid TOML: {error}.", "Correct it.") from error


def _fields_of(table: dict[str, Any]) -> Message:
    licence = table.get("license", "")
    pairs = [
        *(
            (field, table.get(key))
            for field, key in (("Name", "name"), ("Version", "version"), ("Summary", "description"))
        ),
        ("License", licence.get("text") if isinstance(licence, dict) else licence),
        *(("Classifier", classifier) for classifier in table.get("classifiers", ())),
        *(("Project-URL", f"link, {url}") for url in table.get("urls", {}).values()),
        *(("Requires-Dist", dependency) for dependency in table.get("dependencies", ())),
    ]
    for extra, lines in table.get("optional-dependencies", {}).items():
        for text, _, marker in (line.partition(";") for line in lines):
            pairs.append(("Requires-Dist", f"{text} ; {f'({marker}) and ' if marker else ''}extra == '{extra}'"))
    fields = Message()
    for field, value in pairs:
        if value:
            fields[field] = " ".join(str(value).split())
    return fields


def _licence(fields: Message, files: Iterable[Path]) -> str | None:
    for stated in filter(None, (fields.get("License-Expression"), fields.get("License"))):
        try:
            return canonicalize_license_expression(stated)
        except InvalidLicenseExpression:
            continue
    for classifier in fields.get_all("Classifier", ()):
        if found := _CLASSIFIERS.get(classifier.rpartition("::")[2].strip()):
            return found
    texts = [fields.get("License", ""), *map(text_of, files)]
    plain = [" ".join(text.split()) for text in texts]
    return next((name for text in plain for name, words in _LICENCE_TEXTS.items() if re.search(words, text)), None)


def _module(name: str, tree: Path, info: Path | None) -> str:
    """The module that shows the project to be installed."""
    listed = (PathDistribution(info).read_text("top_level.txt") or "").split() if info else []
    packages = [path.parent.name for pattern in ("src/*/__init__.py", "*/__init__.py") for path in tree.glob(pattern)]
    found = [
        package for package in listed or sorted(packages) if package.isidentifier() and not package.startswith("test")
    ]
    own = name.replace("-", "_")
    return own if own in found or not found else found[0]
