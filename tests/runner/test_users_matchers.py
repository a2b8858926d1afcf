"""A user's matcher keeps state, reads what it does not list, caches, or forks. Its row is right, or says why not."""

import os
import shutil
import signal
import subprocess
import sys
import tracemalloc

import pytest

from matchbench import Sweep, UserError, build_site, merge, plan_sweep
from studies import ORACLE, Notes, alive, cli, command, make_study, run, same_tables, table, wait_until, write_matcher

pytestmark = pytest.mark.slow
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's process controls")


def counts(study):
    return set(table(study, "pairs").matches)


def keeping(count, more=""):
    """The body of a matcher that returns as many of its 80 correspondences as this expression says."""
    return f"{more}\ndef match(self, *images):\n    return [p[:int({count})] for p in super().match(*images)]"


def test_a_row_does_not_depend_on_what_else_is_in_the_sweep(tmp_path):
    body = """
    first = []  # on the class, so a new instance would not forget it
    def match(self, image0, image1):
        self.first.append(max(image0.shape))
        return [(p + 0.5) * self.first[0] / max(image0.shape) - 0.5 for p in super().match(image0, image1)]
    """
    study = make_study(tmp_path)
    run(study, write_matcher(tmp_path, body), resolutions=[256, 512], workers=1, threshold=0.01)
    assert table(study, "accuracy").success_5.tolist() == [100, 100]


def test_a_generator_of_its_own_gives_one_result_with_any_workers_and_the_row_says_so(tmp_path):
    body = """
    rng = np.random.default_rng(0)
    def match(self, *images):
        return [points + self.rng.normal(0, 0.1, points.shape) for points in super().match(*images)]
    """
    study, matcher = make_study(tmp_path, pairs=6), write_matcher(tmp_path, body)
    other = shutil.copytree(study, tmp_path / "other")
    run(study, matcher, workers=1)
    run(other, matcher, workers=2)
    assert same_tables(study, other)
    assert "not repeatable" in table(study, "accuracy").warnings[0]
    assert not run(study, matcher).plan.accuracy


def test_a_matcher_that_never_repeats_says_so_and_is_not_measured_for_ever(tmp_path):
    body = "def match(self, *images): return [p + np.random.default_rng().random() / 2 for p in super().match(*images)]"
    study, matcher = make_study(tmp_path, pairs=2), write_matcher(tmp_path, body)
    shown = cli("run", study, "--matchers", matcher, "--resolutions", 64, "--only", "accuracy", "--device", "cpu")
    assert "not repeatable" in shown.stdout
    assert not run(study, matcher).plan.accuracy


def test_what_it_draws_while_it_is_built_is_seeded(tmp_path):
    body = keeping("self.count", "def __init__(self, *_): self.count = np.random.randint(5, 80)")
    study = make_study(tmp_path, pairs=1)
    run(study, write_matcher(tmp_path, body), resolutions=[64, 96, 128], workers=3)
    assert len(counts(study)) == 1


def _library(folder, count):
    (folder / "site-packages/sampler-1.0.dist-info").mkdir(parents=True, exist_ok=True)
    (folder / "site-packages/sampler-1.0.dist-info/METADATA").write_text("Name: sampler\nVersion: 1.0\n")
    (folder / "site-packages/sampler.py").write_text(f"COUNT = {count}")


def _helper(folder, count):
    (folder / "lib").mkdir(exist_ok=True)
    (folder / "lib/far.py").write_text(f"COUNT = {count}")


def _checkpoints(folder, count):
    (folder / "a.bin").write_text(str(count))
    (folder / "b.bin").write_text(str(88 - count))


