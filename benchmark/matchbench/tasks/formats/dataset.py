"""A public data set, by its name."""

import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from matchbench.errors import UserError
from matchbench.files import digest, sha256_file
from matchbench.tasks.datasets.entries import Dataset, find_dataset
from matchbench.tasks.datasets.fetching import Copy, fetch
from matchbench.tasks.options import Options
from matchbench.tasks.pair_set import PairSet, listed_subset

ALTERED = "Its files differ from those that matchbench knows for this data set, so its results may differ too."


def read(source: Path, options: Options) -> list[PairSet]:
    entry = find_dataset(str(source))
    copy = fetch(entry, options.images, options.accept_terms, lambda message: print(message, file=sys.stderr))
    module, _, function = entry.reader.partition(":")
    reader = getattr(import_module(f"matchbench.tasks.datasets.{module}"), function)
    found: PairSet = reader(copy, replace(options, images=None, pairs=None if entry.pairs else options.pairs))
    about = {name: getattr(entry, name) for name in ("title", "description", "credit", "poses_from")}
    if entry.pairs:
        _require_pairs(entry, copy, len(found.pairs), options)
    if entry.contents and entry.contents != contents_digest(found):
        if not options.images and not all(file.checksum for file in entry.downloads):
            raise UserError(f"{copy.folder} does not hold the published files of {entry.title}. Delete that folder.")
        about["description"] += f" {ALTERED}"
        found.notes.append(f"Warning: {ALTERED}")
    pairs, notes = listed_subset(found.pairs, options)
    if entry.pairs and len(pairs) < entry.pairs:
        about["title"] += f" ({len(pairs):,} of {entry.pairs:,} pairs)"
    return [
        replace(
            found,
            pairs=pairs,
            notes=found.notes + notes,
            about={**about, "dataset": entry.name, "private": not entry.public, "public_labels": True},
            sources=found.sources if options.images else [],
            fetched=copy.fetched,
            check=entry.check,
        )
    ]


def contents_digest(pair_set: PairSet) -> str:
    images = {frame.path for pair in pair_set.pairs for frame in (pair.frame0, pair.frame1)}
    return digest(sorted(map(sha256_file, images.union(pair_set.sources))))


def _require_pairs(entry: Dataset, copy: Copy, found: int, options: Options) -> None:
    """A part of a benchmark must not pass for the whole."""
    assert entry.pairs
    if (options.pairs or entry.pairs) <= found <= entry.pairs or found == entry.pairs:
        return
    advice = "--images names the folder of one unpacked copy." if options.images else "Delete it to download it again."
    part = f" To take these alone, add --pairs {found}." * (0 < found < entry.pairs)
    raise UserError(f"{copy.folder} holds {found:,} pairs, and {entry.title} has {entry.pairs:,}. {advice}{part}")
