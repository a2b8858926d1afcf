"""What a study has measured on some tasks and not on others, as happens with costly matchers."""

from collections import defaultdict

from matchbench.records.matcher import MatcherInfo
from matchbench.study.results import Results

BACKEND_TITLES = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO", "tensorrt": "TensorRT"}


def backend_of(matcher: MatcherInfo) -> str | None:
    """None for torch and for a library's own code."""
    backend = matcher.settings.get("backend")
    return backend if isinstance(backend, str) and backend != "torch" else None


def lacking(results: Results) -> dict[str, list[str]]:
    """For each measured task, in words: the matchers that it lacks at any of its resolutions, and the back ends."""
    defaults: dict[str, set[tuple[str, int]]] = defaultdict(set)
    families: dict[str, set[str]] = defaultdict(set)
    backends: dict[str, set[str]] = defaultdict(set)
    for task, name, resolution in {(u.origin.task, u.origin.matcher, u.origin.resolution) for u in results.rows}:
        matcher = results.matchers[name]
        families[task].add(matcher.family)
        if backend := backend_of(matcher):
            backends[task].add(backend)
        elif not matcher.variant_of:
            defaults[task].add((name, resolution))
    anywhere, any_backend = set[tuple[str, int]]().union(*defaults.values()), set[str]().union(*backends.values())

    def gaps(task: str) -> list[str]:
        resolutions, words = {resolution for _, resolution in defaults[task]}, []
        for name in sorted({name for name, _ in anywhere}):
            title, absent = results.matchers[name].title, anywhere - defaults[task]
            if name not in families[task]:
                words.append(title)
            elif sizes := sorted(size for size in resolutions if (name, size) in absent):
                words.append(f"{title} at {' and '.join(map(str, sizes))}\xa0px")
        return words + [f"the {BACKEND_TITLES.get(b, b)} back end" for b in sorted(any_backend - backends[task])]

    return {task: gaps(task) for task in families}
