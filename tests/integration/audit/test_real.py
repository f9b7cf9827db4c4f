"""Wheels that AMD's toolchain built, against LLVM's own tools; and our own packages, which must raise nothing."""

import re
import zipfile
from collections import Counter

import pytest

from gfxforge.audit import audit
from gfxforge.matrix import Target
from gfxforge.recipes.sources import from_pypi
from support.audit_inputs import problems, said
from support.commands import run
from support.real_wheels import real_wheel

full = pytest.mark.full


def count_with_llvm(tools, wheel, folder):
    """{(library, target): kernel descriptors}"""
    counts = Counter()
    with zipfile.ZipFile(wheel) as archive:
        for name in (name for name in archive.namelist() if re.search(r"\.so[\d.]*$", name)):
            library = folder / "library"
            library.write_bytes(archive.read(name))
            run(tools / "llvm-objdump", "--offloading", library)
            for path in folder.glob("library.*"):
                if target := path.name.partition("amdhsa--")[2]:
                    symbols = run(tools / "llvm-nm", "--dynamic", path).stdout
                    counts[name, target] += len(re.findall(r"\.kd$", symbols, re.MULTILINE))
                path.unlink()
    return dict(counts)


@pytest.mark.parametrize(
    ("name", "targets"),
    [
        ("torch-scatter-rocm", 29),
        pytest.param("cupy-rocm-7-0", 9, marks=full),
        pytest.param("onnxruntime-rocm", 8, marks=full),
        pytest.param("onnxruntime-migraphx", 0, marks=full),
    ],
)
def test_targets_and_kernel_counts_are_llvms(shop, tmp_path, name, targets):
    report = audit(real_wheel(name), Target("gfx942"), kernels=0)
    ours = {(file.path, str(target)): n for file in report.files for target, n in file.kernels_by_target.items()}
    assert ours == count_with_llvm(shop.bin, real_wheel(name), tmp_path)
    assert len(report.targets) == targets
    assert report.ok, report.findings


@full
def test_onnxruntime_has_no_gfx950():
    assert "error missing-target" in problems(audit(real_wheel("onnxruntime-rocm"), Target("gfx950"), kernels=0))


def test_pypis_hipcim_is_a_placeholder():
    sha256 = "b2419ad37fafcb773338187df1711053ed22ce6b83b800844b7324c17df62895"
    assert problems(audit(from_pypi("amd-hipcim", "amd_hipcim-0.0.2-py3-none-any.whl", sha256))) == [
        "error placeholder"
    ]


def test_an_extension_for_the_next_pytorch_names_its_two_symbols(monai_prefix):
    report = audit(real_wheel("torch-scatter-rocm"), prefix=monai_prefix(), kernels=0)
    message = said(report, "undefined-symbol")
    assert "torch::autograd::_wrap_outputs(" in message and "torch::autograd::fire_node_creation_hooks(" in message
    assert "another version" in message


def test_our_own_prefix_raises_nothing(monai_prefix, monkeypatch):
    monkeypatch.undo()  # this one runs on the system's own libraries
    report = audit(monai_prefix(), kernels=0)
    assert problems(report) == [], report.findings
    assert [file.targets for file in report.files if file.path.endswith("monai/_C.so")] == [(Target("gfx942"),)]


def test_our_own_packages_raise_nothing(build_packages):
    for name, file in build_packages("monai-rocm").items():
        assert problems(audit(file, kernels=0)) == [], name
