from typing import Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.options import Json


def command(
    clean: Annotated[bool, typer.Option("--clean", help="Free what can be downloaded or built again.")] = False,
    as_json: Json = False,
) -> None:
    """Show what the cache holds, by size. Installed prefixes and channels do not depend on it."""
    from gfxforge.conda.clients import rattler_cache
    from gfxforge.core import cache
    from gfxforge.core.paths import cache_root
    from gfxforge.core.space import amount

    root, freed = cache_root(), 0
    if clean:
        before = sum(area.size for area in cache.areas())
        cache.clean()
        freed = before - sum(area.size for area in cache.areas())
    areas = cache.areas([(rattler_cache(), "unpacked conda packages, shared with pixi: `pixi clean cache` frees them")])
    total = sum(area.size for area in areas)
    if as_json:
        listed = [
            {"path": str(area.path), "holds": area.holds, "bytes": area.size, "cleanable": area.cleanable}
            for area in areas
        ]
        output.as_json({"version": 1, "path": str(root), "bytes": total, "freed_bytes": freed, "folders": listed})
        return
    rows = [
        [
            amount(area.size),
            area.path.name if area.path.parent == root else area.path,
            "frees" if area.cleanable else "keeps",
            area.holds,
        ]
        for area in areas
        if area.size
    ]
    if rows:
        output.table(["size", "folder", "--clean", "holds"], rows)
    output.say((f"freed {amount(freed)}; " if clean else "") + f"the cache {root} holds {amount(total)}")
