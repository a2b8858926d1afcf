import shutil

import pytest
from PIL import Image

from matchbench import UserError, export, merge, verify
from matchbench.files import sha256_file
from matchbench.study.examples import shown_pairs
from matchbench.study.results import load_results
from matchbench.study.schema import Resources
from matchbench.study.store import Study
from matchbench.tasks.manifest import SourceFile
from matchbench.tasks.references import Reference
from studies import Notes, calls, make_study, run, same_tables, table, write_matcher


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def kept_pairs(study):
    results = load_results(Study(study))
    return [pair for pair, _ in results.points(results.scores[0], range(100))]


@pytest.fixture
def desktop(tmp_path):
    study, matcher = make_study(tmp_path, pairs=30), write_matcher(tmp_path)
    run(study, matcher, platform="desktop", threshold=1e-4)
    return study, matcher


def test_accuracy_on_a_desktop_and_resources_on_a_board(tmp_path, desktop):
    study, matcher = desktop
    export(study, tmp_path / "bundle", for_resources=True)
    task = Study(study).task("walk")
    timed = {view.sha256 for pair in (*task.resource_pairs, *task.tail_pairs) for view in task.views_of(pair)}
    assert {path.name for path in (tmp_path / "bundle" / "images").iterdir()} == timed
    (tmp_path / "images").rename(tmp_path / "unreachable")
    run(tmp_path / "bundle", matcher, only="resources", quick=True, platform="board")
    merge([study, tmp_path / "bundle"], tmp_path / "both")
    assert table(tmp_path / "both", "accuracy").platform.tolist() == ["desktop"]
    assert table(tmp_path / "both", "resources")[["platform", "status"]].to_numpy().tolist() == [["board", "ok"]]
    assert verify(tmp_path / "both")[1] == []


def test_an_export_keeps_the_tables_and_only_what_the_site_shows(tmp_path, desktop):
    study, _ = desktop
    results = export(study, tmp_path / "public")
    assert same_tables(study, tmp_path / "public")
    assert kept_pairs(tmp_path / "public") == shown_pairs(results.scores[0])
    assert 0 < len(kept_pairs(tmp_path / "public")) < 30
    files = contents(tmp_path / "public")
    assert {path.parts[0] for path in files} >= {"previews"} and not (tmp_path / "public" / "images").exists()
    assert not any(str(tmp_path).encode() in data for data in files.values())
    assert verify(tmp_path / "public")[1] == []


@pytest.mark.parametrize("order", [1, -1])
def test_merging_a_study_with_its_export_keeps_all_correspondences(tmp_path, desktop, order):
    study, _ = desktop
    export(study, tmp_path / "public")
    merge([study, tmp_path / "public"][::order], tmp_path / "both")
    assert same_tables(study, tmp_path / "both")
    assert kept_pairs(tmp_path / "both") == list(range(30))


def test_anyone_can_run_on_an_exported_rendered_task(tmp_path):
    study, matcher = make_study(tmp_path, rendered=True), write_matcher(tmp_path)
    export(study, tmp_path / "public")
    run(study, matcher)
    shutil.rmtree(tmp_path / "images")
    run(tmp_path / "public", matcher)
    assert same_tables(study, tmp_path / "public")


@pytest.mark.parametrize("for_resources", [False, True])
def test_a_private_task_exports_figures_and_hashes_only(tmp_path, for_resources):
    study, matcher = (
        make_study(tmp_path, private=True, sources=[SourceFile(name="acme.txt", sha256="0" * 64)]),
        write_matcher(tmp_path),
    )
    run(study, matcher)
    export(study, tmp_path / "public", for_resources)
    files = contents(tmp_path / "public")
    assert not {path.parts[0] for path in files} & {"images", "previews", "points", "local"}
    assert not any(b"322.3" in data or b"acme" in data or b'"poses":' in data for data in files.values())
    assert any(b"0.png" in data for data in files.values()) == for_resources
    assert for_resources or same_tables(study, tmp_path / "public")
    calls(tmp_path)
    with pytest.raises(UserError, match="study lacks the images"):
        run(tmp_path / "public", matcher, resolutions=[128])
    assert not calls(tmp_path)
    task = merge([tmp_path / "public", study], tmp_path / "both").tasks["walk"]
    assert task.private and isinstance(task.reference, Reference) and task.views[0].name == "0.png"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"pairs": 5}, "4 pairs in one and 5"),
        ({"seed": 1}, "different images in pair 0"),
        ({"body": "settings = {'features': 500}"}, r"setting features \(None against 500\)"),
        ({"body": "checkpoints = ('answers.json',)"}, "checkpoints .*answers.json"),
    ],
)
def test_unlike_studies_are_refused_by_their_difference(tmp_path, change, words):
    studies = []
    for folder, options in ((tmp_path / "a", {}), (tmp_path / "b", dict(change))):
        body = options.pop("body", "pass")
        studies.append(make_study(folder, **options))
        run(studies[-1], write_matcher(folder, body))
    before = contents(studies[0])
    for out in (tmp_path / "both", studies[0]):
        with pytest.raises(UserError, match=words):
            merge(studies, out)
    assert not (tmp_path / "both").exists()
    assert contents(studies[0]) == before


