"""What is known before a search: the values worth trying, and variants that did well on our tasks."""

from typing import Any

RESOLUTIONS = (96, 112, 128, 144, 160, 192, 224, 256, 288, 320, 384, 448, 512, 576, 640, 768, 896, 1024)
LARGE_RESOLUTIONS = (1280, 1536, 2048)  # only for images that have so many pixels
FIRST_RESOLUTIONS = (384, 192, 256, 512, 128, 768)  # in the order in which a start is tried at them
THRESHOLD_FACTORS = (0.25, 0.35, 0.5, 0.7, 1, 1.5, 2, 3)  # of an estimator's default
FIRST_ESTIMATORS = ("usac", "poselib")

# For built-in matchers, whose declared ranges are far wider than is useful.
VALUES: dict[str, tuple[float, ...]] = {
    "features": (128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096),
    "ratio": (0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 1),
    "levels": (1, 2, 3, 4, 6, 8),
    "border": (8, 12, 16, 22),
    "fast_threshold": (2, 4, 7, 12),
    "octave_layers": (1, 2, 3, 4),
    "contrast_threshold": (0.001, 0.003, 0.012, 0.02, 0.04),
    "peak_threshold": (0.001, 0.003, 0.012),
    "detection_threshold": (0, 0.02, 0.05, 0.1, 0.2),
    "nms_radius": (1, 2, 3, 4),
    "layers": (2, 3, 4, 5, 6, 7),
    "depth_confidence": (-1, 0.8, 0.9, 0.95),
    "width_confidence": (-1, 0.9, 0.95, 0.99),
    "filter_threshold": (0.02, 0.05, 0.1, 0.2, 0.35),
}

STARTS: dict[str, list[dict[str, Any]]] = {
    "orb": [
        {"features": 1024, "levels": 4, "border": 16, "fast_threshold": 7, "ratio": 0.9},
        {"features": 512, "levels": 3, "border": 12, "fast_threshold": 7, "ratio": 0.85},
    ],
    "sift": [
        {"features": 1024, "octave_layers": 3, "ratio": 0.9},
        {"features": 512, "octave_layers": 2, "ratio": 0.85},
    ],
    "xfeat": [{"features": 1024, "ratio": 0.95}],
    "aliked": [{"features": 1024, "model": "aliked-t16", "ratio": 0.95}],
    "disk": [{"features": 1024, "ratio": 0.95}],
    "xfeat-lighterglue": [{"features": 768}],
    "aliked-lightglue": [{"features": 512, "layers": 5}],
    "disk-lightglue": [{"features": 512, "layers": 5}],
}
# On each device, the back ends and precisions in the order of their usual speed. A start takes the first that runs.
ENGINES = {
    "cpu": (("openvino", "bf16"), ("openvino", "fp32"), ("onnxruntime", "fp32"), ("torch", "fp32")),
    "cuda": (("onnxruntime", "fp16"), ("torch", "mp"), ("torch", "fp32")),
}
ONLY_IF_NAMED = ("tensorrt",)  # it takes minutes to build an engine for each size of image
