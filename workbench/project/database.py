"""The `.workbench` file: one SQLite database, changed only in whole transactions."""

from __future__ import annotations

import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.files import replacing
from workbench.core.progress import SILENT, interruptible


def checksum(contents: bytes | memoryview) -> bytes:
    """The four bytes that go in front of stored contents."""
    return zlib.crc32(contents).to_bytes(4, "little")


def with_checksum(contents: bytes) -> bytes:
    """With a checksum in front, since SQLite does not notice damage inside a value."""
    return checksum(contents) + contents


def verified(stored: bytes) -> memoryview:
    """The contents behind a checksum. Raises ValueError if they do not match it."""
    contents = memoryview(stored)[4:]
    if checksum(contents) != stored[:4]:
        raise ValueError("a checksum does not match")
    return contents


SUFFIX = ".workbench"
FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"DtWb")
_NO_EDITS = with_checksum(
    b'{"in_force": 0, "next_id": 1, "revision": 0, "timeline_revision": 0, "poses": [], "classes": []}'
)
DETECTIONS_COLUMNS = """(
    detector TEXT NOT NULL, adapted INTEGER NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
    inputs TEXT NOT NULL, boxes BLOB NOT NULL, UNIQUE (detector, first)
)"""
_INCREMENTAL = 2  # the `auto_vacuum` mode in which free pages can be given back a few at a time
_PAGES_AT_ONCE = 256
_SCHEMA = f"""
PRAGMA auto_vacuum = {_INCREMENTAL};
BEGIN IMMEDIATE;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE edits (
    id INTEGER PRIMARY KEY, summary TEXT NOT NULL, added BLOB NOT NULL, removed BLOB NOT NULL
);
CREATE TABLE head (state BLOB NOT NULL);
INSERT INTO head VALUES (X'{_NO_EDITS.hex()}');
CREATE TABLE detections {DETECTIONS_COLUMNS};
CREATE TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, summary TEXT NOT NULL, pieces TEXT NOT NULL);
CREATE TABLE pieces (hash TEXT PRIMARY KEY, bytes BLOB NOT NULL);
COMMIT;
"""
_MIGRATED_TABLES = ("settings", "edits", "head", "runs")
_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full, so the last change was not stored",
    sqlite3.SQLITE_IOERR: "the disk is full or failing, so the last change was not stored",
    sqlite3.SQLITE_READONLY: "is read-only, so the change was not stored; save the project elsewhere",
    sqlite3.SQLITE_BUSY: "another program is holding it, so the last change was not stored",
    sqlite3.SQLITE_NOTADB: f"is not a {SUFFIX} project",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened",
}


# Brings the tables of a schema ("main", or "temp" for copies of them) from a format version to this one.
Migrate = Callable[[sqlite3.Connection, int, str], None]


class Database:
    """An open project file. Safe to share between threads.

    It keeps SQLite's rollback journal, so the one file is all there is. A file of an earlier format is read
    through migrated copies of its tables in memory. The file itself is migrated by the first change, in
    that change's transaction, so reading never writes and a migration that fails leaves no trace.
    """

    def __init__(self, path: Path, migrate: Migrate) -> None:
        if not path.is_file():
            raise WorkbenchError(
                f"{path}: {'is a folder, not a project' if path.is_dir() else 'no such file'}"
            )
        self.path, self._migrate, self._lock = path.absolute(), migrate, threading.RLock()
        self._connect()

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
        """All that is done with the connection is stored together, or not at all."""
        # Once begun, it is neither cancelled, which would lose an edit, nor held back with the lock in hand.
        with self._lock, _as_sentences(self.path), interruptible(SILENT):
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                if write and self._outdated:
                    self._migrate_file()
                yield self._connection
                self._connection.execute("COMMIT")
                self._outdated &= not write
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

    def shrink(self) -> None:
        """Gives the room of deleted rows back to the disk, in steps, so that an edit never waits long."""
        while True:
            with self._lock, _as_sentences(self.path):
                if not self._pragma("freelist_count"):
                    return
                if self._pragma("auto_vacuum") == _INCREMENTAL:
                    self._connection.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
                else:  # a migrated file has to be rewritten once
                    self._connection.executescript(f"PRAGMA auto_vacuum = {_INCREMENTAL}; VACUUM")
                    return

    def close(self) -> None:
        """Waits for the transaction that is under way, if there is one."""
        with self._lock:
            self._connection.close()

    def _connect(self) -> None:
        with _as_sentences(self.path):
            self._connection = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        try:
            with _as_sentences(self.path):
                self._connection.execute("PRAGMA temp_store = MEMORY")
            self._outdated = False
            with self.transaction() as connection:
                if (version := self._version()) < FORMAT_VERSION:
                    # SQLite looks a table's name up among the temporary tables first.
                    for table in _MIGRATED_TABLES:
                        connection.execute(f"CREATE TEMP TABLE {table} AS SELECT * FROM main.{table}")
                    connection.execute("CREATE UNIQUE INDEX temp.setting_names ON settings (name)")
                    for table in ("edits", "runs"):
                        connection.execute(f"CREATE UNIQUE INDEX temp.{table}_ids ON {table} (id)")
                    with self.checking():
                        self._migrate(connection, version, "temp")
                    self._outdated = True
        except WorkbenchError:
            self.close()
            raise

    def _migrate_file(self) -> None:
        for table in (*_MIGRATED_TABLES, "detections"):
            self._connection.execute(f"DROP TABLE IF EXISTS temp.{table}")
        if (version := self._version()) < FORMAT_VERSION:  # another window may have come first
            with self.checking():
                self._migrate(self._connection, version, "main")
            self._connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _version(self) -> int:
        # A view or trigger in a file from elsewhere could make a query run for ever.
        foreign = self._connection.execute("SELECT 1 FROM sqlite_master WHERE type IN ('view', 'trigger')")
        if foreign.fetchall() or self._pragma("application_id") != APPLICATION_ID:
            raise WorkbenchError(f"{self.path}: is not a {SUFFIX} project")
        if (version := self._pragma("user_version")) > FORMAT_VERSION:
            raise WorkbenchError(f"{self.path}: has format {version}; update workbench to open it")
        return version

    def _pragma(self, name: str) -> int:
        return self._connection.execute(f"PRAGMA {name}").fetchall()[0][0]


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
