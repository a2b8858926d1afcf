"""A study's accuracy as a table for a terminal, a README or a paper."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from matchbench.errors import UserError
from matchbench.geometry.kinds import auc_name
from matchbench.geometry.metrics import THRESHOLDS
from matchbench.study.groups import group_table
from matchbench.study.results import load_sound_results
from matchbench.study.statistics import LEVEL, MIN_PAIRS
from matchbench.study.store import Study

GROUPINGS = ("label", "rotation")
HEADINGS = {
    "group": "Group",
    "pairs": "Pairs>",
    "matcher": "Matcher",
    "resolution": "Pixels>",
    "precision": "Precision",
    "estimator": "Estimator",
    "platform": "Platform",
}
SIZINGS = {"longest": "the longest side", "shortest": "the shortest side", "original": "a cap on the longest side"}
TUNED = "Tuned rows were picked on some of these pairs, which favours them."
LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "`": r"\`{}",
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "°": r"\textdegree{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
MARKDOWN = re.compile(r"[\\`*<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|(?<=\])\(|:(?=//)")
CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class TaskTable(NamedTuple):
    """As text. A heading that ends in > is set to the right."""

    caption: str
    headings: list[str]
    rows: list[list[str]]


def table(study: str | Path, tasks: str | Sequence[str] | None = None, by: str | None = None) -> pd.DataFrame:
    """Each configuration's AUCs with their 95% intervals, on whole tasks or `by` "label" or "rotation".

    Within a task and group, the most accurate comes first. By default it has every task that can be so divided.
    A `tuned` row's settings were picked on some of the task's pairs.
    """
    results = load_sound_results(Study(Path(study)))
    names = list(dict.fromkeys([tasks] if isinstance(tasks, str) else tasks or results.tasks))
    if by not in (None, *GROUPINGS):
        raise UserError(f"--by takes {' or '.join(GROUPINGS)}, not {by!r}.")
    for name in names:
        if name not in results.tasks:
            raise UserError(f"The study has no task {name!r}. It has {', '.join(map(repr, results.tasks))}.")
    lacking = [name for name in names if by and by not in results.tasks[name].groups]
    if lacking and (tasks or lacking == names):
        raise UserError(
            f"The pairs of {', '.join(map(repr, lacking))} cannot be grouped by {by}. Labels come from the import, "
            "and rotations from the poses of a task that does not withhold them."
        )
    found = group_table(results, (results.tasks[name] for name in names), by)
    if found.empty:
        raise UserError(f"{study} has no current accuracy for these tasks. `matchbench run {study}` measures it.")
    units = [results.scores[index] for index in found.index]
    found["sizing"] = [results.tasks[name].sizing for name in found.task]
    found["tuned"] = [(u.origin.task, u.origin.configuration, u.estimator.label) in results.tuned for u in units]
    place = found.groupby(["task", "group"], sort=False).ngroup()
    ranked = found.assign(place=place.to_numpy()).sort_values(["place", "auc_10"], ascending=[True, False])
    return ranked.drop(columns="place").reset_index(drop=True)


def task_tables(found: pd.DataFrame) -> Iterator[TaskTable]:
    """One for each task, so that no column mixes degrees with pixels."""
    for task, rows in found.groupby("task", sort=False):
        thresholds = [threshold for threshold in THRESHOLDS if rows[f"auc_{threshold}"].notna().all()]
        hidden = {"group": not rows.group.iloc[0], "platform": rows.platform.nunique() == 1}
        columns = [column for column in HEADINGS if not hidden.get(column)]
        headings = [HEADINGS[column] for column in columns] + [f"{auc_name(t, rows.unit.iloc[0])}>" for t in thresholds]
        rows = rows.assign(matcher=rows.matcher.mask(rows.tuned, rows.matcher + " (tuned)"))
        cells = [
            [CONTROLS.sub(" ", str(row[column])) for column in columns]
            + [
                _with_interval(row["pairs"], *(row[f"auc_{t}{end}"] for end in ("", "_low", "_high")))
                for t in thresholds
            ]
            for row in rows.to_dict("records")
        ]
        caption = f"{task}: AUC in percent, with its {LEVEL:.0%} interval. Pixels are {SIZINGS[rows.sizing.iloc[0]]}."
        yield TaskTable(caption + f" {TUNED}" * bool(rows.tuned.any()), headings, cells)


def _with_interval(pairs: int, auc: float, low: float, high: float) -> str:
    return f"{auc:.1f} ({low:.1f}, {high:.1f})" if pairs >= MIN_PAIRS else f"{auc:.1f} (too few)"


def markdown(shown: TaskTable) -> str:
    def escaped(text: str) -> str:
        return MARKDOWN.sub(r"\\\g<0>", text)

    rule = ["---:" if heading.endswith(">") else "---" for heading in shown.headings]
    rows = [[heading.rstrip(">") for heading in shown.headings], rule, *(map(escaped, row) for row in shown.rows)]
    return "\n".join([f"### {escaped(shown.caption)}", "", *(f"| {' | '.join(row)} |" for row in rows), ""])


def latex(shown: TaskTable) -> str:
    """It needs no package. A row that starts with [ or * is kept apart from the end of the one before."""
    escapes = str.maketrans(LATEX)
    head, *rows = (
        re.sub(r"^(?=\s*[\[*])", "{}", " & ".join(cell.translate(escapes) for cell in row)) + r" \\"
        for row in ([heading.rstrip(">") for heading in shown.headings], *shown.rows)
    )
    columns = "".join("r" if heading.endswith(">") else "l" for heading in shown.headings)
    return "\n".join(
        [
            *(r"\begin{table}", r"\centering\small", rf"\caption{{{shown.caption.translate(escapes)}}}"),
            *(rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *rows, r"\hline"),
            *(r"\end{tabular}", r"\end{table}", ""),
        ]
    )
