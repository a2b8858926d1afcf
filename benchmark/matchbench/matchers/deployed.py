"""Reads a folder that `matchbench deploy` wrote, so that a machine without torch can measure it."""

from pathlib import Path

from pydantic import JsonValue, ValidationError

from matchbench.errors import UserError
from matchbench.files import sha256_file
from matchbench.geometry.camera import Sizing
from matchbench.records.base import Name, Record, Sha256
from matchbench.records.matcher import Checkpoint

MANIFEST = "pipeline.json"
PARTS = ("extractor", "matcher")  # the folders of their graphs


class Deployment(Record):
    matcher: Name  # as a study's tables have it
    family: Name
    changes: dict[str, JsonValue]  # without the paths of checkpoints
    revision: str
    checkpoints: tuple[Checkpoint, ...]
    resolution: int
    sizing: Sizing
    precision: Name
    estimator: Name | None = None
    files: dict[str, Sha256] = {}


def read_deployment(folder: Path) -> Deployment:
    try:
        return Deployment.model_validate_json((folder / MANIFEST).read_text(encoding="utf-8-sig", errors="replace"))
    except ValidationError as error:
        raise UserError(f"{folder / MANIFEST} is not as `matchbench deploy` writes it. Deploy again.") from error


def graph_files(folder: Path) -> list[Path]:
    return sorted(file for pattern in ("onnx", "xml", "bin") for file in folder.glob(f"[!.]*.{pattern}"))


def checked_graphs(folder: Path, deployment: Deployment) -> tuple[Path, ...]:
    """The folder of each part. Its rows are stored under the checkpoints' hashes, so no graph may have changed."""
    found = {f"{part}/{file.name}": sha256_file(file) for part in PARTS for file in graph_files(folder / part)}
    listed = {name: sha256 for name, sha256 in deployment.files.items() if name.startswith(PARTS)}
    if wrong := found.items() ^ listed.items():
        raise UserError(f"{folder / min(wrong)[0]} is missing, added or changed. Copy the folder again.")
    return tuple(folder.resolve() / part for part in PARTS) if listed else ()
