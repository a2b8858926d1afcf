"""Reduced copies of images. An export carries these, since an original is large and may say where it was taken."""

import io
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from matchbench.errors import UserError
from matchbench.files import digest, has_hash, sha256_bytes, write_atomic
from matchbench.study.sealed import DamagedFile
from matchbench.study.store import Study
from matchbench.tasks.images import decode
from matchbench.tasks.manifest import Decoding, View

PREVIEW_PX = 800
QUALITY = 82


def preview(study: Study, view: View, path: Path | None, longest_px: int = PREVIEW_PX) -> bytes | None:
    """A JPEG without metadata, from the file that was measured or else from a stored preview, if either is here."""
    if path and has_hash(path, view.sha256):
        picture = decode(path, view.decoding)
    elif stored := next(filter(is_sound, sorted(study.root.glob(f"previews/{_stem(view)}-*.jpg"))), None):
        picture = decode(stored, Decoding())
    else:
        return None
    picture.thumbnail((longest_px, longest_px), Image.Resampling.BILINEAR, reducing_gap=1)
    picture.info = {}
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=QUALITY)
    return encoded.getvalue()


def put_preview(study: Study, view: View, jpeg: bytes) -> None:
    write_atomic(study.root / "previews" / f"{_stem(view)}-{sha256_bytes(jpeg)}.jpg", jpeg)


def stored_pictures(study: Study) -> list[Path]:
    return sorted([*study.root.glob("images/[!.]*"), *study.root.glob("previews/[!.]*")])


def picture_paths(study: Study, views: Iterable[View]) -> dict[View, list[Path]]:
    """The study's own files of each view: the image itself first, then its previews."""
    by_stem = defaultdict[str, list[Path]](list)
    for path in stored_pictures(study):
        by_stem[path.name.partition("-")[0]].append(path)
    return {view: by_stem[view.sha256] + by_stem[_stem(view)] for view in views}


def check_picture(path: Path) -> None:
    if not is_sound(path):
        raise DamagedFile(path, "it does not match its hash")
    if path.parent.name == "previews":
        try:
            decode(path, Decoding())
        except UserError as error:
            raise DamagedFile(path, "it is not a picture") from error


def is_sound(path: Path) -> bool:
    """Whether an image or preview in a study has the hash that its name ends in."""
    return has_hash(path, path.stem[-64:])


def _stem(view: View) -> str:
    return digest(view.sha256, view.decoding.model_dump(exclude_defaults=True))[:20]
