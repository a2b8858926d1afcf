"""Divides a task's pairs, to bound the disk and memory that a run takes and to share it among lanes."""

from collections.abc import Iterator, Sequence
from math import ceil

from matchbench.matchers.interface import ResolvedMatcher
from matchbench.tasks.manifest import Task

BLOCK_VIEWS = 256  # about 750 MB of resized pictures at the default resolutions
BLOCK_PAIRS = 4096
SHARE_PIXELS = 25 * 1024**2  # 25 pairs at 1024 px: enough work to be worth a fresh process


def blocks(task: Task) -> Iterator[range]:
    """Runs of pairs whose pictures are kept at the same time. A task of the usual size is one block."""
    start, views = 0, set[int]()
    for index, pair in enumerate(task.pairs):
        views |= {pair.view0, pair.view1}
        if len(views) > BLOCK_VIEWS or index - start == BLOCK_PAIRS:
            yield range(start, index)
            start, views = index, {pair.view0, pair.view1}
    yield range(start, len(task.pairs))


def share_count(matcher: ResolvedMatcher, resolution: int, pairs: int, lane_gpus: Sequence[str]) -> int:
    """A user's matcher may keep state, so which of its pairs share a process must not depend on the lanes."""
    if not matcher.info.builtin:
        return 1 if matcher.gpu else ceil(pairs * resolution**2 / SHARE_PIXELS)
    return len(set(lane_gpus)) if matcher.gpu else len(lane_gpus)


def shares(task: Task, pairs: Sequence[int], count: int, sparse: bool) -> list[list[int]]:
    """At most `count` shares of like size. For a sparse matcher no two have an image in common."""
    groups: list[tuple[set[int], list[int]]] = []
    for index in pairs:
        views, members = {task.pairs[index].view0, task.pairs[index].view1}, [index]
        for group in [group for group in groups if group[0] & views] if sparse else []:
            groups.remove(group)
            views |= group[0]
            members += group[1]
        groups.append((views, members))
    result: list[list[int]] = [[] for _ in range(count)]
    for _, members in sorted(groups, key=lambda group: -len(group[1])):
        min(result, key=len).extend(members)
    return [sorted(share) for share in result if share]
