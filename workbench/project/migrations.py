"""Bringing the tables of an earlier format to the current one. `Database` says when that is stored."""

from __future__ import annotations

import json
import sqlite3
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from workbench.core.boxes import NONE
from workbench.core.errors import WorkbenchError
from workbench.project.database import DETECTIONS_COLUMNS, Migrate, verified, with_checksum
from workbench.project.history import MARK_ROW, read_head, write_head
from workbench.project.marks import CLASSLESS
from workbench.project.source import Source

_FORMAT_1_ROW = np.dtype([(name, MARK_ROW[name]) for name in MARK_ROW.names or () if name != "class_id"])


def migrator() -> Migrate:
    """Migrates one file: first copies of its tables, and later the tables themselves, to the same result."""
    class_found = cache(_class_found)

    def migrate(connection: sqlite3.Connection, version: int, schema: str) -> None:
        if version != 1:
            raise ValueError(f"there is no format {version}")
        settings = {name: json.loads(text) for name, text in connection.execute("SELECT * FROM settings")}
        source = _source_of_format_1(settings.get("source", {}))
        found = class_found(source)
        name = found or _class_of_run_in_use(connection, settings.get("run")) or _likely_class(source)
        _migrate_settings(connection, settings, source, name, guessed=not found)
        _migrate_edits(connection, name)
        _migrate_runs(connection, name)
        # Format 1 did not note which code had made its detections, so they are worked out again.
        connection.execute(f"DROP TABLE IF EXISTS {schema}.detections")
        connection.execute(f"CREATE TABLE {schema}.detections {DETECTIONS_COLUMNS}")

    return migrate


def _source_of_format_1(stored: dict[str, Any]) -> Source:
    stored = dict(stored)
    picked = stored.pop("object_class", None)
    return Source.model_validate(stored | {"classes": () if picked is None else (str(picked),)})


def _class_found(source: Source) -> str | None:
    """Format 1 stored no class with its labels: they are of the one that its source finds."""
    with suppress(WorkbenchError):
        return source.open().card.classes[0]
    return None


def _class_of_run_in_use(connection: sqlite3.Connection, run: int | None) -> str | None:
    rows = connection.execute("SELECT pieces FROM runs WHERE id = ?", (run,)).fetchall()
    return _class_of_run(connection, rows[0][0]) if rows else None


def _likely_class(source: Source) -> str:
    if source.classes:
        return source.classes[0]
    return "object" if source.detector and source.detector.suffix.lower() == ".detector" else "person"


def _migrate_settings(
    connection: sqlite3.Connection, settings: dict[str, Any], source: Source, name: str, guessed: bool
) -> None:
    threshold = settings.get("threshold")
    changed = {
        "recordings": [dict(each) | {"all_pictures": True} for each in settings.get("recordings", ())],
        "source": source.model_dump(),
        "classes": [name],
        "classes_guessed": guessed,
        "thresholds": {} if threshold is None else {name: threshold},
    }
    connection.execute("DELETE FROM settings WHERE name = 'threshold'")
    connection.executemany(
        "INSERT OR REPLACE INTO settings VALUES (?, ?)",
        [(key, json.dumps(value, default=str)) for key, value in changed.items()],
    )


def _migrate_edits(connection: sqlite3.Connection, name: str) -> None:
    """Also those that are undone, so that they can be redone."""
    for number, *blobs in connection.execute("SELECT id, added, removed FROM edits").fetchall():
        connection.execute(
            "UPDATE edits SET added = ?, removed = ? WHERE id = ?", (*map(_with_class, blobs), number)
        )
    write_head(connection, read_head(connection) | {"classes": [name], "timeline_revision": 0})


def _with_class(blob: bytes) -> bytes:
    old = np.frombuffer(verified(blob), _FORMAT_1_ROW)
    rows = np.empty(len(old), MARK_ROW)
    for field in _FORMAT_1_ROW.names or ():
        rows[field] = old[field]
    rows["class_id"] = np.where(np.isin(old["kind"], CLASSLESS), NONE, 0)
    return with_checksum(rows.tobytes())


def _migrate_runs(connection: sqlite3.Connection, name: str) -> None:
    """A run may date from another detector, so it takes its class from its own, where that has a name."""
    for number, text, hashes in connection.execute("SELECT id, summary, pieces FROM runs").fetchall():
        summary = json.loads(text) | {"classes": [_class_of_run(connection, hashes) or name]}
        connection.execute("UPDATE runs SET summary = ? WHERE id = ?", (json.dumps(summary), number))


def _class_of_run(connection: sqlite3.Connection, hashes: str) -> str | None:
    """From the header of its detector. One that was adapted on recorded boxes always said "person"."""
    with suppress(ValueError, KeyError, TypeError, IndexError):  # a damaged run must not lock the labels in
        query = "SELECT bytes FROM pieces WHERE hash = ?"
        [(start,)] = connection.execute(query, (json.loads(hashes)[0],)).fetchall()
        metadata = json.loads(start[8 : 8 + int.from_bytes(start[:8], "little")])["__metadata__"]
        nodes = [json.loads(metadata["detector-workbench"])["detector"]]
        for node in nodes:
            nodes.extend(node["inner"].values())
        if all(node["kind"] != "recorded" for node in nodes):
            return str(nodes[0]["card"]["object_name"])
    return None
