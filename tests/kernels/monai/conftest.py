import pytest
import torch

pytest.register_assert_rewrite("comparing")


@pytest.fixture(autouse=True)
def same_inputs_every_run():
    torch.default_generator.manual_seed(0)
