"""The history of adaptations, each with its curves and its detector."""

from __future__ import annotations

import hashlib
import json
import tempfile
import time
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.core.errors import WorkbenchError
from workbench.detectors.base import Detector
from workbench.detectors.file import load_detector, to_bytes
from workbench.project.database import Database

if TYPE_CHECKING:
    from workbench.adaptation.result import Adaptation
    from workbench.evaluation.curve import Curve

_PIECE_BYTES = 1 << 19  # one transaction each, so an edit never waits long for the file
_SMALL_BYTES = 1 << 14


@dataclass(frozen=True)
class Run:
    id: int
    method: str
    message: str
    improved: bool  # if not, its detector is the base
    before: Curve | None
    after: Curve | None
    clicks: int
    seconds: float
    created: float  # as time.time() gives it


class RunHistory:
    def __init__(self, database: Database) -> None:
        self._database = database
        with database.transaction() as connection, database.checking():
            rows = connection.execute("SELECT id, summary FROM runs ORDER BY id")
            self._runs = [_run(number, json.loads(summary)) for number, summary in rows]

    def all(self) -> list[Run]:
        """Oldest first."""
        return list(self._runs)

    def add(self, adaptation: Adaptation, clicks: int) -> Run:
        """Stores only the arrays that no earlier run has, so the base is kept once."""
        hashes = []
        for piece in _pieces(to_bytes(adaptation.detector)):
            hashes.append(hashlib.sha256(piece).hexdigest())
            with self._database.transaction(write=True) as connection:
                connection.execute("INSERT OR IGNORE INTO pieces VALUES (?, ?)", (hashes[-1], piece))
        compared = adaptation.comparison
        summary = {
            "method": adaptation.method,
            "message": adaptation.message,
            "improved": adaptation.improved,
            "before": compared.before.to_json() if compared else None,
            "after": compared.after.to_json() if compared else None,
            "clicks": clicks,
            "seconds": adaptation.seconds,
            "created": time.time(),
        }
        run = _run(0, summary)
        with self._database.transaction(write=True) as connection:
            row = (json.dumps(summary), json.dumps(hashes))
            run = replace(
                run, id=connection.execute("INSERT INTO runs VALUES (NULL, ?, ?)", row).lastrowid or 0
            )
        self._runs.append(run)
        return run

    def detector(self, run_id: int) -> Detector:
        """As its file would be: one that was adapted on recorded detections has yet to be fed them."""
        with self._database.transaction() as connection:
            row = connection.execute("SELECT pieces FROM runs WHERE id = ?", (run_id,)).fetchone()
        if not row:
            raise WorkbenchError(f"{self._database.path}: has no run {run_id}")
        with tempfile.TemporaryDirectory() as folder, self._database.checking():
            path = Path(folder, "run.detector")
            path.write_bytes(b"".join(map(self._piece, json.loads(row[0]))))
            return load_detector(path)

    def _piece(self, name: str) -> bytes:
        with self._database.transaction() as connection:
            (piece,) = connection.execute("SELECT bytes FROM pieces WHERE hash = ?", (name,)).fetchone()
        if hashlib.sha256(piece).hexdigest() != name:
            raise ValueError("a stored detector does not match its checksum")
        return piece


def _run(number: int, summary: dict[str, Any]) -> Run:
    from workbench.evaluation.curve import Curve

    curves: dict[str, Any] = {
        name: summary[name] and Curve.from_json(summary[name]) for name in ("before", "after")
    }
    return Run(number, **summary | curves)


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
