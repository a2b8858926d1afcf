import pickle
import shutil
import sys

import numpy as np
import pytest

from matchbench.errors import Unsupported, UserError
from matchbench.matchers.catalogue import precisions_for, resolve
from matchbench.matchers.loaded import load

IMAGE = np.zeros((20, 30, 3), np.uint8)


def source(x="1", head="", body=""):
    return f"""{head}
class Mine:
    {body}
    def __init__(self, device, precision): ...
    def match(self, image0, image1):
        return [[{x}, 0]], [[0, 0]]
"""


def answer(ready):
    return load(ready, "cpu", ready.info.precisions[0]).match(IMAGE, IMAGE).points[0, 0]


def test_a_bare_class_is_described_without_any_local_path(write, tmp_path, monkeypatch):
    write("my folder/夜间 v1.2.py", source(head="import numpy, json"))
    monkeypatch.chdir(tmp_path)
    ready = pickle.loads(pickle.dumps(resolve("my folder/夜间 v1.2.py:Mine")))
    monkeypatch.chdir("/")
    assert (ready.info.name, ready.info.spec, ready.info.precisions) == ("Mine", "夜间 v1.2.py:Mine", ("native",))
    assert tmp_path.name not in ready.info.model_dump_json()
    assert ready.libraries == {"numpy": np.__version__}
    assert answer(ready) == 1


@pytest.mark.parametrize(
    ("head", "x", "helper"),
    [
        ("import helper", "helper.X", "helper.py"),
        ("def late():\n    from helper import X\n    return X", "late()", "helper.py"),
        ("def late():\n    from tools import deep\n    return deep.X", "late()", "tools/deep.py"),
        ("import importlib", "importlib.import_module('helper').X", "helper.py"),
        ("import sys\nsys.path.append(__file__[:-7] + 'lib')\nimport far", "far.X", "lib/far.py"),
    ],
)
def test_editing_a_helper_changes_the_identity_and_what_runs(write, monkeypatch, head, x, helper):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    spec = f"{write('mine.py', source(x, head))}:Mine"
    write(helper, "X = 1")
    first = resolve(spec)
    assert answer(first) == 1
    write("unrelated.py", "")
    assert resolve(spec).info.identity == first.info.identity
    write(helper, "X = 2")
    second = resolve(spec)
    assert second.info.identity != first.info.identity
    assert answer(second) == 2


def test_the_checkpoint_that_is_hashed_is_the_one_that_is_opened(write, tmp_path, monkeypatch):
    text = source("self.x", body="checkpoints = ('m.txt')").replace("...", "self.x = int(open('m.txt').read())")
    spec = f"{write('code/mine.py', text)}:Mine"
    write("m.txt", "9")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=r"no file .*code.m\.txt"):
        resolve(spec)
    write("code/m.txt", "1")
    first = resolve(spec)
    write("code/m.txt", "2")
    assert resolve(spec).info.identity != first.info.identity
    assert answer(resolve(spec)) == 2


@pytest.mark.parametrize(
    ("spec", "marker"),
    [("lab.mine:Mine", None), ("lab.mine:Mine", "lab/__init__.py"), ("lab/mine.py:Mine", "lab/__init__.py")],
)
def test_a_copy_of_the_files_is_the_same_matcher(write, tmp_path, monkeypatch, spec, marker):
    write("here/lab/mine.py", source("X + Y", "from .x import X\nfrom lab.y import Y", "checkpoints = ['../../m.bin']"))
    for name, text in {"here/lab/x.py": "X = 3", "here/lab/y.py": "Y = 4", "m.bin": "", f"here/{marker}": ""}.items():
        write(name, text)
    monkeypatch.chdir(tmp_path / "here")
    ready = resolve(spec)
    monkeypatch.chdir("/")
    assert answer(ready) == 7
    for file in ready.files:
        shutil.move(file, write(f"there/{file.relative_to(ready.root)}", ""))
    moved = resolve(ready.spec_below(tmp_path / "there"))
    assert moved.info.identity == ready.info.identity
    assert answer(moved) == 7


