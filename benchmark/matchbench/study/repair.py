"""Finds, among the studies being merged, sound copies of the records that the target has lost."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from matchbench.study.results import Results, check_records
from matchbench.study.sealed import same_seal


def sound_copies(held: Results, sources: Sequence[Results]) -> dict[Path, Path]:
    """For each damaged record of the target, a source's file of that name. Refuses a record that none has."""
    copies = {}
    for damaged in held.damaged:
        place = damaged.path.relative_to(held.study.root)
        found = [source.study.root / place for source in sources if (source.study.root / place).exists()]
        if not found:
            raise damaged
        copies[damaged.path] = found[0]
    return copies


def repaired(held: Results, sources: Sequence[Results], notify: Callable[[str], None]) -> Results:
    """The target's results, with the sources' tasks, matchers and platforms where its own are missing or damaged."""
    copies = sound_copies(held, sources)
    tasks, matchers, platforms = held.tasks, held.matchers, held.platforms
    for source in sources:
        tasks, matchers, platforms = source.tasks | tasks, source.matchers | matchers, source.platforms | platforms
    for name, task in tasks.items():
        path = held.study.path_of(task)
        if path in copies and not task.private and not same_seal(path, copies[path]):
            notify(f"{path} is damaged, and {name} may have been private. It is so until imported with --public.")
            tasks[name] = task.model_copy(update={"private": True})
    results = replace(held, tasks=tasks, matchers=matchers, platforms=platforms)
    check_records(results)
    return results
