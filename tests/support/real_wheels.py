"""Third-party wheels on PyPI that AMD's own toolchain built, for Python 3.12. They are used in tests alone."""

from gfxforge.recipes.sources import from_pypi

WHEELS = {
    "torch-scatter-rocm": (
        "torch_scatter_rocm-2.1.2.post7-cp312-cp312-manylinux_2_32_x86_64.whl",
        "6d7d09c22eac2b6e5dd798cca3803595cbcfa967e41873271c923f24fbe7b718",
    ),
    "cupy-rocm-7-0": (
        "cupy_rocm_7_0-14.2.0-cp312-cp312-manylinux2014_x86_64.whl",
        "4912fcd48491adc332ebc7ed6f1d7487545ee2b9cf6fcc906b7827dbe182fe7f",
    ),
    "onnxruntime-rocm": (
        "onnxruntime_rocm-1.22.2.post3-cp312-cp312-manylinux_2_34_x86_64.whl",
        "ccd3b2dba26fe73687f3a29d10fcc154c73b23d5b9ecc938b8c045471743fe52",
    ),
    "onnxruntime-migraphx": (
        "onnxruntime_migraphx-1.27.1-cp312-cp312-manylinux_2_34_x86_64.whl",
        "089c992442b6bff9f7786173ce6a31db111b104ae66be34d5467593951d905a4",
    ),
}


def real_wheel(name):
    return from_pypi(name, *WHEELS[name])
