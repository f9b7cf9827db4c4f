"""Telling from a project's files what GPU code it has."""

import pytest

from gfxforge.core.errors import InputError
from gfxforge.extensions.survey import survey


@pytest.mark.parametrize(
    "line",
    ["import triton", "from triton import jit", "import torch as t, triton.language", "import os; import triton"],
)
def test_triton_is_found_however_it_is_imported(tmp_path, line):
    (tmp_path / "kernels.py").write_text(f"{line}\n")
    assert survey(tmp_path, "project").triton


@pytest.mark.parametrize("line", ["import tritonclient", "from servers import triton", "# import triton"])
def test_a_like_name_is_not_triton(tmp_path, line):
    (tmp_path / "kernels.py").write_text(f"{line}\n")
    with pytest.raises(InputError, match="none in Triton"):
        survey(tmp_path, "project")
