"""What the exported parts share."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from matchbench.matchers.exported.runtimes import Runtime
from matchbench.matchers.interface import Settings, Shape, Size
from matchbench.matchers.parts import Extractor, Part

REDUCED = ("dense", "layer")  # the graphs that hold the networks, and run in the precision that is asked for


def open_graphs(runtime: type[Runtime], folder: Path, device: str, precision: str) -> dict[str, Runtime]:
    files = [*folder.glob("[!.]*.onnx"), *folder.glob("[!.]*.xml")]
    return {file.stem: runtime(file, device, precision if file.stem.startswith(REDUCED) else "fp32") for file in files}


class ExportedPart(Part):
    exporter: ClassVar[str]  # its module in `graphs`

    def __init__(self, device: str, precision: str, settings: Settings, graphs: dict[str, Runtime]) -> None:
        self.device, self.precision, self.settings, self.graphs = device, precision, settings, graphs

    def in_blocks(self, graph: str, step: int, rows: Sequence[NDArray[Any]], *shared: Any) -> Iterator[list[Any]]:
        """Runs a graph on `step` of the rows at a time, so that its work stays in the cache. A GPU gets all."""
        step = step if self.device == "cpu" else len(rows[0])
        for start in range(0, len(rows[0]), step):
            outputs = self.graphs[graph].run(*(each[start : start + step] for each in rows), *shared)
            yield [output.copy() for output in outputs]


class ExportedExtractor(ExportedPart, Extractor):
    multiple: ClassVar[int]  # of the sides that the network takes
    channels: ClassVar[int] = 3

    def network_size(self, shape: Shape) -> Size:
        return shape[1] + -shape[1] % self.multiple, shape[0] + -shape[0] % self.multiple

    def prepare(self, shape0: Shape, shape1: Shape) -> None:
        self.graphs["dense"].expect({(*self.network_size(shape)[::-1], self.channels) for shape in (shape0, shape1)})

    def described(self, step: int, rows: Sequence[NDArray[Any]], *maps: Any) -> NDArray[np.float32]:
        return np.concatenate([block for [block] in self.in_blocks("describe", step, rows, *maps)])


def mutual_rows(columns: NDArray[Any], row_best: NDArray[Any], column_best: NDArray[Any]) -> NDArray[np.intp]:
    """The rows whose best score, which lies in `columns`, is also the best of its column. Of equals, the first."""
    rows = np.flatnonzero(row_best == column_best[columns])
    return np.sort(rows[np.unique(columns[rows], return_index=True)[1]])
