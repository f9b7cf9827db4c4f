"""Cuts rocBLAS's 887 MB of test cases down to a sample, as its test program takes minutes to read them all."""

import hashlib
import re
import struct
from collections import defaultdict
from pathlib import Path

from sample import Cases, draw

from gfxforge.core.files import replacing

HEADER_BYTES = 592
# Of rocBLAS 7.2's `Arguments`: the function, the category, M, N, K and the batch count.
RECORD = struct.Struct("<64s64x64s152x3q64xq136x")


def cut(folder: Path, cases: Cases, seed: int) -> Path:
    """A data file of "quick" cases that are small, and not empty."""
    name = hashlib.sha256(f"{seed} {cases.model_dump_json()}".encode()).hexdigest()[:12]
    target = folder / f"{name}.data"
    if target.exists():
        return target
    by_function = defaultdict(set)
    with (folder / cases.file).open("rb") as file:
        header = file.read(HEADER_BYTES)
        while record := file.read(RECORD.size):
            function, category, *sizes, batches = RECORD.unpack(record)
            if category.startswith(b"quick\0") and batches > 0 and all(0 < size <= cases.largest for size in sizes):
                by_function[function.rstrip(b"\0").decode()].add(record)
    chosen = [header]
    for function, records in sorted(by_function.items()):
        count = next((count for pattern, count in cases.functions.items() if re.fullmatch(pattern, function)), 0)
        chosen += draw(records, count, seed)
    with replacing(target) as partial:
        partial.write_bytes(b"".join(chosen))
    return target
