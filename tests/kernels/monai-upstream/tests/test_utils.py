"""What MONAI's tests import from a module that its sdist leaves out. Nothing here skips: a missing GPU is a failure."""

import numpy as np
import torch


def _always_run(test):
    return test


skip_if_no_cuda = skip_if_no_cpp_extension = skip_if_quick = skip_if_darwin = skip_if_windows = _always_run


def SkipIfNoModule(_name):
    return _always_run


def is_tf32_env():
    return torch.backends.cuda.matmul.allow_tf32


def assert_allclose(actual, desired, **tolerances):
    np.testing.assert_allclose(actual.detach().cpu().numpy(), desired.detach().cpu().numpy(), **tolerances)
