"""The stored list of edits. The marks are what the edits in force add up to, so undo needs no second copy."""

from __future__ import annotations

import json
import sqlite3
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workbench.core.boxes import NONE, Boxes
from workbench.core.errors import WorkbenchError
from workbench.project.database import Database, checksum, verified, with_checksum
from workbench.project.edits import Edit
from workbench.project.marks import NO_MARKS, Kind, Marks, Origin, extended
from workbench.project.recordings import RecordingChange
from workbench.project.settings import read_settings, write_settings

MARK_ROW = np.dtype(
    [
        ("id", "<i8"),
        ("kind", "u1"),
        ("origin", "u1"),
        ("frame", "<i4"),
        ("track", "<i4"),
        ("pose", "<i4"),
        ("xywh", "<f4", 4),
        ("class_id", "<i4"),  # an index into the head's classes, or NONE for a mark that holds for all
    ]
)
_COUNTERS = ("in_force", "next_id", "revision", "timeline_revision")


@dataclass(frozen=True)
class HistoryState:
    """The marks, and the place in the list of edits, at one moment."""

    marks: Marks = NO_MARKS
    descriptions: tuple[str, ...] = ()  # of edits 1, 2, ...
    timeline_edits: frozenset[int] = frozenset()  # those that add or remove recordings
    stored_classes: tuple[str, ...] = ()  # what stored rows index; only added to, whatever the detector finds
    in_force: int = 0  # the later ones have been undone
    next_id: int = 1  # for a new mark
    revision: int = 0  # rises with every change, so that a second window on the same file notices
    timeline_revision: int = 0  # rises when recordings come or go


_Step = Callable[[sqlite3.Connection, HistoryState], tuple[Edit, HistoryState]]