def test_a_second_measurement_of_a_row_is_never_taken_silently(tmp_path):
    first, matcher = make_study(tmp_path, pairs=1), write_matcher(tmp_path)
    second = shutil.copytree(first, tmp_path / "second")
    for study in (first, second):
        run(study, matcher, only=None, quick=True)
    with pytest.raises(UserError, match="different resources for mine at 64 px"):
        merge([first, second], tmp_path / "both")
    for out in (tmp_path / "both", first):
        merge([second, first], out, prefer_first=True)
        assert table(out, "resources").equals(table(second, "resources"))


def test_a_preferred_row_wins_over_a_newer_one_from_other_libraries(tmp_path):
    old = make_study(tmp_path, pairs=1)
    run(old, write_matcher(tmp_path), only="resources", quick=True)
    new, [unit] = shutil.copytree(old, tmp_path / "new"), load_results(Study(old)).resources
    origin = unit.origin.model_copy(update={"libraries": {"numpy": "99"}})
    Study(new).put(Resources(origin=origin, protocol="quick", status="oom", run=2))
    assert table(new, "resources").status.tolist() == ["oom"]
    merge([old, new], new, prefer_first=True)
    assert table(new, "resources").status.tolist() == ["ok"]


def test_a_private_bundle_runs_with_only_the_images_that_it_lists(tmp_path):
    study, notes = make_study(tmp_path, pairs=30, private=True), Notes()
    export(study, tmp_path / "bundle", for_resources=True, notify=notes.note)
    (tmp_path / "copied").mkdir()
    for name in notes.text.split(": ")[-1].strip().split(", "):
        shutil.copy(tmp_path / "images" / name, tmp_path / "copied")
    run(tmp_path / "bundle", "orb", only="resources", quick=True, images=tmp_path / "copied")
    assert table(tmp_path / "bundle", "resources").status.tolist() == ["ok"]


def test_paths_in_settings_and_reasons_stay_at_home(tmp_path):
    body = """
    settings = {"near": str(HERE / "w.onnx"), "far": ["/home/alice/far.onnx"]}
    def match(self, *images):
        raise OSError(f"file:///home/alice/m.onnx, path:/home/alice/x/y, {Path.home()}, https://example.org/a/b")
    """
    study = make_study(tmp_path, pairs=1)
    run(study, write_matcher(tmp_path, body))
    results = export(study, tmp_path / "public")
    assert results.matchers["mine"].settings["near"] == "w.onnx"
    assert results.scores[0].reason == "The matcher raised OSError."
    assert not any(b"alice" in data for data in contents(tmp_path / "public").values())


@pytest.mark.parametrize("folder", ["scores", "points", "previews", "tasks"])
def test_a_study_that_was_tampered_with_is_not_merged(tmp_path, desktop, folder):
    study, _ = desktop
    export(study, tmp_path / "theirs")
    path = next((tmp_path / "theirs" / folder).iterdir())
    path.unlink()
    path.symlink_to(tmp_path / "answers.json")
    with pytest.raises(UserError, match=path.name):
        merge([tmp_path / "theirs"], tmp_path / "both")
    assert not (tmp_path / "both").exists()


def test_a_preview_carries_nothing_but_pixels(tmp_path):
    study = Study(make_study(tmp_path, pairs=1))
    task, exif = study.task("walk"), Image.Exif()
    exif[0x013B] = "A. Photographer"
    Image.new("RGB", (640, 360)).save(tmp_path / "images" / "0.png", "JPEG", exif=exif, comment="at home")
    view = task.views[0].model_copy(update={"sha256": sha256_file(tmp_path / "images" / "0.png")})
    study.put(task.model_copy(update={"views": (view, task.views[1])}))
    export(study.root, tmp_path / "public")
    data = b"".join(contents(tmp_path / "public").values())
    assert b"JFIF" in data and b"Photographer" not in data and b"at home" not in data


def test_neither_command_writes_into_a_folder_of_other_files(tmp_path, desktop):
    study, _ = desktop
    before = contents(tmp_path / "images")
    for write in (lambda out: export(study, out), lambda out: merge([study], out)):
        with pytest.raises(UserError):
            write(tmp_path / "images")
    assert contents(tmp_path / "images") == before
