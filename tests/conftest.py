import compileall
import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from matchbench.telemetry import turn_telemetry_off

turn_telemetry_off()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and the runs that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure():
    """The tests start many processes, and under PYTHONDONTWRITEBYTECODE each would compile the package again."""
    for folder in ("benchmark", "site_src"):
        compileall.compile_dir(Path(__file__).parents[1] / folder, quiet=2)


def _beside_checkout(name):
    folder = Path(os.environ.get("MATCHBENCH_TEST_DATA", Path(__file__).parents[2] / "shared")) / name
    if not folder.is_dir():
        pytest.skip(f"needs reference files that the project may not redistribute, in {folder}")
    return folder


@pytest.fixture(scope="session")
def shared_data():
    return _beside_checkout("data")


@pytest.fixture(scope="session")
def shared_cases():
    return _beside_checkout("cases")


@pytest.fixture(scope="session", autouse=True)
def _own_machine_lock(tmp_path_factory):
    """Tests neither wait for a real measurement nor for each other."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MATCHBENCH_LOCK_DIR", str(tmp_path_factory.mktemp("lock")))
        yield


@pytest.fixture(autouse=True)
def _idle_machine(request, monkeypatch):
    """Other tests keep the cores busy, and a run repeats what was measured on a busy machine."""
    if "busy_cpu" not in request.node.name:
        monkeypatch.setattr("matchbench.runner.resources.findings.is_busy", lambda cores: False)