def test_two_matchers_may_each_have_a_helper_of_the_same_name(write):
    for x in (1, 2):
        write(f"{x}/utils.py", f"X = {x}")
        assert answer(resolve(f"{write(f'{x}/mine.py', source('utils.X', 'import utils'))}:Mine")) == x


@pytest.mark.parametrize("file", ["mine.py", "json.py"])
def test_dataclasses_a_byte_order_mark_and_a_taken_module_name_are_fine(write, file):
    head = (
        "\ufefffrom __future__ import annotations\nimport dataclasses\n@dataclasses.dataclass\nclass C:\n    x: int = 5"
    )
    assert answer(resolve(f"{write(file, source('C().x', head))}:Mine")) == 5
    assert hasattr(sys.modules["json"], "dumps")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("class Other: ...", "no class 'Mine'. It defines: Other"),
        ("class Mine:\n    def extract(self, image): ...", "needs a method match"),
        ("import absent_library", "No module named 'absent_library'"),
        ("def (", "SyntaxError.*line 1"),
        ("raise SystemExit(2)", "SystemExit"),
        (source(body="name = 'orb'"), "name of a built-in"),
        (source(body="name = ''"), "Mine.name is not valid"),
        (source(body="precisions = (16,)"), "Mine.precisions is not valid"),
        (source(body="settings = {'a': object()}"), "Mine.settings"),
        (source().replace("device, precision", "a, b, c"), r"constructed as Mine\(device, precision\)"),
    ],
)
def test_a_faulty_file_is_explained(write, text, message):
    with pytest.raises(UserError, match=message):
        answer(resolve(f"{write('mine.py', text)}:Mine"))


@pytest.mark.parametrize("handle", ["None", "threading.Lock()"])
def test_a_matcher_that_changes_its_arguments_gives_the_same_from_reused_features(write, handle):
    path = write(
        "mine.py",
        f"""
        import threading, cv2
        class Mine:
            def __init__(self, device, precision): ...
            def extract(self, image):
                image += 1
                return [cv2.KeyPoint(float(image.max()), 0, 1), {handle}]
            def match_features(self, features0, features1):
                features0[0].pt = features0[0].pt[0] + 1, 0
                return [features0[0].pt], [features1[0].pt]
        """,
    )
    matcher = load(resolve(f"{path}:Mine"), "cpu", "native")
    features = matcher.extract(IMAGE)
    for _ in range(2):
        assert matcher.match(IMAGE, IMAGE).points.tolist() == [[2, 0, 1, 0]]
        assert matcher.match_features(features, features, IMAGE.shape, IMAGE.shape).points.tolist() == [[2, 0, 1, 0]]
    assert not IMAGE.any()


def test_prepare_is_called_once_for_each_change_of_shapes(write):
    text = source("len(self.calls)", body="calls = []\n    def prepare(self, *shapes): self.calls.append(shapes)")
    matcher = load(resolve(f"{write('mine.py', text)}:Mine"), "cpu", "native")
    for shape in ((2, 3, 3), (2, 3, 3), (3, 2, 3), (2, 3, 3)):
        matcher.prepare(IMAGE.shape, shape)
    assert matcher.match(IMAGE, IMAGE).points[0, 0] == 3


def test_seeding_covers_python_numpy_and_opencv(write):
    x = "random.random() + numpy.random.rand() + cv2.randu(numpy.zeros((1, 1)), 0, 1).item()"
    matcher = load(resolve(f"{write('mine.py', source(x, 'import random, numpy, cv2'))}:Mine"), "cpu", "native")
    drawn = []
    for seed in (1, 2**40, 1):
        matcher.seed(seed)
        drawn.append(matcher.match(IMAGE, IMAGE).points[0, 0])
    assert drawn[0] == drawn[2] != drawn[1]


def test_a_users_own_precisions_get_rows(write):
    ready = resolve(f"{write('mine.py', source(body='''precisions = ('int8', 'fp16')'''))}:Mine")
    assert precisions_for(ready, None, "cpu") == ["int8"]
    assert precisions_for(ready, None, "cuda") == ["int8", "fp16"]
    assert load(ready, "cpu", "int8").observe(IMAGE, IMAGE).dtypes is None
    with pytest.raises(Unsupported, match="no fp32 mode"):
        load(ready, "cpu", "fp32")
