import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from studies import Notes, make_study, run, same_tables, table, wait_until, write_matcher

distributed = pytest.importorskip("distributed")

# The first worker to reach a late pair says who it is, and waits to be killed.
VICTIM = """
checkpoints = ("answers.json",)

def match(self, image0, image1):
    folder = Path({folder!r})
    if HERE != folder and image0[0, 0, 0] == 5 and not (folder / "victim").exists():
        (folder / "victim").write_text(str(__import__("psutil").Process(os.getppid()).ppid()))
        time.sleep(1000)
    return super().match(image0, image1)
"""


@pytest.fixture
def scheduler(tmp_path):
    """A real scheduler and two workers, on loopback only."""
    card = tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments):
            local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            line = [sys.executable, "-m", "dask", *map(str, arguments), *local]
            stack.callback(stack.enter_context(subprocess.Popen(line, stderr=subprocess.DEVNULL)).kill)

        start("scheduler", "--port", 0, "--scheduler-file", card)
        wait_until(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]
        for name in "ab":
            start("worker", address, "--no-nanny", "--nthreads", 1, "--local-directory", tmp_path / name)
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=90)
        yield address


def test_a_cluster_that_loses_a_worker_gives_the_local_tables(tmp_path, scheduler):
    study = make_study(tmp_path, pairs=8)
    matcher = write_matcher(tmp_path, VICTIM.format(folder=str(tmp_path)))
    local, notes, victim = shutil.copytree(study, tmp_path / "local"), Notes(), tmp_path / "victim"
    run(local, matcher, "orb")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, study, matcher, "orb", cluster=scheduler, only=None, quick=True, notes=notes)
        wait_until(lambda: running.done() or (victim.exists() and victim.read_text()))
        if not running.done():
            psutil.Process(int(victim.read_text())).kill()
        assert not running.result().failures
    assert "was lost" in notes.text
    assert same_tables(study, local)
    assert table(study, "resources").status.tolist() == ["ok", "ok"]
