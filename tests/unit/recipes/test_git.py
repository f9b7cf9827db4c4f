import pytest

from gfxforge.core.errors import InputError
from gfxforge.recipes import git
from gfxforge.recipes.sources import read_sources
from support.commands import run


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """Its URL, and its two commits. The first is tagged v1."""
    monkeypatch.setenv("GFXFORGE_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "project.git"
    (folder / "python").mkdir(parents=True)
    command = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    run(*command, "init")
    commits = []
    for version in "12":
        (folder / "python/setup.py").write_text(version)
        run(*command, "add", ".")
        run(*command, "commit", "-m", version)
        run(*command, "tag", f"v{version}")
        commits.append(run(*command, "rev-parse", "HEAD").stdout.strip())
    return folder.as_uri(), commits


def test_a_url_is_pinned_to_the_commit_that_it_names(repository):
    url, (first, last) = repository
    assert git.resolve(url).commit == last
    assert git.resolve(f"{url}@{first[:9]}").commit == first
    source = git.resolve(f"git+{url}@v1#subdirectory=python")
    assert (source.git, source.commit, (source.checkout() / "setup.py").read_text()) == (url, first, "1")


def test_a_recipe_fetches_its_commit(repository, tmp_path):
    url, (first, _) = repository
    (tmp_path / "sources.yaml").write_text(f"version: 1\nsources: [{{git: '{url}', commit: '{first}'}}]")
    read_sources(tmp_path)[0].stage(tmp_path / "sources")
    assert [path.read_text() for path in tmp_path.glob("sources/tree/**/*.*")] == ["1"]


@pytest.mark.parametrize(("ending", "cause"), [("@v9", "cannot fetch v9"), ("#subdirectory=../x", "not a folder")])
def test_a_wrong_reference_is_bad_input(repository, ending, cause):
    with pytest.raises(InputError, match=cause):
        git.resolve(repository[0] + ending)


@pytest.mark.parametrize("text", ["name==1", ".", "a@b", "https://example.org/name-1.tar.gz"])
def test_other_texts_are_no_repository(text):
    assert git.resolve(text) is None
