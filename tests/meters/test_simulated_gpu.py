"""The GPU paths, end to end, against simulated_gpu.c."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
HERE = Path(__file__).parent
MEASURE = """
import pathlib, sys
from matchbench.runner.resources import measure
from meters.jobs import make_job
(outcome,) = measure(make_job(pathlib.Path(), *sys.argv[1:], device="cuda"))
assert outcome.status == "ok", outcome
print(f'[{outcome.measurement.model_dump_json()}, "{outcome.observed.device}"]')
"""
# Hides torch and pycolmap, whose real builds cannot run on a simulation.
HIDE = """
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *more: None if name in ("torch", "pycolmap") else find(name, *more)
"""


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("needs Linux and a C compiler")
    folder = tmp_path_factory.mktemp("gpu")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", folder / "libcuda.so.1", HERE / "simulated_gpu.c"], check=True)
    (folder / "libnvidia-ml.so.1").symlink_to("libcuda.so.1")
    (folder / "nvidia/simulated/lib").mkdir(parents=True)
    (folder / "nvidia/simulated/lib/libcupti.so.13").symlink_to(folder / "libcuda.so.1")
    (folder / "sitecustomize.py").write_text(HIDE)
    return folder


@pytest.fixture
def python(libraries, tmp_path):
    def run(script, *arguments, fault=""):
        path = os.pathsep.join(map(str, [libraries, HERE.parent, *sys.path]))
        variables = os.environ | {"LD_LIBRARY_PATH": str(libraries), "PYTHONPATH": path, "SIMULATED_FAULT": fault}
        variables |= {"COLUMNS": "200", "CUDA_VISIBLE_DEVICES": "0"}
        command = [sys.executable, "-c", script, *arguments]
        return subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def measured(python):
    def run(probe, protocol="quick", fault=""):
        done = python(MEASURE, probe, protocol, fault=fault)
        assert done.returncode == 0, done.stderr
        measurement, device = json.loads(done.stdout)
        return measurement["figures"] | {"pairs": measurement["pairs"], "device": device}

    return run


def test_a_matcher_without_torch_is_timed_weighed_and_metered(measured):
    row = measured("OnGpu", "brief")
    assert row["runtime_ms"] >= 20  # of queued work, which the call itself does not wait for
    assert (row["device"], row["memory_scope"], row["memory_gib"]) == ("cuda", "gpu", 0.75)
    assert row["host_memory_gib"] > 0 and row["total_memory_gib"] is None and row["torch_memory_gib"] is None
    windows = [pair["energy"] for pair in row["pairs"]]
    assert all(window["duration_s"] >= 0.2 and window["calls"] >= 5 for window in windows)
    assert all(set(window["values"]) == {100} for window in windows)  # the instantaneous power, not the average
    call_s = sorted(window["duration_s"] / window["calls"] for window in windows)
    assert row["energy_j"] == pytest.approx(100 * (call_s[1] + call_s[2]) / 2)
    assert row["energy_scope"] == "GPU board"
    assert "GPU" not in row["warnings"].replace("GPU's energy counter", "")


def test_a_tasks_memory_does_not_include_the_cache_of_a_larger_task(python):
    script = MEASURE.partition("(outcome,)")[0] + (
        "job = make_job(pathlib.Path(), 'CachesLikeTorch', 'brief', tasks=2, device='cuda')\n"
        "print([outcome.measurement.figures.memory_gib for outcome in measure(job)])"
    )
    assert python(script).stdout == "[0.75, 0.375]\n"


def test_disturbances_are_recorded_and_shared_memory_is_totalled(measured):
    row = measured("OnGpu", "brief", fault="hot neighbour counter integrated")
    for warning in ("throttled by heat", "Other processes were using the GPU", "energy counter"):
        assert warning in row["warnings"]
    assert row["disturbed"]
    assert row["total_memory_gib"] == pytest.approx(row["host_memory_gib"] + 0.75)


@pytest.mark.parametrize(("fault", "reason"), [("rights", "PRIVILEGES"), ("drop", "dropped 3"), ("crash", "CUPTI")])
def test_no_other_number_stands_in_for_cupti(measured, fault, reason):
    row = measured("OnGpu", fault=fault)
    assert row["memory_gib"] is None and reason in row["memory_reason"]
    assert row["runtime_ms"] >= 20 and row["host_memory_gib"] > 0


def test_averaged_power_is_never_used(python):
    script = (
        "from matchbench.meters.platform import detect_platform as d; print(d(None, None)[0].sensors['GPU energy'])"
    )
    assert python(script, fault="averaged").stdout.startswith("not measured")


def test_a_matcher_on_the_cpu_of_a_gpu_machine_gets_the_cpus_figures(measured):
    row = measured("Idle", "brief")
    assert (row["device"], row["memory_scope"], row["memory_gib"]) == ("cpu", "host", row["host_memory_gib"])
    assert row["energy_scope"] != "GPU board"


@pytest.mark.parametrize("probe", ["FallsBackToCpu", "ClaimsCpu"])
def test_a_matcher_whose_device_is_in_doubt_wins_no_limit(measured, probe):
    row = measured(probe, "brief", fault="static")
    assert row["memory_gib"] is None and row["energy_j"] is None
    assert row["memory_reason"] and row["memory_reason"] == row["energy_reason"]


def test_doctor_names_the_gpu_and_the_remedy(python):
    shown = python("from matchbench.cli.doctor import doctor; doctor()", fault="rights").stdout
    for text in ("Platform: Simulated + ", "595.1", "16 GiB", "PRIVILEGES", "Run as root", "nvidia-smi -pm 1"):
        assert text in shown


def test_check_gpu_passes_what_is_right_and_gives_both_energies_where_they_differ(python, tmp_path):
    script = """
from matchbench.checks import gpu as gpu_check
from matchbench.cli.check_gpu import check_gpu
gpu_check.STEPS = gpu_check.STEPS.model_copy(update={"energy_min_s": 0.6})
check_gpu()"""
    done = python(script, fault="counter")
    for line in ("passed   Allocation outside torch: CUPTI saw 512.0", "passed   Synch", "passed   Out of memory"):
        assert line in done.stdout
    integrated, counted = re.search(
        r"warning  Energy: ([\d.]+) J .* and ([\d.]+) J by the counter", done.stdout
    ).groups()
    assert float(counted) == pytest.approx(2 * float(integrated), rel=0.1) and done.returncode == 0
    assert (tmp_path / "gpu-check/cupti-driver.bin").stat().st_size == 256
    failing = python(script, fault="drop")
    assert "FAILED   Allocation outside torch" in failing.stdout and failing.returncode
