import pytest

from support.sites import Project, Site


@pytest.fixture
def site(tmp_path, monkeypatch):
    return Site(tmp_path, monkeypatch)


@pytest.fixture
def real_site(tmp_path, monkeypatch):
    return Project(tmp_path, monkeypatch)
