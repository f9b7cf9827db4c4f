from pathlib import Path
from typing import Annotated

import typer

from gfxforge.cli import output
from gfxforge.cli.options import GfxList, StackName, check_slurm, for_slurm
from gfxforge.core.errors import InputError

SLURM_DEFAULTS = {"cpus-per-task": "8", "time": "120"}


def command(
    packages: Annotated[
        list[str] | None, typer.Argument(metavar="[PACKAGE]...", help="By default, all but the vendors' wheels.")
    ] = None,
    gfx: GfxList = None,
    stack: StackName = None,
    channel: Annotated[Path, typer.Option(metavar="DIR", help="The channel to add to.")] = Path("channel"),
    native: Annotated[
        str | None, typer.Option(metavar="PYTHON", help="Compile with this Python's ROCm PyTorch and ROCm tree.")
    ] = None,
    wheel: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write each extension as a wheel.")] = None,
    vendor_wheels: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Take the vendors' wheels from here, not from their indexes.")
    ] = None,
    stage: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Build nothing: write the recipes, with sources, for conda build."),
    ] = None,
    slurm: Annotated[
        bool, typer.Option("--slurm", help="Submit one job for each architecture.", rich_help_panel="Slurm")
    ] = False,
    partition: Annotated[list[str] | None, for_slurm("As for sbatch.")] = None,
    constraint: Annotated[list[str] | None, for_slurm("As for sbatch.")] = None,
    account: Annotated[list[str] | None, for_slurm("As for sbatch.")] = None,
    cpus_per_task: Annotated[list[str] | None, for_slurm("As for sbatch; 8 unless given.")] = None,
    time: Annotated[list[str] | None, for_slurm("As for sbatch; 120 minutes unless given.")] = None,
) -> None:
    """Build what is missing or stale, with what it needs, and index the channel."""
    from gfxforge.builder.request import BuildRequest
    from gfxforge.core.slurm import unless_set
    from gfxforge.matrix import load
    from gfxforge.matrix.per_architecture import PerArchitecture

    given = {"partition": partition, "constraint": constraint, "account": account}
    given |= {"cpus-per-task": cpus_per_task, "time": time}
    check_slurm(slurm, given)
    if slurm and stage:
        raise InputError("--stage builds nothing, so it submits nothing.", "Give --stage or --slurm.")
    request = BuildRequest.parse(packages or [], gfx or [], stack, channel, native, vendor_wheels)
    if stage:
        for folder in request.stage(stage):
            output.say(str(folder))
        return
    choices = PerArchitecture.parse(given, [architecture.name for architecture in request.architectures], load())
    by_job = {
        target.processor if target else None: unless_set(SLURM_DEFAULTS) | choices.values(target, given)
        for target in (None, *choices.targets)
    }
    rows = request.carry_out(wheel, by_job if slurm else None)
    output.table(["package", "build", "status"], [(row.name, row.build, row.status) for row in rows])
    output.say(f"\n{request.advice()}")
