"""What can be refused before anything is built."""

from collections.abc import Sequence

from gfxforge import matrix
from gfxforge.recipes.planning import Planned
from gfxforge.recipes.upstream import UpstreamSource


def check(packages: Sequence[Planned]) -> None:
    """Raises for a combination that the matrix rules out, and then for a source that is the wrong release."""
    data = matrix.load()
    for package in packages:
        data.check_variables(package.variables)
    for package in packages:
        for source in package.sources:
            if isinstance(source, UpstreamSource):
                source.tree()
