"""What a deployed script adds to the measured code. It is copied into the script, and runs only there."""

import argparse
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image as Picture
from PIL import ImageMode

from matchbench.errors import UserError
from matchbench.matchers.interface import Correspondences, Shape
from matchbench.matchers.parts import Features, SparseMatcher
from matchbench.pipeline import Pipeline

HERE = Path(__file__).parent
SAMPLE = "sample/image0.png", "sample/image1.png", "sample/matches.csv"
LEAST_AGREEMENT = {"fp32": 0.99, "native": 0.99}  # in fewer bits, processors round differently


class DeployedMatcher:
    """What a `Pipeline` asks of its matcher, without the checks that other people's matchers need."""

    def __init__(self, matcher: SparseMatcher, name: str, precision: str) -> None:
        self.matcher, self.name, self.precision, self.sparse = matcher, name, precision, True
        self.prepare, self.extract = matcher.prepare, matcher.extract

    def is_prepared_for(self, shape: Shape) -> bool:
        return True

    def match_features(self, features0: Features, features1: Features, *shapes: Shape) -> Any:
        points = np.hstack(self.matcher.match_features(features0, features1))
        return Correspondences(points, 0, points)


def match_files(pipeline: Pipeline, *files: Path) -> Any:
    """N x 4: x0, y0, x1, y1."""
    pictures = [Picture.open(file) for file in files]
    if any(ImageMode.getmode(picture.mode).typestr[-1] != "1" for picture in pictures):
        raise UserError("The images must have 8 bits in each channel.")
    return np.hstack(pipeline.match(*(np.array(picture.convert("RGB")) for picture in pictures)))


def main(load: Callable[[str], Pipeline], device: str) -> None:
    parser = argparse.ArgumentParser(description="Prints two images' matches as CSV. With none, checks the sample.")
    parser.add_argument("images", nargs="*", type=Path)
    parser.add_argument("--device", choices=("cpu", "cuda"), default=device)
    options = parser.parse_args()
    if len(options.images) not in (0, 2):
        parser.error("give two images, or none")
    try:
        pipeline = load(options.device)
        found = match_files(pipeline, *(options.images or [HERE / name for name in SAMPLE[:2]]))
    except (UserError, OSError) as error:
        sys.exit(str(error))
    if options.images:
        if sys.platform != "win32":
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # so that `| head` ends it quietly
        return write_matches(sys.stdout, found)
    expected = np.loadtxt(HERE / SAMPLE[2], delimiter=",", skiprows=1, ndmin=2)
    same = sum(bool((np.abs(found - row).max(axis=1) < 0.1).any()) for row in expected)
    print(f"{len(found)} matches, with {same} of the {len(expected)} expected ones within 0.1 px.")
    sys.exit(same < LEAST_AGREEMENT.get(pipeline.precision, 0.7) * max(len(found), len(expected)))


def write_matches(file: Any, matches: Any) -> None:
    np.savetxt(file, matches, "%.4f", ",", header="x0,y0,x1,y1", comments="")
