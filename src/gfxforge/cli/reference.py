"""`pixi run reference`: writes the manual's page of commands from their own help."""

from collections.abc import Iterator
from enum import EnumType
from importlib import import_module
from pathlib import Path
from typing import Any, cast, get_args, get_type_hints

import typer

from gfxforge.cli import COMMANDS
from gfxforge.core.files import write_text

PAGE = Path("docs/reference/commands.md")

_HEAD = """<!-- Written by `pixi run reference`. Change the commands' help, not this page. -->
# Commands

The commands, their options, their exit status and their JSON are what to build on.

| exit status | means |
| --- | --- |
| 0 | All is well. |
| 1 | The code, package or node is at fault: a finding, a failed build or a failed test. |
| 2 | Bad input. |
| 3 | Nothing could be validated, as when gfxforge itself lacks something. |
"""


def page() -> str:
    return "\n".join([_HEAD, *(line for name in COMMANDS for line in _section(name))])


def _section(name: str) -> Iterator[str]:
    app = typer.Typer(add_completion=False)
    function = import_module(f"gfxforge.cli.{name}").command
    hints = get_type_hints(function)
    app.command()(function)
    command = typer.main.get_command(app)
    shown: list[Any] = [parameter for parameter in command.params if not getattr(parameter, "hidden", False)]
    arguments = [_written(parameter, hints) for parameter in shown if parameter.param_type_name == "argument"]
    usage = " ".join(["gfxforge", name, *arguments])
    yield from (f"## {name}", "", f"    {usage}", "", (command.help or "").strip(), "")
    yield from ("| | does | default |", "| --- | --- | --- |")
    for parameter in shown:
        has_default = isinstance(parameter.default, str | int | float | Path) and parameter.default not in ("", False)
        default = "required" if parameter.required else f"`{parameter.default}`" if has_default else ""
        cells = (f"`{_written(parameter, hints)}`", parameter.help or "", default)
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
    yield ""


def _written(parameter: Any, hints: dict[str, Any]) -> str:
    kinds = (hints[parameter.name], *get_args(hints[parameter.name]))
    choices = "|".join(member.value for kind in kinds if isinstance(kind, EnumType) for member in cast(Any, kind))
    value = str(parameter.metavar or choices or parameter.name.upper())
    if parameter.param_type_name == "argument":
        return value
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {value}"


if __name__ == "__main__":
    write_text(PAGE, page())
