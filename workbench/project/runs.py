"""The history of adaptations, each with its curves and its detector."""

from __future__ import annotations

import hashlib
import json
import tempfile
import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.core.errors import WorkbenchError
from workbench.detectors.base import Detector
from workbench.detectors.file import load_detector, to_bytes
from workbench.evaluation.curve import Curve
from workbench.project.database import Database

if TYPE_CHECKING:
    from workbench.adaptation.result import Adaptation

_PIECE_BYTES = 1 << 19  # one transaction each, so an edit never waits long for the file
_SMALL_BYTES = 1 << 14


@dataclass(frozen=True)
class Run:
    """One stored adaptation. Its detector stays in the file until `RunHistory.detector` is asked for it."""

    id: int
    method: str
    message: str
    improved: bool  # if not, its detector is the base
    classes: tuple[str, ...]  # what its detector finds
    before: Curve | None
    after: Curve | None
    clicks: int
    seconds: float
    created: float  # as time.time() gives it

    @property
    def by_class(self) -> dict[str, tuple[Curve, Curve]]:
        """Each class's curves before and after, if the run was scored."""
        if not (self.before and self.after):
            return {}
        names = self.after.by_class or self.classes[:1]
        return {name: (self.before.of_class(k), self.after.of_class(k)) for k, name in enumerate(names)}


class RunHistory:
    """A project's runs. Their detectors are stored in pieces, named by their hashes, which runs share."""

    def __init__(self, database: Database) -> None:
        self._database = database
        with database.transaction() as connection, database.checking():
            rows = connection.execute("SELECT id, summary FROM runs ORDER BY id")
            self._runs = [_run(number, json.loads(summary)) for number, summary in rows]

    def all(self) -> list[Run]:
        """Oldest first."""
        return list(self._runs)

    def get(self, run_id: int | None) -> Run | None:
        """The run of that number, if there is one."""
        return next((run for run in self._runs if run.id == run_id), None)

    def add(self, adaptation: Adaptation, clicks: int) -> Run:
        """Stores only the arrays that no earlier run has, so the base is kept once."""
        pieces = [
            (hashlib.sha256(piece).hexdigest(), piece) for piece in _pieces(to_bytes(adaptation.detector))
        ]
        for piece in pieces:
            with self._database.transaction(write=True) as connection:
                connection.execute("INSERT OR IGNORE INTO pieces VALUES (?, ?)", piece)
        compared = adaptation.comparison
        summary = {
            "method": adaptation.method,
            "message": adaptation.message,
            "improved": adaptation.improved,
            "classes": adaptation.detector.card.classes,
            "before": compared.before.to_json() if compared else None,
            "after": compared.after.to_json() if compared else None,
            "clicks": clicks,
            "seconds": adaptation.seconds,
            "created": time.time(),
        }
        row = json.dumps(summary), json.dumps([name for name, _ in pieces])
        with self._database.transaction(write=True) as connection:
            # A deletion in between takes the pieces that no run names yet.
            stored = {name for (name,) in connection.execute("SELECT hash FROM pieces")}
            lost = (piece for piece in pieces if piece[0] not in stored)
            connection.executemany("INSERT OR IGNORE INTO pieces VALUES (?, ?)", lost)
            run = _run(
                connection.execute("INSERT INTO runs VALUES (NULL, ?, ?)", row).lastrowid or 0, summary
            )
        self._runs.append(run)
        return run

    def delete(self, run_ids: Collection[int]) -> None:
        """Also deletes the pieces that no other run has. Use `Project.delete_runs`."""
        with self._database.transaction(write=True) as connection, self._database.checking():
            connection.executemany("DELETE FROM runs WHERE id = ?", [(each,) for each in run_ids])
            kept = {
                name
                for (names,) in connection.execute("SELECT pieces FROM runs")
                for name in json.loads(names)
            }
            unused = [row for row in connection.execute("SELECT hash FROM pieces") if row[0] not in kept]
            connection.executemany("DELETE FROM pieces WHERE hash = ?", unused)
        self._runs = [run for run in self._runs if run.id not in run_ids]

    def detector(self, run_id: int) -> Detector:
        """As its file would be: one that was adapted on recorded detections has yet to be fed them."""
        with self._database.transaction() as connection:
            row = connection.execute("SELECT summary, pieces FROM runs WHERE id = ?", (run_id,)).fetchone()
        if not row:
            raise WorkbenchError(f"{self._database.path}: has no run {run_id}")
        with tempfile.TemporaryDirectory() as folder, self._database.checking():
            path, contents = Path(folder, "run.detector"), b"".join(map(self._piece, json.loads(row[1])))
            try:
                path.write_bytes(contents)
            except OSError as error:
                cause = f"run {run_id} cannot be unpacked in {path.parents[1]}: {error.strerror}"
                raise WorkbenchError(f"{self._database.path}: {cause}") from error
            detector, classes = load_detector(path), tuple(json.loads(row[0])["classes"])
        # In format 1, a detector that was adapted on recorded boxes said "person", whatever they were of.
        misnamed = len(classes) == len(detector.card.classes) == 1 and classes != detector.card.classes
        return renamed(detector, classes) if misnamed else detector

    def _piece(self, name: str) -> bytes:
        with self._database.transaction() as connection:
            (piece,) = connection.execute("SELECT bytes FROM pieces WHERE hash = ?", (name,)).fetchone()
        if hashlib.sha256(piece).hexdigest() != name:
            raise ValueError("a stored detector does not match its checksum")
        return piece


def _run(number: int, summary: dict[str, Any]) -> Run:
    curves: dict[str, Any] = {
        name: summary[name] and Curve.from_json(summary[name]) for name in ("before", "after")
    }
    facts: dict[str, Any] = summary | curves | {"classes": tuple(summary["classes"])}
    return Run(number, **facts)


def renamed(detector: Detector, classes: tuple[str, ...]) -> Detector:
    """The same detector, with other names for its classes at every level."""
    inner: dict[str, Any] = {name: renamed(part, classes) for name, part in detector.inner.items()}
    return replace(detector.with_card(classes=classes), **inner)


def _pieces(stored: bytes) -> list[bytes]:
    """A safetensors file, cut where its large arrays end: an unchanged one gives the same pieces."""
    start = 8 + int.from_bytes(stored[:8], "little")
    spans = [
        entry["data_offsets"] for entry in json.loads(stored[8:start]).values() if "data_offsets" in entry
    ]
    cuts = {0, len(stored)}
    for first, end in spans:
        if end - first >= _SMALL_BYTES:
            cuts.update(range(start + first, start + end, _PIECE_BYTES), [start + end])
    return [stored[first:end] for first, end in pairwise(sorted(cuts))]
