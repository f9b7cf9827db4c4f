"""A project's Python requirements, filtered for ROCm and named as conda-forge names them."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from rattler import MatchSpec, PackageRecord

from gfxforge.builder.prefixes import locked_pins
from gfxforge.conda.closure import name_of
from gfxforge.core.errors import InputError
from gfxforge.core.files import write_text
from gfxforge.core.findings import Finding
from gfxforge.core.paths import cache_entry
from gfxforge.envs.conda_solve import Channels, UnsolvableError
from gfxforge.filter import filter_entries, load_rules
from gfxforge.matrix import Stack
from gfxforge.net.urls import redact
from gfxforge.recipes.vendor.layer import applies

TEST_EXTRAS = ("test", "tests", "testing")
# The runtime brings these, and a build gets its own PyTorch and pybind11.
_SUPPLIED = {"torch", "triton", "triton-rocm", "pytorch-triton", "pytorch-triton-rocm", "pybind11"}
# conda-forge's names that no rule gives, by PyPI's name or by the module's.
_CONDA_NAMES = {
    **dict.fromkeys(("opencv-python", "opencv-python-headless", "cv2"), "py-opencv"),
    **dict.fromkeys(("opencv-contrib-python", "opencv-contrib-python-headless"), "py-opencv"),
    "matplotlib": "matplotlib-base",
    "pil": "pillow",
    "ray": "ray-core",
    "skbuild": "scikit-build",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "tables": "pytables",
    "yaml": "pyyaml",
    "absl": "absl-py",
}


@dataclass(frozen=True)
class Overrides:
    """The user's changes to what a project requires."""

    replaced: Sequence[str] = ()
    excluded: Sequence[str] = ()

    def __post_init__(self) -> None:
        for line in (*self.replaced, *self.excluded):
            try:
                Requirement(line)
            except InvalidRequirement:
                raise InputError(f"{line!r} is no requirement.", "Write it as pip does, such as 'numpy<2'.") from None

    def apply(self, requirements: Iterable[Requirement]) -> list[Requirement]:
        replacing = {canonicalize_name(new.name): new for new in map(Requirement, self.replaced)}
        dropped = {canonicalize_name(Requirement(line).name) for line in self.excluded}
        named = ((canonicalize_name(requirement.name), requirement) for requirement in requirements)
        return [replacing.get(name, requirement) for name, requirement in named if name not in dropped]


NO_OVERRIDES = Overrides()


@dataclass(frozen=True)
class Translated:
    specs: list[str]
    findings: list[Finding]


def applicable(lines: Iterable[str], stack: Stack, extras: Sequence[str] = ()) -> list[Requirement]:
    """Those whose markers hold on the stack, without them."""
    found = [one for one in map(_parse, lines) if any(applies(one, stack, extra) for extra in ("", *extras))]
    for requirement in found:
        requirement.marker = None
    return found


def for_conda(lines: Iterable[str], stack: Stack, overrides: Overrides = NO_OVERRIDES) -> Translated:
    wanted = overrides.apply(applicable(lines, stack))
    findings = [*other_pytorch(wanted, stack)]
    rest = [str(requirement) for requirement in wanted if canonicalize_name(requirement.name) not in _SUPPLIED]
    kept = filter_entries(rest, "pypi", load_rules(stack), "the project")
    findings += [Finding.note("filtered", str(change)) for change in kept.changes if change.new != change.old]
    remaining = [_parse(entry.text) for entry in kept.pypi]
    names = conda_names([requirement.name for requirement in remaining if not requirement.url], stack)
    specs = [entry.text for entry in kept.conda]
    for requirement in remaining:
        if name := names.get(canonicalize_name(requirement.name)):
            bounds = sorted(str(bound) for bound in requirement.specifier if bound.operator != "===")
            if name == "py-opencv":  # PyPI's versions of it have a fourth number, for the wheel
                bounds = [re.sub(r"(\d+\.\d+\.\d+)\.\d+", r"\1", bound) for bound in bounds]
            specs.append(f"{name} {','.join(bounds)}".strip())
        else:
            message = f"conda-forge has no {redact(str(requirement))}, so it is left out."
            findings.append(Finding.warning("not-on-conda-forge", message, "List it under `pypi` in your env file."))
    return Translated(list(dict.fromkeys(specs)), findings)


def beside_pytorch(needs: Translated, stack: Stack) -> Translated:
    """`needs`, less the bounds that rule out the stack's PyTorch, as a floor on setuptools may."""
    pins = {pin.name: PackageRecord(pin.name, pin.version, pin.build, 0, "noarch") for pin in locked_pins(stack)}
    specs, findings = [], [*needs.findings]
    for spec in needs.specs:
        try:
            if (name := name_of(spec)) in pins and not MatchSpec(spec).matches(pins[name]):
                Channels(()).solve([f"pytorch =={stack.pytorch} cpu*", f"python {stack.python}.*", spec], (), {}, {})
            specs.append(spec)
        except UnsolvableError:
            specs.append(name_of(spec))
            findings.append(relaxed(spec, stack))
    return Translated(specs, findings)


def relaxed(spec: str, stack: Stack) -> Finding:
    message = f"there is no {spec} that goes with PyTorch {stack.pytorch}, so another version is used."
    return Finding.warning("relaxed", message, "To choose one, pass --override.")


def conda_names(names: Iterable[str], stack: Stack) -> dict[str, str]:
    """By canonical name, those that conda-forge has. Its index is slow to read, so what it has is remembered."""
    path = cache_entry("extensions", "conda-names.json")
    known: dict[str, str] = json.loads(path.read_bytes()) if path.exists() else {}
    locked = {pin.name for pin in locked_pins(stack) if pin.file.startswith("noarch/")} | {"numpy", "ninja", "cmake"}
    known |= {canonicalize_name(name): name for name in locked} | _CONDA_NAMES
    wanted = {str(canonicalize_name(name)) for name in names}
    if found := _conda_names(sorted(wanted - known.keys())):
        known |= found
        write_text(path, json.dumps(known))
    return {name: known[name] for name in wanted if name in known}


def _parse(line: str) -> Requirement:
    try:
        return Requirement(line)
    except InvalidRequirement as error:
        raise InputError(f"the project requires {line!r}, which is no requirement.", "Correct its metadata.") from error


def other_pytorch(requirements: Iterable[Requirement], stack: Stack) -> Iterable[Finding]:
    for requirement in requirements:
        if canonicalize_name(requirement.name) == "torch" and stack.pytorch not in requirement.specifier:
            message = f"the project requires torch{requirement.specifier}, and is built with {stack.pytorch}."
            yield Finding.warning("other-pytorch", message, "If it fails to compile, try a newer release of it.")


def _conda_names(names: Sequence[str]) -> dict[str, str]:
    """conda-forge's `lmdb` is the C library and `python-lmdb` the module; its `ninja` is the program that PyPI's is."""
    candidates = {
        name: [name, name.replace("-", "_"), f"python-{name}", f"{name}-python", f"py-{name}"] for name in names
    }
    records = Channels(()).matching(sorted({one for some in candidates.values() for one in some})) if names else []
    present = {record.name.normalized for record in records}
    modules = {record.name.normalized for record in records if "python" in (spec.split()[0] for spec in record.depends)}
    chosen = {name: [*filter(modules.__contains__, some), *present & {name}] for name, some in candidates.items()}
    return {name: some[0] for name, some in chosen.items() if some}
