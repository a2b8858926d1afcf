"""What a user can tell an importer. Each field is the command-line option of the same name."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, get_args

from matchbench.errors import UserError
from matchbench.geometry.camera import Sizing
from matchbench.tasks.axes import axes_matrix
from matchbench.tasks.formats import CAMERA_OPTIONS, LENS_OPTIONS
from matchbench.tasks.manifest import Bayer

DEFAULT_PAIRS = 100
Quaternion = Literal["xyzw", "wxyz"]
TimeUnit = Literal["s", "ms", "us", "ns", "frames"]


@dataclass(frozen=True)
class CameraOptions:
    """The options for the first or the second image of each pair."""

    side: int
    camera: str | None
    calibration: Path | None
    intrinsics: str | None
    distortion: str | None
    lens: str | None
    body_to_camera: str | None
    time_offset: float | None
    bayer: Bayer | None

    def flag(self, name: str) -> str:
        return flag(name) + ("1" if self.side else "")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Options:
    images: Path | None = None
    pairs: int | None = None
    seed: int = 0
    invert_poses: bool = False
    axes: str | None = None
    check: bool = True
    sizing: Sizing = "longest"
    exif: bool | None = None
    accept_terms: bool = False
    bayer: Bayer | None = None
    bounds: tuple[float, float] | None = None

    # How pairs are chosen from a recording
    min_baseline: float | None = None
    max_baseline: float | None = None
    max_angle: float | None = None
    max_gap: float | None = None

    # The recording that gives the first image of each pair
    camera: str | None = None
    calibration: Path | None = None
    intrinsics: str | None = None
    distortion: str | None = None
    lens: str | None = None
    body_to_camera: str | None = None
    time_offset: float | None = None
    quaternion: Quaternion | None = None
    time_unit: TimeUnit | None = None

    # What differs for the second image
    source1: Path | None = None
    images1: Path | None = None
    camera1: str | None = None
    calibration1: Path | None = None
    intrinsics1: str | None = None
    distortion1: str | None = None
    lens1: str | None = None
    body_to_camera1: str | None = None
    time_offset1: float | None = None
    bayer1: Bayer | Literal["none"] | None = None

    # What to take from a bag
    image_topic: str | None = None
    info_topic: str | None = None
    pose_topic: str | None = None
    poses: Path | None = None
    world_frame: str | None = None
    body_frame: str | None = None
    camera_frame: str | None = None
    image_topic1: str | None = None
    info_topic1: str | None = None
    poses1: Path | None = None
    camera_frame1: str | None = None

    def __post_init__(self) -> None:
        axes_matrix(self.axes)
        patterns = get_args(Bayer)
        for name, choices in {
            "sizing": get_args(Sizing),
            "bayer": patterns,
            "bayer1": (*patterns, "none"),
            "quaternion": get_args(Quaternion),
            "time_unit": get_args(TimeUnit),
        }.items():
            if (value := getattr(self, name)) is not None:
                spelt = next((choice for choice in choices if choice.lower() == value.lower()), None)
                if spelt is None:
                    raise UserError(f"{flag(name)} is one of {', '.join(choices)}, and not {value!r}.")
                object.__setattr__(self, name, spelt)

    @property
    def has_second(self) -> bool:
        return any(getattr(self, field.name) is not None for field in fields(self) if field.name.endswith("1"))

    @property
    def has_second_camera(self) -> bool:
        return bool(self.camera1 or self.calibration1 or self.intrinsics1)

    def camera_of(self, side: int) -> CameraOptions:
        """The second image takes the first one's options, except for those that describe another camera."""
        values = {name: getattr(self, name) for name in CAMERA_OPTIONS}
        if side:
            if self.calibration1 or self.intrinsics1:
                values.update(dict.fromkeys(LENS_OPTIONS))
            values.update({name: own for name in CAMERA_OPTIONS if (own := getattr(self, f"{name}1")) is not None})
        return CameraOptions(side, bayer=self.bayer_of(side), **values)

    def bayer_of(self, side: int) -> Bayer | None:
        pattern = self.bayer1 or self.bayer if side else self.bayer
        return None if pattern == "none" else pattern