class History:
    """Does, undoes and redoes edits, each in one transaction. `active` are the classes being looked for."""

    def __init__(self, database: Database, active: Sequence[str]) -> None:
        self._database, self._lock = database, threading.Lock()
        with database.transaction() as connection:
            self.state = self._load(connection, active)

    def look_for(self, active: Sequence[str]) -> None:
        """Renumbers the marks in memory for other classes. Nothing that is stored changes."""
        with self._lock:
            marks = self.state.marks.looking_for(active)
            self.state = replace(self.state, marks=_in_stored_order(marks, self.state.stored_classes))

    def rename_class(self, old: str, new: str) -> None:
        """Gives a class another name, in every edit that was ever made."""
        with self._lock:
            with self._database.transaction(write=True) as connection:
                head = self._head(connection)
                head["classes"] = [new if name == old else name for name in head["classes"]]
                write_head(connection, head | {"revision": head["revision"] + 1})
                active = [new if name == old else name for name in self.state.marks.active_classes]
                state = self._load(connection, active)
            self.state = state

    def do(self, command: Callable[[Marks], Edit]) -> Edit:
        """Stores what `command` makes of the marks. The edits that had been undone are dropped."""

        def step(connection: sqlite3.Connection, state: HistoryState) -> tuple[Edit, HistoryState]:
            edit = command(state.marks)
            if not edit:
                return edit, state
            ids, new = edit.added.id.copy(), np.flatnonzero(edit.added.id == NONE)
            ids[new] = state.next_id + np.arange(len(new))
            edit = replace(edit, added=replace(edit.added, id=ids))
            marks = state.marks.applied(edit.added, edit.removed)
            stored_classes, stored_ids = _stored_ids(state.stored_classes, marks.classes, edit)
            connection.execute("DELETE FROM edits WHERE id > ?", (state.in_force,))
            _insert(connection, state.in_force + 1, edit, stored_ids)
            timeline_edits = {number for number in state.timeline_edits if number <= state.in_force}
            if edit.recordings:
                timeline_edits.add(state.in_force + 1)
                self._change_timeline(connection, edit.recordings, forward=True)
            return edit, replace(
                state,
                marks=marks,
                descriptions=(*state.descriptions[: state.in_force], edit.description),
                timeline_edits=frozenset(timeline_edits),
                stored_classes=stored_classes,
                in_force=state.in_force + 1,
                next_id=state.next_id + len(new),
            )

        return self._commit(step)

    def step(self, forward: bool) -> Edit | None:
        """Redoes the next edit or undoes the last, if there is one."""

        def step(connection: sqlite3.Connection, state: HistoryState) -> tuple[Edit, HistoryState]:
            query, number = "SELECT summary, added, removed FROM edits WHERE id = ?", state.in_force + forward
            if not (row := connection.execute(query, (number,)).fetchone()):
                return Edit("", None), state
            with self._database.checking():
                added, removed = (_unpack([blob], state.marks, state.stored_classes) for blob in row[1:])
                summary = json.loads(row[0])
                edit = Edit(summary["description"], summary["frame"], added, removed)
                change = summary.get("recordings") and RecordingChange.model_validate(summary["recordings"])
            if change:
                # A recording that leaves the timeline takes its corrected path and start along.
                edit = replace(edit, recordings=self._change_timeline(connection, change, forward))
                connection.execute("UPDATE edits SET summary = ? WHERE id = ?", (_summary(edit), number))
            marks = state.marks.applied(*((added, removed) if forward else (removed, added)))
            return edit, replace(state, marks=marks, in_force=state.in_force + (1 if forward else -1))

        return self._commit(step) or None

    def check_timeline(self, connection: sqlite3.Connection) -> None:
        """Refuses a change from a window whose frame numbers are out of date."""
        if self._head(connection)["timeline_revision"] != self.state.timeline_revision:
            raise WorkbenchError(
                f"{self._database.path}: its recordings were changed in another window, so the last change "
                "was not stored; open it again"
            )

    def _change_timeline(
        self, connection: sqlite3.Connection, change: RecordingChange, forward: bool
    ) -> RecordingChange:
        with self._database.checking():
            settings = read_settings(connection)
            recordings, made = change.applied(settings.recordings, forward)
        write_settings(connection, settings.model_copy(update={"recordings": recordings}), {"recordings"})
        return made

    def _commit(self, step: _Step) -> Edit:
        with self._lock:
            with self._database.transaction(write=True) as connection:
                self.check_timeline(connection)
                if self._head(connection)["revision"] != self.state.revision:
                    self.state = self._load(connection, self.state.marks.active_classes)
                edit, state = step(connection, self.state)
                if edit:
                    timeline = state.timeline_revision + bool(edit.recordings)
                    state = replace(state, revision=state.revision + 1, timeline_revision=timeline)
                    names = {"poses": state.marks.poses, "classes": state.stored_classes}
                    write_head(connection, {name: getattr(state, name) for name in _COUNTERS} | names)
            self.state = state  # only now is it on disk
        return edit

    def _head(self, connection: sqlite3.Connection) -> dict[str, Any]:
        with self._database.checking():
            return read_head(connection)

    def _load(self, connection: sqlite3.Connection, active: Sequence[str]) -> HistoryState:
        head = self._head(connection)
        rows = connection.execute("SELECT summary, added, removed, id FROM edits ORDER BY id").fetchall()
        with self._database.checking():
            counters = {name: int(head[name]) for name in _COUNTERS}
            in_force, stored_classes = counters["in_force"], tuple(map(str, head["classes"]))
            if not 0 <= in_force <= len(rows) or [row[3] for row in rows] != list(range(1, len(rows) + 1)):
                raise ValueError("edits are missing")
            named = replace(NO_MARKS, poses=tuple(map(str, head["poses"])), classes=stored_classes)
            named = named.looking_for(active)
            added, removed = (
                _unpack([row[column] for row in rows[:in_force]], named, stored_classes) for column in (1, 2)
            )
            summaries = [json.loads(row[0]) for row in rows]
            return HistoryState(
                _surviving(added, removed),
                tuple(str(summary["description"]) for summary in summaries),
                frozenset(number for number, each in enumerate(summaries, 1) if "recordings" in each),
                stored_classes,
                **counters,
            )


def read_head(connection: sqlite3.Connection) -> dict[str, Any]:
    """The history's counters, and the names that its rows index."""
    [(stored,)] = connection.execute("SELECT state FROM head").fetchall()
    return json.loads(bytes(verified(stored)))


