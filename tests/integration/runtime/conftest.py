from pathlib import Path

import pytest

from gfxforge import matrix
from gfxforge.validate.emulate import cached_prefix
from support.commands import run

CASES = Path(__file__).with_name("cases")


@pytest.fixture(scope="session")
def cases():
    return CASES


@pytest.fixture(scope="session")
def api_program(toolkit_prefix, tmp_path_factory):
    """cases/api.hip, for gfx942."""
    folder, hipcc = tmp_path_factory.mktemp("api"), toolkit_prefix / "bin/hipcc"
    run(hipcc, "--offload-arch=gfx942", "-O1", "-c", CASES / "api.hip", "-o", "api.o", cwd=folder)
    run(hipcc, "api.o", "-pthread", "-o", "api", cwd=folder)
    return folder / "api"


@pytest.fixture(scope="session")
def torch_prefix():
    """The prefix that `gfxforge emulate --gfx gfx942` uses."""
    data = matrix.load()
    return cached_prefix(data.architectures["gfx942"], data.stack())


@pytest.fixture
def run_cases(tmp_path):
    """Runs a pytest file of cases/ with a prefix's Python, which is not activated."""

    def run_them(prefix, name, **env):
        options = ["-c", "/dev/null", f"--rootdir={tmp_path}", "--noconftest", "-p", "no:cacheprovider", "--tb=short"]
        done = run(prefix / "bin/python", "-m", "pytest", *options, CASES / name, env=env, cwd=tmp_path)
        assert " passed" in done.stdout and "skipped" not in done.stdout

    return run_them
