"""Prints each operator and type in which the CPU and ROCm differ, by PyTorch's database, and the emulator is not ROCm.

Run it in the emulator with PYTORCH_TEST_WITH_ROCM=1.
"""

import warnings

from operator_survey import TYPES, outcome
from torch.testing._internal.common_methods_invocations import op_db

warnings.simplefilter("ignore")
total = 0
for info in op_db:
    cpu, gpu = info.supported_dtypes("cpu"), info.supported_dtypes("cuda")
    for dtype in TYPES if cpu and gpu else ():
        if (dtype in cpu) != (dtype in gpu) and (seen := outcome(info, dtype)):
            total += 1
            if (seen == "runs") != (dtype in gpu):
                print(info.full_name, dtype, seen)
print(total, "compared")
