"""A dependency that is written as a TOML table, as Poetry, pixi and uv's sources do, turned into a requirement."""

import os
import re
from collections.abc import Mapping
from typing import Any

from packaging.utils import canonicalize_name


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def tables_in(value: Any) -> list[dict[str, Any]]:
    return [item for item in listed(value) if isinstance(item, dict)]


def table_at(data: Any, *keys: str) -> dict[str, Any]:
    """The table under `keys`, or an empty one."""
    for key in keys:
        data = data.get(key) if isinstance(data, Mapping) else None
    return data if isinstance(data, dict) else {}


def requirement(name: str, table: Mapping[str, Any], bounds: str = "", marker: str = "") -> str:
    """`bounds` hold unless the table says where the package comes from."""
    extras = f"[{','.join(map(str, listed(table['extras'])))}]" if table.get("extras") else ""
    folder = f"#subdirectory={table['subdirectory']}" if table.get("subdirectory") else ""
    if git := table.get("git"):
        url = re.sub(r"^([\w.-]+@[\w.-]+):", r"ssh://\1/", str(git).removeprefix("git+"))
        reference = next((f"@{table[key]}" for key in ("rev", "tag", "branch") if key in table), "")
        line = f"{name}{extras} @ git+{url}{reference}{folder}"
    elif "url" in table:
        line = f"{name}{extras} @ {table['url']}{folder}"
    elif "path" in table:
        line = os.path.join(".", str(table["path"])) + extras  # noqa: PTH118 (a Path would lose the dot)
    else:
        line = f"{name}{extras}{bounds}"
    return f"{line} ; {marker}" if marker else line


def entry_named(table: Mapping[str, Any], name: str) -> Any:
    return next((value for key, value in table.items() if canonicalize_name(key) == canonicalize_name(name)), None)
