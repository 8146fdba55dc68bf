"""A project's choices, each stored as JSON under its name."""

import json
import sqlite3
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ConfigDict, JsonValue

from workbench.project.recordings import Recording
from workbench.project.source import Source


class ProjectSettings(BaseModel):
    """All that a project stores beside its edits, runs and detections."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    recordings: tuple[Recording, ...] = ()
    folder: Path | None = None  # the folder of recordings that the project was made from
    folder_files: tuple[Path, ...] = ()  # those that have been taken from it, so a removed one stays out
    source: Source = Source()
    classes: tuple[str, ...] = ("person",)  # what the source finds, and then what it is being taught
    new_classes: tuple[str, ...] = ()  # the latter
    classes_guessed: bool = False  # the source could not be read when the file was migrated
    teacher: Path | None = None
    method: str | None = None  # None: the default
    method_settings: dict[str, dict[str, JsonValue]] = {}
    thresholds: dict[str, float] = {}  # by class: the user's own operating points for the detector in use
    run: int | None = None  # the run whose detector is in use
    playhead: int = 1


def read_settings(connection: sqlite3.Connection) -> ProjectSettings:
    """The stored settings, with defaults for the rest."""
    stored = dict(connection.execute("SELECT name, value FROM settings"))
    known = ProjectSettings.model_fields.keys() & stored.keys()
    settings = ProjectSettings.model_validate({name: json.loads(stored[name]) for name in known})
    if not settings.classes:
        raise ValueError("it names no class")
    return settings


def write_settings(connection: sqlite3.Connection, settings: ProjectSettings, names: set[str]) -> None:
    """Stores only the named ones, so that two windows do not undo each other's choices."""
    for name, value in settings.model_dump(include=names).items():
        text = json.dumps(value, default=_as_text)
        connection.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, text))


def _as_text(value: Path | datetime) -> str:
    """Paths are stored in full, so that they hold from any working folder."""
    return str(value.absolute()) if isinstance(value, Path) else value.isoformat()
