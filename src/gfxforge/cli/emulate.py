"""`gfxforge emulate`"""

from pathlib import Path
from typing import Annotated

import typer

from gfxforge.cli import kernel_findings, options, output


def command(
    words: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="The command and its arguments.")],
    gfx: options.Gfx = None,
    prefix: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="An environment with the emulator or a vendor's PyTorch; by default one in the cache."
        ),
    ] = None,
    stack: options.StackName = None,
    hip: options.Hip = options.HipRuntime.gfxforge,
    devices: kernel_findings.Devices = None,
    sanitize: options.Sanitize = False,
    suppressions: options.Suppressions = None,
    folder: Annotated[
        Path | None, typer.Option("--output", metavar="DIR", help="For the sanitizer's JSON and JUnit.")
    ] = None,
    force: options.Force = False,
) -> None:
    """Run a command with hipcc and nvcc on PATH and an emulated GPU. Its status is returned, or 1 after any fault."""
    from gfxforge.validate import report_files, sanitizer
    from gfxforge.validate.emulate import Request, emulate

    # The emulator's own switch means the same.
    sanitize = sanitize or sanitizer.is_switched_on()
    options.check_sanitize(sanitize, {"suppressions": suppressions, "output": folder})
    known = sanitizer.suppressions(suppressions, Path.cwd()) if sanitize else []
    if folder:
        report_files.clear(folder, force)
    run = emulate(words, Request(gfx, prefix, stack, hip.value, sanitize, known, devices))
    if folder:
        report_files.write_emulated(run, folder, force)
    # Each process has printed its own, but one that lost its status may have lost its output too.
    if not run.command_status:
        output.findings(
            (found.as_finding() for found in run.kernel_findings if found.fault and found.fails), output.aside
        )
    output.findings(run.findings, output.aside)
    if sanitize and sanitizer.NOTHING_WATCHED not in run.findings:
        kernel_findings.show(run.kernel_findings, output.aside)
    kernel_findings.annotate(run.kernel_findings, Path.cwd())
    raise typer.Exit(run.status)
