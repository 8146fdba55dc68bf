"""A project's choices, each stored as JSON under its name."""

import json
import sqlite3
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, JsonValue

from workbench.project.recordings import Recording
from workbench.project.source import Source


class ProjectSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    recordings: tuple[Recording, ...] = ()
    source: Source = Source()
    teacher: Path | None = None
    method: str | None = None  # None: the default
    method_settings: dict[str, dict[str, JsonValue]] = {}
    threshold: float | None = None  # the user's own operating point for the detector in use
    run: int | None = None  # the run whose detector is in use
    playhead: int = 1


def read_settings(connection: sqlite3.Connection) -> ProjectSettings:
    stored = dict(connection.execute("SELECT name, value FROM settings"))
    known = ProjectSettings.model_fields.keys() & stored.keys()
    return ProjectSettings.model_validate({name: json.loads(stored[name]) for name in known})


def write_setting(connection: sqlite3.Connection, name: str, value: Any) -> None:
    """Paths are stored in full, so that they hold from any working folder."""
    text = json.dumps(value, default=lambda path: str(path.absolute()))
    connection.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, text))
