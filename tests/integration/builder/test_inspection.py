"""No silent CPU build: the gate reads the package's ELF files, whatever the log said."""

import re
from pathlib import Path

import pytest

from support.commands import gfxforge
from support.recipes import published, write_recipe

KERNEL = """
#include <hip/hip_runtime.h>
__global__ void fill(float *x) { x[threadIdx.x] = 1; }
"""


@pytest.fixture
def build(tmp_path, compiler_prefix):
    def build_it(source, flags, status):
        script = f"""
            mkdir -p "$PREFIX/lib"
            {compiler_prefix}/bin/hipcc -fPIC {flags} -c "$RECIPE_DIR/a.hip"
            {compiler_prefix}/bin/ld.lld -shared a.o -o "$PREFIX/lib/libapp.so"
            echo "built for gfx942"
        """
        needs = ["gfx-runtime"] if status == 0 else []
        write_recipe(
            tmp_path, "app", script, files={"a.hip": source}, extra={"gpu_code": True}, per_gfx=True, run=needs
        )
        return gfxforge("build", "app", "--gfx", "gfx942", cwd=tmp_path, status=status)

    return build_it


def test_code_for_exactly_the_architecture_passes(tmp_path, build):
    advice = build(KERNEL, "--offload-arch=${{ gfx }}", 0).stdout
    assert len(published(tmp_path / "channel", "app")) == 1
    assert "the solve fails until the vendor's PyTorch for rocm72 is in the channel" in advice


@pytest.mark.parametrize(
    ("source", "flags", "cause"),
    [
        ("int on_the_cpu() { return 1; }", "--offload-arch=gfx942", "no GPU code"),
        (KERNEL, "--offload-arch=gfx950", "gfx950"),
        (KERNEL, "--offload-arch=gfx942,gfx950", "gfx950"),
    ],
    ids=["none", "another", "one-too-many"],
)
def test_anything_else_is_not_published(tmp_path, build, source, flags, cause):
    error = build(source, flags, 1).stderr
    assert "failed its audit" in error
    assert cause in error
    assert not published(tmp_path / "channel", "app")


def test_a_failed_compile_shows_the_first_error_and_the_log(build):
    error = build("int a = first_mistake;\nint b = second_mistake;", "--offload-arch=gfx942", 1).stderr
    assert "a.hip:1:9: error: use of undeclared identifier 'first_mistake'" in error
    assert "second_mistake" not in error
    assert "second_mistake" in Path(re.search(r"The whole log is (.+)", error)[1]).read_text()
