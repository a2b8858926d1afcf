"""Says how two records of one name differ in what determines results."""

from collections.abc import Mapping
from typing import TypeVar

from matchbench.records.matcher import MatcherInfo
from matchbench.records.platform import Platform
from matchbench.tasks.manifest import Task

N = TypeVar("N", Task, MatcherInfo, Platform)


def difference(a: N, b: N) -> str | None:
    if isinstance(a, Task) and isinstance(b, Task):
        unlike = _of_tasks(a, b)
        return unlike and f"the task {a.name!r} {unlike}. Import one of them under another name."
    if a.is_same(b) if isinstance(a, MatcherInfo) else a.identity == b.identity:
        return None
    if isinstance(a, Platform):
        unlike = _of_values(a.hardware | {"device": a.device}, b.hardware | {"device": b.device})
        return f"the platform {a.name!r} differs in {unlike}. Measure under another --platform name."
    return f"the matcher {a.name!r} differs in {_of_values(_traits(a), _traits(b)) or 'a withheld setting'}."


def _of_tasks(a: Task, b: Task) -> str | None:
    if (a.kind, a.sizing) != (b.kind, b.sizing):
        return f"is {a.kind.title} with --sizing {a.sizing} in one, and {b.kind.title} with {b.sizing} in the other"
    if len(a.pairs) != len(b.pairs):
        return f"has {len(a.pairs)} pairs in one and {len(b.pairs)} in the other"
    for pair in range(len(a.pairs)) if a.pairs_digest != b.pairs_digest else ():
        for view_a, view_b in zip(a.views_of(pair), b.views_of(pair), strict=True):
            if view_a.sha256 != view_b.sha256:
                return f"has different images in pair {pair} ({view_a.name} and {view_b.name} differ in their bytes)"
            if view_a.decoding != view_b.decoding:
                return f"decodes the image {view_a.name} differently ({view_a.decoding} against {view_b.decoding})"
    return None if a.reference.digest == b.reference.digest else "has a different calibration or reference"


def _traits(matcher: MatcherInfo) -> dict[str, object]:
    return {
        "its adapter revision" if matcher.builtin else "its code": matcher.revision[:12],
        "its checkpoints": sorted(f"{checkpoint.name} {checkpoint.sha256[:12]}" for checkpoint in matcher.checkpoints),
        **{f"the setting {name}": value for name, value in matcher.settings.items()},
    }


def _of_values(a: Mapping[str, object], b: Mapping[str, object]) -> str:
    return ", ".join(f"{key} ({a.get(key)} against {b.get(key)})" for key in {**a, **b} if a.get(key) != b.get(key))
