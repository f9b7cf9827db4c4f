"""Python, PyTorch and its companions: the packages whose versions a stack sets."""

from dataclasses import dataclass

from packaging.specifiers import SpecifierSet

from gfxforge.filter.rules import Ecosystem, Rules

PYTHON = "python"
# By ecosystem, then by name: the package of the vendor layer.
PACKAGES: dict[Ecosystem, dict[str, str]] = {
    "pypi": {"torch": "pytorch", "torchvision": "torchvision", "torchaudio": "torchaudio"}
    | dict.fromkeys(("triton", "triton-rocm", "pytorch-triton", "pytorch-triton-rocm"), "triton-rocm"),
    "conda": dict.fromkeys(("pytorch", "pytorch-gpu", "pytorch-cpu"), "pytorch")
    | {"torchvision": "torchvision", "torchaudio": "torchaudio"}
    | dict.fromkeys(("triton", "triton-rocm", "torchtriton"), "triton-rocm"),
}
# The name under which each stands in an env's `overrides`.
NAMES = {"pytorch": "torch", "torchvision": "torchvision", "torchaudio": "torchaudio", "triton-rocm": "triton"}

_PATCHES = 40


@dataclass(frozen=True)
class Misfit:
    """A bound that rules out the stack's version."""

    name: str  # python, or one of NAMES' values
    bound: str
    offered: str
    origin: str


def member(name: str, ecosystem: Ecosystem) -> str | None:
    """The one name for all of a package's, if it is of the family."""
    return PYTHON if name == PYTHON else NAMES.get(PACKAGES[ecosystem].get(name, ""))


def misfit(name: str, bound: str, ecosystem: Ecosystem, rules: Rules, origin: str) -> Misfit | None:
    """`bound` is a specifier of PyPI's or a version of conda's. The build that it names does not count."""
    package = PACKAGES[ecosystem].get(name)
    if name == PYTHON:
        offered, versions = rules.stack.python, [f"{rules.stack.python}.{patch}" for patch in range(_PATCHES)]
    elif package and package in rules.layer.names:
        versions = [offered := rules.layer.package(package, None).version]
    else:
        return None
    public = ",".join(part.partition("+")[0] for part in bound.split(","))
    if not public or any(_allows(public, version, ecosystem) for version in versions):
        return None
    return Misfit(member(name, ecosystem) or name, bound, offered, origin)


def _allows(bound: str, version: str, ecosystem: Ecosystem) -> bool:
    if ecosystem == "pypi":
        return SpecifierSet(bound).contains(version, prereleases=True)
    from rattler import MatchSpec, PackageRecord  # slow to import

    return MatchSpec(f"any {bound}").matches(PackageRecord("any", version, "0", 0, "noarch"))
