"""Whether this machine's glibc is new enough for a lock's packages. Each states the oldest that it runs on."""

import os
import re
from collections.abc import Iterable, Mapping

from gfxforge.conda.package_cache import CachedPackage
from gfxforge.core.errors import GfxforgeError, InputError
from gfxforge.pins.lockfile import Pins

OVERRIDE = "CONDA_OVERRIDE_GLIBC"

Release = tuple[int, int]

_OLD_TAGS = {"manylinux1": "manylinux_2_5", "manylinux2010": "manylinux_2_12", "manylinux2014": "manylinux_2_17"}
_VENDORS_NEED = (2, 28)


def check_wheels(pins: Pins) -> None:
    """By their names, so before anything is downloaded."""
    needs = {pin.name: _VENDORS_NEED for pin in pins.own if pin.wheels}
    for pin in pins.pypi:
        tags = (pin.file or "").removesuffix(".whl").rpartition("-")[2].split(".") if pin.is_wheel else []
        tags = [_OLD_TAGS.get(tag.removesuffix("_x86_64"), tag) for tag in tags]
        if releases := [_release(tag) for tag in tags if tag.startswith("manylinux_")]:
            needs[pin.name] = min(releases)
    _check(needs)


def check_packages(packages: Iterable[CachedPackage]) -> None:
    needs = {}
    for package in packages:
        record = package.record()
        for spec in (*record.depends, *record.constrains):
            if bound := re.match(r"__glibc\s.*?>=\s*(\d+\.\d+)", spec):
                needs[record.name.normalized] = _release(bound[1])
    _check(needs)


def _check(needs: Mapping[str, Release]) -> None:
    if not needs:
        return
    stated = os.environ.get(OVERRIDE)
    if stated and not re.match(r"\d+\.\d+", stated):
        raise InputError(f"{OVERRIDE}: {stated!r} is no version of glibc.", "Write it as 2.34.")
    here = _release(stated or os.confstr("CS_GNU_LIBC_VERSION") or "0.0")
    if newer := sorted((name for name in needs if needs[name] > here), key=needs.__getitem__, reverse=True):
        names = ", ".join(f"{name} needs {_text(needs[name])}" for name in newer[:5]) + (", ..." if newer[5:] else "")
        raise GfxforgeError(
            f"this machine has glibc {_text(here)}, which is too old for the lock: {names}.",
            f"Install on a system, or in a container, with glibc {_text(needs[newer[0]])} or later. Or put "
            f'`glibc: "{_text(here)}"` in the env and lock again.',
        )


def _release(text: str) -> Release:
    major, minor = re.findall(r"\d+", text)[:2]
    return int(major), int(minor)


def _text(release: Release) -> str:
    return f"{release[0]}.{release[1]}"
