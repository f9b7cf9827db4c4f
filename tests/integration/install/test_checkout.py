"""A checkout as Windows or an editor leaves it is the same checkout."""

import shutil
import sys

import pytest

from support.commands import ROOT, run

PARTS = ("src", "recipes", "envs", "lockfiles", "emulator", "tests/kernels", "scripts")
INPUTS = """
from gfxforge import matrix
from gfxforge.envs.catalog import Catalog
from gfxforge.pins.variants import Variant
for runtime in ("rocm", "emulator"):
    for name, package in Catalog(matrix.load()).packages(Variant("rocm72", "gfx942", runtime)).items():
        print(name, package.pin.inputs)
"""


@pytest.mark.full
def test_crlf_and_backup_files_change_no_input_and_pixi_starts(tmp_path):
    for part in PARTS:
        shutil.copytree(ROOT / part, tmp_path / part, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "matrix.yaml", tmp_path)
    for file in [path for path in tmp_path.rglob("*") if path.is_file()]:
        if b"\0" not in (data := file.read_bytes()) and b"\r" not in data:
            file.write_bytes(data.replace(b"\n", b"\r\n"))
        if file.suffix in (".yaml", ".cpp"):
            shutil.copy(file, f"{file}~")
    clean, saved = (
        run(sys.executable, "-c", INPUTS, env={"PYTHONPATH": root / "src"}, cwd=root).stdout
        for root in (ROOT, tmp_path)
    )
    assert "monai-rocm" in clean and saved.splitlines() == clean.splitlines()
    assert run(tmp_path / "scripts/pixi", "--version").stdout.startswith("pixi ")
