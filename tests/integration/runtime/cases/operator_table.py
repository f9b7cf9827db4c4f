"""Prints gfxforge_emulator/operator_types.txt from PyTorch's operator database.

Run it in the emulator with PYTORCH_TEST_WITH_ROCM=1, under which the database gives each operator's types on ROCm.
"""

import warnings
from collections import defaultdict

import torch
from operator_survey import TYPES, samples
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode

HEADER = """\
# Generated from PyTorch's operator database by tests/integration/runtime/cases/operator_table.py.
# operator | the types that only the CPU takes | only a ROCm GPU | neither"""
INTEGERS = {"uint8", "int8", "int16", "int32", "int64"}
# They move or make data, around the operator that a sample is about.
PLUMBING = {
    "_to_copy",
    "_unsafe_view",
    "_local_scalar_dense",
    "clone",
    "copy_",
    "fill_",
    "zero_",
    "_linalg_check_errors",
}


class Trace(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = set()

    def __torch_dispatch__(self, operator, types, values=(), options=None):
        name = operator._schema.name.removeprefix("aten::")
        places = any(argument.name == "device" for argument in operator._schema.arguments)
        if not (operator.is_view or places or torch.Tag.inplace_view in operator.tags or name in PLUMBING):
            self.names.add(name.removesuffix("_"))
        return operator(*values, **(options or {}))


def operator_of(info):
    """The one whose kernel decides the entry's types: its namesake, or the only one that computes anything."""
    supported = info.supported_dtypes("cpu")
    dtype = next((each for each in (torch.float32, *TYPES) if each in supported), None)
    trace = Trace()
    for sample in samples(info, dtype, "cpu", count=1) if dtype else ():
        with trace:
            info(sample.input, *sample.args, **sample.kwargs)
    if info.aten_name in trace.names:
        return info.aten_name
    # Padding the input or adding a bias works for every type.
    names = trace.names - {"constant_pad_nd", "add"} or trace.names
    return names.pop() if len(names) == 1 else None


def words(types):
    names = {str(dtype).removeprefix("torch.") for dtype in types}
    return " ".join(sorted((names - INTEGERS) | {"integers"} if names >= INTEGERS else names))


warnings.simplefilter("ignore")
on_cpu, on_gpu = defaultdict(set), defaultdict(set)
for info in op_db:
    if info.supported_dtypes("cuda") and "jiterator" not in info.name and (name := operator_of(info)):
        on_cpu[name] |= info.supported_dtypes("cpu") & set(TYPES)
        on_gpu[name] |= info.supported_dtypes("cuda") & set(TYPES)
print(HEADER)
for name in sorted(on_gpu):
    cpu, gpu = on_cpu[name], on_gpu[name]
    columns = [words(cpu - gpu), words(gpu - cpu), words(set(TYPES) - cpu - gpu - {torch.complex32})]
    if any(columns):
        print(" | ".join([name, *columns]).rstrip())
