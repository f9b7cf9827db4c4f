"""conda-forge's names for the packages that we build for ROCm. Its builds of them are tied to its own PyTorch."""

from collections.abc import Mapping
from dataclasses import replace

from gfxforge.conda.closure import name_of
from gfxforge.envs.catalog import OwnPackage
from gfxforge.filter import Rules


def names(suppliers: Mapping[str, OwnPackage], rules: Rules) -> dict[str, str]:
    """By conda's name: the distribution of ours that it means."""
    ports = {distribution: package for distribution, package in suppliers.items() if package.is_port}
    found = {
        name_of(spec): name for name, package in ports.items() for spec in package.planned.constrains if "<0" in spec
    }
    found |= {name: rule.with_ for rule in rules.packages for name in rule.conda if rule.with_ in ports and rule.with_}
    found |= {name: name for name in ports}
    return {spelling: ours for name, ours in found.items() for spelling in (name, name.replace("-", "_"))}


def with_aliases(own: Mapping[str, OwnPackage], ours: Mapping[str, OwnPackage]) -> dict[str, OwnPackage]:
    """`own`, and under each name in `ours` an empty package that needs that one. No lock holds those."""
    found = dict(own)
    for alias, package in ours.items():
        if alias not in own and (name := package.pin.name) in own:
            limits = tuple(spec for spec in package.planned.constrains if name_of(spec) not in ours)
            found[name] = OwnPackage(replace(package.planned, constrains=limits))
            found[alias] = OwnPackage(replace(package.planned, name=alias, depends=(name,), constrains=()))
    return found
