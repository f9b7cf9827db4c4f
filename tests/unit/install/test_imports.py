import pytest

from gfxforge.install.imports import _modules


@pytest.mark.parametrize(
    ("name", "files", "modules"),
    [
        ("pyyaml", ["_yaml/__init__.py", "yaml/__init__.py", "yaml/cyaml.py"], ["yaml"]),
        ("pytorch", ["functorch/__init__.py", "torch/__init__.py", "torchgen/__init__.py"], ["torch"]),
        ("six", ["six.py", "tests/__init__.py"], ["six"]),
        ("protobuf", ["google/protobuf/__init__.py", "google/_upb/_message.abi3.so"], ["google.protobuf"]),
        ("rocm-libraries", ["rocm/lib/libamdhip64.so"], []),
        ("types-requests", ["requests-stubs/__init__.pyi"], []),
    ],
)
def test_the_module_to_import_is_told_from_a_packages_files(name, files, modules):
    assert _modules(name, [f"lib/python3.12/site-packages/{file}" for file in files]) == modules
