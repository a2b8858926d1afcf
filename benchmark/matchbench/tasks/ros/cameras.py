"""A camera in a bag: its image topic, its frames and its CameraInfo."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.camera import Camera
from matchbench.geometry.poses import is_rotation, rigid
from matchbench.tasks.calibration import camera_of
from matchbench.tasks.calibration_keys import Entry
from matchbench.tasks.containers import write_image
from matchbench.tasks.depth import named_as_depth
from matchbench.tasks.options import CameraOptions
from matchbench.tasks.ros.bag import Bag, stamp_ns
from matchbench.tasks.text import require_few

# Each encoding's type, its count of channels, and which of those are red, green and blue.
ENCODINGS: dict[str, tuple[str, int, list[int] | int]] = {
    **dict.fromkeys(("mono8", "8uc1"), ("u1", 1, 0)),
    **dict.fromkeys(("mono16", "16uc1"), ("u2", 1, 0)),
    "32fc1": ("f4", 1, 0),
    "8uc3": ("u1", 3, [2, 1, 0]),  # cv_bridge's name for OpenCV's own order
    **{
        f"{order}{bits}": (f"u{bits // 8}", len(order), [order.index(colour) for colour in "rgb"])
        for order in ("rgb", "bgr", "rgba", "bgra")
        for bits in (8, 16)
    },
}
YUV = {"yuv422": "UYVY", "uyvy": "UYVY", "yuv422_yuy2": "YUY2", "yuyv": "YUY2", "nv12": "NV12", "nv21": "NV21"}
BAYER = re.compile(r"bayer_(rggb|bggr|gbrg|grbg)(8|16)")
COMPRESSED = {b"\xff\xd8": ".jpg", b"\x89P": ".png", b"II": ".tiff", b"MM": ".tiff"}  # by the data's first bytes
RECTIFIED = re.compile(r"(?<![a-z])rect(ified)?(?![a-z])")


class ImageTopic:
    """Its frames are named by their header stamps."""

    def __init__(self, bag: Bag, asked: str | None, flag: str) -> None:
        every = bag.topics("Image", "CompressedImage")
        depth = [topic for topic in every if topic.endswith("Depth") or named_as_depth(_uncompressed(topic))]
        if asked and asked.lstrip("/") in (topic.lstrip("/") for topic in depth):
            raise UserError(f"By its name, {asked} holds depth maps. Matchers need photographs: name another topic.")
        self._bag = bag
        self.topic = bag.pick([topic for topic in every if topic not in depth], asked, "photographs", flag)
        self.where = f"{bag.path}, {self.topic}"
        self.arrivals: dict[int, int] = {}  # by stamp
        first = bag.first(self.topic)
        self.frame_id: str = first.header.frame_id
        self._suffix, mosaic = self._kind(first)
        self.bayer: Any = mosaic and mosaic.upper()

    def add(self, arrival: int, message: Any) -> None:
        self.arrivals.setdefault(stamp_ns(message), arrival)
        require_few(len(self.arrivals), self._bag.path)

    def frames(self) -> tuple[list[str], Floats]:
        """Their names and times in seconds, once all have been added."""
        stamps = sorted(filter(None, self.arrivals))
        if len(stamps) < 0.75 * self._bag.counts[self.topic]:
            raise UserError(
                f"{self.where} has {self._bag.counts[self.topic]:,} images with only {len(stamps):,} different header "
                "stamps. The driver must set them: times of arrival are too late to give a pose."
            )
        return [f"{stamp}{self._suffix}" for stamp in stamps], np.array(stamps, float) / 1e9

    def save(self, names: Collection[str], folder: Path) -> None:
        for name in sorted(names):
            stamp = int(name.partition(".")[0])
            arrived = self._bag.messages([self.topic], self.arrivals[stamp])
            message = next((message for _, _, message in arrived if stamp_ns(message) == stamp), None)
            if message is None:
                raise UserError(f"{self.where}: the bag's index is damaged, and does not lead to the image {name}.")
            if self._kind(message) != (self._suffix, self.bayer and self.bayer.lower()):
                raise UserError(f"{self.where} changes its encoding during the recording, at {name}.")
            if hasattr(message, "format"):
                (folder / name).write_bytes(message.data.tobytes())
            else:
                write_image(folder / name, _pixels(message, self.where))

    def _kind(self, message: Any) -> tuple[str, str | None]:
        """The suffix of a stored frame, and its Bayer pattern."""
        if hasattr(message, "format"):
            if not (suffix := COMPRESSED.get(message.data[:2].tobytes())):
                raise UserError(
                    f"{self.where} is compressed as {message.format!r}, and only JPEG, PNG and TIFF are read. "
                    "Republish it as raw images, or give a video to `import trajectory`."
                )
            encoding, _, target = message.format.lower().partition(";")
            converted = re.search(r"compressed (mono|bgr|rgb)", target)  # image_transport then demosaiced it
            return suffix, mosaic[1] if (mosaic := BAYER.match(encoding)) and not converted else None
        encoding = message.encoding.lower()
        if not (mosaic := BAYER.fullmatch(encoding)) and encoding not in (*ENCODINGS, *YUV):
            raise UserError(
                f"{self.where} has the encoding {message.encoding!r}. Those that are read are bayer_*, "
                f"{', '.join([*ENCODINGS, *YUV])}."
            )
        return ".tiff" if encoding == "32fc1" else ".png", mosaic and mosaic[1]


def info_topic(bag: Bag, images: ImageTopic, asked: str | None, given: CameraOptions) -> str:
    """The one beside the images, as image_transport names it, or else the one that has their frame."""
    choices = bag.topics("CameraInfo")
    if not asked:
        namespace = _uncompressed(images.topic).rpartition("/")[0]
        beside = [topic for topic in choices if topic == f"{namespace}/camera_info"]
        beside = beside or [topic for topic in choices if bag.first(topic).header.frame_id == images.frame_id]
        if len(beside) == 1:
            return beside[0]
        if len(choices) == 1 and len(bag.topics("Image", "CompressedImage")) > 1:
            raise UserError(
                f"Nothing ties {choices[0]} in {bag.path} to {images.topic}. If it describes that camera, name it with "
                f"{given.flag('info_topic')}. Otherwise add {given.flag('calibration')} FILE."
            )
    otherwise = f"Add {given.flag('calibration')} FILE or {given.flag('intrinsics')} FX,FY,CX,CY. "
    return bag.pick(choices, asked, "CameraInfo", given.flag("info_topic"), otherwise)


def info_fields(message: Any) -> dict[str, Any]:
    """As a calibration file would give them. ROS 1 writes the matrices' names in capitals."""
    matrices = {name: getattr(message, name if hasattr(message, name) else name.upper()) for name in "dkrp"}
    numbers = {name: getattr(message, name) for name in ("width", "height", "binning_x", "binning_y")}
    numbers |= {f"roi_{name}": getattr(message.roi, name) for name in ("x_offset", "y_offset", "width", "height")}
    fields = {name: " ".join(map(repr, values.tolist())) for name, values in matrices.items()}
    return (
        fields
        | {name.replace("_", ""): str(n) for name, n in numbers.items()}
        | {"distortionmodel": message.distortion_model}
    )


