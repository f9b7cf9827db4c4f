"""A package's Python distribution as a wheel, with the same binaries, for those who install with pip."""

import base64
import csv
import hashlib
import io
import json
import re
import zipfile
from contextlib import suppress
from pathlib import Path

from packaging.requirements import Requirement

from gfxforge.builder.job import Built
from gfxforge.conda.reading import members
from gfxforge.core.errors import GfxforgeError
from gfxforge.core.outputs import Output
from gfxforge.filter import load_rules
from gfxforge.matrix import Stack

_IN_SITE_PACKAGES = re.compile(r"lib/python(\d)\.(\d+)/site-packages/(.+)")
_INSTALLERS_OWN = re.compile(r".*\.pyc|[^/]+\.dist-info/(RECORD|INSTALLER|REQUESTED|WHEEL)")


def write_wheel(built: Built, stack: Stack, folder: Path, number: int | None = None) -> Path:
    """The local version names the architecture and PyTorch, which a wheel's tags cannot. `number` is its build tag."""
    files, python = _contents(built.file)
    info = next((name.partition("/")[0] for name in files if re.fullmatch(r"[^/]+\.dist-info/METADATA", name)), None)
    if not info:
        raise GfxforgeError(f"{built.package} holds no Python distribution, so it has no wheel.")
    torch = ".".join(built.package.variables["pytorch"].split(".")[:2])
    name, _, version = info.removesuffix(".dist-info").partition("-")
    version = f"{version.partition('+')[0]}+{built.package.gfx}.torch{torch}"
    new_info, tag = f"{name}-{version}.dist-info", f"cp{python}-cp{python}-linux_x86_64"

    files = {re.sub(f"^{re.escape(info)}/", f"{new_info}/", path): data for path, data in files.items()}
    metadata = files[f"{new_info}/METADATA"].decode()
    files[f"{new_info}/METADATA"] = _metadata(metadata, version, torch, stack, built.package.gfx).encode()
    wheel = f"Wheel-Version: 1.0\nGenerator: gfxforge\nRoot-Is-Purelib: false\nTag: {tag}\n"
    if number is not None:
        wheel, tag = f"{wheel}Build: {number}\n", f"{number}-{tag}"
    files[f"{new_info}/WHEEL"] = wheel.encode()
    files[f"{new_info}/RECORD"] = _record(files, f"{new_info}/RECORD")
    target = folder / f"{name}-{version}-{tag}.whl"
    with Output(target, recognise=_is_ours).replacing() as partial, zipfile.ZipFile(partial, "w") as archive:
        for path in sorted(files, key=lambda name: (name.startswith(new_info), name)):
            member = zipfile.ZipInfo(path)
            member.external_attr = 0o100644 << 16
            archive.writestr(member, files[path], zipfile.ZIP_DEFLATED)
    return target


def _is_ours(wheel: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(wheel) as archive:
        notes = (name for name in archive.namelist() if name.endswith(".dist-info/WHEEL"))
        return any(b"\nGenerator: gfxforge\n" in archive.read(name) for name in notes)
    return False


def _contents(package: Path) -> tuple[dict[str, bytes], str]:
    files, python = {}, ""
    for path, data in members(package, "pkg"):
        if (match := _IN_SITE_PACKAGES.fullmatch(path)) and not _INSTALLERS_OWN.fullmatch(match[3]):
            files[match[3]], python = data, match[1] + match[2]
        elif re.fullmatch(r"etc/gfxforge/env\.d/.+\.json", path):
            # What activation would set. Without it MONAI, for one, would ignore its compiled operators.
            calls = (f"; os.environ.setdefault({key!a}, {value!a})" for key, value in json.loads(data).items())
            files[f"gfxforge_{Path(path).stem}.pth"] = f"import os{''.join(calls)}\n".encode()
    return files, python


def _metadata(text: str, version: str, torch: str, stack: Stack, gfx: str | None) -> str:
    head, _, description = text.partition("\n\n")
    rules = load_rules(stack, [gfx] if gfx else [])
    lines = []
    for line in head.rstrip("\n").split("\n"):
        field, _, value = line.partition(": ")
        verdict = rules.verdict(Requirement(value).name, "pypi") if field == "Requires-Dist" else None
        if not verdict or verdict.action == "keep":
            lines.append(f"Version: {version}" if field == "Version" else line)
    return "\n".join([*lines, f"Requires-Dist: torch=={torch}.*", "", description])


def _record(files: dict[str, bytes], own_path: str) -> bytes:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for path, data in sorted(files.items()):
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        rows.writerow([path, f"sha256={digest}", len(data)])
    rows.writerow([own_path, "", ""])
    return text.getvalue().encode()
