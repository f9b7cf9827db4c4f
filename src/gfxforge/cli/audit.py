"""`gfxforge audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.options import GfxList, Json

if TYPE_CHECKING:
    from gfxforge.audit import Report

MAX_FILES = 40
MAX_NAME = 100


def command(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A package, wheel, binary, prefix or channel.")],
    gfx: GfxList = None,
    prefix: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Check a package's linkage against this environment.")
    ] = None,
    kernels: Annotated[int, typer.Option(metavar="N", min=0, help="How many of the worst kernels to list.")] = 10,
    json: Json = False,
) -> None:
    """Inspect GPU code and linkage, and say what would not run on a card. Needs no GPU, and runs nothing."""
    from gfxforge import matrix
    from gfxforge.audit import audit

    if [text.strip().lower() for text in gfx or ()] == ["auto"]:
        from gfxforge.node import detect_target

        devices = [detect_target()]
    else:
        devices = matrix.load().targets(gfx) if gfx else []
    report = audit(path, devices, prefix=prefix, kernels=kernels)
    if json:
        output.as_json(report.to_json())
    else:
        _print(report)
    raise typer.Exit(0 if report.ok else 1)


def _print(report: "Report") -> None:
    from gfxforge.audit.wording import printable, verdict

    rows = [
        (
            file.path,
            file.kernels,
            ", ".join(f"v{version}" for version in file.code_object_versions) or "-",
            " ".join([*map(str, file.targets), *["unknown"] * file.unknown]) or "none",
        )
        for file in report.files
    ]
    if rows:
        output.table(("file", "kernels", "code object", "targets"), rows[:MAX_FILES])
    else:
        output.say("No file holds GPU code.")
    output.say(f"and {len(rows) - MAX_FILES} more files, which --json lists\n" if rows[MAX_FILES:] else "")
    if resources := report.resources():
        output.table(
            ("target", "VGPRs", "AGPRs", "SGPRs", "spills", "scratch", "LDS", "wave", "occupancy", "kernel"),
            (
                (
                    *(row[key] for key in ("target", "vgprs", "agprs", "sgprs")),
                    f"{row['vgpr_spills']}v {row['sgpr_spills']}s",
                    *(row[key] for key in ("scratch_bytes", "lds_bytes", "wavefront")),
                    f"{row['occupancy']}/{row['max_occupancy']}" if row["max_occupancy"] else "unknown",
                    printable(row["name"][:MAX_NAME] + "..." * (len(row["name"]) > MAX_NAME)),
                )
                for row in resources
            ),
        )
        output.say()
    output.findings(report.findings)
    output.say(verdict(report.findings))