def info_camera(fields: dict[str, Any], where: str, images: ImageTopic, lens: str | None) -> tuple[Camera, Floats, str]:
    """The camera of these images, the turn into it from their optical frame, and a note."""
    entry = Entry(fields, where)
    if not any(entry.numbers("k")):
        raise UserError(f"{where} is of an uncalibrated camera: its K is zero. Add --calibration or --intrinsics.")
    if not RECTIFIED.search(images.topic.lower()) or not any(entry.numbers("p")):
        return camera_of(entry, lens), np.eye(4), f"Calibration from {where}."
    turn = np.reshape(entry.numbers("r"), (3, 3))
    camera = camera_of(Entry(fields | {"k": fields["p"], "d": "", "distortionmodel": "none"}, where))
    note = f"Calibration from {where}: its P and R, since {images.topic} is rectified by its name."
    return camera, rigid(turn, np.zeros(3)) if is_rotation(turn) else np.eye(4), note


def _uncompressed(topic: str) -> str:
    return topic.removesuffix("/compressed")


def _pixels(message: Any, where: str) -> NDArray[Any]:
    """H x W, or H x W x 3 as RGB. Rows may be padded, and of either byte order."""
    encoding, height, width = message.encoding.lower(), message.height, message.width
    if mosaic := BAYER.fullmatch(encoding):
        encoding = f"mono{mosaic[2]}"
    planar = encoding.startswith("nv")
    kind, channels, order = ENCODINGS.get(encoding, ("u1", 1 if planar else 2, 0))
    dtype = np.dtype(("<", ">")[bool(message.is_bigendian)] + kind)
    rows, used = height * 3 // 2 if planar else height, width * channels * dtype.itemsize
    step = message.step or used
    if (
        not 0 < used <= step
        or not 0 < rows * step <= len(message.data)
        or (encoding in YUV and (width % 2 or planar * height % 2))
    ):
        raise UserError(
            f"{where} has an image of {len(message.data):,} bytes, which does not fit {width} x {height} in "
            f"{message.encoding} with rows of {message.step} bytes."
        )
    data = np.ascontiguousarray(message.data[: rows * step].reshape(rows, step)[:, :used])
    pixels: NDArray[Any] = data.view(dtype).reshape(rows, width, channels).astype(kind)
    if encoding not in YUV:
        return pixels[..., order]
    import cv2

    converted: NDArray[Any] = cv2.cvtColor(pixels, getattr(cv2, f"COLOR_YUV2RGB_{YUV[encoding]}"))
    return converted
