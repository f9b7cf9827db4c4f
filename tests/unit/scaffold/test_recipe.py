import pytest
from ruamel.yaml import YAML

from gfxforge.core.errors import InputError
from gfxforge.scaffold import action, recipe
from gfxforge.scaffold.metadata import Project

PROJECT = Project("k", "1", "Kernels", "", "MIT", (), (), "k")


@pytest.mark.parametrize(("host", "way"), [(["pip"], " --stock"), (["pip", recipe.LAYER], "")])
def test_a_recipe_says_how_it_is_built(host, way):
    text = recipe.recipe_text(
        package="k-rocm", project=PROJECT, staged_name="tree", host=host, run=[], ships_kernels=True
    )
    written = YAML(typ="safe").load(text)
    assert written["build"]["script"]["content"] == f"gfx-build-extension ${{{{ gfx }}}}{way}"
    assert (recipe.LAYER in written["requirements"]["host"][-1]["then"]) == (not way)


@pytest.mark.parametrize("text", ["gfxforge", "a/b@v1\n- run: x", "a/b@${{ secrets.X }}"])
def test_only_a_reference_may_stand_for_the_action(text):
    with pytest.raises(InputError, match="names no action"):
        action.reference(text)
