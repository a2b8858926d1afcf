"""The files under downloads/."""

import io
import json
import zipfile
from typing import NamedTuple

import pandas as pd

from matchbench.files import sha256_bytes
from matchbench.study.results import Results
from matchbench.study.tables import checksum_list, table_files
from matchbench_site.output import SiteWriter

ARCHIVE = "matchbench-results.zip"
LARGE_BYTES = 20_000_000  # a larger member is compressed at the fastest level
CONTENTS = {
    "matchbench-results": "All the files below, in one archive",
    "accuracy": "AUC and success of each configuration",
    "resources": "Runtime, memory and energy on each platform",
    "configurations": "Accuracy joined to all costs, as the selection uses it",
    "pairs": "Errors and counts of every pair",
    "manifest": "Every pair, and the hash of every image",
    "checkpoints": "Each matcher's settings and the hashes of its weights",
    "sources": "Origin and hash of each imported file and each table",
    "SHA256SUMS": "The hashes of the files above",
}


class Download(NamedTuple):
    name: str
    contents: str
    size_bytes: int
    sha256: str


def write_downloads(site: SiteWriter, results: Results, tables: dict[str, pd.DataFrame]) -> list[Download]:
    files = table_files(tables)
    tasks = [task.published().model_dump(mode="json") for task in results.tasks.values()]
    documents = {
        "manifest.json": {"tasks": tasks},
        "checkpoints.json": {"matchers": [matcher.model_dump(mode="json") for matcher in results.matchers.values()]},
        "sources.json": {
            "tasks": [{field: task[field] for field in ("name", "credit", "sources")} for task in tasks],
            "tables": [
                {"name": name, "sha256": sha256_bytes(data), "origin": "matchbench, from this study's measurements"}
                for name, data in files.items()
            ],
        },
    }
    files |= {
        name: f"{json.dumps(value, indent=1, ensure_ascii=False)}\n".encode() for name, value in documents.items()
    }
    files = {ARCHIVE: _zipped(files | {"SHA256SUMS": checksum_list(files)}), **files}
    files["SHA256SUMS"] = checksum_list(files)
    for name, data in files.items():
        site.write(f"downloads/{name}", data)
    return [Download(name, CONTENTS[name.split(".")[0]], len(data), sha256_bytes(data)) for name, data in files.items()]


def _zipped(files: dict[str, bytes]) -> bytes:
    """Equal files give equal bytes: the members carry no dates."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            member = zipfile.ZipInfo(f"{ARCHIVE.removesuffix('.zip')}/{name}")
            member.create_system, member.external_attr = 3, 0o100644 << 16  # a plain Unix file, wherever it is built
            method = zipfile.ZIP_STORED if name.endswith(".parquet") else zipfile.ZIP_DEFLATED  # compressed already
            archive.writestr(member, data, method, 1 if len(data) > LARGE_BYTES else 6)
    return packed.getvalue()
