"""Brings the units of matchbench 0.1, which have no run number, up to date as they are read. Files stay as they are."""

import re

from matchbench.study.schema import Resources, Unit
from matchbench.study.sealed import R

# A thread limit counts, as such a row was stored under the platform without the limit.
DISTURBANCES = re.compile("CPU was busy|was throttled|Other processes were using|Threads are limited")
EXCEPTION_TEXT = re.compile(r"(\w+):( |$)")


def migrated(record: R) -> R:
    if not isinstance(record, Unit) or "run" in record.model_fields_set:
        return record
    update: dict[str, object] = {}
    if found := EXCEPTION_TEXT.match(record.reason):
        update["reason"] = f"The matcher raised {found[1]}."
    if isinstance(record, Resources) and DISTURBANCES.search(record.measurement.figures.warnings):
        figures = record.measurement.figures.model_copy(update={"disturbed": True})
        update["measurement"] = record.measurement.model_copy(update={"figures": figures})
    return record.model_copy(update=update) if update else record
