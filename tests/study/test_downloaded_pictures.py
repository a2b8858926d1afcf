"""An export without a data set's pictures and reference, and the site that `build.py --download` makes of it."""

import runpy
import shutil
from pathlib import Path

from matchbench import build_site, export, verify
from matchbench.study.contribution import drop_sources
from studies import run
from tasks.test_datasets import imported, offer, packed, sequences, server  # noqa: F401

BUILD = runpy.run_path(Path(__file__).parents[2] / "build.py")


def test_the_site_shows_a_data_set_once_it_is_downloaded(tmp_path, server, sequences):  # noqa: F811
    offer(server, packed(sequences), public=True)
    imported("hpatches", tmp_path)
    run(tmp_path / "study", "orb", resolutions=[256])
    data = export(tmp_path / "study", tmp_path / "data")
    drop_sources(data.study, data.tasks.values())
    shutil.rmtree(tmp_path / "cache")

    build_site(tmp_path / "data", tmp_path / "plain")
    assert not list(tmp_path.glob("plain/pictures/*")) and not (tmp_path / "cache").exists()
    build_site(BUILD["with_datasets"](tmp_path / "data", tmp_path / "copy"), tmp_path / "full")
    assert list(tmp_path.glob("full/pictures/*")) and list(tmp_path.glob("full/data/points/*"))
    assert not list(tmp_path.glob("data/previews/*")) and verify(tmp_path / "data")[1] == []
