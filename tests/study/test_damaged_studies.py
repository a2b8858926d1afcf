"""What `merge` refuses, and what it repairs."""

import io
import shutil
import zipfile

import numpy as np
import pytest

from made_up import Maker
from matchbench import UserError, build_site, export, merge, verify
from matchbench.files import sha256_bytes
from matchbench.geometry.estimators import Estimator
from matchbench.study.examples import shown_pairs
from matchbench.study.results import load_results


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.fixture
def make(tmp_path):
    make = Maker(tmp_path)
    task = make.task("t", pairs=3)
    slot = make.matcher("m"), 128, "native", make.platform("desk")
    make.scores(task, *slot, errors=[1, 2, 30])
    make.resources(task, *slot, runtime_ms=1.0)
    return make


@pytest.mark.parametrize("command", [lambda study, out: merge([study], out), export, build_site])
@pytest.mark.parametrize(("folder", "name"), [("platforms", "desk"), ("matchers", "m"), ("tasks", "t")])
def test_a_study_that_lacks_a_folder_is_refused_by_name(tmp_path, make, command, folder, name):
    shutil.rmtree(make.study.root / folder)
    with pytest.raises(UserError, match=f"'{name}', but no record of it in {folder}/"):
        command(make.study.root, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def npy(array=None, claimed=None):
    file = io.BytesIO()
    if claimed:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": claimed})
    else:
        np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize(
    "member",
    [npy(claimed=(10**11, 4)), npy(np.full((2, 4), None)), npy(np.zeros((2, 3))), npy(np.full((2, 4), np.nan)), b"x"],
    ids=["1.46 TiB", "objects", "three columns", "not finite", "no array"],
)
def test_correspondences_with_a_true_hash_must_still_be_coordinates(tmp_path, make, member):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("0.npy", member)
    results, sha256 = load_results(make.study), sha256_bytes(file.getvalue())
    make.study.points_path(sha256).write_bytes(file.getvalue())
    make.put(results.scores[0].model_copy(update={"points": sha256}))
    make.put(next(iter(results.matches.values())).model_copy(update={"points": sha256, "file": sha256}))
    with pytest.raises(UserError, match=f"{sha256}.npz is damaged"):
        merge([make.study.root], tmp_path / "out")
    assert not (tmp_path / "out").exists()
    assert [sha256 in fault for fault in verify(make.study.root)[1]] == [True]


@pytest.mark.parametrize(
    "folder", ["tasks", "matchers", "platforms", "matches", "points", "scores", "resources", "previews"]
)
@pytest.mark.parametrize("into_export", [False, True])
def test_a_merge_repairs_its_target_from_a_sound_copy(tmp_path, make, folder, into_export):
    export(make.study.root, source := tmp_path / "source")
    export(source, tmp_path / "target") if into_export else merge([source], tmp_path / "target")
    merge([source], target := tmp_path / "target")
    before = contents(target)
    for path in (target / folder).iterdir():
        path.write_bytes(path.read_bytes()[:-9])
    merge([source], target)
    assert contents(target) == before


def test_damage_that_no_source_can_repair_is_refused(tmp_path, make):
    other = Maker(tmp_path / "other")
    [path] = (make.study.root / "scores").iterdir()
    path.write_bytes(b"")
    with pytest.raises(UserError, match=f"{path.name} is damaged"):
        merge([other.study.root], make.study.root)


def test_two_exports_pool_the_pairs_that_they_kept(tmp_path):
    make = Maker(tmp_path)
    task = make.task("t", pairs=60, size=(48, 36))
    first = make.scores(task, make.matcher("m"), 128, "native", make.platform("desk"), errors=make.errors(task, 1))
    export(make.study.root, tmp_path / "a")
    make.study.path_of(first).unlink()
    errors = tuple(make.errors(task, 3).tolist())
    second = make.put(first.model_copy(update={"estimator": Estimator("poselib"), "translation_error": errors}))
    export(make.study.root, tmp_path / "b")
    results = merge([tmp_path / "a", tmp_path / "b"], tmp_path / "both")
    assert {pair for pair, _ in results.points(first, range(60))} >= {*shown_pairs(first), *shown_pairs(second)}


@pytest.mark.parametrize("command", [lambda study, out: merge([study], out), export, build_site])
@pytest.mark.parametrize("out", ["images", "scores/new"])
def test_no_output_goes_among_a_studys_own_files(make, command, out):
    before = contents(make.study.root)
    with pytest.raises(UserError, match="among the files of the study"):
        command(make.study.root, make.study.root / out)
    assert contents(make.study.root) == before
