"""Integration of power traces, and the readers of RAPL and of Jetson's rails."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchbench.meters import jetson, rapl
from matchbench.meters.energy import PowerSensor, Sampler, integrate
from matchbench.meters.errors import Unmeasurable
from meters.jobs import write_tree

TRACES = {  # power, and its integral
    "constant": (lambda t: 0 * t + 80, lambda t: 80 * t),
    "ramp": (lambda t: 20 + 30 * t, lambda t: 20 * t + 15 * t**2),
    "wave": (lambda t: 100 + 40 * np.sin(3 * t), lambda t: 100 * t - 40 / 3 * np.cos(3 * t)),
    "warming": (lambda t: 250 - 200 * np.exp(-t), lambda t: 250 * t + 200 * np.exp(-t)),
}
BOARDS = {
    "Orin Nano": {"1-0040": ("VDD_IN", "VDD_CPU_GPU_CV", "VDD_SOC")},
    "AGX Orin": {"1-0040": ("VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"), "1-0041": ("NC", "VDDQ_VDD2_1V8AO", "NC")},
    "Thor": {"2-0040": ("VDD_GPU", "VDD_CPU_SOC_MSS", "VIN_SYS_5V0")},
}


@pytest.mark.parametrize("trace", TRACES)
@given(seed=st.integers(0, 1000), start=st.floats(0.2, 1.5))
def test_known_traces_integrate_within_half_a_percent(trace, seed, start):
    power, energy = TRACES[trace]
    times = np.cumsum(np.random.default_rng(seed).uniform(0.05, 0.15, 160))
    expected = pytest.approx(energy(start + 6) - energy(start), rel=0.005)
    assert integrate(times, power(times), "W", start, start + 6) == expected
    assert integrate(times, energy(times), "J", start, start + 6) == expected


@pytest.mark.parametrize(
    ("times", "watts", "reason"),
    [([0.5, 1, 2], 5, "do not cover"), ([0, 0.1, 2], 5, "unread for 1.9 s"), ([0, 1, 2], 0, "reads nothing")],
)
def test_a_poor_trace_gives_no_figure(times, watts, reason):
    sampler = Sampler(PowerSensor("rail", "test", "W", lambda: watts), 1)
    sampler.stop()
    sampler.times_s, sampler.values = times, [watts] * 3
    with pytest.raises(Unmeasurable, match=reason):
        sampler.window(0, 0.05, 1.9, calls=5)


def write_zones(root, zones):
    for zone, (name, energy_uj) in zones.items():
        write_tree(
            root / "sys/class/powercap" / zone, {"name": name, "energy_uj": energy_uj, "max_energy_range_uj": 10**8}
        )


def test_rapl_sums_the_packages_alone_and_survives_wrapping(tmp_path):
    others = {
        "intel-rapl:0:0": "core",
        "intel-rapl:0:1": "dram",
        "intel-rapl:2": "psys",
        "intel-rapl-mmio:0": "package-0",
    }
    write_zones(tmp_path, {"intel-rapl:0": ("package-0", 99 * 10**6), "intel-rapl:1": ("package-1", 0)})
    write_zones(tmp_path, {zone: (name, 0) for zone, name in others.items()})
    sensor = rapl.sensor(tmp_path)
    write_zones(tmp_path, {"intel-rapl:0": ("package-0", 2 * 10**6), "intel-rapl:1": ("package-1", 4 * 10**6)})
    write_zones(tmp_path, {zone: (name, 10**7) for zone, name in others.items()})
    assert (sensor.read(), sensor.read(), sensor.unit, sensor.domain) == (7, 7, "J", "2 CPU packages")


def test_rapl_says_why_it_cannot_be_read(tmp_path, monkeypatch):
    with pytest.raises(Unmeasurable, match="no energy counter"):
        rapl.sensor(tmp_path)
    write_zones(tmp_path, {"intel-rapl:0": ("package-0", 0)})
    read_text = Path.read_text

    def guarded(path, **options):  # root, who may run the tests, ignores a file's mode
        if path.name == "energy_uj":
            raise PermissionError
        return read_text(path, **options)

    monkeypatch.setattr(Path, "read_text", guarded)
    with pytest.raises(Unmeasurable, match="Only root") as caught:
        rapl.sensor(tmp_path)
    assert "chmod" in caught.value.remedy


@pytest.mark.parametrize(
    ("board", "device", "rail", "watts"),
    [
        ("Orin Nano", "cuda", "VDD_CPU_GPU_CV", 4),
        ("Orin Nano", "cpu", "VDD_CPU_GPU_CV", 4),
        ("AGX Orin", "cuda", "VDD_GPU_SOC", 2),
        ("AGX Orin", "cpu", "VDD_CPU_CV", 4),
        ("Thor", "cuda", "VDD_GPU", 2),
        ("Thor", "cpu", "VDD_CPU_SOC_MSS", 4),
    ],
)
def test_jetson_rails_are_found_by_label(tmp_path, board, device, rail, watts):
    for number, (address, labels) in enumerate(BOARDS[board].items(), 7):
        chip = tmp_path / f"sys/bus/i2c/drivers/ina3221/{address}/hwmon/hwmon{number}"
        write_tree(chip, {"in7_label": "sum of shunt voltages", "in7_input": 9999})
        for n, label in enumerate(labels, 1):
            write_tree(chip, {f"in{n}_label": label, f"in{n}_input": 5000, f"curr{n}_input": 400 * n})
    sensor = jetson.sensor(device, tmp_path)
    assert (jetson.is_jetson(tmp_path), sensor.domain, sensor.read()) == (True, rail, watts)


def test_a_board_without_rails_has_no_sensor(tmp_path):
    with pytest.raises(Unmeasurable, match="none of the power rails"):
        jetson.sensor("cuda", tmp_path)


def test_an_h200s_power_trace_integrates_to_its_energy_counter():
    """From `check-gpu`, whose counter rose by 3094.4 J."""
    trace = json.loads(Path(__file__).with_name("h200").joinpath("power.json").read_bytes())
    assert integrate(trace["times_s"], trace["values"], "W", 0, trace["duration_s"]) == pytest.approx(3094.4, rel=0.005)
