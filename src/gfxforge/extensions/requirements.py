"""A project's Python requirements, filtered for ROCm and named as conda-forge names them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import rattler
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from gfxforge.conda import clients, rattler_loop, tools
from gfxforge.core.errors import InputError
from gfxforge.core.findings import Finding
from gfxforge.filter import filter_entries, load_rules
from gfxforge.matrix import Stack
from gfxforge.net.download import UnreachableError
from gfxforge.net.urls import redact
from gfxforge.recipes.vendor.layer import applies

TEST_EXTRAS = ("test", "tests", "testing")
# The runtime brings these, and a build gets its own PyTorch and pybind11.
_SUPPLIED = {"torch", "triton", "triton-rocm", "pybind11"}


@dataclass(frozen=True)
class Translated:
    specs: list[str]
    findings: list[Finding]


def for_conda(lines: Iterable[str], stack: Stack, extras: Sequence[str] = ()) -> Translated:
    wanted = [
        requirement
        for requirement in map(_parse, lines)
        if any(applies(requirement, stack, extra) for extra in ("", *extras))
    ]
    findings = [*_other_pytorch(wanted, stack)]
    for requirement in wanted:
        requirement.marker = None
    rest = [str(requirement) for requirement in wanted if canonicalize_name(requirement.name) not in _SUPPLIED]
    kept = filter_entries(rest, "pypi", load_rules(stack), "the project")
    findings += [Finding.note("filtered", str(change)) for change in kept.changes if change.new != change.old]
    remaining = [_parse(entry.text) for entry in kept.pypi]
    names = _conda_names([canonicalize_name(requirement.name) for requirement in remaining if not requirement.url])
    specs = [entry.text for entry in kept.conda]
    for requirement in remaining:
        if name := names.get(canonicalize_name(requirement.name)):
            bounds = sorted(str(bound) for bound in requirement.specifier if bound.operator != "===")
            specs.append(f"{name} {','.join(bounds)}".strip())
        else:
            message = f"conda-forge has no {redact(str(requirement))}, so it is left out."
            findings.append(Finding.warning("not-on-conda-forge", message, "List it under `pypi` in your env file."))
    return Translated(list(dict.fromkeys(specs)), findings)


def _parse(line: str) -> Requirement:
    try:
        return Requirement(line)
    except InvalidRequirement as error:
        raise InputError(f"the project requires {line!r}, which is no requirement.", "Correct its metadata.") from error


def _other_pytorch(requirements: Iterable[Requirement], stack: Stack) -> Iterable[Finding]:
    for requirement in requirements:
        if canonicalize_name(requirement.name) == "torch" and stack.pytorch not in requirement.specifier:
            message = f"the project requires torch{requirement.specifier}, and is built with {stack.pytorch}."
            yield Finding.warning("other-pytorch", message, "If it fails to compile, try a newer release of it.")


def _conda_names(names: Sequence[str]) -> dict[str, str]:
    """conda-forge's `lmdb` is the C library and `python-lmdb` the module; its `ninja` is the program that PyPI's is."""
    candidates = {
        name: [name, name.replace("-", "_"), f"python-{name}", f"{name}-python", f"py-{name}"] for name in names
    }
    records = (
        rattler_loop.run(_query(sorted({candidate for some in candidates.values() for candidate in some})))
        if names
        else []
    )
    present = {record.name.normalized for record in records}
    modules = {record.name.normalized for record in records if "python" in (spec.split()[0] for spec in record.depends)}
    chosen = {name: [*filter(modules.__contains__, some), *present & {name}] for name, some in candidates.items()}
    return {name: some[0] for name, some in chosen.items() if some}


async def _query(names: list[str]) -> list[rattler.RepoDataRecord]:
    try:
        found = await clients.gateway().query([tools.conda_forge()], ["linux-64", "noarch"], names, recursive=False)
    except Exception as error:  # py-rattler's exceptions share no base class
        raise UnreachableError(
            f"cannot read conda-forge's index: {redact(str(error))}",
            "Check the network and your conda mirror settings.",
        ) from None
    return [record for records in found for record in records]
