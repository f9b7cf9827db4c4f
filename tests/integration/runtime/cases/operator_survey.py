"""What the `cuda` device does with the samples of PyTorch's operator database, on a GPU or in the emulator.

Usage: operator_survey.py OUTPUT [SHARD SHARDS]. Prints nothing. It needs the package expecttest.
"""

import itertools
import json
import re
import sys
import warnings
from pathlib import Path

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves

TYPES = (
    *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex32, torch.complex64, torch.complex128),
)


def samples(info, dtype, device="cuda", count=3, **options):
    """The first few that have something to compute."""
    given = info.sample_inputs(device, dtype, **options)
    whole = (s for s in itertools.islice(given, 60) if all(t.numel() > 1 for t in tensors([s.input])))
    return list(itertools.islice(whole, count))


def tensors(value):
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def outcome(info, dtype):
    """ "runs", "refused", "some" if it depends on the sample, "unsupported", or None if there is no sample."""
    seen = set()
    try:
        chosen = samples(info, dtype)
    except Exception:
        return None
    for sample in chosen:
        try:
            info(sample.input, *sample.args, **sample.kwargs)
            seen.add("runs")
        except Exception as error:
            if "gfxforge emulator: unsupported" in str(error):
                return "unsupported"
            seen.add("refused")
    return "some" if len(seen) > 1 else next(iter(seen), None)


def alerts(info):
    """The kernels that deterministic mode complains of, forward or backward."""
    dtype = torch.float32 if torch.float32 in info.supported_dtypes("cuda") else torch.int64
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.use_deterministic_algorithms(True, warn_only=True)
        try:
            for sample in samples(
                info, dtype, count=30, requires_grad=info.supports_autograd and dtype.is_floating_point
            ):
                results = tensors(info(sample.input, *sample.args, **sample.kwargs))
                if differentiable := [result.abs().sum() for result in results if result.requires_grad]:
                    sum(differentiable).backward()
        except Exception:
            pass
        finally:
            torch.use_deterministic_algorithms(False)
    found = (re.match(r"(.*) does not have a deterministic implementation", str(each.message)) for each in caught)
    return sorted({match[1] for match in found if match})


if __name__ == "__main__":
    shard, shards = map(int, sys.argv[2:] or (0, 1))
    warnings.simplefilter("ignore")
    with Path(sys.argv[1]).open("w") as output:
        for info in op_db[shard::shards]:
            types = {str(dtype).removeprefix("torch."): outcome(info, dtype) for dtype in TYPES}
            print(json.dumps({"name": info.full_name, "types": types, "alerts": alerts(info)}), file=output, flush=True)
