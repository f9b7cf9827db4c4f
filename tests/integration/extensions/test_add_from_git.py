from gfxforge.core.documents import read_yaml
from support.commands import gfxforge, run


def test_a_triton_project_at_a_git_url_gets_a_recipe_for_every_card(tmp_path):
    tree = tmp_path / "ops.git"
    tree.mkdir()
    requires = '["opencv-python>=4.8.0.74", "numpy<2", "private-helper"]'
    table = f'[project]\nname = "ops"\nversion = "1"\ndescription = "Fast \U0001f680"\ndependencies = {requires}'
    (tree / "pyproject.toml").write_text(table)
    (tree / "ops.py").write_text("import triton")
    for words in (["init"], ["add", "."], ["commit", "-m", "one"]):
        run("git", "-c", "user.name=A", "-c", "user.email=a@example.org", *words, cwd=tree)
    gfxforge("add", tree.as_uri(), "--override", "numpy>=2", "--exclude", "private-helper", cwd=tmp_path)
    recipe = read_yaml(tmp_path / "recipes/ops-rocm/recipe.yaml")
    assert recipe["about"]["summary"] == "Fast \U0001f680"
    assert {"py-opencv >=4.8.0", "numpy >=2", "triton-rocm"} < set(recipe["requirements"]["run"])
    assert "gfx }}" not in str(recipe)
    (source,) = read_yaml(tmp_path / "recipes/ops-rocm/sources.yaml")["sources"]
    assert source == {"git": tree.as_uri(), "commit": run("git", "rev-parse", "HEAD", cwd=tree).stdout.strip()}
