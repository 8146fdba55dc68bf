"""Reading detections together with their truth, so that frames and classes mean the same in both."""

from functools import partial
from pathlib import Path

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.formats.annotations import Annotations, BadLabels, Footage, Notify, frame_name
from workbench.formats.classes import keys_named, pick
from workbench.formats.core_types import AnyPath, ClassNames, listed, objects_of, to_labels
from workbench.formats.table import blaming, read, telling


def read_pair(
    detections: AnyPath,
    truth: AnyPath,
    classes: ClassNames = None,
    footage: Footage | None = None,
    notify: Notify | None = None,
) -> tuple[Boxes, Labels]:
    """Detections and their truth, which knows the pictures and classes that they only number.

    With no `classes`, person is scored. All of the truth's are, if it has no people or the detections are
    MOT text of several classes.
    """
    wanted = listed(classes)
    found, whole = _read_on_same_frames(detections, truth, wanted, footage, notify)
    in_use = tuple(dict.fromkeys(whole.classes[key] for key in whole[~whole.ignored].keys_in_use()))
    if not wanted and len(in_use) > 1 and whole.naming != "assumed":
        by_place = found.format_name == "mot" and found.naming != "assumed" and len(found.keys_in_use()) > 1
        wanted = in_use if by_place or not keys_named(whole.classes, "person") else ()
    with blaming(Path(truth)):
        chosen = pick(whole, wanted, telling(Path(truth), notify))
        if unknown := [name for place, name in enumerate(wanted) if place not in chosen.classes]:
            raise BadLabels(f"has no class {unknown[0]!r}")
    # A number means a class of the truth's, which the detections may know only by name.
    names = [name if "," in name else chosen.classes[place] for place, name in enumerate(wanted)]
    if not wanted and not whole.is_unnamed and keys_named(found.classes, chosen.classes[0]):
        names = [chosen.classes[0]]
    with blaming(Path(detections)):
        found = pick(found, names, telling(Path(detections), notify))
    return objects_of(found, detections, names), to_labels(chosen, truth, wanted)


def _read_on_same_frames(
    detections: AnyPath,
    truth: AnyPath,
    wanted: tuple[str, ...],
    footage: Footage | None,
    notify: Notify | None,
) -> tuple[Annotations, Annotations]:
    """Without footage, the detections tell whether the truth's pictures are a folder or a video's frames."""

    def attempt(names_are_frames: bool) -> tuple[int, Annotations, Annotations, list[str]]:
        notes: list[str] = []
        both = partial(read, classes=wanted, footage=footage, notify=notes.append, every_class=True)
        whole = both(truth, meaning="truth", names_are_frames=names_are_frames)
        found = both(detections, meaning="detections", truth=whole)
        return len(whole.complete.intersection(found.frames())), found, whole, notes

    shared, found, whole, notes = attempt(False)
    names = [picture.name for picture in whole.pictures.values()]
    if not footage and len(found.boxes) and names != list(map(frame_name, whole.pictures)):
        if found.boxes.frame.max() > max(whole.pictures) and (other := attempt(True))[0] >= max(shared, 1):
            shared, found, whole, notes = other
        if not shared:
            raise WorkbenchError(
                f"{truth}: none of its pictures, such as {names[0]!r}, is a frame of {detections}; "
                "name the footage with --video"
            )
    if notify:
        for note in notes:
            notify(note)
    return found, whole
