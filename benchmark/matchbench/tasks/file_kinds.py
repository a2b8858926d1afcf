"""What a file seems to be, for the message that refuses it."""

import re
from pathlib import Path

BAG = "a ROS bag. `matchbench import bag` reads it, and takes poses from a file with --poses"
TABLE = "Write what it holds as text, in one of the forms of docs/formats.md"
BINARY = {  # by the file's first bytes
    rb"#ROSBAG|\x89MCAP": BAG,
    rb"SQLite format": "an SQLite database. `import bag` reads a ROS 2 bag's, and `import colmap` a sparse model",
    rb"(?s)PK\x03\x04.{26}[^\0]*\.npy|\x93NUMPY": f"a NumPy file, and NumPy archives and arrays are not read. {TABLE}",
    rb"(?s)PK\x03\x04.{26}(\[Content|xl/|_rels|docProps|mimetype)|\xd0\xcf\x11\xe0": "a spreadsheet. Export it as CSV",
    rb"PK\x03\x04|\x1f\x8b|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd": "a compressed archive. Unpack it first",
    rb"\x80[\x02-\x05]": f"a Python pickle, which is not read, since it can run code. {TABLE}",
    rb"MATLAB \d|\x89HDF": f"a MATLAB or HDF5 file, which is not read. {TABLE}",
    rb"(?s)....ftyp|\x1a\x45\xdf\xa3|RIFF....AVI": "a video. `import trajectory` takes one as --images, by its suffix",
    rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*": "an image. --images names the folder that holds the images",
}
STRUCTURED = {  # text, but not a table
    rb"\{|\[\s*[{\[]": "JSON. Of poses in JSON, `import trajectory` reads nerfstudio's transforms.json",
    rb"<[?\w]|%YAML": "XML or YAML. A calibration goes with --calibration",
    rb"# (Image|Camera|3D point) list": "part of a COLMAP model, which `import colmap` reads",
}


def binary_kind(path: Path) -> str | None:
    kind = _first_match(BINARY, _start(path))
    return kind and f"{path} seems to be {kind}."


def why_not_text(path: Path) -> str:
    """For a file that is not UTF-8."""
    start = _start(path)
    if cause := binary_kind(path):
        return cause
    wide = start.startswith((b"\xff\xfe", b"\xfe\xff")) or not any(start[::2]) or not any(start[1::2])
    if re.search(rb"[\0-\x08\x0e-\x19]", start) and not (wide and any(start)):
        return f"{path} is a binary file, where text is expected. {TABLE}."
    return f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, 'CSV UTF-8')."


def why_not_a_table(path: Path) -> str | None:
    kind = _first_match(STRUCTURED, _start(path).removeprefix(b"\xef\xbb\xbf").lstrip())
    return kind and f"{path} is not a list of poses, pairs or frames: it seems to be {kind}."


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(2**13)


def _first_match(kinds: dict[bytes, str], start: bytes) -> str | None:
    return next((kind for pattern, kind in kinds.items() if re.match(pattern, start)), None)
