import numpy as np
import pytest

from matchbench.errors import UserError
from matchbench.matchers.catalogue import resolve
from matchbench.matchers.loaded import load

torch = pytest.importorskip("torch")
IMAGE = np.zeros((20, 30, 3), np.uint8)
TEMPLATE = """
import torch
torch.backends.cuda.matmul.allow_tf32 = True
x, layer = torch.ones(4, 4), torch.nn.Linear(4, 4)
class Mine:
    precisions = ("fp32", "mp", "fp16", "native")
    def __init__(self, device, precision): ...
    def match(self, image0, image1):
        {}
        return [], []
"""
AUTOCAST = "with torch.autocast('cpu', torch.float16): layer(x)"


def observe(write, statement, precision, device="cpu"):
    return load(resolve(f"{write('mine.py', TEMPLATE.format(statement))}:Mine"), device, precision).observe(
        IMAGE, IMAGE
    )


@pytest.mark.parametrize(
    ("statement", "precision", "dtypes"),
    [
        ("layer(x)", "fp32", ("float32",)),
        ("with torch.inference_mode(): torch.einsum('ij,jk', x, x)", "fp32", ("float32",)),
        (AUTOCAST, "mp", ("float16",)),
        ("with torch.inference_mode(), torch.autocast('cpu', torch.float16): torch.inner(x, x)", "mp", ("float16",)),
        ("x.half() @ x.half(); x[:1] @ x", "fp16", ("float16", "float32")),
        (AUTOCAST, "native", ("float16",)),
        ("x + 1", "fp16", None),
    ],
)
def test_the_dtypes_that_ran_are_recorded(write, statement, precision, dtypes):
    assert observe(write, statement, precision).dtypes == dtypes


@pytest.mark.parametrize(
    ("statement", "precision", "message"),
    [
        (AUTOCAST, "fp32", "computed in float16"),
        ("(x.half() @ x.half()).float()", "fp32", "computed in float16"),
        ("with torch.autocast('cpu'): layer(x)", "mp", "computed in bfloat16"),
        ("layer(x)", "fp16", "computed in float32"),
        ("layer(x)", "mp", "computed in float32"),
        ("torch.backends.cuda.matmul.allow_tf32 = True; layer(x)", "fp32", "TF32"),
    ],
)
def test_a_label_that_would_be_a_lie_is_refused(write, statement, precision, message):
    with pytest.raises(UserError, match=message):
        observe(write, statement, precision)


def test_tf32_that_a_library_turns_on_at_import_is_turned_off(write):
    load(resolve(f"{write('mine.py', TEMPLATE.format('pass'))}:Mine"), "cpu", "fp32")
    assert not torch.backends.cuda.matmul.allow_tf32
    assert not torch.backends.cudnn.allow_tf32


def test_a_matcher_that_ignores_its_gpu_is_recorded_on_the_cpu(write):
    assert observe(write, "layer(x)", "fp32", device="cuda").device == "cpu"
