"""The Python environment under test. It is only ever asked through its own interpreter, which may crash or hang."""

import json
import os
import signal
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from gfxforge.core import process
from gfxforge.core.documents import Model
from gfxforge.core.errors import GfxforgeError, InputError

PROBE = Path(__file__).with_name("inside") / "gfxforge_probe.py"
OLDEST_PYTHON = (3, 10)
START_SECONDS = 60


class ProbeError(GfxforgeError):
    """The interpreter gave no answer. The message completes a sentence: "import torch ..."."""


class Interpreter(Model):
    python: tuple[int, int]
    modules: dict[str, Path]
    rocm: bool
    pytest: str | None


class Device(Model):
    pytorch: str | None = None
    hip: str | None = None
    card: str | None = None
    target: str | None = None
    # What the process had loaded and open once it had found the card.
    libraries: tuple[str, ...] = ()
    device_files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Environment:
    prefix: Path
    python: Path
    # Variables for every process that is started in it.
    settings: Mapping[str, str] = field(default_factory=dict, hash=False)

    @classmethod
    def at(cls, prefix: Path) -> Self:
        # Symbolic links are kept: a virtual environment's python is one.
        prefix = prefix.expanduser().absolute()
        for name in ("python", "python3"):
            if (python := prefix / "bin" / name).is_file():
                return cls(prefix, python)
        raise InputError(
            f"{prefix} is not a Python environment: it has no bin/python.",
            "Give --prefix the folder of a conda environment or a virtual environment.",
        )

    def variables(self, *python_path: Path) -> dict[str, str]:
        """A site's modules work through PYTHONPATH, so that is kept, but for the entry that gfxforge came from."""
        theirs = [Path(entry).absolute() for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
        entries = [*python_path, *(entry for entry in theirs if not (entry / "gfxforge").is_dir())]
        return process.environment(
            PATH=f"{self.python.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
            PYTHONPATH=os.pathsep.join(map(str, entries)),
            **self.settings,
        )

    def contents(self, modules: Sequence[str]) -> Interpreter:
        try:
            contents = Interpreter(**self._ask(["contents", *modules], START_SECONDS))
        except ProbeError as error:
            raise InputError(f"{self.python} {error.message}", "It must be a working Python, 3.10 or later.") from None
        if contents.python < OLDEST_PYTHON:
            version = ".".join(map(str, contents.python))
            raise InputError(f"{self.python} is Python {version}.", "The suites need 3.10 or later.")
        return contents

    def device(self, runtime: Path | None, timeout: float) -> Device:
        return Device(**self._ask(["device_of_runtime", str(runtime)] if runtime else ["device"], timeout))

    def load(self, question: Sequence[str], timeout: float) -> dict[str, Path]:
        """The libraries that the probe finds, by name, once every symbol of them and of what they need has resolved."""
        return {name: Path(path) for name, path in self._ask(question, timeout, LD_BIND_NOW="1").items()}

    def _ask(self, question: Sequence[str], timeout: float, **variables: str) -> Any:
        with tempfile.TemporaryDirectory(prefix="gfxforge-") as folder:
            answer = Path(folder, "answer.json")
            result = process.run(
                [self.python, PROBE, answer, *question], env=self.variables() | variables, timeout=timeout
            )
            if answer.exists():
                return json.loads(answer.read_text())
        if result.timed_out:
            raise ProbeError(f"timed out after {timeout:g} s.")
        last_words = "".join(result.stderr.strip().splitlines()[-1:])
        raise ProbeError(f"{ending(result.status)}: {last_words}" if last_words else f"{ending(result.status)}.")


def architecture_of(prefix: Path) -> str | None:
    """That of its architecture package."""
    return next((record.name.partition("-")[0] for record in prefix.glob("conda-meta/gfx[0-9]*.json")), None)


def ending(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"crashed with signal {-status} ({signal.strsignal(-status)})"