LATE_IMPORT = (
    "def count(self):\n    import sys\n    sys.path.insert(0, str(HERE / 'lib'))\n    import far\n    return far.COUNT"
)
UNLISTED = {
    "file": (keeping("(HERE / 'config.json').read_text()"), lambda f, n: (f / "config.json").write_text(str(n))),
    "variable": (keeping("os.environ['KEEP']"), lambda _, n: os.environ.update(KEEP=str(n))),
    "helper": (keeping("self.count()", LATE_IMPORT), _helper),
    "checkpoints": (keeping("(HERE / 'a.bin').read_text()", "checkpoints = 'a.bin', 'b.bin'"), _checkpoints),
    "library": (keeping("__import__('sampler').COUNT"), _library),
    "program": (keeping("os.popen(f'cat {HERE}/config').read()"), lambda f, n: (f / "config").write_text(str(n))),
}


@pytest.mark.parametrize("kind", UNLISTED)
def test_a_change_to_what_it_does_not_list_is_measured_again(tmp_path, monkeypatch, kind):
    body, set_count = UNLISTED[kind]
    monkeypatch.setenv("KEEP", "")
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    study, matcher, notes = make_study(tmp_path, pairs=2), write_matcher(tmp_path, body), Notes()
    set_count(tmp_path, 80)
    run(study, matcher, resolutions=[64, 96])
    set_count(tmp_path, 8)
    assert plan_sweep(study, Sweep(matchers=[matcher], resolutions=[64], only="accuracy", device="cpu")).accuracy
    run(study, matcher, notes=notes)
    assert counts(study) == {8}  # so the row at 96 px, which this sweep did not cover, has gone too
    assert "stale" in notes.text and len(list(study.glob("local/stale/*/scores/*"))) == 2
    assert not run(study, matcher).plan.accuracy


@pytest.mark.parametrize("kind", ["file", "variable", "program"])
def test_such_a_change_also_makes_costs_stale_where_no_matches_are_stored(tmp_path, monkeypatch, kind):
    body, set_count = UNLISTED[kind]
    monkeypatch.setenv("KEEP", "")
    study, matcher, measured = make_study(tmp_path, pairs=1), write_matcher(tmp_path, body), []
    for count in (80, None, 8):
        if count:
            set_count(tmp_path, count)
        measured.append(len(run(study, matcher, only="resources", quick=True).plan.resources))
    assert measured == [1, 0, 1]


@pytest.mark.parametrize("kind", ["variable", "program"])
@pytest.mark.parametrize("later", [0, 2])
def test_such_a_change_makes_the_other_variants_stale_too(tmp_path, monkeypatch, kind, later):
    body, set_count = UNLISTED[kind]
    body = "settings = {'less': 0}" + body.replace("int(", "-self.settings['less'] + int(")
    monkeypatch.setenv("KEEP", "")
    study, matcher = make_study(tmp_path, pairs=1), write_matcher(tmp_path, body)
    set_count(tmp_path, 80)
    run(study, matcher, set={"less": [0, 1]})
    set_count(tmp_path, 8)
    run(study, matcher, set={"less": [later]})
    assert counts(study) == {8 - later}


def test_a_variable_that_it_sets_itself_makes_nothing_stale(tmp_path):
    study, matcher = make_study(tmp_path, pairs=1), write_matcher(tmp_path, "os.environ['MY_SWITCH'] = 'on'")
    assert [len(run(study, matcher).plan.accuracy) for _ in range(2)] == [1, 0]


def test_files_that_it_writes_make_nothing_stale(tmp_path):
    body = """
    def match(self, *images):
        os.system(f"echo $$ > {HERE}/from_program")
        (HERE / "cache").write_text((HERE / "cache").read_text() + (HERE / "from_program").read_text())
        return super().match(*images)
    """
    study, matcher = make_study(tmp_path, pairs=1), write_matcher(tmp_path, body)
    (tmp_path / "cache").touch()
    run(study, matcher)
    assert counts(study) == {80} and not run(study, matcher).plan.accuracy


