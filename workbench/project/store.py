"""A project: one camera's recordings on one timeline, with the user's labels, choices and runs."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self

from workbench.core.errors import WorkbenchError
from workbench.detectors.base import Detector
from workbench.project import places
from workbench.project.database import SUFFIX, Database
from workbench.project.edits import Edit
from workbench.project.history import History
from workbench.project.marks import Marks
from workbench.project.outputs import refuse_inputs
from workbench.project.recordings import Recording, open_timeline
from workbench.project.runs import RunHistory
from workbench.project.settings import ProjectSettings, read_settings, write_setting
from workbench.video.base import Video
from workbench.video.fingerprint import find_moved

Arguments = ParamSpec("Arguments")


def is_project(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


class Project:
    """Every change is on disk when its call returns. Reads are of snapshots in memory, so they never wait."""

    def __init__(self, path: Path) -> None:
        self.database = Database(path)
        try:
            with self.database.transaction() as connection, self.database.checking():
                self.settings = read_settings(connection)
            self._history, self.runs = History(self.database), RunHistory(self.database)
        except WorkbenchError:
            self.close()
            raise

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        """A `.workbench` file, or the project of a video or folder of images, which is made if need be."""
        path = Path(path)
        project = cls(path) if is_project(path) else cls._of_footage(Recording.of(path))
        if not project.recordings:
            project.close()
            raise WorkbenchError(f"{path}: is damaged: it names no footage")
        project._find_moved_footage()
        project._remember()
        return project

    @classmethod
    def _of_footage(cls, recording: Recording) -> Self:
        path = places.project_of(recording.path, recording.fingerprint) or places.default_place(
            recording.path
        )
        if not (path.is_file() and path.stat().st_size):
            recording.open()  # a file that is not footage gets no project
        Database.create(path)
        project = cls(path)
        if not project.recordings:
            project.change_settings(recordings=[recording])
        elif (
            project.recordings[0].status() == "missing"
            and project.recordings[0].fingerprint == recording.fingerprint
        ):
            project.relink(0, recording.path)
        return project

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    @property
    def path(self) -> Path:
        return self.database.path

    @property
    def in_data_folder(self) -> bool:
        return self.path.parent == places.data_folder() / "projects"

    @property
    def title(self) -> str:
        return self.recordings[0].path.name if self.in_data_folder else self.path.stem

    @property
    def inputs(self) -> list[Path]:
        """The files that no export may take the place of."""
        teacher = [self.settings.teacher] if self.settings.teacher else []
        return [
            self.path,
            *(recording.path for recording in self.recordings),
            *self.settings.source.files,
            *teacher,
        ]

    def save_as(self, path: str | PathLike[str]) -> None:
        """Goes on in a new place. A project leaves the data folder; from anywhere else it is copied."""
        path, old, moving = Path(path), self.path, self.in_data_folder
        path = path if is_project(path) else path.with_name(path.name + SUFFIX)
        if path.resolve() == old.resolve():
            return
        refuse_inputs(path, self.inputs)
        self.database.copy_to(path)
        self._remember()
        if moving:
            places.forget(old)
            with suppress(OSError):
                old.unlink()

    def change_settings(self, **changes: Any) -> None:
        settings = ProjectSettings.model_validate(dict(self.settings) | changes)
        with self.database.transaction(write=True) as connection:
            for name, value in settings.model_dump(include=set(changes)).items():
                write_setting(connection, name, value)
            with self.database.checking():
                stored = read_settings(connection)
        self.settings = stored

    def detector(self, run: int | None) -> Detector:
        """A run's detector, ready for this footage, or with None the base."""
        source = self.settings.source
        return source.open() if run is None else source.feed(self.runs.detector(run))

    @property
    def marks(self) -> Marks:
        return self._history.state.marks

    @property
    def clicks(self) -> int:
        return self._history.state.in_force

    def do(
        self,
        command: Callable[Concatenate[Marks, Arguments], Edit],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Edit:
        """Runs a command of `edits` and stores it. One that changes nothing is false, and is no undo step."""
        return self._history.do(lambda marks: command(marks, *args, **kwargs))

    def undo(self) -> Edit | None:
        return self._history.step(forward=False)

    def redo(self) -> Edit | None:
        return self._history.step(forward=True)

    @property
    def next_undo(self) -> str | None:
        state = self._history.state
        return state.descriptions[state.in_force - 1] if state.in_force else None

    @property
    def next_redo(self) -> str | None:
        state = self._history.state
        return state.descriptions[state.in_force] if state.in_force < len(state.descriptions) else None

    @property
    def recordings(self) -> tuple[Recording, ...]:
        return self.settings.recordings

    def open_video(self, threads: int = 1) -> Video:
        for recording in self.recordings:
            if (status := recording.status()) == "missing":
                raise WorkbenchError(
                    f"{recording.path}: is no longer there; open the project in the app to find it"
                )
            if status == "changed":
                self._drop_detections()
        return open_timeline(self.recordings, threads)

    def open_labelled_video(self) -> Video:
        """For work with nobody to ask: refuses footage that is not what was labelled."""
        for recording in self.recordings:
            if recording.status() == "changed":
                raise WorkbenchError(
                    f"{recording.path}: has changed since it was labelled; open the project in the app"
                )
        return self.open_video()

    def add_recording(self, path: str | PathLike[str]) -> None:
        """Puts more footage of the same camera at the end of the timeline."""
        *earlier, last = self.recordings
        new = Recording.of(Path(path)).model_copy(update={"aspect": last.aspect})
        if new.fingerprint in (recording.fingerprint for recording in self.recordings):
            raise WorkbenchError(f"{path}: is already in this project")
        last = last.model_copy(update={"frame_count": last.open().frame_count})
        open_timeline([last, new])
        self.change_settings(recordings=[*earlier, last, new])

    def relink(self, index: int, path: str | PathLike[str]) -> None:
        """Says where a recording is now. It also accepts footage that has changed."""
        self._change_recording(index, **Recording.of(Path(path)).model_dump(exclude_unset=True))

    def set_aspect(self, index: int, aspect: float | None) -> None:
        """Labels are in the picture's pixels, so its shape is fixed once there are any."""
        if len(self.marks) and aspect != self.recordings[index].aspect:
            raise WorkbenchError(
                "the labels would no longer fit the picture: undo them before changing its shape"
            )
        self._change_recording(index, aspect=aspect)

    def _change_recording(self, index: int, **changes: Any) -> None:
        recordings, old = list(self.recordings), self.recordings[index]
        new = recordings[index] = Recording.model_validate(dict(old) | changes)
        if (new.fingerprint, new.aspect) != (old.fingerprint, old.aspect):
            open_timeline(recordings[index : index + 1])
            self._drop_detections()
        self.change_settings(recordings=recordings)
        self._remember()

    def _find_moved_footage(self) -> None:
        """Footage that was moved along with the project is found beside it."""
        found = []
        for recording in self.recordings:
            lost = not recording.path.exists()
            path = (
                find_moved(recording.path.name, recording.fingerprint, [self.path.parent]) if lost else None
            )
            found.append(recording.model_copy(update={"path": path or recording.path}))
        if tuple(found) != self.recordings:
            self.settings = self.settings.model_copy(update={"recordings": tuple(found)})
            with suppress(WorkbenchError):  # a read-only project still opens
                self.change_settings(recordings=found)

    def _drop_detections(self) -> None:
        with self.database.transaction(write=True) as connection:
            connection.execute("DELETE FROM detections")

    def _remember(self) -> None:
        places.remember(self.path, self.recordings[0].path, self.recordings[0].fingerprint)
