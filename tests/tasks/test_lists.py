"""ResolvedMatcher-made pairs: `pairs` and `csv`."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from matchbench.errors import UserError
from matchbench.tasks.formats import csv, pairs
from matchbench.tasks.options import Options
from tasks.sources import SMALL, K, digests, imported, noise, pair_fields, pose, words, write_rows

NAMES = ["day/a.png", "été 2024/shot 1.png", "夜/c.png"]
POSES = [pose(), pose((0.3, 0, -0.1), (-1234.5, 0.125, 2))]
HEADER = ["image0", "image1", "fx", "fy", "cx", "cy", "qw", "qx", "qy", "qz", "tx", "ty", "tz"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lists")
    for seed, name in enumerate(NAMES):
        noise(folder / name, seed=seed)
    return folder


def pair_rows():
    return [pair_fields(*NAMES[index : index + 2], T) for index, T in enumerate(POSES)]


def csv_rows():
    camera = SMALL.fx, SMALL.fy, SMALL.cx, SMALL.cy
    turns = [Rotation.from_matrix(T[:3, :3]).as_quat(scalar_first=True) for T in POSES]
    return [[*HEADER], *([*NAMES[i : i + 2], *words(camera, turns[i], T[:3, 3])] for i, T in enumerate(POSES))]


def test_every_list_format_gives_the_same_task(folder):
    task = imported("pairs", write_rows(folder / "38.txt", pair_rows()))
    assert [view.name for view in task.views] == NAMES and set(task.reference.cameras) == {SMALL}
    np.testing.assert_allclose(task.reference.poses, [T[:3].ravel() for T in POSES], atol=1e-9)
    short = [[*NAMES[i : i + 2], *words(K(SMALL), K(SMALL), T[:3, :3], T[:3, 3])] for i, T in enumerate(POSES)]
    for format, rows in [("pairs", short), ("pairs", [r[:2] + r[4:] for r in pair_rows()]), ("csv", csv_rows())]:
        assert digests(imported(format, write_rows(folder / "other.txt", rows, ","))) == digests(task)


@given(
    reader=st.sampled_from([pairs, csv]),
    marks=st.sampled_from(
        [("\t", "."), ("\t", ","), (";", ","), (";", "."), (",", "."), (", ", "."), (" ", "."), ("  ", ",")]
    ),
    start=st.sampled_from(["", "\ufeff", "# by a script; version 2\n", "\ufeffPairs of 3 May, run 2\n\n"]),
    end=st.sampled_from(["\n", "\r\n", "\r", " \n\n", "\n# note, 1\n"]),
    slash=st.sampled_from("/\\"),
    quoted=st.booleans(),
    order=st.permutations(range(len(HEADER))),
)
def test_a_list_reads_the_same_however_it_was_saved(folder, reader, marks, start, end, slash, quoted, order):
    (delimiter, decimal), rows = marks, pair_rows()
    if reader is csv:
        header, *body = csv_rows()
        rows = [[row[index] for index in order] for row in ([name.upper() for name in header], *body)]
        quoted |= delimiter.startswith(" ")
    cells = [[c.replace("/", slash) if c in NAMES else c.replace(".", decimal) for c in row] for row in rows]
    text = start + "".join(delimiter.join(f'"{c}"' if quoted else c for c in row) + end for row in cells)
    (folder / "saved.txt").write_bytes(text.encode())
    (pair_set,) = reader.read(folder / "saved.txt", Options())
    assert [(p.frame0.path, p.frame1.path) for p in pair_set.pairs] == [
        (folder / NAMES[i], folder / NAMES[i + 1]) for i in (0, 1)
    ]
    assert {(p.frame1.camera.fy, p.frame1.camera.cx) for p in pair_set.pairs} == {(SMALL.fy, SMALL.cx)}
    np.testing.assert_allclose([pair.reference for pair in pair_set.pairs], POSES, atol=1e-12)


@given(st.sampled_from([pairs, csv]), st.integers(0, 900), st.integers(0, 40), st.binary(max_size=6))
def test_a_damaged_list_is_read_or_refused_and_never_crashes(folder, reader, at, cut, inserted):
    data = write_rows(folder / "damaged.txt", csv_rows() if reader is csv else pair_rows(), ",").read_bytes()
    at %= len(data)
    (folder / "damaged.txt").write_bytes(data[:at] + inserted + data[at + cut :])
    try:
        (pair_set,) = reader.read(folder / "damaged.txt", Options())
    except UserError as error:
        assert "damaged.txt" in str(error)
    else:
        assert np.isfinite([pair.reference for pair in pair_set.pairs]).all()


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (pair_fields(*NAMES[:2], pose(translation=(0, 0, 0))), r"a\.png and shot 1\.png.*no translation"),
        (pair_fields(*NAMES[:2], pose() @ np.diag([1.1, 1, 1, 1])), r"a\.png and shot 1\.png.*not a rotation"),
        (pair_fields(*NAMES[:2], pose() @ np.diag([-1, 1, 1, 1])), "not a rotation"),
        (pair_fields(*NAMES[:2], pose().T), "row by row"),
        (pair_fields(*NAMES[:2], pose(translation=(np.nan, 0, 0))), "finite number.*'nan'"),
        (pair_fields(*NAMES[:2], turns=(90, 0)), "quarter turns"),
        (pair_fields(*NAMES[:2])[:-1], "this line has 37"),
        (pair_fields(*NAMES[:2])[:-2], "the first pair has 38"),
        (pair_fields(NAMES[0], "gone.png"), r"gone\.png is not there"),
    ],
)
def test_a_bad_pair_is_refused_with_its_line(folder, second, cause):
    with pytest.raises(UserError, match=rf"bad\.txt, line 3.*{cause}"):
        imported("pairs", write_rows(folder / "bad.txt", [["# comment"], pair_rows()[0], second]))


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("lens", "double_sphere", "line 2.*'double_sphere' is not supported"),
        ("dist", "0.1", "line 1.*'dist' is unknown"),
        ("k4", "0.1", "line 2.*fisheye or a rational"),
        ("FX", "3", "line 1.*twice"),
        ("k1", "1,250", "line 2.*decimal or thousands"),
        ("k1", "n/a", "line 2.*k1.*'n/a'"),
        ("width", "64", "line 2.*width and the height"),
    ],
)
def test_a_doubtful_column_is_refused(folder, column, value, cause):
    header, row, _ = csv_rows()
    with pytest.raises(UserError, match=cause):
        imported("csv", write_rows(folder / "bad.csv", [[*header, column], [*row, value]], ";"))


def test_a_spreadsheets_error_is_not_taken_for_a_comment(folder):
    header, first, second = csv_rows()
    with pytest.raises(UserError, match=r"line 3.*#REF! is not there"):
        imported("csv", write_rows(folder / "bad.csv", [header, first, ["#REF!", *second[1:]]], ","))


@pytest.mark.parametrize("spelling", ["-1,234.5", "-1\u202f234.5", "−1234,5"])
def test_grouped_digits_are_read_where_they_have_one_meaning(folder, spelling):
    rows = csv_rows()
    rows[2][-3] = spelling
    assert imported("csv", write_rows(folder / "grouped.csv", rows, ";")).reference.poses[1][3] == -1234.5


def test_a_missing_column_is_named(folder):
    with pytest.raises(UserError, match="lacks tz"):
        imported("csv", write_rows(folder / "bad.csv", [row[:-1] for row in csv_rows()], ","))


def test_each_side_has_its_own_lens(folder):
    header, row, _ = csv_rows()
    extra = {"lens1": "fisheye", "k1": 0.01, "p2_0": 0.002, "k4_1": 0.04, "label": "=1+1", "remark": "x"}
    notes = []
    task = imported("csv", write_rows(folder / "l.csv", [[*header, *extra], [*row, *extra.values()]], ","), notes)
    lenses = [(camera.lens, camera.distortion) for camera in task.reference.cameras]
    assert lenses == [("radtan", (0.01, 0, 0, 0.002)), ("fisheye", (0.01, 0, 0, 0.04))]
    assert task.pairs[0].label == "=1+1" and "remark" in notes[0]


def test_a_lens_that_folds_over_inside_the_image_brings_a_warning(folder):
    (header, row, _), notes = csv_rows(), []
    imported("csv", write_rows(folder / "l.csv", [[*header, "k1"], [*row, -0.7]], ","), notes)
    assert len(notes) == 1 and "gives no ray for 2" in notes[0]


def test_options_can_stand_for_the_camera_columns(folder):
    source = write_rows(folder / "bare.csv", [row[:2] + row[6:] for row in csv_rows()], ",")
    assert set(imported("csv", source, intrinsics="60.5,61.25,31.5,23.5").reference.cameras) == {SMALL}


def test_a_list_is_taken_whole_or_evenly_and_keeps_its_order(folder):
    source = write_rows(folder / "long.txt", [pair_fields(*NAMES[:2], pose(translation=(x, 0, 1))) for x in range(120)])
    assert [T[3] for T in imported("pairs", source).reference.poses] == list(range(120))
    assert [T[3] for T in imported("pairs", source, pairs=3).reference.poses] == [20, 60, 100]


def test_a_list_past_the_limit_is_refused(folder):
    with pytest.raises(UserError, match="100,000 pairs"):
        imported("csv", write_rows(folder / "huge.csv", [HEADER, *[["a.png", 1]] * 100_001], ","))


def test_the_documented_template_imports(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "formats.md").read_text("utf-8")
    template = re.search(r"```csv\n(.*?)```", page, re.DOTALL)[1]
    for name in re.findall(r"[\w/]+\.png", template):
        noise(tmp_path / name, (640, 480))
    (tmp_path / "pairs.csv").write_text(template)
    assert len(imported("csv", tmp_path / "pairs.csv").pairs) == template.count("\n") - 1