@pytest.mark.parametrize("edited", ["matcher_425.py", "answers.json"])
def test_an_edit_makes_its_rows_stale_without_running_it(tmp_path, edited):
    study, notes = make_study(tmp_path, pairs=1), Notes()
    run(study, write_matcher(tmp_path), "orb")
    merge([study], tmp_path / "merged")
    original = (tmp_path / edited).read_text()
    (tmp_path / edited).write_text(original + "\n")
    build_site(study, tmp_path / "site")
    assert "mine" not in (tmp_path / "site/downloads/accuracy.csv").read_text()
    assert table(tmp_path / "merged", "accuracy").matcher.tolist() == ["orb"]
    run(study, "orb", notes=notes)
    assert "mine" not in (study / "tables/accuracy.csv").read_text() and edited in notes.text
    (tmp_path / edited).write_text(original)
    assert table(study, "accuracy").matcher.tolist() == ["mine", "orb"]


@pytest.mark.parametrize("second", ["second.py", "other/first.py"])
def test_another_class_of_the_same_name_is_refused(tmp_path, second):
    study = make_study(tmp_path, pairs=1)
    shutil.copytree(tmp_path, tmp_path / "other", ignore=shutil.ignore_patterns("study", "images", "other"))
    for number, name in enumerate(("first.py", second)):
        (tmp_path / name).write_text(f"{ORACLE}\nnumber = {number}")
    run(study, f"{tmp_path / 'first.py'}:Oracle")
    with pytest.raises(UserError, match="another matcher called 'oracle'"):
        run(study, f"{tmp_path / second}:Oracle")
    assert counts(study) == {80}
    (tmp_path / "first.py").unlink()  # so it was only renamed
    assert run(study, f"{tmp_path / second}:Oracle").plan.accuracy


@pytest.mark.parametrize("redo", [True, False])
def test_pairs_from_before_an_interruption_are_not_mixed_with_those_of_a_mended_matcher(tmp_path, redo):
    class Interrupts(Notes):
        done = 0

        def advance(self, expected_s):
            self.done += 1
            if self.done == 3:
                raise InterruptedError

    body, set_count = UNLISTED["program"]
    study, matcher = make_study(tmp_path, pairs=8), write_matcher(tmp_path, body)
    set_count(tmp_path, 8)
    with pytest.raises(InterruptedError):
        run(study, matcher, notes=Interrupts(), workers=1)
    assert (study / "work/journal.sqlite").exists()
    set_count(tmp_path, 80)
    run(study, matcher, redo=redo)
    assert counts(study) == {80}


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("points[:, ::-1]", "(y, x)"),
        ("(points + 0.5) / size * (640, 480) - 0.5", "network's input"),
        ("(points + 0.5) / 2 - 0.5", "network's input"),
        ("(points + 0.5) / size * 2 - 1", "-1 to 1"),
        ("(2 * points + 1 - size) / max(size)", "the longer side"),
    ],
)
def test_points_in_another_frame_fail_the_row_by_name(tmp_path, mistake, words):
    body = f"""
    def match(self, *images):
        sizes = [image.shape[1::-1] for image in images]
        return [{mistake} for points, size in zip(super().match(*images), sizes)]
    """
    study = make_study(tmp_path)
    [failure] = run(study, write_matcher(tmp_path, body), resolutions=[256]).failures
    row = table(study, "accuracy").iloc[0]
    assert row.status == "failed" and words in row.reason and words in failure.reason


def test_a_poor_matcher_is_only_poor_and_its_dropped_points_are_named(tmp_path):
    body = "def match(self, *images): return [*np.random.uniform(0, 256, (2, 300, 2))]"
    study = make_study(tmp_path)
    run(study, write_matcher(tmp_path, body), resolutions=[256])
    row = table(study, "accuracy").iloc[0]
    assert row.status == "ok" and "were dropped" in row.warnings


def test_a_mask_is_honoured(tmp_path):
    body = """
    def match(self, *images):
        points0, points1 = super().match(*images)
        points1[30:] = 1
        return points0, np.ma.masked_equal(points1, 1)
    """
    study = make_study(tmp_path, pairs=1)
    run(study, write_matcher(tmp_path, body))
    assert table(study, "pairs")[["matches", "dropped"]].to_numpy().tolist() == [[30, 0]]


