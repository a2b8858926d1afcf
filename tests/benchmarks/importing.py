"""Times `matchbench import` on large sources, and reports its peak memory: python tests/benchmarks/importing.py"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

FRAMES = 100_000
START = 1_700_000_000
PICTURES = 50
INTRINSICS = "500,500,319.5,239.5"


def write_frames(folder: Path) -> list[str]:
    """Links to a few noise images, in which SIFT finds nothing, so the check of the poses tries all that it may."""
    folder.mkdir()
    generator, names = np.random.default_rng(0), [f"{START + index / 20:.3f}.png" for index in range(FRAMES)]
    for index, name in enumerate(names):
        if index < PICTURES:
            small = Image.fromarray(generator.integers(0, 256, (120, 160, 3), np.uint8))
            small.resize((640, 480), Image.Resampling.BICUBIC).save(folder / name)
        else:
            os.link(folder / names[index % PICTURES], folder / name)
    return names


def write_poses(path: Path, rate_hz: int, extent_m: float, speed_m_s: float) -> Path:
    """A camera that wanders over a square and looks where it is going."""
    seconds = np.arange(FRAMES // 20 * rate_hz) / rate_hz
    phase = seconds * speed_m_s / extent_m
    x, z = extent_m * np.sin(phase), extent_m * np.sin(0.618 * phase + 1)
    turns = Rotation.from_euler("y", np.arctan2(np.gradient(x), np.gradient(z))[:, None]).as_quat()
    np.savetxt(path, np.column_stack([START + seconds, x, 0 * x, z, turns]), "%.6f")
    return path


def measure(title: str, *arguments: object) -> None:
    with tempfile.TemporaryDirectory() as study:
        command = [sys.executable, "-m", "matchbench", "import", *map(str, arguments), "--study", study, "--task", "t"]
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{title}: the import failed.")
    taken = f"{time.perf_counter() - began:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU)"
    print(f"{title}: {taken}, {usage.ru_maxrss * 1024 / 1e6:.0f} MB", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        names = write_frames(root / "frames")
        camera = "--images", root / "frames", "--intrinsics", INTRINSICS
        for title, motion in {
            "a drive, poses at 20 Hz": (20, 2000, 10),
            "a room, poses at 100 Hz": (100, 3, 0.4),
        }.items():
            measure(
                f"100 pairs from {FRAMES:,} frames of {title}",
                "trajectory",
                write_poses(root / "poses.txt", *motion),
                *camera,
            )
        rows = (f"{names[index % 1000]},{names[index % 997 + 1000]},1,0,0,0,1,0,{index}\n" for index in range(100_000))
        (root / "pairs.csv").write_text("image0,image1,qw,qx,qy,qz,tx,ty,tz\n" + "".join(rows))
        measure("a list of 100,000 pairs of 1,997 images", "csv", root / "pairs.csv", *camera)


if __name__ == "__main__":
    main()
