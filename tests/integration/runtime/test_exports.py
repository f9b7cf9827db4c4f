"""Our stand-in libraries export what HIP's and PyTorch's own headers do."""

import re

import pytest

from support.commands import run


def exports(prefix, library, *flags):
    return run(prefix / "bin/llvm-nm", "-Dj", "--defined-only", *flags, library).stdout.splitlines()


def test_libamdhip64_exports_every_function_of_amds_under_its_version(torch_prefix):
    ours, amds = (
        {
            symbol
            for symbol in exports(torch_prefix, torch_prefix / path)
            if not symbol.startswith(("hip_", "gfxforge_", "GFXFORGE_"))
        }
        for path in ("lib/libamdhip64.so.7", "rocm/lib/libamdhip64.so")
    )
    assert {"hipLaunchKernel@@hip_4.2", "hipGetDevicePropertiesR0600@@hip_6.0", "hipMemcpy_spt@@hip_5.2"} < ours == amds


def marked_functions(folder):
    """What the headers there mark for export, read without the compiler that the libraries' own list comes from."""
    text = "".join(header.read_text() for header in folder.glob("*.h"))
    text = re.sub(r"/\*.*?\*/|//[^\n]*|#if[^\n]*USE_CUDSS.*?#endif|#[^\n]*", "", text, flags=re.DOTALL)
    mark = r"(?:C10|TORCH)_(?:(?:CUDA|HIP)_\w*)?API"
    return set(re.findall(rf"{mark}\s(?![^(]*inline)[^;{{(]*?(\w+)\s*\([^{{;]*;", text))


def torch_exports(prefix, library):
    (path,) = {found.resolve() for found in prefix.glob(f"lib/python3*/site-packages/torch/lib/{library}")}
    symbols = exports(prefix, path, "--demangle")
    return [re.split(r"[(\[]", symbol)[0].split("::") for symbol in symbols]


@pytest.mark.parametrize(("library", "folder"), [("libc10_hip.so", "c10/hip"), ("libtorch_hip.so", "ATen/hip")])
def test_the_pytorch_libraries_export_all_that_its_headers_mark_for_export(torch_prefix, library, folder):
    functions = marked_functions(torch_prefix / "rocm/include" / folder)
    assert len(functions) > 30
    assert functions - {name for *_, name in torch_exports(torch_prefix, library)} == set()


def test_they_export_nothing_of_their_own(torch_prefix):
    for library in ("libc10_hip.so", "libtorch_hip.so"):
        for scope, *_ in torch_exports(torch_prefix, library):
            assert re.fullmatch(r"(.* )?(c10|at|torch|std)|(aoti_)?torch_\w+|(hip|rocblas)\w+", scope)
