import pytest
import torch


@pytest.fixture(autouse=True)
def same_inputs_every_run():
    torch.manual_seed(0)
