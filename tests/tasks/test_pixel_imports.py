"""Importing homographies, aligned pairs and marked points."""

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

from matchbench import Options, UserError, import_task
from matchbench.geometry.projective import transfer
from matchbench.tasks.images import decode
from tasks.pixel_sources import homography, in_space, write_marked, write_sequences


def imported(format, source, study, **options):
    notes = []
    [(task, _)] = import_task(
        format, source, study / "study", "t", Options(**options), replace=True, notify=notes.append
    )
    return task, " ".join(notes)


@pytest.fixture
def sequence(tmp_path):
    """In Oxford's layout, of a photograph."""
    (folder := tmp_path / "cat").mkdir()
    photograph = data.astronaut()[:300, :400]
    Image.fromarray(photograph).save(folder / "img1.ppm")
    for number in (2, 3):
        matrix = homography(number, [(400, 300), (480, 320)])
        Image.fromarray(cv2.warpPerspective(photograph, matrix, (480, 320))).save(folder / f"img{number}.JPG")
        np.savetxt(folder / f"H1to{number}p", matrix)
    return folder


def test_homographies_are_checked_and_their_misreadings_named(sequence, tmp_path):
    task, notes = imported("homography", sequence, tmp_path)
    assert "Checked the homographies: 0." in notes and not task.groups
    written = {path: np.loadtxt(path) for path in sequence.glob("H*")}
    for misread, advice in (
        (np.transpose, "transposed"),
        (lambda H: np.diag([2, 2, 1]) @ H, "resized"),
        (np.linalg.inv, "add --invert-poses"),
    ):
        for path, matrix in written.items():
            np.savetxt(path, misread(matrix))
        with pytest.raises(UserError, match=advice):
            imported("homography", sequence, tmp_path)
    inverted, _ = imported("homography", sequence, tmp_path, invert_poses=True)
    found, right = (transfer(each.geometry(0, 64).H_0to1, np.eye(2) * 99) for each in (inverted, task))
    assert found == pytest.approx(right)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 0 0\n0 1 0\n", "3 rows"),
        ("1 0 0\n0 1\n0 0 1", "line 2"),
        ("1 2 3\n2 4 6\n0 0 1", "no inverse"),
        ("", "no rows"),
    ],
)
def test_what_is_not_a_homography(tmp_path, text, cause):
    (write_sequences(tmp_path / "h") / "v_wall" / "H_1_2").write_text(text)
    with pytest.raises(UserError, match=cause):
        imported("homography", tmp_path / "h", tmp_path)
    assert not (tmp_path / "study").exists()


def test_an_aligned_pairs_warp_is_its_reference_and_depends_on_the_seed_and_name(tmp_path):
    ramp = np.indices((100, 120))[::-1].transpose(1, 2, 0) * 2  # each pixel's colour is twice its x and y
    for name in ("one/a.png", "one/b.png", "two/a.bmp", "two/b.png", "two/c.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(np.dstack([ramp, ramp[..., 0]]).astype(np.uint8)).save(tmp_path / name)

    def aligned(**options):
        return imported("aligned", tmp_path / "one", tmp_path, images1=tmp_path / "two", check=False, **options)

    task, notes = aligned()
    assert "Left out 1" in notes
    pixels = ramp.reshape(-1, 2) / 2
    for pair in range(2):
        view, reference = task.views_of(pair)[0], transfer(task.geometry(pair, 120).H_0to1, pixels)
        sampled = np.asarray(decode(tmp_path / view.name, view.decoding))[..., :2].reshape(-1, 2) / 2
        assert np.abs(sampled + 0.25 - reference).max() < 0.251  # Pillow rounds grey levels down
        assert task.geometry(pair, 120).correct(np.hstack([pixels, pixels])).mean() < 0.05
    first, second = task.reference.homographies
    assert first != second and aligned(pairs=1)[0].reference.homographies == (second,)
    assert aligned(seed=1)[0].pairs_digest != task.pairs_digest


def test_marked_points_as_a_spreadsheet_saves_them(tmp_path):
    folder = write_marked(tmp_path / "p", ["a"]) / "a"
    (folder / "corrs.txt").unlink()
    marked = in_space(0, count=20).round(2)
    rows = "".join(
        ";".join(map(str, row)).replace(".", ",") + "\r\n" for row in np.c_[np.arange(20), marked[:, ::-1]].tolist()
    )
    (folder / "corrs.csv").write_text(f"id;Y2;X2;y1 (px);x1 (px)\r\n{rows}", "utf-8-sig")
    assert np.array_equal(imported("points", folder, tmp_path)[0].reference.marked, [marked])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda points: points[:7], "at least 8"),
        (lambda points: points * 2, "lies outside"),
        (lambda points: points / 640, "in pixels"),
        (lambda points: np.hstack([points[:, :2], points[::-1, 2:]]), "from their own epipolar lines"),
    ],
)
def test_marked_points_that_would_spoil_the_scores(tmp_path, spoil, cause):
    np.savetxt(write_marked(tmp_path / "p", ["a"]) / "a" / "corrs.txt", spoil(in_space(0, count=20)))
    with pytest.raises(UserError, match=cause):
        imported("points", tmp_path / "p", tmp_path)


