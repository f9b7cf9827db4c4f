"""Where a workflow finds gfxforge's action. It is spelt out: a fork's pull request gets no repository variables."""

import json
import re
import shutil
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution

from gfxforge.core import process
from gfxforge.core.errors import InputError
from gfxforge.core.findings import Finding
from gfxforge.core.paths import bundled

PLACEHOLDER = "OWNER/gfxforge@COMMIT"
UNKNOWN = Finding.warning(
    "unknown-action",
    f"this gfxforge did not come from a repository on GitHub, so the workflow says `uses: {PLACEHOLDER}`.",
    "Put your copy's repository and commit there, or give them with --action.",
)
_ON_GITHUB = re.compile(r"(?:^|[/@])github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$")


def reference(given: str | None) -> str | None:
    """`given`, or else the repository and commit that this gfxforge was installed or cloned from."""
    if given is not None:
        if not re.fullmatch(r"[\w.-]+(/[\w.-]+)+@\w[\w./-]*|\./[\w./-]*", given):
            raise InputError(f"--action {given!r} names no action.", f"Write it as {PLACEHOLDER}, or as ./FOLDER.")
        return given
    url, commit = _installed_from() or _cloned_from() or ("", "")
    match = _ON_GITHUB.search(url)
    return f"{match[1]}@{commit}" if match and re.fullmatch(r"[0-9a-f]{40}", commit) else None


def _installed_from() -> tuple[str, str] | None:
    with suppress(PackageNotFoundError, KeyError):
        record = json.loads(distribution("gfxforge").read_text("direct_url.json") or "{}")
        return record["url"], record["vcs_info"]["commit_id"]
    return None


def _cloned_from() -> tuple[str, str] | None:
    """The last commit that the remote has too."""
    top = bundled("matrix.yaml").parent
    if not (top / ".git").exists() or not shutil.which("git"):
        return None
    questions = (["remote", "get-url", "origin"], ["merge-base", "HEAD", "origin/HEAD"])
    url, commit = (process.run(["git", *words], cwd=top).stdout.strip() for words in questions)
    return url, commit
