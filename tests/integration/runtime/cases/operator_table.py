"""Prints gfxforge_emulator/operator_types.txt from PyTorch's operator database.

Run it in the emulator with PYTORCH_TEST_WITH_ROCM=1, under which the database gives each operator's types on ROCm.
"""

import warnings
from collections import defaultdict
from contextlib import suppress

import torch
from operator_survey import TYPES, samples, tensors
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


def row_of(operator, values, options):
    """An operator that is told how to reduce has a row for each way, beside its own."""
    given = dict(zip((argument.name for argument in operator._schema.arguments), values, strict=False)) | options
    name, way = operator._schema.name.removeprefix("aten::").removesuffix("_"), given.get("reduce")
    return f"{name}.{way}" if isinstance(way, str) else name


class Trace(TorchDispatchMode):
    """The operators that an entry's samples call on the CPU, and those that refuse the samples' type."""

    def __init__(self, info, dtype, count):
        super().__init__()
        self.dtype, self.names, self.refusing = dtype, set(), set()
        with suppress(Exception):  # some make no samples of a type that they do not list
            for sample in samples(info, dtype, "cpu", count):
                with suppress(Exception), self:
                    info(sample.input, *sample.args, **sample.kwargs)

    def __torch_dispatch__(self, operator, types, values=(), options=None):
        name = row_of(operator, values, options or {})
        places = any(argument.name == "device" for argument in operator._schema.arguments)
        plumbing = operator._schema.name.removeprefix("aten::") in PLUMBING
        if operator.is_view or places or torch.Tag.inplace_view in operator.tags or plumbing:
            return operator(*values, **(options or {}))
        self.names.add(name)
        try:
            return operator(*values, **(options or {}))
        except NotImplementedError as error:
            if "not implemented for" in str(error) and self.dtype in {tensor.dtype for tensor in tensors(values)}:
                self.refusing.add(name)
            raise


def operators_of(info):
    supported = info.supported_dtypes("cpu")
    dtype = next((each for each in (torch.float32, *TYPES) if each in supported), None)
    return Trace(info, dtype, count=1).names if dtype else set()


def deciding(info, names):
    """The one whose kernel decides the entry's types: its namesake, or the only one that computes anything."""
    if info.aten_name in names:
        return info.aten_name
    # Padding the input or adding a bias works for every type.
    names = names - {"constant_pad_nd", "add"} or names
    return next(iter(names)) if len(names) == 1 else None


def words(types):
    names = {str(dtype).removeprefix("torch.") for dtype in types}
    return " ".join(sorted((names - INTEGERS) | {"integers"} if names >= INTEGERS else names))


warnings.simplefilter("ignore")
on_cpu, on_gpu, on_neither, needed_by_gpu = (defaultdict(set) for _ in range(4))
of_cpu_entries, of_gpu_entries = set(), set()
for info in op_db:
    if "jiterator" in info.name:
        continue
    cpu, gpu = (info.supported_dtypes(device) & set(TYPES) for device in ("cpu", "cuda"))
    names = operators_of(info)
    if not info.supported_dtypes("cuda"):
        of_cpu_entries |= set().union(*(Trace(info, dtype, count=30).names for dtype in cpu))
        continue
    of_gpu_entries |= names
    row = deciding(info, names)
    for name in {row, row.partition(".")[0]} if row else ():
        on_cpu[name] |= cpu
        on_gpu[name] |= gpu
        on_neither[name] |= set(TYPES) - {torch.complex32}
    # An entry of several operators says most of the one at which the CPU stops.
    for dtype in set(TYPES) - cpu:
        for name in Trace(info, dtype, count=3).refusing:
            (needed_by_gpu if dtype in gpu else on_neither)[name].add(dtype)
for name in of_cpu_entries - of_gpu_entries:
    on_cpu[name] = set(TYPES)

print(HEADER)
for name in sorted({*on_cpu, *on_neither}):
    cpu, gpu = on_cpu[name], on_gpu[name]
    # A kernel is made for all the integers or for none, and some entries list only the widest.
    if torch.int64 in cpu and not (gpu & {torch.int64, torch.int32}):
        cpu |= {getattr(torch, integer) for integer in INTEGERS}
    columns = [words(cpu - gpu), words(gpu - cpu), words(on_neither[name] - cpu - gpu - needed_by_gpu[name])]
    if any(columns):
        print(" | ".join([name, *columns]).rstrip())
