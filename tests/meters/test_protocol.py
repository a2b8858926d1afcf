"""The resource protocol on a CPU, with matchers whose costs are known."""

import math
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from statistics import median

import numpy as np
import pytest

from matchbench.meters import cpu, rapl
from matchbench.meters.energy import PowerSensor
from matchbench.meters.errors import Unmeasurable
from matchbench.runner.resources import expected_seconds, measure
from matchbench.runner.resources.supervisor import worker_environment
from meters.jobs import make_job

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's counters")


@pytest.fixture(autouse=True)
def _no_sensor(monkeypatch):
    def absent(root):
        raise Unmeasurable("No sensor.")

    monkeypatch.setattr(rapl, "sensor", absent)


@pytest.fixture
def diary(tmp_path, monkeypatch):
    """What each process wrote, in the order of the processes."""
    monkeypatch.setenv("PROBE_DIARY", str(tmp_path / "diary"))

    def entries():
        by_process = defaultdict(list)
        for line in (tmp_path / "diary").read_text().splitlines():
            process, value = line.split()
            by_process[process].append(float(value))
        return list(by_process.values())

    return entries


def test_call_counts_and_order_are_the_protocols(tmp_path, diary):
    outcomes = measure(make_job(tmp_path, "Diarist", "brief", tasks=4))
    pairs = [10 * task + pair for task in range(4) for pair in range(4)]
    warm_up = [0] * 10 + pairs * 2
    runtime, memory = diary()
    assert runtime == warm_up + [pair for pair in pairs for _ in range(3)]
    assert memory[:58] == warm_up + pairs
    assert [outcome.task for outcome in outcomes] == ["task0", "task1", "task2", "task3"]
    for outcome in outcomes:
        figures = outcome.measurement.figures
        assert (outcome.status, figures.valid_pairs, outcome.measurement.procedure.warmup_calls) == ("ok", 4, 42)
        assert (figures.energy_j, figures.energy_scope, figures.energy_reason) == (None, None, "No sensor.")
        assert figures.runtime_ms < 100  # prepare, which sleeps for 300 ms, is outside the interval


def test_a_sleeper_of_50_ms_measures_50_ms(tmp_path, diary):
    (outcome,) = measure(make_job(tmp_path, "Sleeper", "brief"))
    slept_ms = median(np.median(np.reshape(diary()[0][-12:], (4, 3)), axis=1))
    assert outcome.measurement.figures.runtime_ms >= 50
    assert outcome.measurement.figures.runtime_ms == pytest.approx(slept_ms, abs=2)


@linux
def test_500_mib_a_call_shows_within_5_percent(tmp_path):
    fasting, feasting = (outcome.measurement.figures for outcome in measure(make_job(tmp_path, "Glutton", tasks=2)))
    assert (feasting.memory_gib - fasting.memory_gib) * 1024 == pytest.approx(500, rel=0.05)
    assert (feasting.memory_scope, feasting.host_memory_gib) == ("host", feasting.memory_gib)


@linux
def test_memory_that_cannot_be_seen_is_empty(tmp_path):
    figures = measure(make_job(tmp_path, "Delegating"))[0].measurement.figures
    assert figures.memory_gib is None and "starts a process" in figures.memory_reason


def test_a_task_that_fails_costs_only_its_own_row(tmp_path):
    outcomes = measure(make_job(tmp_path, "Fragile", tasks=4))
    assert [outcome.status for outcome in outcomes] == ["ok", "oom", "failed", "ok"]
    assert [outcome.measurement.figures.valid_pairs for outcome in outcomes] == [4, 0, 0, 4]
    assert outcomes[1].measurement.figures.runtime_ms is None


def test_a_model_that_does_not_fit_costs_every_task(tmp_path):
    assert [outcome.status for outcome in measure(make_job(tmp_path, "Unloadable", tasks=2))] == ["oom", "oom"]


def test_a_hang_is_a_failed_row(tmp_path):
    (outcome,) = measure(make_job(tmp_path, "Hanging", timeout_s=1))
    assert outcome.status == "failed" and "No answer" in outcome.reason


def test_max_ms_skips_only_the_tasks_that_are_far_slower(tmp_path):
    slow, quick = measure(make_job(tmp_path, "SlowOnFirstTask", tasks=2, max_ms=30))
    assert (slow.status, slow.measurement.figures.runtime_ms, quick.status) == ("not_measured", None, "ok")
    assert slow.measurement.first_call_ms >= 150 and "30 ms" in slow.reason


def test_max_ms_forgives_a_cold_start(tmp_path):
    assert measure(make_job(tmp_path, "SlowToStart", max_ms=30))[0].status == "ok"


def test_a_sensor_that_breaks_leaves_energy_empty(tmp_path, monkeypatch):
    readings = iter([10.0] * 5)
    monkeypatch.setattr(rapl, "sensor", lambda root: PowerSensor("CPU package", "RAPL", "W", lambda: next(readings)))
    figures = measure(make_job(tmp_path, "Idle", "brief"))[0].measurement.figures
    assert figures.energy_j is None and "failed" in figures.energy_reason and figures.runtime_ms > 0


def test_the_estimate_of_duration_counts_the_protocols_waits():
    without = expected_seconds("full", 4, 0, energy=False)
    assert expected_seconds("full", 4, 0, energy=True) - without == pytest.approx(16 * 6)
    assert expected_seconds("full", 4, 1, energy=False) - without == pytest.approx(42 + 48 + 24 + 42 + 16, abs=4)
    assert expected_seconds("quick", 4, 1, energy=True) == expected_seconds("quick", 4, 1, energy=False)


def test_thread_variables_are_the_users_unless_dask_set_them(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("MKL_NUM_THREADS", "3")
    assert "OMP_NUM_THREADS" not in worker_environment("cpu")
    monkeypatch.setattr(distributed, "get_worker", object)
    assert worker_environment("cpu")["OMP_NUM_THREADS"] is None
    assert "MKL_NUM_THREADS" not in worker_environment("cpu")


@pytest.mark.skipif(cpu.usable_cores() < 2, reason="needs two cores")
def test_a_users_thread_limit_is_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENCV_FOR_THREADS_NUM", "1")
    figures = measure(make_job(tmp_path, "Idle"))[0].measurement.figures
    assert figures.threads == 1


@linux
@pytest.mark.skipif(cpu.usable_cores() < len(cpu.allowed_cores()), reason="a quota keeps us from loading the cores")
def test_a_busy_cpu_and_a_wide_spread_are_recorded(tmp_path):
    with ExitStack() as stack:
        for _ in range(math.ceil(len(cpu.allowed_cores()) / 4)):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        warnings = measure(make_job(tmp_path, "Erratic", "brief"))[0].measurement.figures.warnings
    assert "The CPU was busy" in warnings and "spread widely" in warnings
