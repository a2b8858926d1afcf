"""The data sets whose layout is one of the import's formats."""

from dataclasses import replace
from pathlib import Path

from matchbench.errors import UserError
from matchbench.tasks.datasets.fetching import Copy
from matchbench.tasks.folders import files_under
from matchbench.tasks.formats import aligned, homography, points, trajectory
from matchbench.tasks.manifest import MAX_PAIRS
from matchbench.tasks.options import Options
from matchbench.tasks.pair_set import PairSet

HPATCHES_LARGE = (  # papers leave these out
    *("i_contruction", "i_crownnight", "i_dc", "i_pencils", "i_whitebuilding"),
    *("v_artisans", "v_astronautis", "v_talent"),
)
WXBS_LEFT_OUT = "WLABS/ministry"  # the copy whose hashes are known lacks its first image
# Model-labelled, since the authors' categories mix these with others.
WXBS_DAY_NIGHT = {
    "WGALBS": ("flood", "kyiv_dolltheater2", "rovenki", "tyn"),
    "WGLBS": ("berlin", "charlottenburg", "church", "him", "maidan", "ministry", "silasveta2", "warsaw"),
    "WLABS": ("dh",),
}
WXBS_THERMAL = "WGSBS"


def hpatches(copy: Copy, options: Options) -> PairSet:
    files = [path for path in homography.homography_files(copy.folder) if path.parent.name not in HPATCHES_LARGE]
    return replace(homography.pair_set_of(files, copy.folder, replace(options, exif=False)), folder=None)


def wxbs(copy: Copy, options: Options) -> PairSet:
    def label(folder: Path) -> str:
        if folder.name in WXBS_DAY_NIGHT.get(folder.parent.name, ()):
            return "day to night"
        return "thermal to visible" if folder.parent.name == WXBS_THERMAL else "viewpoint, season or light"

    files = [path for path in points.points_files(copy.folder) if not path.parent.match(WXBS_LEFT_OUT)]
    pair_set = points.pair_set_of(files, copy.folder, replace(options, exif=False))
    pairs = [replace(pair, label=label(pair.frame0.path.parent)) for pair in pair_set.pairs]
    return replace(pair_set, pairs=pairs, folder=None)


def roadscene(copy: Copy, options: Options) -> PairSet:
    visible = _located(copy.folder, "crop_LR_visible/*.jpg").parent
    [pair_set] = aligned.read(visible, replace(options, images1=visible.with_name("cropinfrared"), pairs=MAX_PAIRS))
    return pair_set


def tum_fr3_office(copy: Copy, options: Options) -> PairSet:
    return _tum(copy, replace(options, intrinsics="535.4,539.2,320.1,247.6"))


def tum_fr2_desk(copy: Copy, options: Options) -> PairSet:
    distortion = "0.231222,-0.784899,-0.003257,-0.000105,0.917205"
    intrinsics = "520.908620,521.007327,325.141442,249.701764"
    return _tum(copy, replace(options, intrinsics=intrinsics, distortion=distortion, lens="radtan"))


def _tum(copy: Copy, options: Options) -> PairSet:
    """The recordings hold no calibration. These are the values in ORB-SLAM's settings."""
    return trajectory.read(_located(copy.folder, "groundtruth.txt"), options)[0]


def _located(folder: Path, pattern: str) -> Path:
    found = [path for path in files_under(folder) if path.match(pattern)]
    if (count := len({path.parent for path in found})) != 1:
        raise UserError(f"{folder} should hold {pattern} in one place, and holds it in {count}.")
    return found[0]
