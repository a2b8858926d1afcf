"""Every torch adapter in every precision, under torch's CUDA rules but without a GPU."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def test_the_adapters_run_on_simulated_cuda():
    torch = pytest.importorskip("torch")
    pytest.importorskip("kornia", minversion="0.10")
    if torch.version.cuda or sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("needs Linux, g++ and a CPU build of torch; on a GPU, set MATCHBENCH_TEST_DEVICE=cuda")
    # DKM, RoMa and MASt3R lie in vismatch, which cannot be installed beside our kornia.
    vendored = os.environ.get("MATCHBENCH_TEST_VISMATCH")
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), vendored]))}
    command = [sys.executable, "-m", "pytest", "-qrp", "-p", "matchers.simulated_cuda", HERE / "on_simulated_cuda.py"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr
    assert "[eloftr]" in done.stdout and (not vendored or "[dkm]" in done.stdout)
