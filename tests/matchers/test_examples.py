from pathlib import Path

import numpy as np
import pytest

from matchbench.matchers.catalogue import resolve
from matchbench.matchers.loaded import load

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def observe_shift(ready, precision, photo):
    matcher = load(ready, "cpu", precision)
    images = photo[100:196, 100:228].copy(), photo[108:204, 116:244].copy()
    points = matcher.match(*images).points
    assert np.median(points[:, :2] - points[:, 2:], axis=0).tolist() == [16, 8]
    return matcher.observe(*images)


def patch_model(gain):
    """A model for 96 x 128 images whose descriptors are the normalised pixels of 8 x 8 cells."""
    from onnx import numpy_helper, parser

    model = parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        patches (float[1, 1, 96, 128] image) => (float[192, 2] points, float[192, 64] descriptors) {
            cells = Conv <strides = [8, 8]> (image, kernels)
            flat = Flatten <axis = 2> (cells)
            rows = Transpose (flat)
            descriptors = LpNormalization (rows)
            points = Identity (centres)
        }""")
    kernels = gain * (np.eye(64) - 1 / 64).reshape(64, 1, 8, 8)
    centres = [(x + 3.5, y + 3.5) for y in range(0, 96, 8) for x in range(0, 128, 8)]
    for name, values in {"kernels": kernels, "centres": centres}.items():
        model.graph.initializer.append(numpy_helper.from_array(np.float32(values), name))
    return model.SerializeToString()


@pytest.mark.parametrize("name", ["torch_matcher.py", "onnx_matcher.py"])
def test_an_example_is_under_40_lines(name):
    assert len((EXAMPLES / name).read_text().splitlines()) < 40


@pytest.mark.parametrize(("precision", "dtype"), [("fp32", "float32"), ("mp", "float16"), ("fp16", "float16")])
def test_the_torch_example_is_audited(write, photo, precision, dtype):
    pytest.importorskip("torch")
    assert observe_shift(resolve(f"{EXAMPLES}/torch_matcher.py:Patches"), precision, photo).dtypes == (dtype,)


def test_the_onnx_example_is_declared_and_goes_stale_with_its_model(write, photo):
    pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    path = write("onnx_matcher.py", (EXAMPLES / "onnx_matcher.py").read_text())
    path.with_name("model.onnx").write_bytes(patch_model(1))
    ready = resolve(f"{path}:Exported")
    assert observe_shift(ready, "fp32", photo).dtypes is None
    path.with_name("model.onnx").write_bytes(patch_model(2))
    assert resolve(f"{path}:Exported").info.identity != ready.info.identity
