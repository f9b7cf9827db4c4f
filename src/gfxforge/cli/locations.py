"""Paths and URLs that cannot be used, in whichever option or variable they stand."""

import os
import re
import traceback
from collections.abc import Sequence

from gfxforge.core.errors import InputError
from gfxforge.core.paths import link_loop, no_such_home, refuse_loop, user_path
from gfxforge.net.urls import checked, malformed

_HOME = re.compile(r"~([\w.-]*/.*)?")
_URL = re.compile(r"[a-z+]+://\S*")


def checked_arguments(words: Sequence[str]) -> list[str]:
    """`words`, with a `~` expanded where the shell has left it. What follows `--` is another program's."""
    for name, value in os.environ.items():
        if name.startswith("GFXFORGE_") and value:
            _checked(value, name)
    ours = list(words).index("--") if "--" in words else len(words)
    if words[:1] == ["run"]:  # each of its options takes a value but one, and its command begins after them
        starts = (n for n in range(1, ours) if not words[n].startswith("-") and not _takes_value(words[n - 1]))
        ours = next(starts, ours)
    expanded = []
    for before, word in zip(["", *words], words[:ours], strict=False):
        option, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
        origin = option or (before if before.startswith("--") else "")
        expanded.append(option + equals + _checked(value, origin))
    return [*expanded, *words[ours:]]


def _takes_value(word: str) -> bool:
    return word.startswith("--") and "=" not in word and word != "--frozen"


def _checked(value: str, origin: str) -> str:
    if _URL.fullmatch(value):
        return checked(value, origin)
    if _HOME.fullmatch(value) and not os.access(value, os.F_OK):
        value = str(user_path(value, origin))
    refuse_loop(value, origin)
    return value


def explain(error: BaseException) -> InputError | None:
    """pathlib and urllib raise plain RuntimeError and ValueError, and say nothing of what they were given."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        place, names = (frame.f_globals.get("__name__", "").partition(".")[0], frame.f_code.co_name), frame.f_locals
        if place == ("pathlib", "expanduser"):
            return no_such_home(str(names["self"]), _variable_with(str(names["self"])))
        if place == ("pathlib", "resolve"):
            return link_loop(str(names["self"])) if isinstance(error, RuntimeError) else None
        if place == ("urllib", "urlsplit"):
            url = f"{names.get('scheme')}://{names.get('netloc', '')}{names['url']}"  # it has been taken apart
            return malformed(url, _variable_with(url))
    return None


def _variable_with(text: str) -> str:
    return next((name for name, value in os.environ.items() if len(value) > 2 and text.startswith(value)), "")
