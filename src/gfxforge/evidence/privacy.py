"""A channel is published, and the paths and the name of the machine that ran a test are nobody else's business."""

import re
from pathlib import Path
from typing import Any

from gfxforge.net.urls import redact
from gfxforge.validate.report import Report

# From the root, from home, or upwards from the current folder, as pytest writes those outside it.
_PATH = re.compile(r"""(?:file://|(?<![\w/.\])>}…])(?<!://)|(?<=\s-[IL]))(?:~|\.\.)?(?:/[^\s/'"`:;,()<>\[\]]+){2,}""")
_SYSTEM = ("/dev/", "/sys/", "/proc/")
_PROSE = ("message", "fix", "text", "suppressed")


def publishable(report: Report) -> dict[str, Any]:
    extensions = [extension.model_copy(update={"path": Path(extension.path).name}) for extension in report.extensions]
    runtime = [Path(library).name for library in report.runtime]

    def clean(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {clean(name, ""): clean(inner, name) for name, inner in value.items()}
        if isinstance(value, list):
            return [clean(inner, key) for inner in value]
        return _cleaned(value, report, is_prose=key in _PROSE) if isinstance(value, str) else value

    return dict(clean(report.with_changes(prefix="", host="", extensions=extensions, runtime=runtime).to_json(), ""))


def _cleaned(text: str, report: Report, *, is_prose: bool) -> str:
    if report.prefix.startswith("/") and (prefix := report.prefix.strip("/")):  # first, as it may have spaces
        text = re.sub(rf"(?:file://)?(?:\.\./)*(?:\.\.)?/{re.escape(prefix)}(?![\w.-])", "PREFIX", text)
    text = _PATH.sub(lambda found: _last_part(found[0]), redact(text))
    for name in filter(None, [report.host, report.host.partition(".")[0]] if is_prose else ()):
        text = re.sub(rf"(?<![\w-]){re.escape(name)}(?![\w-])", "HOST", text)
    return text


def _last_part(path: str) -> str:
    if path.startswith(_SYSTEM):
        return path
    if "/site-packages/" in path:
        return f"…/{path.rpartition('/site-packages/')[2]}"
    # A folder's name may be the user's.
    return f"…/{Path(path).name}" if Path(path).suffix and path.count("/") > 2 else "…"
