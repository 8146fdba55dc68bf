"""A project: one camera's recordings on one timeline, with the user's labels, choices and runs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self

from workbench.core.errors import WorkbenchError
from workbench.core.words import counted
from workbench.detectors.base import Detector
from workbench.project import edits, places
from workbench.project.database import SUFFIX, Database
from workbench.project.edits import Edit
from workbench.project.history import History
from workbench.project.marks import Marks, extended
from workbench.project.migrations import migrator
from workbench.project.outputs import refuse_inputs
from workbench.project.recordings import (
    Recording,
    continued,
    frames_of_recording,
    open_timeline,
    with_frame_counts,
)
from workbench.project.runs import RunHistory, renamed
from workbench.project.settings import ProjectSettings, read_settings, write_settings
from workbench.project.source import Source
from workbench.video.base import Video
from workbench.video.fingerprint import find_moved
from workbench.video.open import open_video, recordings_in

Arguments = ParamSpec("Arguments")


def is_project(path: Path) -> bool:
    """Whether the name is that of a project file."""
    return path.suffix.lower() == SUFFIX


class Project:
    """An open project. Every change is on disk when its call returns.

    Reads are of snapshots in memory, so they never wait.
    """

    def __init__(self, path: Path) -> None:
        self.database = Database(path, migrator())
        self.notes: list[str] = []  # what the user should hear about opening it
        self._changed_footage: dict[Path, str] = {}  # the fingerprints that differ from the stored ones
        try:
            self._read_settings()
            self._history = History(self.database, self.settings.classes)
            self.runs = RunHistory(self.database)
        except WorkbenchError:
            self.close()
            raise

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        """A `.workbench` file, or the project of a video or a folder, which is made if need be."""
        path = Path(path)
        project = cls(path) if is_project(path) else cls._of_footage(path)
        if not project.recordings:
            project.close()
            raise WorkbenchError(f"{path}: is damaged: it names no footage")
        project._find_moved_footage()
        project._remember()
        return project

    @classmethod
    def _of_footage(cls, footage: Path) -> Self:
        if not footage.exists():
            raise WorkbenchError(f"{footage}: no such file")
        footage = footage.resolve()
        paths = recordings_in(footage).paths
        first = Recording.of(paths[0])
        for place in places.candidates(footage, first.fingerprint):
            project = cls(place) if place.is_file() and place.stat().st_size else None
            if not (project and project.recordings):
                break
            if project._take_up(footage, paths):
                return project
            project.close()
        video = open_video(footage)  # a file that is not footage gets no project
        Database.create(place)
        project = project or cls(place)
        recordings = with_frame_counts(
            [Recording.of(each.path) for each in video.recordings], video.recordings
        )
        taken = [recording.path for recording in recordings]
        folder = {"folder": footage, "folder_files": taken} if paths != [footage] else {}
        project.change_settings(recordings=recordings, **folder)
        project.notes += video.notes if folder else ()
        return project

    def _take_up(self, footage: Path, paths: Collection[Path]) -> bool:
        """Whether this is that footage's project. If it has moved or grown, the project follows it."""
        first = self.recordings[0]
        if self.settings.folder and footage.is_dir():
            self._follow_folder(footage, paths)
        elif (
            first.status() == "missing"
            and Recording.of(footage, first.all_pictures).fingerprint == first.fingerprint
        ):
            self.relink(0, footage)
        else:
            return any(recording.path == footage for recording in self.recordings)
        return True

    def _follow_folder(self, folder: Path, paths: Collection[Path]) -> None:
        """Follows a folder of recordings that has moved, and adds the recordings that are new in it."""
        old = self.settings.folder
        assert old

        def moved(path: Path) -> Path:
            return folder / path.relative_to(old) if path.is_relative_to(old) else path

        try:
            if folder != old:
                recordings = [each.model_copy(update={"path": moved(each.path)}) for each in self.recordings]
                files = list(map(moved, self.settings.folder_files))
                self.change_settings(recordings=recordings, folder=folder, folder_files=files)
            known = {*self.settings.folder_files, *(recording.path for recording in self.recordings)}
            if new := [path for path in paths if path.resolve() not in known]:
                count, notes = len(self.recordings), self.add_recordings(new)
                added = [recording.path for recording in self.recordings[count:]]
                self.notes += [f"{folder}: added {counted(len(added), 'new recording')}", *notes]
                self.change_settings(folder_files=[*self.settings.folder_files, *added])
        except WorkbenchError as error:  # the project still opens, as it was
            self.notes.append(str(error))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Lets go of the file. There is nothing to save."""
        self.database.close()

    @property
    def path(self) -> Path:
        """The project's file."""
        return self.database.path

    @property
    def in_data_folder(self) -> bool:
        """Whether the user has yet to choose a place for it."""
        return self.path.parent == places.data_folder() / "projects"

    @property
    def title(self) -> str:
        """Its name, as a window shows it."""
        return self._origin.name if self.in_data_folder else self.path.stem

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
        """Stores fields of `ProjectSettings`. A new `source` is opened, to learn its classes."""
        settings, names = ProjectSettings.model_validate(dict(self.settings) | changes), set(changes)
        if "source" in changes and "classes" not in changes:
            try:
                base, classes = _base_and_classes(settings.source)
            except WorkbenchError:  # whoever opens the detector is told why
                pass
            else:
                self._confirm_guess(settings.source, classes)
                new = tuple(name for name in classes if not base.knows_class(name))
                found = {"classes": classes, "new_classes": new, "classes_guessed": False}
                settings, names = settings.model_copy(update=found), names | found.keys()
        with self.database.transaction(write=True) as connection:
            if "recordings" in names:
                self._history.check_timeline(connection)
            write_settings(connection, settings, names)
        self._read_settings(names)
        if self.classes != self.marks.active_classes:
            self._history.look_for(self.classes)

    def _read_settings(self, changed: Collection[str] | None = None) -> None:
        """Another window's source and timeline are not taken in, since this one's boxes rest on its own."""
        with self.database.transaction() as connection, self.database.checking():
            stored = read_settings(connection)
        own = (
            set()
            if changed is None
            else {"source", "classes", "new_classes", "recordings"}.difference(changed)
        )
        self.settings: ProjectSettings = stored.model_copy(
            update={name: getattr(self.settings, name) for name in own}
        )

    def _confirm_guess(self, source: Source, classes: tuple[str, ...]) -> None:
        """A file that was migrated without its detector learns its class when that detector turns up."""
        old, guess = self.settings.source, self.classes[0]
        same_files = [path.name for path in source.files] == [path.name for path in old.files]
        if (
            self.settings.classes_guessed
            and same_files
            and source.classes == old.classes
            and guess != classes[0]
        ):
            self._history.rename_class(guess, classes[0])
            thresholds = dict(zip(classes, self.settings.thresholds.values(), strict=False))
            self.change_settings(classes=classes, thresholds=thresholds)

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that are being looked for: the base's, and then those that it is being taught."""
        return self.settings.classes

    @property
    def new_classes(self) -> tuple[str, ...]:
        """Those of `classes` that the base does not know."""
        return self.settings.new_classes

    def detector(self, run: int | None) -> Detector:
        """A run's detector, ready for this footage, or with None the base."""
        source = self.settings.source
        if run is not None:
            return self._in_project_classes(source.feed(self.runs.detector(run)), run)
        base, classes = _base_and_classes(source)
        if classes != self.classes:  # the detector's file has come back, or has been replaced
            try:
                self.change_settings(source=source)
            except WorkbenchError:  # a read-only project still works
                self.settings = self.settings.model_copy(update={"classes": classes})
                self._history.look_for(classes)
        return base

    def _in_project_classes(self, detector: Detector, run: int) -> Detector:
        """Its `class_id` must mean what the marks' does."""
        found = detector.card.classes
        if found == self.classes[: len(found)] or self.settings.classes_guessed:
            return detector
        if found == ("object",) and self.classes[0].isdecimal():  # format 1's name for any unnamed class
            return renamed(detector, self.classes[:1])
        with suppress(WorkbenchError):
            return detector.with_classes(self.classes)
        raise WorkbenchError(
            f"run {run} finds {', '.join(found)}, but the project now looks for {', '.join(self.classes)}"
        )

    def detector_in_use(self) -> Detector:
        """The detector of the chosen run, or the base, at the user's own operating points."""
        return with_thresholds(self.detector(self.settings.run), self.settings.thresholds)

    def delete_runs(self, run_ids: Collection[int]) -> None:
        """Deletes runs for good, and shrinks the file. Without the run in use, the base is in use."""
        if self.settings.run in run_ids:
            self.change_settings(run=None, thresholds={})
            with self.database.transaction(write=True) as connection:
                connection.execute("DELETE FROM detections WHERE adapted")
        self.runs.delete(run_ids)
        self.database.shrink()

    @property
    def marks(self) -> Marks:
        """What the edits in force add up to."""
        return self._history.state.marks

    @property
    def clicks(self) -> int:
        """How many edits are in force."""
        return self._history.state.in_force

    def do(
        self,
        command: Callable[Concatenate[Marks, Arguments], Edit],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Edit:
        """Runs a command of `edits` and stores it. One that changes nothing is false, and is no undo step."""
        return self._noting(self._history.do(lambda marks: command(marks, *args, **kwargs)))

    def undo(self) -> Edit | None:
        """Takes back the last edit, if there is one, and returns it."""
        edit = self._history.step(forward=False)
        return edit and self._noting(edit)

    def redo(self) -> Edit | None:
        """Makes the last undone edit again, if there is one, and returns it."""
        edit = self._history.step(forward=True)
        return edit and self._noting(edit)

    @property
    def next_undo(self) -> str | None:
        """The description of the edit that `undo` would take back."""
        state = self._history.state
        return state.descriptions[state.in_force - 1] if state.in_force else None

    @property
    def next_redo(self) -> str | None:
        """The description of the edit that `redo` would make again."""
        state = self._history.state
        return state.descriptions[state.in_force] if state.in_force < len(state.descriptions) else None

    def step_changes_timeline(self, forward: bool = False) -> bool:
        """Whether `undo`, or `redo` if `forward`, would add or remove recordings."""
        state = self._history.state
        return state.in_force + forward in state.timeline_edits

    def _noting(self, edit: Edit) -> Edit:
        if edit.recordings:
            self._read_settings({"recordings"})
            self._remember()
        return edit

    @property
    def recordings(self) -> tuple[Recording, ...]:
        """In the order of the timeline."""
        return self.settings.recordings

    @property
    def footage(self) -> list[Recording]:
        """The recordings, with the fingerprints that `open_video` found."""
        return [
            each.model_copy(update={"fingerprint": self._changed_footage.get(each.path, each.fingerprint)})
            for each in self.recordings
        ]

    def open_video(self, threads: int = 1) -> Video:
        """The whole timeline, even if some of its footage has changed."""
        self._check_footage()
        return open_timeline(self.recordings, threads)

    def open_labelled_video(self, fps: float | None = None) -> Video:
        """For work with nobody to ask: refuses footage that is not what was labelled.

        `fps` takes the place of the project's rate until it is closed, and is not stored.
        """
        if fps:
            recordings = tuple(each.model_copy(update={"fps": fps}) for each in self.recordings)
            self.settings = self.settings.model_copy(update={"recordings": recordings})
        self._check_footage()
        for path in self._changed_footage:
            raise WorkbenchError(f"{path}: has changed since it was labelled; open the project in the app")
        return open_timeline(self.recordings)

    def _check_footage(self) -> None:
        changed = {}
        for recording in self.recordings:
            if (current := recording.current_fingerprint()) is None:
                raise WorkbenchError(
                    f"{recording.path}: is no longer there; open the project in the app to find it"
                )
            if current != recording.fingerprint:
                changed[recording.path] = current
        self._changed_footage = changed

    def add_recordings(self, paths: Iterable[str | PathLike[str]]) -> list[str]:
        """Puts files or folders of more footage at the end of the timeline, as one undo step.

        Returns notes for the user, such as that a recording seems to be from another camera.
        """
        index = len(self.recordings)
        timeline, notes = continued(self.recordings, map(Path, paths))
        self.change_settings(recordings=timeline[:index])
        self.do(edits.add_recordings, index, timeline[index:], frames_of_recording(timeline, index).start)
        return notes

    def remove_recording(self, index: int) -> Edit:
        """Takes a recording and its labels off the timeline, as one undo step. Its file is left alone."""
        index, count = range(len(self.recordings))[index], len(self.recordings)
        recording, teacher = self.recordings[index], self.settings.teacher
        if count == 1:
            raise WorkbenchError(f"{recording.path}: is the project's only recording")
        numbered = self.settings.source.detections or (teacher and Source.of_file(teacher).detections)
        if numbered and index < count - 1:
            raise WorkbenchError(
                f"{numbered}: goes by the frame numbers of this timeline, which removing "
                f"{recording.path.name} would change; stop using that file first"
            )
        return self.do(edits.remove_recording, index, recording, frames_of_recording(self.recordings, index))

    def relink(self, index: int, path: str | PathLike[str]) -> None:
        """Says where a recording is now. It also accepts footage that has changed."""
        found = Recording.of(Path(path), self.recordings[index].all_pictures)
        self._change_recordings([index], path=found.path, fingerprint=found.fingerprint)

    def set_aspect(self, index: int, aspect: float | None) -> None:
        """Labels are in the picture's pixels, so its shape is fixed once there are any."""
        if len(self.marks) and aspect != self.recordings[index].aspect:
            raise WorkbenchError(
                "the labels would no longer fit the picture: undo them before changing its shape"
            )
        self._change_recordings([index], aspect=aspect)

    def set_start(self, index: int, start: datetime | None) -> None:
        """Corrects the wall-clock time at which a recording starts. None goes back to its own."""
        self._change_recordings([index], start=start)

    def set_fps(self, fps: float | None) -> None:
        """Says how many frames were taken a second, for pictures or a time-lapse. None: as the files say."""
        if fps is not None and not 0 < fps < float("inf"):
            raise WorkbenchError("the rate must be a number above 0")
        self._change_recordings(range(len(self.recordings)), fps=fps)

    def _change_recordings(self, indices: Iterable[int], **changes: Any) -> None:
        recordings = list(self.recordings)
        for index in indices:
            old = recordings[index]
            new = recordings[index] = Recording.model_validate(dict(old) | changes)
            if (new.fingerprint, new.aspect, new.fps) != (old.fingerprint, old.aspect, old.fps):
                new.open()  # what cannot be opened is not stored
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

    @property
    def _origin(self) -> Path:
        return self.settings.folder or self.recordings[0].path

    def _remember(self) -> None:
        places.remember(self.path, self._origin, self.recordings[0].fingerprint)


def _base_and_classes(source: Source) -> tuple[Detector, tuple[str, ...]]:
    """The base's classes come first, so that its boxes and the marks have one numbering."""
    base, classes = source.open_to_teach()
    return base, extended(base.card.classes, classes)[0]


def with_thresholds(detector: Detector, thresholds: Mapping[str, float]) -> Detector:
    """A copy with those operating points, by class. Other classes keep their own."""
    chosen = {name: at for name, at in thresholds.items() if name in detector.card.classes}
    if chosen and len(detector.card.classes) == 1:
        return detector.with_card(threshold=chosen[detector.card.classes[0]])
    return (
        detector.with_card(class_thresholds=detector.card.class_thresholds | chosen) if chosen else detector
    )