def write_head(connection: sqlite3.Connection, head: dict[str, Any]) -> None:
    """Stores what `read_head` returns."""
    connection.execute("UPDATE head SET state = ?", (with_checksum(json.dumps(head).encode()),))


def _summary(edit: Edit) -> str:
    change = {"recordings": edit.recordings.model_dump()} if edit.recordings else {}
    return json.dumps({"description": edit.description, "frame": edit.frame} | change, default=str)


def _in_stored_order(marks: Marks, stored_classes: tuple[str, ...]) -> Marks:
    """With the classes that a fresh load would list: the active ones, and then those that had labels."""
    classes = extended(marks.active_classes, stored_classes)[0]
    return replace(marks.looking_for(classes), classes=classes, active_count=marks.active_count)


def _stored_ids(
    stored: tuple[str, ...], classes: tuple[str, ...], edit: Edit
) -> tuple[tuple[str, ...], np.ndarray]:
    """The stored names with those that the edit uses, and each class's index among them; last, NONE."""
    class_ids = np.concatenate([part.boxes.class_id[part.has_class] for part in (edit.added, edit.removed)])
    if len(class_ids) and not 0 <= class_ids.min() <= class_ids.max() < len(classes):
        raise WorkbenchError(f"a box has a class that the project lacks; it has {', '.join(classes)}")
    used = np.flatnonzero(np.bincount(class_ids))
    stored, places = extended(stored, (classes[each] for each in used))
    ids = np.full(len(classes) + 1, NONE, np.int32)
    ids[used] = places
    return stored, ids


def _surviving(added: Marks, removed: Marks) -> Marks:
    """The latest form of each mark that was added more often than it was removed."""
    if not len(removed):
        return added
    ids, from_end, times = np.unique(added.id[::-1], return_index=True, return_counts=True)
    times -= np.bincount(np.searchsorted(ids, removed.id), minlength=len(ids))
    return added[np.sort(len(added) - 1 - from_end[times > 0])]


def _insert(connection: sqlite3.Connection, number: int, edit: Edit, stored_ids: np.ndarray) -> None:
    """The blobs are written in place: as parameters they would be copied with the GIL held."""
    rows = {"added": _pack(edit.added, stored_ids), "removed": _pack(edit.removed, stored_ids)}
    sums = {column: checksum(packed.data) for column, packed in rows.items()}
    sizes = (len(sums[column]) + packed.nbytes for column, packed in rows.items())
    query = "INSERT INTO edits VALUES (?, ?, zeroblob(?), zeroblob(?))"
    connection.execute(query, (number, _summary(edit), *sizes))
    for column, packed in rows.items():
        with connection.blobopen("edits", column, number) as blob:
            blob.write(sums[column])
            blob.write(packed.data)


def _pack(marks: Marks, stored_ids: np.ndarray) -> np.ndarray:
    rows = np.empty(len(marks), MARK_ROW)
    for name in MARK_ROW.names or ():
        rows[name] = getattr(marks if hasattr(marks, name) else marks.boxes, name)
    rows["class_id"] = stored_ids[np.where(marks.has_class, marks.boxes.class_id, NONE)]
    return rows.view(np.uint8)


def _unpack(blobs: list[bytes], named: Marks, stored_classes: tuple[str, ...]) -> Marks:
    """Stored rows, with the poses and classes of `named`."""
    rows = np.frombuffer(b"".join(map(verified, blobs)), MARK_ROW)
    class_id = np.array([*extended(named.classes, stored_classes)[1], 0], np.int32)[rows["class_id"]]
    boxes = Boxes.of(rows["xywh"], rows["frame"], 1.0, rows["track"], rows["pose"], class_id)
    ids, kind, origin = rows["id"].astype(np.int64), rows["kind"].copy(), rows["origin"].copy()
    known = (
        (kind < len(Kind)) & (origin < len(Origin)) & (boxes.pose >= NONE) & (boxes.pose < len(named.poses))
    )
    if not (known.all() and np.isfinite(boxes.xywh).all()):
        raise ValueError("a label is out of range")
    return replace(named, id=ids, kind=kind, origin=origin, boxes=boxes)
