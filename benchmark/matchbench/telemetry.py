"""Keeps libraries from reporting their use."""

import os
import sys


def turn_telemetry_off() -> None:
    """ONNX Runtime, OpenVINO and NNCF would report as soon as they are imported."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