def test_points_on_a_picture_that_exif_turns_are_not_guessed(tmp_path):
    folder, exif = write_marked(tmp_path / "p", ["a"]) / "a", Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (500, 333)).save(folder / "02.png", exif=exif)
    np.savetxt(folder / "corrs.txt", in_space(0, count=20) * (1, 1, 0.9, 0.9))
    with pytest.raises(UserError, match="Add --exif"):
        imported("points", folder, tmp_path)
    for turned, size in ((True, (333, 500)), (False, (500, 333))):
        view = imported("points", folder, tmp_path, exif=turned)[0].views[1]
        assert decode(folder / view.name, view.decoding).size == view.size == size


def test_a_homography_of_a_picture_that_exif_turns_is_not_guessed(sequence, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 3
    Image.open(sequence / "img3.JPG").rotate(180).save(sequence / "img3.JPG", exif=exif, quality=95)
    with pytest.raises(UserError, match="JPG has an EXIF orientation"):
        imported("homography", sequence, tmp_path)
    task, notes = imported("homography", sequence, tmp_path, exif=True)
    assert "Checked the homographies: 0." in notes and [view.decoding.exif for view in task.views] == [0, 0, 1]


def test_a_homography_may_be_a_csv_file_but_not_two_files(tmp_path):
    folder = write_sequences(tmp_path / "h", ["a"]) / "a"
    np.savetxt(folder / "H_1_2.csv", homography(5), delimiter=",")
    with pytest.raises(UserError, match="for the same pair"):
        imported("homography", folder, tmp_path)
    (folder / "H_1_2").unlink()
    assert imported("homography", folder, tmp_path)[0].reference.homographies == (tuple(homography(5).ravel()),)


def test_marked_points_that_agree_with_each_other_but_not_with_the_images(tmp_path):
    """Three planes at different depths, seen from two places."""
    photograph = data.astronaut()[56:456, 56:456]
    turn, second = cv2.getRotationMatrix2D((200, 200), 25, 0.8), np.zeros_like(photograph)
    marked = np.random.default_rng(0).uniform(80, 320, (24, 2))
    marked = np.hstack([marked, marked + np.c_[marked[:, 1] // 134 % 2 * 30 - 15, np.zeros(24)]])
    for top in (0, 134, 268):
        second[top : top + 134] = np.roll(photograph[top : top + 134], top // 134 % 2 * 30 - 15, axis=1)
    marked[:, 2:] = marked[:, 2:] @ turn[:, :2].T + turn[:, 2]
    (folder := tmp_path / "pair").mkdir()
    Image.fromarray(photograph).save(folder / "01.png")
    Image.fromarray(cv2.warpAffine(second, turn, (400, 400))).save(folder / "02.png")
    for points, cause in (
        (marked[:, [2, 3, 0, 1]], "the images exchanged"),
        (marked[:, [1, 0, 3, 2]], "x and y exchanged|the images exchanged"),
        (marked / 2, "resized"),
    ):
        np.savetxt(folder / "corrs.txt", points)
        with pytest.raises(UserError, match=cause):
            imported("points", folder, tmp_path)
    np.savetxt(folder / "corrs.txt", marked)
    assert "Checked the marked points: 0." in imported("points", folder, tmp_path)[1]


def test_oxford_and_wxbs(shared_data, tmp_path):
    oxford, notes = imported("homography", shared_data / "oxford_affine", tmp_path)
    assert len(oxford.pairs) == 40 and len(oxford.groups["label"]["graf"]) == 5 and "Checked" in notes
    wxbs, _ = imported("points", shared_data / "wxbs", tmp_path)
    assert sum(map(len, wxbs.reference.marked)) == 1071 and len(wxbs.groups["label"]["WGSBS"]) == 5
