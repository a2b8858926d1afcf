"""Compares reference poses with those that SIFT's matches give, and stops an import whose poses would spoil scores."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.poses import turned
from matchbench.matchers.adapters.sift import Sift
from matchbench.matchers.parts import Features
from matchbench.matchers.ratio_test import match_mutual
from matchbench.tasks.assemble import Shot, ShotPair
from matchbench.tasks.images import decode, resize
from matchbench.tasks.misreadings import CheckedPair, Reading, as_written, best_alternative
from matchbench.tasks.pair_set import FramePair, PairSet, spread
from matchbench.tasks.prepare import Shots
from matchbench.tasks.two_view import fit_pose

RESOLUTION = 640
SIFT = {"features": 1500, "octave_layers": 3, "contrast_threshold": 0.02}
RATIO = 0.8
FIRST_TRIED, FIRST_ENOUGH, FEWEST = 12, 6, 2  # pairs
MOST_TRIED, ENOUGH = 48, 24  # where the first pairs leave doubt
MANY = 10  # pairs, whose median is no longer moved by SIFT's own mistakes
SPOILS = 3.0  # degrees of error in the reference, at which a perfect matcher's AUC@5 is 40
SPOILS_IF_EXPLAINED = 2.0  # where a misreading accounts for the error, SIFT is not its cause
GROSS = 15.0
SIFT_WRONG = 0.25  # the share of pairs in which SIFT is itself over SPOILS off, on the hardest photographs tried
FALSE_ALARMS = 0.02
FAR_BETTER = 3  # times smaller an error
SAME = 0.3  # degrees between two readings that no score would tell apart


def check_poses(pair_set: PairSet, shots: Shots, axes: str | None) -> list[str]:
    """Says what it found, or raises. `axes` is the option of that name."""
    axes = pair_set.axes or axes
    checked = _checked_pairs(pair_set.pairs, shots)
    if len(checked) >= min(FEWEST, len(pair_set.pairs)):
        return [verdict(checked, axes)]
    within = [_checked_pairs(shots.with_files(probe()), shots) for probe in pair_set.probes]
    notes = [verdict(found, axes, " within one camera") for found in within if len(found) >= FEWEST]
    if not notes:
        return ["Could not check the poses: SIFT finds too few matches in these pairs."]
    return [*notes, "SIFT finds too few matches across the two cameras to check the pose between them."]


def verdict(checked: Sequence[CheckedPair], axes: str | None = None, scope: str = "") -> str:
    written, aside = as_written(checked), ""
    other = None if written.agrees and written.median < SPOILS_IF_EXPLAINED else best_alternative(checked, axes)
    if other and not (other.median < GROSS and np.mean(FAR_BETTER * other.errors < written.errors) > 0.6):
        other = None
    if other and other.difference_from(written) < SAME:
        written, other, aside = other, None, ", apart from the translation's sign"
    scatter = np.median([pair.fit.scatter for pair in checked])
    measured = f"{written.median:.1f} degrees from SIFT's{aside} (median of {len(checked)} pairs{scope})"
    spoilt, stopped = _spoilt(written), "Nothing was imported. If you are sure of the poses, add --no-check."
    if other and not written.agrees and written.median > SPOILS_IF_EXPLAINED:
        raise UserError(
            f"The reference poses are {measured}, and {other.advice} fit far better, at {other.median:.1f} degrees. "
            + stopped
        )
    causes = "Check the calibration, the clocks (--time-offset) and where the camera sits (--body-to-camera)."
    typical = len(checked) >= MANY and written.median > SPOILS and not written.agrees
    if typical or _beyond_chance(spoilt, len(checked)) or (spoilt == len(checked) and written.median > GROSS):
        raise UserError(
            f"The reference poses are {measured}, where the matches scatter by {scatter:.1f}, and no usual misreading "
            f"explains it. Scores against them would be wrong. {causes} {stopped}"
        )
    if not written.agrees:
        return (
            f"{'Warning: the' if written.median > SPOILS else 'The'} poses are {measured}, which is more than the "
            f"matches' scatter of {scatter:.1f} explains. Every matcher's error will include it. {causes}"
        )
    if written.median > SPOILS:
        return f"Could not confirm the poses: they are {measured}, but the matches scatter by {scatter:.1f}."
    outliers = f" In {spoilt} of these pairs, SIFT or the reference is over {SPOILS:g} degrees off." if spoilt else ""
    return f"Checked the poses: {measured}, which the matches' scatter of {scatter:.1f} explains.{outliers}"


def _spoilt(reading: Reading) -> int:
    return int((reading.errors > np.maximum(SPOILS, reading.explained)).sum())


def _beyond_chance(wrong: int, pairs: int) -> bool:
    """Whether SIFT's own mistakes would rarely give so many wrong pairs."""
    chances = (math.comb(pairs, k) * SIFT_WRONG**k * (1 - SIFT_WRONG) ** (pairs - k) for k in range(wrong, pairs + 1))
    return sum(chances) < FALSE_ALARMS


def sift_matcher() -> Callable[[ShotPair], tuple[Floats, Floats]]:
    """Matches pairs at RESOLUTION, and keeps each picture's features."""
    sift = Sift("cpu", "native", SIFT)

    @cache
    def features(shot: Shot) -> Features:
        return sift.extract(resize(decode(shot.path, shot.decoding), RESOLUTION))

    return lambda pair: match_mutual(features(pair.shot0), features(pair.shot1), [RATIO])[0]


def _checked_pairs(pairs: Sequence[FramePair], shots: Shots) -> list[CheckedPair]:
    """A few of the pairs that SIFT can match, and more unless those plainly agree."""
    match = sift_matcher()

    def matched(indices: list[int]) -> Iterator[CheckedPair]:
        while indices:
            pair = pairs[indices.pop(0)]
            ready, turns = shots.of_pair(pair), (pair.frame0.turns, pair.frame1.turns)
            camera0, camera1 = (shot.camera.at_resolution(RESOLUTION) for shot in (ready.shot0, ready.shot1))
            pixels0, pixels1 = match(ready)
            points0, points1 = camera0.to_normalised(pixels0), camera1.to_normalised(pixels1)
            usable = np.isfinite(points0 + points1).all(1)
            if fit := fit_pose(points0[usable], points1[usable], 2 / (camera0.fx + camera1.fx), ready.reference):
                stored = fit._replace(poses=turned(fit.poses, -turns[0], -turns[1]))  # as the source describes them
                yield CheckedPair(stored, pair.reference, pair.readings())

    first = spread(range(len(pairs)), FIRST_TRIED)
    waiting = first[::2] + first[1::2]
    checked = list(islice(matched(waiting), FIRST_ENOUGH))
    if checked and not ((written := as_written(checked)).agrees and written.errors.max() < SPOILS):
        more = [index for index in spread(range(len(pairs)), MOST_TRIED - FIRST_TRIED) if index not in first]
        checked += islice(matched(waiting + more[::2] + more[1::2]), ENOUGH - len(checked))
    return checked
