"""`gfxforge doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.options import Json


def command(
    prefix: Annotated[Path | None, typer.Option(metavar="DIR", help="Check this environment against the node.")] = None,
    root: Annotated[Path, typer.Option(metavar="DIR", help="Read sys/ and dev/ under this folder.")] = Path("/"),
    json: Json = False,
) -> None:
    """List this node's AMD GPUs, and say what would keep a program from using them. Needs no ROCm."""
    from gfxforge.audit.wording import printable, verdict
    from gfxforge.node import doctor

    diagnosis = doctor(prefix, root)
    document = diagnosis.to_json()
    if json:
        output.as_json(document)
    else:
        if diagnosis.gpus:
            rows = (
                (
                    gpu["node"],
                    (gpu["gfx"] or "unknown") + " (integrated)" * gpu["integrated"],
                    gpu["compute_units"] or "-",
                    f"1 of {gpu['partitions']}" if gpu["partitions"] > 1 else "-",
                    gpu["uuid"] or "-",
                    f"as device {gpu['device']}" if gpu["visible"] else "no" + " (cgroup)" * gpu["denied"],
                )
                for gpu in document["gpus"]
            )
            output.table(("node", "architecture", "CUs", "partition", "UUID", "visible"), rows)
            output.say(
                printable(f"driver: amdgpu {diagnosis.driver or 'of unknown version, as in Linux itself'}") + "\n"
            )
        output.findings(diagnosis.findings)
        output.say(verdict(diagnosis.findings))
    raise typer.Exit(0 if diagnosis.ok else 1)
