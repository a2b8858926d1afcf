"""Decoding and the common resize."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from matchbench.errors import UserError
from matchbench.geometry.camera import Sizing, resized_size
from matchbench.tasks.manifest import Bayer, Decoding

MAX_PIXELS = 150_000_000
MAX_BYTES = 2**30
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "PPM", "WEBP", "JPEG2000")
SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp", ".jp2")
PERCENTILES = (0.5, 99.5)
FLOAT_SAMPLES = 20_000  # of each floating-point image, for its bounds


class ImageInfo(NamedTuple):
    """What an image file holds, before any decoding."""

    width: int
    height: int
    deep: bool  # more than 8 bits a channel
    one_channel: bool


def inspect(path: Path) -> ImageInfo:
    """Also makes sure that the file is whole, at a fraction of the cost of decoding it."""
    with _opened(path) as image:
        stored = ImageInfo(*image.size, _is_deep(image), len(image.getbands()) == 1 and image.mode != "P")
        if image.format == "PNG":
            image.verify()
        else:
            image.draft(None, (1, 1))
            image.load()
    return stored


def stored_size(path: Path) -> tuple[int, int]:
    with _opened(path) as image:
        return image.size


def exif_orientation(path: Path) -> int:
    """1 where viewers show the pixels as they are stored."""
    with _opened(path) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return int(orientation) if orientation in range(1, 9) else 1


def exif_swaps_sides(path: Path) -> bool:
    return exif_orientation(path) >= 5


def deep_grey_counts(path: Path) -> NDArray[Any] | None:
    """H x W, if the image has one channel of more than 8 bits."""
    with _opened(path) as image:
        return np.asarray(image) if image.mode[0] in "IF" else None


def decode(path: Path, decoding: Decoding, mosaic: bool = False) -> Image.Image:
    """The picture as 8-bit RGB. With `mosaic`, a Bayer frame is left as it is, in three equal channels."""
    with _opened(path) as stored:
        picture: Image.Image = stored
        if decoding.bounds:
            low, high = decoding.bounds
            levels = np.nan_to_num((_counts(stored, path).astype(np.float32) - low) * (255 / (high - low)))
            picture = Image.fromarray(levels.clip(0, 255).round().astype(np.uint8))
        elif _is_deep(stored):
            raise UserError(f"{path} has more than 8 bits a channel, and its task has no bounds. Import it again.")
        if decoding.bayer and not mosaic:
            picture = _demosaic(picture, decoding.bayer)
        picture.info.pop("transparency", None)
        picture = picture.convert("RGB")
        if decoding.exif:
            picture.getexif()[ExifTags.Base.Orientation] = stored.getexif().get(ExifTags.Base.Orientation, 1)
            ImageOps.exif_transpose(picture, in_place=True)
    picture = picture.rotate(90 * decoding.turns, expand=True) if decoding.turns else picture
    return _warped(picture, decoding.warp) if decoding.warp else picture


def resize(picture: Image.Image, resolution: int, sizing: Sizing = "longest") -> NDArray[np.uint8]:
    """H x W x 3."""
    return np.array(picture.resize(resized_size(*picture.size, resolution, sizing), Image.Resampling.BILINEAR))


def percentile_bounds(paths: Sequence[Path]) -> tuple[float, float]:
    """The 0.5th and 99.5th percentiles of the counts in all these images together."""
    histograms = []
    for path in paths:
        with _opened(path) as image:
            counts = _counts(image, path).ravel()
        if counts.dtype.kind == "f":  # nearly all values differ, so a histogram would be as large as the image
            counts = counts[np.isfinite(counts)][:: 1 + counts.size // FLOAT_SAMPLES]
        histograms.append(np.unique(counts, return_counts=True))
    values, weights = map(np.concatenate, zip(*histograms, strict=True))
    if not len(values):
        raise UserError(f"{paths[0]} holds no finite values.")
    order = values.argsort()
    share = 100 * weights[order].cumsum() / weights.sum()
    low, high = values[order][share.searchsorted(PERCENTILES)]
    if low == high:
        low, high = values.min(), values.max()
    return float(low), float(high) if high > low else float(low) + 1


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = UserError(f"{path} is past the limit of {MAX_PIXELS // 10**6} megapixels and {MAX_BYTES >> 30} GiB.")
    try:
        if not path.is_file():
            raise UserError(f"The image {path} is missing.")
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):  # our limit is higher
            image = Image.open(path, formats=FORMATS)
        with image:
            if image.width * image.height > MAX_PIXELS or path.stat().st_size > MAX_BYTES:
                raise too_large
            if image.format == "TIFF" and image.getexif().get(ExifTags.Base.Orientation, 1) in range(2, 9):
                # Pillow always turns these, so the stored pixels cannot be had.
                raise UserError(f"{path} is a TIFF with an orientation tag. Save it as its calibration describes it.")
            yield image
    except Image.DecompressionBombError as error:
        raise too_large from error
    except UnidentifiedImageError as error:
        raise UserError(f"{path} is not an image in a format that matchbench reads ({', '.join(FORMATS)}).") from error
    except (OSError, SyntaxError, ValueError) as error:  # Pillow raises all three for damaged files
        raise UserError(f"The image {path} cannot be read: {error}.") from error


def _is_deep(image: Image.Image) -> bool:
    return image.mode[0] in "IF" or _is_deep_colour(image)


def _is_deep_colour(image: Image.Image) -> bool:
    """Pillow opens these as 8-bit and keeps only the high byte. Its decoder arguments show the real depth."""
    if image.mode not in ("RGB", "RGBA") or not (tiles := getattr(image, "tile", ())):
        return False
    codec, _, _, arguments = tiles[0]
    return int(arguments[-1]) > 255 if codec == "ppm" else any(f";16{order}" in str(arguments) for order in "BLN")


def _counts(image: Image.Image, path: Path) -> NDArray[Any]:
    """H x W, or H x W x 3 as RGB, at the file's own depth."""
    if not _is_deep_colour(image):
        return np.asarray(image)
    import cv2

    counts: NDArray[Any] | None = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if counts is None:
        raise ValueError("its data is damaged")
    return counts[..., 2::-1] if counts.ndim == 3 else counts


def _warped(picture: Image.Image, warp: Sequence[float]) -> Image.Image:
    half = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])  # Pillow has pixel centres at 0.5
    matrix = half @ np.reshape(warp, (3, 3)) @ np.linalg.inv(half)
    terms = (matrix / matrix[2, 2]).ravel()[:8].tolist()
    return picture.transform(picture.size, Image.Transform.PERSPECTIVE, terms, Image.Resampling.BILINEAR)


def _demosaic(mosaic: Image.Image, pattern: Bayer) -> Image.Image:
    import cv2

    # OpenCV's four-letter names read the pattern from the top-left pixel. Its two-letter names do not.
    return Image.fromarray(cv2.cvtColor(np.asarray(mosaic.convert("L")), getattr(cv2, f"COLOR_Bayer{pattern}2RGB")))
