"""A channel and prefixes that the integration tests share. They stay in the cache from one run to the next."""

import functools

import pytest

from gfxforge import matrix
from gfxforge.builder import build
from gfxforge.builder.prefixes import cached_channel, emulated_prefix
from gfxforge.validate.interposer import CONDA_COMPILER
from support import commands, instrumented, slurm
from support.sites import Project, Site


@pytest.fixture
def site(tmp_path, monkeypatch):
    return Site(tmp_path, monkeypatch)


@pytest.fixture
def real_site(tmp_path, monkeypatch):
    return Project(tmp_path, monkeypatch)


@pytest.fixture(scope="session")
def channel():
    return cached_channel()


@pytest.fixture(scope="session")
def build_packages(channel):
    """Builds packages into `channel`, and returns {name: file} for them and all that they need."""

    def build_them(*names, gfx="gfx942", stack=None):
        data = matrix.load()
        chosen = data.stack(stack)
        return {built.package.name: built.file for built in build(names, data.select([gfx], chosen), chosen, channel)}

    return build_them


@pytest.fixture(scope="session")
def prefix_with():
    """A prefix with packages of ours and `specs` from conda-forge. It is shared: do not change it."""

    @functools.cache
    def install(*names, gfx="gfx942", specs=()):
        data = matrix.load()
        return emulated_prefix(names, data.select([gfx], data.stack())[0], data.stack(), specs)

    return install


@pytest.fixture(scope="session")
def compiler_prefix(prefix_with):
    """hipcc, GCC and LLVM's tools."""
    return prefix_with("gfx-toolkit")


@pytest.fixture(scope="session")
def toolkit_prefix(prefix_with, pytestconfig, tmp_path_factory):
    """The compilers and the emulator's HIP runtime, without PyTorch."""
    prefix = prefix_with("gfx-toolkit", "gfx-emulator")
    if pytestconfig.getoption("--instrumented"):
        commands.VARIABLES_UNDER[tmp_path_factory.getbasetemp()] = instrumented.variables(prefix / "rocm")
    return prefix


@pytest.fixture(scope="session")
def monai_prefix(prefix_with):
    return lambda gfx="gfx942": prefix_with("monai-rocm", gfx=gfx, specs=("pytest",))


@pytest.fixture(scope="module")
def slurm_cluster(tmp_path_factory, compiler_prefix):
    """The variables under which Slurm's commands reach a cluster on loopback."""
    with slurm.cluster(tmp_path_factory.mktemp("slurm"), compiler_prefix / "bin" / CONDA_COMPILER) as env:
        yield env
