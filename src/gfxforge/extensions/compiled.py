"""The files that a ROCm build compiles: those that the compilers noted, and the headers that they reach."""

import json
import os
import re
from pathlib import Path

from gfxforge.extensions.conditionals import reachable
from gfxforge.extensions.portability import text_of

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)', re.MULTILINE)


def files(record: Path, tree: Path) -> list[str]:
    """Each line of `record` has a source and its include folders, as JSON. The result is relative to `tree`."""
    seen: set[Path] = set()
    for line in record.read_text().splitlines() if record.exists() else ():
        source, *folders = (tree / name for name in json.loads(line))
        waiting = [source]
        while waiting:
            path = Path(os.path.normpath(waiting.pop()))
            if path not in seen and path.is_relative_to(tree) and path.is_file():
                seen.add(path)
                for name in _INCLUDE.findall(reachable(text_of(path))):
                    found = (folder / name for folder in (path.parent, *folders))
                    waiting += [header for header in found if os.path.isfile(header)][:1]  # noqa: PTH113 - any name
    return sorted(str(path.relative_to(tree)) for path in seen)
