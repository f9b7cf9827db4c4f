"""Has one distribution been installed over another?"""

import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from packaging.utils import canonicalize_name

from gfxforge.audit.ownership import Owner, owners
from gfxforge.audit.package import STUB_BYTES, is_payload
from gfxforge.audit.subject import Subject
from gfxforge.audit.wording import some
from gfxforge.core.findings import Finding

# What is imported or loaded, less the folders that careless packaging leaves at the top.
_CODE = re.compile(r"(?!\.\./|(tests?|testing|docs?|examples?|benchmarks?|scripts?|build)/).*\.(py|so[.\d]*|kpack)")
_NAMESPACE = re.compile(rb"extend_path|declare_namespace")


def _joins_a_namespace(file: Path, pair: tuple[Owner, Owner]) -> bool:
    """Each part of `nvidia` or `backports` brings the folder's `__init__.py`, and it is not their code."""
    if file.name != "__init__.py" or canonicalize_name(file.parent.name) in (owner.name for owner in pair):
        return False
    if not file.is_file():
        return True
    source = file.read_bytes() if file.stat().st_size < STUB_BYTES else None
    return bool(_NAMESPACE.search(source or b"")) or not is_payload(file.name, source)


def _shared(site: Path, installed: Iterable[Owner]) -> dict[tuple[Owner, Owner], list[str]]:
    first: dict[str, Owner] = {}
    shared: dict[tuple[Owner, Owner], list[str]] = {}
    for owner in installed:
        for path, digest in owner.hashes.items():
            if (other := first.setdefault(path, owner)) is owner or (digest and digest == other.hashes[path]):
                continue
            if _CODE.fullmatch(path) and not _joins_a_namespace(site / path, (other, owner)):
                shared.setdefault((other, owner), []).append(path)
    return shared


def installed_over(subject: Subject) -> Iterator[Finding]:
    for site in subject.prefix.site_packages if subject.prefix and subject.kind == "prefix" else ():
        if not site.is_relative_to(subject.root):
            continue
        for (one, other), paths in _shared(site, owners(site)).items():
            names = shlex.join(dict.fromkeys([one.name, other.name]))
            yield Finding(
                "file-conflict",
                # Two records of one project are what an upgrade by another installer leaves, and the later one works.
                "warning" if one.name == other.name else "error",
                f"{one} and {other} both own {some(paths)}: the one installed last has replaced the other's files.",
                f"pip uninstall {names}  # removing one alone breaks the other; then install the one that you want",
            )


def would_overwrite(subject: Subject) -> Iterator[Finding]:
    if subject.kind != "package" or not subject.prefix or (package := subject.packages[0]).kind != "wheel":
        return
    wheel = Owner(package.name, package.version, dict.fromkeys(map(subject.shown, subject.paths), ""))
    others = (owner for owner in owners(Path(subject.root)) if owner.name != wheel.name)
    for (one, other), paths in _shared(Path(subject.root), [wheel, *others]).items():
        if one is wheel:
            message = f"{wheel} would replace files of the installed {other}: {some(paths)}."
            yield Finding.error("file-conflict", message, f"pip uninstall {shlex.quote(other.name)}  # first")


RULES = (installed_over, would_overwrite)
