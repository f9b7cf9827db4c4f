from pathlib import Path
from urllib.parse import urlsplit

import pytest

from gfxforge.cli.locations import checked_arguments, explain
from gfxforge.core.errors import InputError

BAD = {"~nosuchuser/x": "no user 'nosuchuser'", "loop/x": "loop of symbolic links", "http://[bad": "not a valid URL"}


@pytest.fixture(autouse=True)
def _with_a_loop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("loop").symlink_to("loop")


@pytest.mark.parametrize(("value", "cause"), BAD.items())
def test_any_option_argument_or_variable_of_ours_is_checked(monkeypatch, value, cause):
    for words in (["--output", value], [f"--output={value}"]):
        with pytest.raises(InputError, match=f"--output: .*{cause}"):
            checked_arguments(["pack", *words])
    with pytest.raises(InputError, match=cause):
        checked_arguments(["audit", value])
    assert checked_arguments(["emulate", "--", "echo", value])[-1] == value
    monkeypatch.setenv("GFXFORGE_VENDOR_INDEX", value)
    with pytest.raises(InputError, match=f"GFXFORGE_VENDOR_INDEX: .*{cause}"):
        checked_arguments(["build"])


def test_good_ones_pass_and_a_tilde_is_expanded(monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    words = ["install", "--channel", "http://[::1]:80/a", "git+ssh://git@example.invalid:a/b", "a~", "x" * 5000, ""]
    assert checked_arguments([*words, "--prefix=~/env"]) == [*words, "--prefix=/home/me/env"]


def test_the_standard_librarys_bare_errors_are_explained_and_no_others():
    calls = (lambda text: Path(text).expanduser(), lambda text: Path(text).resolve(), urlsplit, int)
    for call, (value, cause) in zip(calls, [*BAD.items(), ("x", None)], strict=True):
        with pytest.raises((RuntimeError, ValueError)) as caught:
            call(value)
        explained = explain(caught.value)
        assert cause in explained.message and value in explained.message if cause else explained is None
