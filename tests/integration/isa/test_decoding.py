"""gfx-unsupported, on whole libraries and on damaged code objects."""

import random
import shutil
import zipfile

import pytest

from support.cards import EMULATED, cards
from support.commands import run
from support.real_wheels import real_wheel

full = pytest.mark.full


@pytest.fixture
def extract(toolkit_prefix, tmp_path):
    def code_objects(library, gfx):
        copy = shutil.copy(library, tmp_path)
        run(toolkit_prefix / "bin/llvm-objdump", "--offloading", copy)
        return sorted(tmp_path.glob(f"{library.name}.*--{gfx}*"))

    return code_objects


@pytest.fixture
def unsupported(toolkit_prefix):
    return lambda *files, status=0: run(toolkit_prefix / "bin/gfx-unsupported", *files, status=status, errors="replace")


def kernel_count(report):
    return sum(int(line.rsplit(": ", 1)[1].split()[0]) for line in report.stdout.splitlines())


@pytest.mark.parametrize("gfx", cards(["gfx942"], ["gfx90a", "gfx950", "gfx1100"]))
def test_every_instruction_of_monai_is_supported(monai_prefix, extract, unsupported, gfx):
    (library,) = monai_prefix(gfx).glob("lib/python3.??/site-packages/monai/_C*.so")
    assert kernel_count(unsupported(*extract(library, gfx))) > 2000


@full
@pytest.mark.parametrize("gfx", EMULATED)
def test_every_instruction_that_amds_compiler_gave_torch_scatter_is_supported(extract, unsupported, tmp_path, gfx):
    with zipfile.ZipFile(real_wheel("torch-scatter-rocm")) as wheel:
        wheel.extractall(tmp_path / "wheel")
    files = [file for library in tmp_path.glob("wheel/*/_s*_cuda.so") for file in extract(library, gfx)]
    assert kernel_count(unsupported(*files)) > 100


def test_what_is_lacking_is_listed(compiled, extract, unsupported):
    report = unsupported(*extract(compiled("strictness"), "gfx942"), status=1).stdout
    assert report.splitlines()[1:] == ["  .long (1)", "  v_mfma_f32_16x16x4_f32 (1)"]


def test_other_files_are_refused(compiled, unsupported, tmp_path):
    (tmp_path / "empty").touch()
    assert "not an AMDGPU ELF file" in unsupported(compiled("strictness"), status=2).stderr
    assert "cannot load a code object" in unsupported(tmp_path / "empty", status=2).stderr
    assert "No such file" in unsupported(tmp_path / "absent", status=2).stderr
    assert "usage" in unsupported(status=2).stderr


def test_a_damaged_code_object_never_crashes_the_loader(compiled, extract, unsupported, tmp_path):
    (original,) = extract(compiled("waves"), "gfx942")
    whole, generator, files = original.read_bytes(), random.Random(0), []
    for number in range(300):
        damaged = bytearray(whole[: generator.randrange(len(whole))] if number % 10 == 0 else whole)
        # The headers are at the two ends.
        start, end = generator.choice([(0, 600), (0, len(damaged)), (-1200, 0)])
        for _ in range(generator.randint(1, 6)):
            damaged[generator.randrange(start, end) % len(damaged)] = generator.randrange(256)
        files.append(tmp_path / f"damaged{number}")
        files[-1].write_bytes(damaged)
    report = unsupported(*files, status=2)
    assert report.stdout.count(" kernels, ") + report.stderr.count("error: ") == len(files)
