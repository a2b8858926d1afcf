"""Builds the site of the published study: python build.py [STUDY] [-o DIR] [--download]"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path


def with_datasets(study: Path, copy: Path) -> Path:
    """A copy of the study that has the pictures and poses of the data sets that may be shown."""
    from matchbench import Options, import_task
    from matchbench.study.results import load_sound_results
    from matchbench.study.store import Study

    tasks = load_sound_results(Study(study)).tasks.values()
    shutil.copytree(study, copy)
    for task in tasks:
        if task.dataset and not task.private:
            options = Options(pairs=len(task.pairs), sizing=task.sizing, check=False)
            import_task("dataset", task.dataset, copy, task.name, options)
    return copy


if __name__ == "__main__":
    here = Path(__file__).parent
    sys.path[:0] = str(here / "benchmark"), str(here / "site_src")  # this checkout's code, whatever is installed
    from matchbench import UserError
    from matchbench.cli import main

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", type=Path, default=here / "data")
    parser.add_argument("-o", "--out", default=str(here / "_site"))
    parser.add_argument("--download", action="store_true", help="fetch and show the data sets whose licence allows it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            study = with_datasets(arguments.study, Path(scratch, "study")) if arguments.download else arguments.study
        except UserError as error:
            sys.exit(f"matchbench: {error}")
        main(["site", "-o", arguments.out, "--", str(study)])
