"""The stored list of edits. The marks are what the edits in force add up to, so undo needs no second copy."""

from __future__ import annotations

import json
import sqlite3
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from workbench.core.boxes import NONE, Boxes
from workbench.project.database import Database, sealed, unsealed
from workbench.project.edits import Edit
from workbench.project.marks import NO_MARKS, Kind, Marks, Origin

_ROW = np.dtype(
    [
        ("id", "<i8"),
        ("kind", "u1"),
        ("origin", "u1"),
        ("frame", "<i4"),
        ("track", "<i4"),
        ("pose", "<i4"),
        ("xywh", "<f4", 4),
    ]
)


@dataclass(frozen=True)
class State:
    marks: Marks = NO_MARKS
    descriptions: tuple[str, ...] = ()  # of edits 1, 2, ...
    in_force: int = 0  # the later ones have been undone
    next_id: int = 1  # for a new mark
    revision: int = 0  # rises with every change, so that a second window on the same file notices


class History:
    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        with database.transaction() as connection:
            self.state = self._load(connection)

    def do(self, command: Callable[[Marks], Edit]) -> Edit:
        def step(connection: sqlite3.Connection, state: State) -> tuple[Edit, State]:
            edit = command(state.marks)
            if not edit:
                return edit, state
            ids, new = edit.added.id.copy(), np.flatnonzero(edit.added.id == NONE)
            ids[new] = state.next_id + np.arange(len(new))
            edit = replace(edit, added=replace(edit.added, id=ids))
            summary = json.dumps({"description": edit.description, "frame": edit.frame})
            connection.execute("DELETE FROM edits WHERE id > ?", (state.in_force,))
            connection.execute(
                "INSERT INTO edits VALUES (?, ?, ?, ?)",
                (state.in_force + 1, summary, _pack(edit.added), _pack(edit.removed)),
            )
            descriptions = (*state.descriptions[: state.in_force], edit.description)
            marks = _changed(state.marks, edit.added, edit.removed)
            return edit, State(marks, descriptions, state.in_force + 1, state.next_id + len(new))

        return self._commit(step)

    def step(self, forward: bool) -> Edit | None:
        """Redoes the next edit or undoes the last, if there is one."""

        def step(connection: sqlite3.Connection, state: State) -> tuple[Edit, State]:
            query = "SELECT summary, added, removed FROM edits WHERE id = ?"
            if not (row := connection.execute(query, (state.in_force + forward,)).fetchone()):
                return Edit("", None), state
            with self._database.checking():
                added, removed = (_unpack([blob], state.marks.poses) for blob in row[1:])
                edit = Edit(**json.loads(row[0]), added=added, removed=removed)
            marks = _changed(state.marks, *((added, removed) if forward else (removed, added)))
            return edit, replace(state, marks=marks, in_force=state.in_force + (1 if forward else -1))

        return self._commit(step) or None

    def _commit(self, step: Callable[[sqlite3.Connection, State], tuple[Edit, State]]) -> Edit:
        with self._lock:
            with self._database.transaction(write=True) as connection:
                if self._head(connection)["revision"] != self.state.revision:
                    self.state = self._load(connection)
                edit, state = step(connection, self.state)
                if edit:
                    state = replace(state, revision=self.state.revision + 1)
                    head = {name: getattr(state, name) for name in ("in_force", "next_id", "revision")}
                    stored = sealed(json.dumps(head | {"poses": state.marks.poses}).encode())
                    connection.execute("UPDATE head SET state = ?", (stored,))
            self.state = state  # only now is it on disk
        return edit

    def _head(self, connection: sqlite3.Connection) -> dict:
        with self._database.checking():
            [(stored,)] = connection.execute("SELECT state FROM head").fetchall()
            return json.loads(bytes(unsealed(stored)))

    def _load(self, connection: sqlite3.Connection) -> State:
        head = self._head(connection)
        rows = connection.execute("SELECT summary, added, removed, id FROM edits ORDER BY id").fetchall()
        with self._database.checking():
            poses, in_force = tuple(map(str, head["poses"])), int(head["in_force"])
            if not 0 <= in_force <= len(rows) or [row[3] for row in rows] != list(range(1, len(rows) + 1)):
                raise ValueError("edits are missing")
            added, removed = (_unpack([row[column] for row in rows[:in_force]], poses) for column in (1, 2))
            descriptions = tuple(str(json.loads(row[0])["description"]) for row in rows)
            return State(
                _surviving(added, removed),
                descriptions,
                in_force,
                int(head["next_id"]),
                int(head["revision"]),
            )


def _changed(marks: Marks, added: Marks, removed: Marks) -> Marks:
    if not len(removed):
        return Marks.join(marks, added)
    gone = np.flatnonzero(np.isin(marks.id, removed.id))
    # What goes usually lies in a few runs of rows, and slices copy far faster than a mask picks.
    starts, stops = np.append(0, gone + 1), np.append(gone, len(marks))
    runs = np.flatnonzero(stops > starts)
    if len(runs) > 200:
        return Marks.join(marks[np.delete(np.arange(len(marks)), gone)], added)
    return Marks.join(marks[:0], *(marks[starts[run] : stops[run]] for run in runs), added)


def _surviving(added: Marks, removed: Marks) -> Marks:
    """The latest form of each mark that was added more often than it was removed."""
    if not len(removed):
        return added
    ids, from_end, times = np.unique(added.id[::-1], return_index=True, return_counts=True)
    times -= np.bincount(np.searchsorted(ids, removed.id), minlength=len(ids))
    return added[np.sort(len(added) - 1 - from_end[times > 0])]


def _pack(marks: Marks) -> bytes:
    rows = np.empty(len(marks), _ROW)
    for name in _ROW.names or ():
        rows[name] = getattr(marks if hasattr(marks, name) else marks.boxes, name)
    return sealed(rows.tobytes())


def _unpack(blobs: list[bytes], poses: tuple[str, ...]) -> Marks:
    rows = np.frombuffer(b"".join(map(unsealed, blobs)), _ROW)
    boxes = Boxes.of(rows["xywh"], rows["frame"], 1.0, rows["track"], rows["pose"])
    marks = Marks(rows["id"].astype(np.int64), rows["kind"].copy(), rows["origin"].copy(), boxes, poses)
    known = (
        (marks.kind < len(Kind))
        & (marks.origin < len(Origin))
        & (boxes.pose >= NONE)
        & (boxes.pose < len(poses))
    )
    if not (known.all() and np.isfinite(boxes.xywh).all()):
        raise ValueError("a label is out of range")
    return marks
