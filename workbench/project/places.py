"""Where projects live until the user chooses a place, and which were opened lately."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

import platformdirs

from workbench.core.errors import WorkbenchError
from workbench.core.files import replacing
from workbench.project.database import SUFFIX

RECENT = 12


def data_folder() -> Path:
    """The user's data folder, or the one that WORKBENCH_DATA names."""
    chosen = os.environ.get("WORKBENCH_DATA")
    return Path(chosen).absolute() if chosen else platformdirs.user_data_path("detector-workbench", False)


def candidates(footage: Path, fingerprint: str) -> Iterator[Path]:
    """Where this footage's project may be, likeliest first, and then ever more places for a new one."""
    if recent := _project_of(footage, fingerprint):
        yield recent
    name = f"{footage.stem[:40]}-{_key(footage)}"
    for number in count(1):
        yield data_folder() / "projects" / f"{name}{f'-{number}' * (number > 1)}{SUFFIX}"


def remember(project: Path, footage: Path, fingerprint: str) -> None:
    """Notes that `project` was opened now. One small file each, so that two windows never contend."""
    note = {"project": str(project), "footage": str(footage), "fingerprint": fingerprint}
    with (
        suppress(WorkbenchError),
        replacing(_note(project)) as draft,
    ):  # a full disk must not lock the user out
        draft.write_text(json.dumps(note), "ascii")


def forget(project: Path) -> None:
    """Takes a project off the list of recent ones."""
    with suppress(OSError):
        _note(project).unlink()


def recent_footage() -> dict[Path, Path]:
    """The recent projects, each with its first recording."""
    return {Path(note["project"]): Path(note["footage"]) for note in _notes()[:RECENT]}


def _project_of(footage: Path, fingerprint: str) -> Path | None:
    """The latest project that starts with this footage: at this path, or moved here from one now empty."""
    notes = _notes()
    here = [note for note in notes if Path(note["footage"]) == footage]
    moved = [
        note for note in notes if note["fingerprint"] == fingerprint and not Path(note["footage"]).exists()
    ]
    return next((Path(note["project"]) for note in here + moved), None)


def _notes() -> list[dict[str, str]]:
    """Latest first, without the projects that are gone."""
    dated = []
    for path in (data_folder() / "recent").glob("[!.]*.json"):
        with suppress(OSError, ValueError, KeyError):
            note = json.loads(path.read_bytes())
            if Path(note["project"]).is_file():
                dated.append((path.stat().st_mtime_ns, note))
    return [note for _, note in sorted(dated, key=lambda pair: -pair[0])]


def _note(project: Path) -> Path:
    return data_folder() / "recent" / f"{_key(project)}.json"


def _key(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:10]
