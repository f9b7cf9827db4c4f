"""`gfxforge report`: writes `index.html` into a channel. The page loads nothing else."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from gfxforge import matrix
from gfxforge.conda.channel import Channel
from gfxforge.core.errors import InputError
from gfxforge.core.files import read_text
from gfxforge.core.outputs import Output
from gfxforge.evidence import runs
from gfxforge.evidence.packages import Entry, newest_builds, superseded
from gfxforge.evidence.suite_rows import SuiteCell, other_suites

REGISTER_BOUNDS = (32, 64, 96, 128, 256, 512)
_TITLE = "<title>gfxforge channel</title>"


@dataclass(frozen=True)
class Page:
    path: Path
    entries: list[Entry]
    suites: Sequence[SuiteCell] = ()


def write(folder: Path, new_reports: Sequence[Path] = (), *, force: bool = False) -> Page:
    channel = Channel(folder.absolute())
    if not (channel.path / "noarch/repodata.json").is_file():
        raise InputError(f"{folder} is not a channel.", "Run gfxforge build first, or name one with --channel.")
    page = Output(channel.path / "index.html", force, lambda path: _TITLE in read_text(path))
    page.check()
    hashes = {record["sha256"] for record in channel.records()}
    added = [(path, report) for path in new_reports for report in runs.read(path)]
    for path, report in added:
        if not any(package.sha256 in hashes for package in report.packages):
            raise InputError(
                f"{path} names no package of this channel, so it was not added.",
                "A result holds for the very files that were tested. Test an environment installed from this channel.",
            )
    runs.clean_kept(channel)
    for _, report in added:
        runs.keep(report, channel)

    entries = newest_builds(channel)
    suites = other_suites(runs.kept(channel), {entry.name for entry in entries}, superseded(channel))
    runtimes = {record["build"].partition("_")[0] for record in channel.records() if record["name"] == "gfx-runtime"}
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    text = templates.get_template("page.html.jinja").render(
        entries=entries,
        suites=suites,
        architectures=list(dict.fromkeys([*matrix.load().architectures, *(cell.gfx for cell in suites)])),
        stacks=sorted(runtimes),
        register_bins=register_bins,
    )
    page.write_text(text)
    return Page(page.path, entries, suites)


def register_bins(entry: Entry) -> list[tuple[str, int]]:
    counts = Counter[int]()
    for registers, kernels in entry.registers:
        counts[next((bound for bound in REGISTER_BOUNDS if registers <= bound), REGISTER_BOUNDS[-1])] += kernels
    return [(f"≤{bound}", counts[bound]) for bound in REGISTER_BOUNDS]
