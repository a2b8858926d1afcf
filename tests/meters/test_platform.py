"""The platform record, the conditions of a run, and what doctor makes of them."""

import getpass
import socket
import subprocess
import sys

import pytest

from matchbench.checks.doctor import diagnose
from matchbench.errors import UserError
from matchbench.meters import builds, cpu, cuda
from matchbench.meters.hardware import DisturbanceWatch, Hardware
from matchbench.meters.platform import detect_platform
from meters.jobs import write_tree

ORIN_NANO = {
    "proc/device-tree/model": "NVIDIA Jetson Orin Nano Engineering Reference Developer Kit Super\0",
    "proc/device-tree/compatible": "nvidia,p3768-0000+p3767-0005\0nvidia,tegra234\0",
    "proc/cpuinfo": "model name\t: ARMv8 Processor rev 1 (v8l)\nCPU implementer\t: 0x41\nCPU part\t: 0xd42",
    "proc/meminfo": "MemTotal:        7802712 kB",
    "etc/nv_tegra_release": "# R36 (release), REVISION: 4.3, GCID: 1, BOARD: generic",
    "etc/nvpmodel.conf": "< POWER_MODEL ID=0 NAME=15W >\n< POWER_MODEL ID=2 NAME=MAXN_SUPER >",
    "sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq": 1510400,
}


def test_a_power_mode_makes_a_platform(tmp_path):
    write_tree(tmp_path, ORIN_NANO)
    low, high = (
        detect_platform("cpu", None, write_tree(tmp_path, {"var/lib/nvpmodel/status": f"pmode:000{n}"}))[0]
        for n in (0, 2)
    )
    assert low.name.startswith("Jetson Orin Nano 8 GB CPU (15W, ") and "MAXN_SUPER" in high.name
    assert low.hardware != high.hardware and low.shared_memory
    assert (low.hardware["CPU"], low.software["Jetson Linux"]) == ("Cortex-A78AE", "36.4.3")


def test_power_modes_differ_even_where_a_container_hides_their_names(tmp_path):
    write_tree(tmp_path, ORIN_NANO)
    clock = "sys/class/devfreq/17000000.gpu/max_freq"
    low, high = (
        detect_platform("cpu", None, write_tree(tmp_path, {clock: hz}))[0] for hz in (612 * 10**6, 1020 * 10**6)
    )
    assert "CPU 1510 MHz, GPU 612 MHz" in low.name and low.identity != high.identity
    assert "Power mode" in {finding.topic for finding in diagnose(high, Hardware("cpu", tmp_path), "cpu")}


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("Intel(R) Core(TM) i7-8700K CPU @ 3.70GHz", "Intel Core i7-8700K"),
        ("13th Gen Intel(R) Core(TM) i9-13900K", "Intel Core i9-13900K"),
        ("AMD Ryzen 9 7950X 16-Core Processor", "AMD Ryzen 9 7950X"),
        ("AMD Ryzen 7 7840U w/ Radeon  780M Graphics", "AMD Ryzen 7 7840U"),
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's files")
def test_processor_names_are_short(tmp_path, model, name):
    write_tree(tmp_path, {"proc/cpuinfo": f"cpu family\t: 6\nmodel\t\t: 158\nmodel name\t: {model}"})
    assert cpu.describe(tmp_path).items() >= {"CPU": name, "CPU generation": "family 6, model 158"}.items()


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/a/b",
            "sys/fs/cgroup/a/cpu.max": "50000 100000",
            "sys/fs/cgroup/a/b/cpu.max": "max 100000",
        },
        {
            "proc/self/cgroup": "3:cpu,cpuacct:/docker/hidden",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": 50000,
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": 100000,
        },
    ],
)
def test_a_containers_quota_counts_as_its_cores(tmp_path, files):
    assert cpu.usable_cores(write_tree(tmp_path, files)) == 0.5


def test_this_machines_record_is_stable_anonymous_and_needs_no_torch():
    script = (
        "import sys; from matchbench.meters.platform import detect_platform;"
        "print(detect_platform('cpu', None)[0].identity, 'torch' in sys.modules)"
    )
    platform, device = detect_platform("cpu", None)
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [platform.identity, "False"]
    assert device == "cpu" and not {socket.gethostname(), getpass.getuser()} & set(platform.name.split())


@pytest.mark.parametrize(
    ("device", "name"), [("gpu", None), ("cuda:x", None), ("cuda:99", None), ("cpu", " "), ("cpu", "a\nb")]
)
def test_a_wrong_device_or_name_is_refused(device, name):
    with pytest.raises(UserError):
        detect_platform(device, name)


def test_a_worker_sees_only_its_own_gpu(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert cuda.only_visible("cuda:1") == {"CUDA_VISIBLE_DEVICES": "1"}
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3, GPU-abc")
    assert [cuda.only_visible(d)["CUDA_VISIBLE_DEVICES"] for d in ("cuda", "cuda:1", "cpu")] == ["3", "GPU-abc", "-1"]


@pytest.mark.parametrize(
    "change",
    [
        {"sys/devices/system/cpu/cpu0/thermal_throttle/core_throttle_count": 6},
        {"sys/class/hwmon/hwmon3/oc3_event_cnt": 1},
        {"sys/class/thermal/cooling_device0/type": "cpufreq-cpu0", "sys/class/thermal/cooling_device0/cur_state": 2},
    ],
)
def test_throttling_counts_only_from_the_start_of_a_run(tmp_path, change):
    write_tree(tmp_path, {"sys/devices/system/cpu/cpu0/thermal_throttle/core_throttle_count": 5})
    write_tree(tmp_path / "sys/class/thermal/cooling_device1", {"type": "pwm-fan", "cur_state": 3})
    watch = DisturbanceWatch(Hardware("cpu", tmp_path))
    watch.check_clocks()
    assert not watch.warnings
    write_tree(tmp_path, change)
    watch.check_clocks()
    assert "throttled" in watch.warnings.pop()


def test_doctor_finds_a_cuda_opencv_behind_a_plain_one(tmp_path, monkeypatch):
    source = "__version__ = '4.14.0'\ndef getBuildInformation(): return {!r}"
    write_tree(tmp_path, {"plain/cv2/__init__.py": source.format("")})
    write_tree(tmp_path, {"cuda/cv2/__init__.py": source.format("  NVIDIA CUDA:      YES (ver 13.2)")})
    path = list(sys.path)
    monkeypatch.setattr(sys, "path", [str(tmp_path / "plain"), str(tmp_path / "cuda"), *path])
    findings = diagnose(detect_platform("cpu", None)[0], Hardware("cpu"), "cpu")
    assert any(f"hides the CUDA build in {tmp_path / 'cuda'}" in finding.text for finding in findings)
    monkeypatch.setattr(sys, "path", [str(tmp_path / "cuda"), *path])
    assert (builds.hidden_cuda_opencv(), builds.build("cv2")) == (None, "4.14.0, with CUDA")


def test_doctor_finds_two_packages_of_opencv(tmp_path, monkeypatch):
    for name in ("opencv-contrib-python", "opencv-python"):
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 4.14\n"
        write_tree(tmp_path, {f"{name.replace('-', '_')}-4.14.dist-info/METADATA": metadata})
    monkeypatch.syspath_prepend(tmp_path)
    findings = diagnose(detect_platform("cpu", None)[0], Hardware("cpu"), "cpu")
    assert any("opencv-contrib-python are installed together" in finding.text for finding in findings)
