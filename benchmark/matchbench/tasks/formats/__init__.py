"""One reader a format. Each has `read(source, options)`, which gives a PairSet for each task.

This table imports nothing heavy, since `import --help` reads it.
"""

from typing import NamedTuple


class Format(NamedTuple):
    source: str  # what the command's argument is
    options: tuple[str, ...]  # the fields of Options that apply, besides the common ones


def on_both_sides(*names: str) -> tuple[str, ...]:
    return (*names, *(f"{name}1" for name in names))


COMMON_OPTIONS = ("pairs", "seed", "check", "sizing", "bayer", "bayer1", "bounds")
LENS_OPTIONS = ("camera", "calibration", "intrinsics", "distortion", "lens")
CAMERA_OPTIONS = (*LENS_OPTIONS, "body_to_camera", "time_offset")
LIMIT_OPTIONS = ("min_baseline", "max_baseline", "max_angle")
_LIST = ("images", "invert_poses", "axes")
_RECORDING = (*LIMIT_OPTIONS, "max_gap", "source1", "axes")
_POSED = (*_RECORDING, *on_both_sides(*CAMERA_OPTIONS), "quaternion", "invert_poses")
_TOPICS = (*on_both_sides("image_topic", "info_topic", "poses", "camera_frame"), "pose_topic")

FORMATS = {
    "dataset": Format("a name from `matchbench datasets`; --images names a local copy", ("images", "accept_terms")),
    "trajectory": Format(
        "a pose file, a folder of them or transforms.json, with --images and --calibration",
        (*_POSED, "images", "images1", "time_unit"),
    ),
    "bag": Format("a ROS 1 or ROS 2 bag", (*_POSED, *_TOPICS, "world_frame", "body_frame", "time_unit")),
    "euroc": Format("a folder that holds mav0, as EuRoC's and TUM-VI's do", (*_POSED, "images")),
    "colmap": Format("a sparse model's folder, text or binary", (*_LIST, *LIMIT_OPTIONS)),
    "pairs": Format("a SuperGlue or glue-factory list", _LIST),
    "csv": Format("one pair a row, with named columns", (*_LIST, *on_both_sides(*LENS_OPTIONS))),
    "homography": Format("sequences in HPatches' or Oxford's layout", ("invert_poses", "exif")),
    "aligned": Format("a folder of images, with --images1 naming one of images registered to them", ("images1",)),
    "points": Format("a folder for each pair with its marked points, as in WxBS", ("exif",)),
    "rubik": Format("rubik.json, with --images naming the nuScenes folder", _LIST),
    "sthereo": Format(
        "a day recording's folder, with --source1 naming a night one", (*_RECORDING, *on_both_sides("camera"))
    ),
}
