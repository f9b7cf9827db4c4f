"""The step of `action.yml` that runs gfxforge. INPUTS holds the action's inputs as JSON."""

import json
import os
import shlex
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from gfxforge import envs, matrix
from gfxforge.cli import output
from gfxforge.core import process
from gfxforge.core.errors import GfxforgeError, InputError


def commands(inputs: Mapping[str, str], scratch: Path) -> Iterator[list[str]]:
    """gfxforge's arguments for each command in turn."""
    options = [*_words(inputs, "options"), *([f"--channel={inputs['channel']}"] if inputs["channel"] else [])]
    if inputs["run"]:
        # One prefix serves each card in turn, as a runner's disk has room for no more.
        prefix, env = f"--prefix={scratch / 'gfxforge-env'}", inputs["env"] or _only_env()
        channel = [] if inputs["channel"] else [f"--channel={scratch / 'gfxforge-channel'}"]
        for target in matrix.load().targets([inputs["gfx"]]):
            yield ["install", "--frozen", "--runtime=emulator", f"--gfx={target}", prefix, *channel, *options, env]
            yield ["emulate", f"--gfx={target}", prefix, "--", "bash", "-eo", "pipefail", "-c", inputs["run"]]
        return
    if inputs["runner"] not in ("pytest", "unittest"):
        raise InputError(f"the input `runner` is {inputs['runner']!r}.", "Make it pytest or unittest.")
    options += ["--unittest"] * (inputs["runner"] == "unittest")
    report = f"--output={scratch / 'gfxforge-report'}"
    yield ["check", inputs["project"], f"--gfx={inputs['gfx']}", report, *options, "--", *_words(inputs, "tests")]


def _words(inputs: Mapping[str, str], name: str) -> list[str]:
    try:
        return shlex.split(inputs[name])
    except ValueError as error:
        raise InputError(f"the input `{name}` cannot be split into words: {error}.", "Check its quotes.") from None


def _only_env() -> str:
    if len(names := envs.local_names()) != 1:
        raise InputError(f"the project has {len(names)} envs under envs/.", "Name one with the input `env`.")
    return names[0]


def main() -> None:
    scratch = Path(os.environ["RUNNER_TEMP"])
    with Path(os.environ["GITHUB_OUTPUT"]).open("a") as outputs:
        outputs.write(f"report={scratch / 'gfxforge-report'}\n")
    try:
        for words in commands(json.loads(os.environ.pop("INPUTS")), scratch):
            if status := process.attach([sys.executable, "-Pm", "gfxforge", *words]):
                sys.exit(status)
    except GfxforgeError as error:
        output.error(error)
        sys.exit(error.status)


if __name__ == "__main__":
    main()
