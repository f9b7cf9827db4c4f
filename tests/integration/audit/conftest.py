import pytest

from support.audit_inputs import Workshop


@pytest.fixture(scope="session")
def shop(compiler_prefix, tmp_path_factory):
    return Workshop(compiler_prefix, tmp_path_factory.mktemp("workshop"))


@pytest.fixture(autouse=True)
def no_system_rocm(monkeypatch):
    """The results must not depend on whether this machine has ROCm."""
    monkeypatch.setattr("gfxforge.audit.loader.system_folders", tuple)
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
