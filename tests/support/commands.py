"""Running gfxforge and other programs as a user would."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# In seconds. Packages are built by fixtures, in this process, so no command has more than its own work to do.
LONGEST_WAIT = 15 * 60
# How far a slow step has come, which depends on the machine.
_PROGRESS = re.compile(r"^  .* so far\)\n", re.MULTILINE)
# More variables for the programs under each of these folders.
VARIABLES_UNDER = {}


def run(*command, env=None, status=0, timeout=LONGEST_WAIT, **options):
    """Runs a command; `env` adds to the environment, and `status=None` accepts any exit status."""
    assert timeout <= LONGEST_WAIT
    merged = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"} | (env or {})
    argv = [str(part) for part in command]
    for folder, variables in VARIABLES_UNDER.items():
        merged |= variables if Path(argv[0]).is_relative_to(folder) else {}
    merged = {key: str(value) for key, value in merged.items()}
    done = subprocess.run(argv, env=merged, capture_output=True, text=True, timeout=timeout, **options)
    assert status in (None, done.returncode), f"{argv} gave {done.returncode}\n{done.stdout}\n{done.stderr}"
    done.stderr = re.sub(r"(?m)^  .* so far\)\n", "", done.stderr)  # they come and go with the machine's load
    return done


def gfxforge(*arguments, env=None, **options):
    done = run(sys.executable, "-m", "gfxforge", *arguments, env={"PYTHONPATH": ROOT / "src"} | (env or {}), **options)
    done.stderr = _PROGRESS.sub("", done.stderr)
    assert "Traceback" not in done.stderr, done.stderr
    return done
