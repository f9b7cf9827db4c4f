"""A source in a git repository, pinned by its commit."""

import os
import re
import shutil
from pathlib import Path
from typing import Annotated

from pydantic import StringConstraints

from gfxforge.core import process
from gfxforge.core.documents import Model
from gfxforge.core.errors import InputError
from gfxforge.core.files import locked
from gfxforge.core.paths import cache_dir, cache_entry
from gfxforge.core.progress import step
from gfxforge.core.scratch import scratch_folder
from gfxforge.net.urls import expand, redact
from gfxforge.recipes.local import LocalSource

_URL = r"(?:(?:https?|ssh|git|file)://|\w[\w.-]*@[\w.-]+:)"
_REFERENCE = re.compile(
    rf"(?:git\+)?(?P<url>{_URL}(?:[^/]*/)?[^@#]+)(?:@(?P<revision>\w[^#\s]*))?(?:#subdirectory=(?P<folder>.+))?"
)
_FOLDER = r"^(\w[\w.+-]*(/\w[\w.+-]*)*)?$"


class GitSource(Model):
    git: Annotated[str, StringConstraints(pattern=rf"^{_URL}")]
    commit: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]
    subdirectory: Annotated[str, StringConstraints(pattern=_FOLDER)] = ""

    @property
    def staged_name(self) -> str:
        return "tree"

    def checkout(self) -> Path:
        """In the cache, with its submodules."""
        folder = cache_entry("git", self.commit)
        return (folder if folder.exists() else _fetch(self.git, self.commit)) / self.subdirectory

    def stage(self, folder: Path) -> None:
        LocalSource(path=self.checkout()).stage(folder)


def resolve(text: str) -> GitSource | None:
    """`text` as pip writes it, `[git+]URL[@REVISION][#subdirectory=FOLDER]`. None if it is no such thing."""
    match = _REFERENCE.fullmatch(text)
    if not match or match["url"].endswith((".tar.gz", ".tgz", ".zip", ".whl")):
        return None
    folder = (match["folder"] or "").strip("/")
    if not re.fullmatch(_FOLDER, folder):
        raise InputError(f"{folder!r} is not a folder inside the repository.", "Correct what follows #subdirectory=.")
    return GitSource(
        git=match["url"], commit=_fetch(match["url"], match["revision"] or "HEAD").name, subdirectory=folder
    )


def revision_in(text: str) -> str | None:
    match = _REFERENCE.fullmatch(text)
    return match["revision"] if match else None


def with_origin(url: str) -> dict[str, str]:
    """The environment in which git's `origin` is `url`. A command line or a file would show its password."""
    count = os.environ.get("GIT_CONFIG_COUNT", "")
    last = int(count) if count.isdecimal() else 0  # the user's own entries may name a mirror
    remote = {f"GIT_CONFIG_KEY_{last}": "remote.origin.url", f"GIT_CONFIG_VALUE_{last}": expand(url)}
    return process.environment(GIT_TERMINAL_PROMPT="0", GIT_CONFIG_COUNT=str(last + 1), **remote)


def _fetch(url: str, revision: str) -> Path:
    with scratch_folder(cache_dir("git")) as scratch, step(f"fetching {redact(url)}"):
        tree = Path(scratch, "tree")
        tree.mkdir()

        def git(*arguments: str) -> process.Result:
            return process.run(["git", *arguments], env=with_origin(url), cwd=tree)

        git("init", "--quiet").check()
        result, wanted = git("fetch", "--depth=1", "origin", revision), "FETCH_HEAD"
        if not result.ok and re.fullmatch(r"[0-9a-f]{7,}", revision):
            # A server may not hand out a commit by its name, and none does by a short one.
            result, wanted = git("fetch", "origin", "+refs/*:refs/remotes/origin/*"), revision
        for arguments in (("checkout", "--quiet", wanted, "--"), ("submodule", "update", "--init", "--recursive")):
            result = git(*arguments) if result.ok else result
        if not result.ok:
            cause = next((line for line in result.stderr.splitlines() if line.startswith(("fatal", "error"))), "")
            message = redact(f"cannot fetch {revision} of {url}: {cause}")
            raise InputError(message, "Check the URL and the revision, and that git can reach it without a prompt.")
        folder = cache_entry("git", git("rev-parse", "HEAD").check().stdout.strip())
        # git notes the URL there, with any password.
        for note in list(tree.rglob(".git")):
            shutil.rmtree(note) if note.is_dir() else note.unlink(missing_ok=True)
        with locked(folder.with_suffix(".lock"), "the checkout"):
            if not folder.exists():
                tree.rename(folder)
        return folder
