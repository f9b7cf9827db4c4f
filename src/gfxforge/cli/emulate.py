"""`gfxforge emulate`"""

from pathlib import Path
from typing import Annotated

import typer

from gfxforge.cli import options, output


def command(
    words: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="The command and its arguments.")],
    gfx: options.Gfx = None,
    prefix: Annotated[
        Path | None, typer.Option(metavar="DIR", help="An environment with the emulator; by default one in the cache.")
    ] = None,
    stack: options.StackName = None,
    hip: options.Hip = options.HipRuntime.gfxforge,
    sanitize: options.Sanitize = False,
    suppressions: options.Suppressions = None,
    folder: Annotated[
        Path | None, typer.Option("--output", metavar="DIR", help="For the sanitizer's JSON and JUnit.")
    ] = None,
) -> None:
    """Run a command with hipcc on PATH and an emulated GPU, and return its status."""
    from gfxforge.validate.emulate import emulate, emulate_sanitized

    options.check_sanitize(sanitize, {"suppressions": suppressions, "output": folder})
    if not sanitize:
        raise typer.Exit(emulate(words, gfx, prefix, stack, hip.value))

    from gfxforge.cli import kernel_findings
    from gfxforge.validate import report_files, sanitizer

    known = sanitizer.suppressions(suppressions, Path.cwd())
    if folder:
        report_files.clear(folder)
    status, findings = emulate_sanitized(words, gfx, prefix, stack, hip.value, known)
    if folder:
        report_files.write_sanitized(status, findings, folder)
    kernel_findings.show(findings, output.aside)
    kernel_findings.annotate(findings)
    raise typer.Exit(status)
