"""Fixtures of the test_gpu files, which are several so that they run side by side.

A test is skipped where its framework is absent. With no GPU, those that do not need one run on the simulator.
"""

import pytest
import tlc


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        yield torch


@pytest.fixture
def cuda(torch):
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return torch.cuda


@pytest.fixture
def example(torch):
    """Loads the one kernel of an example, or skips the test if this GPU cannot run it."""

    def load(name, **defines):
        if "sm90" in name and torch.cuda.is_available() and torch.cuda.get_device_properties(0).major != 9:
            pytest.skip("needs Hopper")
        (kernel,) = tlc.load(tlc.example(name), **defines).kernels.values()
        return kernel

    return load
