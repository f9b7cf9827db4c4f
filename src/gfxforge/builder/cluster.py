"""`build --slurm`: jobs build into the shared cache, and the login node publishes what they leave."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from gfxforge.builder import runner
from gfxforge.builder.job import Built, at_hand, publish, stock
from gfxforge.conda.channel import Channel
from gfxforge.core import slurm
from gfxforge.core.errors import GfxforgeError
from gfxforge.core.files import decode
from gfxforge.core.paths import cache_dir, cache_tree
from gfxforge.core.progress import log, step
from gfxforge.recipes import preflight
from gfxforge.recipes.planning import Planned, in_build_order

SHARED = "shared"

# sbatch's options by architecture. Those under None are for the job that builds what all of them share.
Options = Mapping[str | None, Mapping[str, str]]


def build(packages: Sequence[Planned], channel: Channel, options: Options) -> list[Built]:
    """What a failed job leaves out is not published, nor is anything that needs it. All the rest is."""
    slurm.check(list(options.values()), cache_dir("logs"))
    ordered = in_build_order(packages)
    missing = [package for package in ordered if not at_hand(package, channel)]
    preflight.check(missing)
    # Compute nodes have no network.
    with step(f"fetching for {len(missing)} builds"):
        missing = [runner.solved(package) for package in missing]
        for package in missing:
            runner.fetch(package)
    shares: dict[str | None, list[Planned]] = defaultdict(list)
    for package in missing:
        shares[_architecture(package)].append(package)
    # Every architecture's job needs the toolkit, so that comes first.
    failed = _run({None: shares.pop(None)}, channel, options) if None in shares else []
    failed = failed or _run(shares, channel, options)
    done = publish(_complete(ordered, channel), channel)
    if failed:
        raise GfxforgeError(
            "\n".join(f"{job}{_cause(job)}\n  {job.advice}" for job in failed),
            f"{len(done)} of {len(ordered)} packages are in {channel.path}. The same command again builds the rest.",
        )
    return done


def _architecture(package: Planned) -> str | None:
    """Its own, or else that of a package that it is built with."""
    return package.gfx or next(filter(None, map(_architecture, package.built_with)), None)


def _run(shares: Mapping[str | None, list[Planned]], channel: Channel, options: Options) -> list[slurm.Ended]:
    """Returns the jobs that did not build their whole share."""
    tasks = [
        slurm.Task(gfx or SHARED, partial(_job, share, channel), cache_tree("logs", "slurm"), _sized(options[gfx]))
        for gfx, share in shares.items()
    ]
    failed = []
    for job, share in zip(slurm.run("build", tasks), shares.values(), strict=True):
        is_built = partial(_all_at_hand, share, channel)
        if job.state != "FAILED":
            slurm.await_files(job, is_built)
        failed += [] if is_built() else [job]
    return failed


def _sized(options: Mapping[str, str]) -> Mapping[str, str]:
    return {"mem-per-cpu": f"{runner.BYTES_PER_JOB >> 30}G", **options}


def _job(packages: Sequence[Planned], channel: Channel) -> int:
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    for package in packages:
        stock(package, channel)
    return 0


def _all_at_hand(packages: Sequence[Planned], channel: Channel) -> bool:
    return all(at_hand(package, channel) for package in packages)


def _complete(ordered: Sequence[Planned], channel: Channel) -> list[Planned]:
    found: list[Planned] = []
    lacking: list[Planned] = []
    for package in ordered:  # each comes after what it needs
        names = {spec.split()[0] for spec in package.depends}
        needs_one = any(other.name in names and other.gfx in (None, package.gfx) for other in lacking)
        (found if at_hand(package, channel) and not needs_one else lacking).append(package)
    return found


def _cause(job: slurm.Ended) -> str:
    """The error that the job printed last, if it printed one."""
    text = decode(job.log.read_bytes()) if job.log.is_file() else ""
    _, marker, error = f"\n{text}".rpartition("\nerror: ")
    return f"\n{error.rstrip()}" if marker else ""
