"""The test reports that a channel keeps, in `reports/`."""

import hashlib
import json
from pathlib import Path

from gfxforge.conda.channel import Channel
from gfxforge.core.documents import check_version, validate
from gfxforge.core.errors import InputError
from gfxforge.core.files import read_text, write_text
from gfxforge.evidence.privacy import publishable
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


def keep(report: Report, channel: Channel) -> Path:
    text = json.dumps(publishable(report), indent=1)
    path = channel.path / "reports" / _name(text)
    write_text(path, text)
    return path


def clean_kept(channel: Channel) -> None:
    """Release 0.1.0 left paths in the messages. A file that is named by its hash is one that `keep` wrote."""
    for path in sorted(channel.path.glob("reports/*.json")):
        if path.name == _name(read_text(path)):
            (report,) = read(path)
            if report.to_json() != publishable(report) and keep(report, channel) != path:
                path.unlink()


def _name(text: str) -> str:
    return f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.json"


def kept(channel: Channel) -> list[Report]:
    """Oldest first."""
    reports = (report for path in sorted(channel.path.glob("reports/*.json")) for report in read(path))
    return sorted(reports, key=lambda report: report.started)
