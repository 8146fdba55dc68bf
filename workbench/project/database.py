"""The `.workbench` file: one SQLite database, changed only in whole transactions."""

from __future__ import annotations

import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.files import replacing
from workbench.core.progress import SILENT, interruptible


def sealed(contents: bytes) -> bytes:
    """With a checksum in front, since SQLite does not notice damage inside a value."""
    return zlib.crc32(contents).to_bytes(4, "little") + contents


def unsealed(stored: bytes) -> memoryview:
    contents = memoryview(stored)[4:]
    if zlib.crc32(contents).to_bytes(4, "little") != stored[:4]:
        raise ValueError("a checksum does not match")
    return contents


SUFFIX = ".workbench"
FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"DtWb")
_NO_EDITS = sealed(b'{"in_force": 0, "next_id": 1, "revision": 0, "poses": []}')
_SCHEMA = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE edits (
    id INTEGER PRIMARY KEY, summary TEXT NOT NULL, added BLOB NOT NULL, removed BLOB NOT NULL
);
CREATE TABLE head (state BLOB NOT NULL);
INSERT INTO head VALUES (X'{_NO_EDITS.hex()}');
CREATE TABLE detections (
    detector TEXT NOT NULL, adapted INTEGER NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
    boxes BLOB NOT NULL, UNIQUE (detector, first)
);
CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, summary TEXT NOT NULL, pieces TEXT NOT NULL);
CREATE TABLE pieces (hash TEXT PRIMARY KEY, bytes BLOB NOT NULL);
COMMIT;
"""
_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full, so the last change was not stored",
    sqlite3.SQLITE_IOERR: "the disk is full or failing, so the last change was not stored",
    sqlite3.SQLITE_READONLY: "is read-only, so the change was not stored; save the project elsewhere",
    sqlite3.SQLITE_BUSY: "another program is holding it, so the last change was not stored",
    sqlite3.SQLITE_NOTADB: f"is not a {SUFFIX} project",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened",
}


class Database:
    """Safe to share between threads. It keeps SQLite's rollback journal, so the one file is all there is."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise WorkbenchError(
                f"{path}: {'is a folder, not a project' if path.is_dir() else 'no such file'}"
            )
        self.path, self._lock = path.absolute(), threading.RLock()
        self._connect()
        try:
            self._check_format()
        except WorkbenchError:
            self.close()
            raise

    @staticmethod
    def create(path: Path) -> None:
        """Makes an empty project at `path`, unless one is there. Two processes may try at once."""
        with _as_sentences(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(path, isolation_level=None)) as connection:
                try:
                    connection.executescript(_SCHEMA)
                except sqlite3.OperationalError as error:
                    if "already exists" not in str(error):
                        raise

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        # Once begun, it is neither cancelled, which would lose an edit, nor held back with the lock in hand.
        with self._lock, _as_sentences(self.path), interruptible(SILENT):
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield self._connection
                self._connection.execute("COMMIT")
            finally:
                self._connection.rollback()

    @contextmanager
    def checking(self) -> Iterator[None]:
        """For code that decodes what it has read: what makes no sense is damage to the file."""
        try:
            yield
        except (ValueError, KeyError, TypeError, IndexError, OverflowError, RecursionError) as error:
            raise WorkbenchError(f"{self.path}: is damaged: {str(error).splitlines()[0]}") from error

    def copy_to(self, path: Path) -> None:
        """Goes on in a copy at `path`."""
        with self._lock:
            with replacing(path) as draft, _as_sentences(path), closing(sqlite3.connect(draft)) as copy:
                self._connection.backup(copy)
            self.close()
            self.path = path.absolute()
            self._connect()

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _connect(self) -> None:
        with _as_sentences(self.path):
            self._connection = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)

    def _check_format(self) -> None:
        with self.transaction() as connection:
            (application,) = connection.execute("PRAGMA application_id").fetchone()
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            # A view or trigger in a file from elsewhere could make a query run for ever.
            foreign = connection.execute("SELECT 1 FROM sqlite_master WHERE type IN ('view', 'trigger')")
            if application != APPLICATION_ID or foreign.fetchone():
                raise WorkbenchError(f"{self.path}: is not a {SUFFIX} project")
        if version > FORMAT_VERSION:
            raise WorkbenchError(f"{self.path}: has format {version}; update workbench to open it")


@contextmanager
def _as_sentences(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.ProgrammingError as error:
        raise WorkbenchError(f"{path}: has been closed") from error
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        cause = _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, f"is damaged: {error}")
        raise WorkbenchError(f"{path}: {cause.splitlines()[0]}") from error
    except OSError as error:
        raise WorkbenchError(f"{path}: cannot be written: {error.strerror or error}") from error
