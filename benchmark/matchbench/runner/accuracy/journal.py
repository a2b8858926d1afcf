"""Keeps the pairs of unfinished units, so that an interrupted run goes on where it stopped."""

import io
import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.scoring import PairScore
from matchbench.records.matcher import Observed
from matchbench.runner.matching import Matched

COMMIT_EVERY_S = 2.0
TABLES = """
CREATE TABLE IF NOT EXISTS matched (unit, pair, points, dropped, observed, PRIMARY KEY (unit, pair));
CREATE TABLE IF NOT EXISTS scored (unit, pair, score, PRIMARY KEY (unit, pair));
"""


class Journal:
    """Any thread may call its methods."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._closed = threading.Event()
        threading.Thread(target=self._commit_often, daemon=True).start()

    def add_matched(self, unit: str, matched: Matched) -> None:
        points = io.BytesIO()
        np.save(points, matched.points)
        observed = matched.observed and matched.observed.model_dump_json()
        row = unit, matched.pair, points.getvalue(), matched.dropped, observed
        self._execute("REPLACE INTO matched VALUES (?, ?, ?, ?, ?)", *row)

    def matched_pairs(self, unit: str) -> set[int]:
        return {pair for (pair,) in self._execute("SELECT pair FROM matched WHERE unit = ?", unit)}

    def matched(self, unit: str, pair: int) -> Matched:
        query = "SELECT points, dropped, observed FROM matched WHERE unit = ? AND pair = ?"
        [(points, dropped, observed)] = self._execute(query, unit, pair)
        return Matched(pair, np.load(io.BytesIO(points)), dropped, observed and Observed.model_validate_json(observed))

    def add_score(self, unit: str, pair: int, score: PairScore) -> None:
        self._execute("REPLACE INTO scored VALUES (?, ?, ?)", unit, pair, json.dumps([*score[:-1], *score.errors]))

    def scores(self, unit: str) -> dict[int, PairScore]:
        rows = self._execute("SELECT pair, score FROM scored WHERE unit = ?", unit)
        return {pair: _score(*json.loads(score)) for pair, score in rows}

    def forget(self, matches_unit: str, scores_units: list[str]) -> None:
        for unit in scores_units:
            self._execute("DELETE FROM scored WHERE unit = ?", unit)
        self._execute("DELETE FROM matched WHERE unit = ?", matches_unit)

    def close(self) -> bool:
        """Whether anything unfinished is left."""
        self._closed.set()
        left = self._execute("SELECT 1 FROM matched UNION ALL SELECT 1 FROM scored LIMIT 1")
        with self._lock:
            self._database.commit()
        return bool(left)

    def _execute(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._database.execute(query, values).fetchall()

    def _commit_often(self) -> None:
        while not self._closed.wait(COMMIT_EVERY_S):
            with self._lock, suppress(sqlite3.Error):  # a full disk also stops the next write, which reports it
                self._database.commit()


@contextmanager
def open_journal(path: Path) -> Iterator[tuple[Journal, bool]]:
    """The journal, and whether a damaged one had to be thrown away."""
    path.parent.mkdir(exist_ok=True)
    damaged = path.exists() and not _sound(path)
    if damaged:
        path.unlink()
    try:
        with closing(sqlite3.connect(path, check_same_thread=False)) as database:
            database.executescript(TABLES)
            journal = Journal(database)
            try:
                yield journal, damaged
            finally:
                left = journal.close()
    except sqlite3.Error as error:
        raise UserError(f"Could not write {path}: {error}. Finished work is kept; run again to go on.") from error
    if not left:
        path.unlink()


def _score(matches: int, correct: int, inliers: int, retries: int, *errors: float) -> PairScore:
    return PairScore(matches, correct, inliers, retries, errors)


def _sound(path: Path) -> bool:
    with closing(sqlite3.connect(path)) as database, suppress(sqlite3.DatabaseError):
        return bool(database.execute("PRAGMA quick_check").fetchall() == [("ok",)])
    return False
