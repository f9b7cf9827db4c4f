from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gfxforge import matrix
from gfxforge.builder.prefixes import emulated_prefix
from gfxforge.validate.emulate import cached_prefix
from support.commands import run

CASES = Path(__file__).with_name("cases")


@pytest.fixture(scope="session")
def cases():
    return CASES


def _program(name, prefix, folder):
    hipcc = prefix / "bin/hipcc"
    run(hipcc, "--offload-arch=gfx942", "-O1", "-c", CASES / f"{name}.hip", "-o", "main.o", cwd=folder)
    run(hipcc, "main.o", "-pthread", "-o", name, cwd=folder)
    return folder / name


@pytest.fixture(scope="session")
def api_program(toolkit_prefix, tmp_path_factory):
    """cases/api.hip, for gfx942."""
    return _program("api", toolkit_prefix, tmp_path_factory.mktemp("api"))


@pytest.fixture(scope="session")
def cards_program(toolkit_prefix, tmp_path_factory):
    return _program("cards", toolkit_prefix, tmp_path_factory.mktemp("cards"))


@pytest.fixture(scope="session")
def torch_prefix():
    """The prefix that `gfxforge emulate --gfx gfx942` uses."""
    data = matrix.load()
    return cached_prefix(data.architectures["gfx942"], data.stack())


@pytest.fixture(scope="session")
def stack_prefix():
    """A prefix with packages of ours for the stack of that name, or the default one."""

    def install(stack, *names, gfx="gfx942"):
        data = matrix.load()
        specs = ["numpy", "pytest", "setuptools"]
        return emulated_prefix([*names, gfx], data.architectures[gfx], data.stack(stack), specs)

    return install


@pytest.fixture
def two_ranks(tmp_path):
    def train(prefix):
        def rank(number):
            script = CASES / "data_parallel.py"
            run(prefix / "bin/python", script, number, tmp_path / "store", env={"GLOO_SOCKET_IFNAME": "lo"})

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(rank, (0, 1)))

    return train


@pytest.fixture
def run_cases(tmp_path):
    """Runs a pytest file of cases/ with a prefix's Python, which is not activated."""

    def run_them(prefix, name, *selection, **env):
        options = ["-c", "/dev/null", f"--rootdir={tmp_path}", "--noconftest", "-p", "no:cacheprovider", "--tb=short"]
        caches = {"TRITON_CACHE_DIR": tmp_path / "triton", "TORCHINDUCTOR_CACHE_DIR": tmp_path / "inductor"}
        command = [prefix / "bin/python", "-m", "pytest", *options, *selection, CASES / name]
        done = run(*command, env=caches | env, cwd=tmp_path)
        assert " passed" in done.stdout and "skipped" not in done.stdout

    return run_them
