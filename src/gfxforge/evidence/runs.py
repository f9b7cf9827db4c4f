"""The test reports that a channel keeps, in `reports/`."""

import hashlib
import json
from pathlib import Path

from gfxforge.conda.channel import Channel
from gfxforge.core.documents import check_version, validate
from gfxforge.core.errors import InputError
from gfxforge.core.files import read_text, write_text
from gfxforge.validate.report import Jobs, Report
from gfxforge.validate.report_files import JSON


def read(path: Path) -> list[Report]:
    """One run's report, or those of a Slurm run's jobs."""
    path = path / JSON if path.is_dir() else path
    try:
        data = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}.", f"Name the {JSON} that `gfxforge test` wrote.") from error
    check_version(data, 1, path)
    return validate(Jobs, data, path).reports if "jobs" in data else [validate(Report, data, path)]


def keep(report: Report, channel: Channel) -> None:
    # A channel is published, and the paths and name of the machine are nobody else's business.
    extensions = [extension.model_copy(update={"path": Path(extension.path).name}) for extension in report.extensions]
    runtime = [Path(library).name for library in report.runtime]
    text = json.dumps(
        report.with_changes(prefix="", host="", extensions=extensions, runtime=runtime).to_json(), indent=1
    )
    write_text(channel.path / "reports" / f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.json", text)


def kept(channel: Channel) -> list[Report]:
    """Oldest first."""
    reports = (report for path in sorted(channel.path.glob("reports/*.json")) for report in read(path))
    return sorted(reports, key=lambda report: report.started)
