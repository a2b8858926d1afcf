"""Files that hold many frames: videos and bags. The frames that a task needs are written out as images."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from numpy.typing import NDArray
from PIL import ExifTags, Image

from matchbench.errors import UserError
from matchbench.extras import install_advice


class Container(Protocol):
    def save(self, names: Collection[str], folder: Path) -> None:
        """Writes these frames into the folder, with no loss."""


class Scratch:
    """Temporary folders for frames, which are copied into the study once the import has succeeded."""

    def __init__(self, root: Path) -> None:
        self._root, self._origins = root, dict[Path, Path]()

    def folder_for(self, origin: Path) -> Path:
        folder = self._root / str(len(self._origins))
        folder.mkdir()
        self._origins[folder] = origin
        return folder

    def with_origins(self, message: str) -> str:
        """Names the video or topic where a message names its temporary folder."""
        for folder, origin in self._origins.items():
            message = message.replace(f"{folder}{os.sep}", f"{origin}{os.sep}")
        return message


@contextmanager
def scratch_space() -> Iterator[Scratch]:
    with TemporaryDirectory(prefix="matchbench-") as root:
        scratch = Scratch(Path(root))
        try:
            yield scratch
        except UserError as error:
            error.args = (scratch.with_origins(str(error)),)
            raise


def robot_library(name: str, use: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise UserError(f"Reading {use} needs {install_advice('robot')}.") from error


def write_image(path: Path, pixels: NDArray[Any], orientation: int | None = None) -> None:
    """H x W, or H x W x 3 as RGB, at its own depth. The suffix is .png, or .tiff for floating point."""
    if orientation:  # as with a photograph, the calibration then decides whether the picture is turned
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        Image.fromarray(pixels).save(path, exif=exif, compress_level=1)
        return
    import cv2

    path.write_bytes(cv2.imencode(path.suffix, pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes())
