"""Our stand-in libraries export only what HIP's and PyTorch's own headers do."""

import re

import pytest

from support.commands import run


def exports(prefix, library, *flags):
    return run(prefix / "bin/llvm-nm", "-Dj", "--defined-only", *flags, library).stdout.splitlines()


def test_libamdhip64_exports_declared_functions_under_amds_versions(torch_prefix):
    ours, amds = (
        {
            symbol
            for symbol in exports(torch_prefix, torch_prefix / path)
            if not symbol.startswith(("hip_", "gfxforge_", "GFXFORGE_"))
        }
        for path in ("lib/libamdhip64.so.7", "rocm/lib/libamdhip64.so")
    )
    assert {"hipLaunchKernel@@hip_4.2", "hipGetDevicePropertiesR0600@@hip_6.0", "hipMemcpy_spt@@hip_5.2"} < ours <= amds
    headers = (path.read_text(errors="replace") for path in torch_prefix.glob("rocm/include/hip/**/*.h*"))
    words = {word.removeprefix("t_") for text in headers for word in re.findall(r"\w*hip[A-Z]\w+", text)}
    assert {symbol.partition("@")[0] for symbol in ours} <= words


HEADERS = {
    "libc10_hip.so": [f"c10/hip/HIP{name}.h" for name in ("CachingAllocator", "Exception", "Functions", "Stream")],
    "libtorch_hip.so": ["ATen/hip/EmptyTensor.h", "ATen/hip/HIPContextLight.h", "ATen/hip/HIPGeneratorImpl.h"],
}


@pytest.mark.parametrize("library", HEADERS)
def test_the_pytorch_libraries_export_what_its_headers_mark_for_export(torch_prefix, library):
    text = "".join((torch_prefix / "rocm/include" / header).read_text() for header in HEADERS[library])
    text = re.sub(r"/\*.*?\*/|//[^\n]*", "", text, flags=re.DOTALL)
    mark = r"(?:C10|TORCH)_(?:CUDA|HIP)_\w*API"
    classes = set(re.findall(rf"(?:class|struct) {mark} (\w+)", text))
    functions_and_variables = set(re.findall(rf"{mark}[^;{{(]*?(\w+|operator<<)\s*[(;]", text))

    (path,) = {each.resolve() for each in torch_prefix.glob(f"lib/python3*/site-packages/torch/lib/{library}")}
    symbols = exports(torch_prefix, path, "--demangle")
    assert len(symbols) > 20
    for symbol in symbols:
        *scopes, name = symbol.partition("(")[0].rpartition(" for ")[2].split("::")
        assert scopes[0] in ("c10", "at"), symbol
        assert name in functions_and_variables or {name, scopes[-1]} & classes, symbol
