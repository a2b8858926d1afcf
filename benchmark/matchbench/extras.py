"""What to install for an optional feature, in a command that works wherever matchbench itself came from."""

import shlex

# As in pyproject.toml. The libraries are named, since a package index may hold another project called matchbench.
EXTRAS = {
    "learned": ("torch>=2.6", "kornia>=0.10", "safetensors", "onnxscript>=0.5"),
    "onnx": ("onnxruntime>=1.25",),
    "openvino": ("openvino>=2026.0", "nncf>=3"),
    "colmap": ("pycolmap>=4",),
    "robot": ("rosbags>=0.11.9", "av>=14.1"),
}


def install_advice(name: str) -> str:
    return f"the {name} extra (pip install {shlex.join(EXTRAS[name])})"
