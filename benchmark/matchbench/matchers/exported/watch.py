"""Sees what an exported matcher's graphs are given."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from matchbench.matchers.exported.part import ExportedPart
from matchbench.matchers.exported.runtimes import Runtime
from matchbench.matchers.parts import SparseMatcher


def graphs_of(matcher: SparseMatcher) -> list[Runtime]:
    return [graph for part in matcher.parts if isinstance(part, ExportedPart) for graph in part.graphs.values()]


@contextmanager
def watching(graphs: Sequence[Runtime], see: Callable[[Runtime, tuple[Any, ...]], None]) -> Iterator[None]:
    def watched(graph: Runtime) -> Callable[..., list[Any]]:
        def run(*inputs: Any) -> list[Any]:
            see(graph, inputs)
            return type(graph).run(graph, *inputs)

        return run

    for graph in graphs:
        vars(graph)["run"] = watched(graph)
    try:
        yield
    finally:
        for graph in graphs:
            del vars(graph)["run"]