def test_a_cache_of_images_does_not_shorten_the_runtime(tmp_path):
    body = """
    def match(self, *images):
        for image in images:
            seen = HERE / __import__("hashlib").sha1(image[::2, ::2].tobytes()).hexdigest()
            if not seen.exists():
                seen.touch()
                time.sleep(0.03)
        return super().match(*images)
    """
    study, matcher = make_study(tmp_path, pairs=1), write_matcher(tmp_path, body)
    for _ in range(2):  # the second run finds the cache on disk
        run(study, matcher, only="resources", quick=True, redo=True, resolutions=[128])
        assert table(study, "resources").runtime_ms[0] >= 60


FORKED = (
    "self.held = np.ones(400 << 20, np.uint8); self.pool = __import__('multiprocessing').get_context('fork').Pool(4)"
)
DETACHED = """os.system(f"{__import__('sys').executable} -S {HERE}/helper.py &")
    while not (HERE / "ready").exists(): time.sleep(0.01)"""


@linux
@pytest.mark.parametrize("holding", [FORKED, DETACHED], ids=["forked", "detached"])
def test_400_mib_count_once_whichever_process_holds_them(tmp_path, holding):
    helper = f"import time; held = b'1' * (400 << 20); open({str(tmp_path / 'ready')!r}, 'w'); time.sleep(60)"
    (tmp_path / "helper.py").write_text(helper)
    study = make_study(tmp_path, pairs=1)
    matchers = write_matcher(tmp_path, f"def __init__(self, *_):\n    {holding}"), write_matcher(tmp_path, name="plain")
    run(study, *matchers, only="resources", quick=True)
    holder, plain = table(study, "resources").memory_gib * 1024
    assert holder - plain == pytest.approx(400, abs=30)


@linux
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_its_children_end_with_the_run(tmp_path, name):
    body = """
    def match(self, *images):
        os.system(f"cd {HERE}; sleep 100 & echo $! > new; setsid sleep 100 & echo $! >> new; mv new pids")
        time.sleep(100)
    """
    study, pids = make_study(tmp_path, pairs=1), tmp_path / "pids"
    options = "--resolutions", 64, "--only", "accuracy", "--device", "cpu"
    with subprocess.Popen(command("run", study, "--matchers", write_matcher(tmp_path, body), *options)) as process:
        wait_until(pids.exists)
        assert [alive(pid) for pid in pids.read_text().split()] == [True, True]
        process.send_signal(getattr(signal, name))
    wait_until(lambda: not any(map(alive, pids.read_text().split())), 10)


@pytest.mark.parametrize(
    ("flood", "words"),
    [("return [np.ones((10**6, 2))] * 2", "limit is 250,000"), ("while True: print('x' * 9999)", "limit of 64 MiB")],
)
def test_a_flood_is_refused_at_a_stated_limit(tmp_path, flood, words):
    study = make_study(tmp_path, pairs=1)
    [failure] = run(study, write_matcher(tmp_path, f"def match(self, *images):\n    {flood}"), timeout=20).failures
    assert words in failure.reason and len(failure.details) < 30_000


def test_correspondences_that_wait_to_be_scored_are_bounded_in_bytes(tmp_path, monkeypatch):
    import time

    from matchbench.geometry.scoring import PairScore, PoseGeometry

    monkeypatch.setattr(PoseGeometry, "score", lambda *_: time.sleep(0.1) or PairScore(0, 0, 0, 0, (0, 0)))
    study = make_study(tmp_path, pairs=36)
    tracemalloc.start()
    run(study, write_matcher(tmp_path, "def match(self, *images): return [np.ones((250_000, 2))] * 2"), workers=1)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts(study) == {0} and peak_bytes < 160e6  # all 36 pairs take 288 MB
