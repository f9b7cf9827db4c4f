import json

import pytest

from gfxforge import envs, matrix
from gfxforge.core.errors import InputError
from gfxforge.envs import metapackages
from gfxforge.lock.request import EnvRequests
from support.sites import write_files


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def requests(tmp_path, text, **files):
    write_files(tmp_path, {"envs/app.yaml": text} | {f"{name}.txt": definition for name, definition in files.items()})
    return EnvRequests(envs.load("app"), matrix.load())


def test_an_env_adds_to_the_one_it_extends_and_may_narrow_it(tmp_path):
    made = requests(tmp_path, "\ufeffextends: MONAI\r\nconda: [timm]\r\narchitectures: MI300X\r\nruntimes: rocm\r\n")
    assert list(map(str, made.variants)) == [f"{stack}/gfx942/rocm" for stack in matrix.load().stacks]
    assert {"monai-rocm", "timm", "gfx942", "gfx-stack-rocm72"} <= set(made.of(made.variants[0]).conda)


def test_a_projects_env_can_extend_the_bundled_one_that_it_hides(tmp_path):
    write_files(tmp_path, {"envs/monai.yaml": "extends: monai\nconda: [timm]\n"})
    assert [ancestor.file.conda[0] for ancestor in envs.load("monai").lineage] == ["monai-rocm", "timm"]


def test_the_digest_follows_the_requirements_and_not_their_comments_or_logins(tmp_path):
    def digest(text):
        return requests(tmp_path, "requirements: ../needs.txt\narchitectures: gfx942\n", needs=text).digest()

    plain = digest("six\nmine @ https://example.org/mine-1.0.tar.gz\n")
    assert digest("# why\r\nmine @ https://me:secret@example.org/mine-1.0.tar.gz\r\n\r\nsix\r\n") == plain
    assert digest("six<2\nmine @ https://example.org/mine-1.0.tar.gz\n") != plain


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the top level"),
        ("extends: monia", "extends an env that does not exist"),
        ("extends: other", "in a circle: app -> other -> app"),
        ("version: 9", "format version 9"),
        ("conda: [3.12]", "conda.0"),
        ("conda: ['numpy >>2']", "is not a conda"),
        ("pip: ['six 2']", "is not a requirement"),
        ("pip: ['-r more.txt']", "is an option"),
        ("pip: [./absent]", "there is no .*envs/absent"),
        ("requirements: absent.txt", "cannot read"),
        ("requirement: typo.txt", "requirement: Extra inputs"),
        ("architectures: sm_90", "NVIDIA architecture"),
        ("stacks: rocm5", "there is no stack"),
        ("dependencies: [numpy]", "is a conda environment file"),
    ],
)
def test_a_wrong_env_is_refused(tmp_path, text, message):
    write_files(tmp_path, {"envs/other.yaml": "extends: app"})
    with pytest.raises(InputError, match=message):
        requests(tmp_path, text).digest()


def test_a_metapackage_depends_on_its_envs_conda_packages():
    recipes = {folder.name: json.loads((folder / "recipe.yaml").read_text()) for folder in metapackages.recipe_dirs()}
    assert set(recipes) >= {f"gfx-env-{name}" for name in ("ci", "dev", "monai", "monai-all", "monai-wsi")}
    assert {"monai-rocm", "openslide"} <= set(recipes["gfx-env-monai-wsi"]["requirements"]["run"])
