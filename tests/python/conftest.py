import collections
import importlib
import os

import pytest
from hypothesis import HealthCheck, settings

import pixfuse as pf

os.environ.setdefault("PIXFUSE_KERNELS", "tuned")  # Or most tests would only run stand-ins.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("PIXFUSE_TEST_EXAMPLES", 20)),
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def skip_or_fail(reason):
    if os.environ.get("PIXFUSE_DEVICE", "").startswith("cuda"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture
def gpu():
    if len(pf.devices()) < 2:
        skip_or_fail("there is no usable GPU")
    return pf.devices()[1]


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Runs the test inside a stream of each back end."""
    name = "cpu" if request.param == "cpu" else request.getfixturevalue("gpu")
    with pf.Stream(name) as stream:
        yield name
    stream.synchronize()


def optional_library(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        if name in os.environ.get("PIXFUSE_TEST_NEEDS", "").split(","):
            raise
        skip_or_fail(f"{name} is not installed")


@pytest.fixture
def torch(gpu):
    return optional_library("torch")


@pytest.fixture
def cupy(gpu):
    return optional_library("cupy")


@pytest.fixture
def any_torch():
    """PyTorch, with or without a GPU."""
    return optional_library("torch")


@pytest.fixture
def tensor_of(any_torch, device):
    """Makes a tensor in memory of its own, on the test's device."""
    return lambda values: any_torch.tensor(values, device=device)


def pytest_terminal_summary(terminalreporter):
    reasons = collections.Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    for reason, count in reasons.items():
        terminalreporter.write_line(f"{count} tests. {reason}")
