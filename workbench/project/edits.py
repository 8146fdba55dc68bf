"""Every edit, as a function from the marks to a change. `Project.do` stores it as one undo step."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.boxes import NONE, Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.core.pairs import closest
from workbench.core.spread import nearest_on_track
from workbench.core.words import counted
from workbench.project.marks import NO_MARKS, SAME_OBJECT, VERDICTS, Kind, Marks, Origin, paired
from workbench.project.recordings import Recording, RecordingChange

# A new verdict takes the place of an old one from this IoU. Below it, the box may be a duplicate
# beside the one that was judged.
SAME_BOX = 0.7
_VERDICT_NAMES = {
    Kind.OBJECT: "Mark {} as correct",
    Kind.REJECT: "Mark {} as a false alarm",
    Kind.MISPLACED: "Mark {} as wrongly placed",
    Kind.IGNORED: "Ignore {}",
    None: "Clear the verdict on {}",
}
_NO_BOXES = Boxes.of()


@dataclass(frozen=True)
class Edit:
    """One undo step. A changed mark is in both `removed` and `added`, under the same id."""

    description: str
    frame: int | None  # where to look to see it
    added: Marks = NO_MARKS
    removed: Marks = NO_MARKS
    recordings: RecordingChange | None = None  # if set, the footage has to be opened again

    def __bool__(self) -> bool:
        return bool(len(self.added) or len(self.removed) or self.recordings)


def judge(marks: Marks, boxes: Boxes, kind: Kind | None, spread: Boxes = _NO_BOXES) -> Edit:
    """A verdict on `boxes`, which also reaches `spread`: other boxes of their tracklets. None clears it."""
    # A bad fit says nothing of other frames, and what is said on a check frame must not be learnt from.
    spreading = boxes[~np.isin(boxes.frame, list(marks.frames(Kind.CHECK))) & (kind != Kind.MISPLACED)]
    spread = spread[nearest_on_track(spread, spreading) != NONE]
    spread = spread[~np.isin(paired(spread.track, spread.frame), paired(boxes.track, boxes.frame))]
    near = marks.on(np.append(boxes.frame, spread.frame)).of_kind(*VERDICTS)
    is_verdict = ~np.isin(near.origin, (Origin.DRAWN, Origin.IMPORTED))
    replaced = is_verdict & near.touching(boxes, SAME_OBJECT if kind is None else SAME_BOX)
    # An earlier verdict on the same tracklet yields too, or a change of mind would leave one box behind.
    on_tracklet = np.isin(near.origin, (Origin.CLICKED, Origin.SPREAD)) & ~marks.on_settled(near.boxes)
    replaced |= on_tracklet & near.touching(spread, SAME_BOX)
    removed = _with_orphaned_spread(marks, near[replaced])
    description = _VERDICT_NAMES[kind].format(_some_boxes(len(boxes)))
    frame = int(boxes.frame[0]) if len(boxes) else None
    if kind is None:
        return Edit(description, frame, removed=removed)

    staying = near[~np.isin(near.id, removed.id)]
    tracklets = np.unique(boxes.track)

    def tied(some: Boxes) -> Boxes:
        track = marks.new_track() + np.searchsorted(tracklets, some.track)
        return some.with_columns(track=np.where(some.track == NONE, NONE, track), pose=NONE)

    # One object gets one box: a click adds nothing to a box that was drawn there, and outranks a spread one.
    alike = staying.of_kind(kind)
    fresh = boxes[~alike[~alike.is_spread].covering(boxes, SAME_OBJECT)]
    outranked = alike[alike.is_spread & alike.touching(fresh, SAME_OBJECT)]
    reached = spread[~marks.on_settled(spread) & ~staying.covering(spread, SAME_OBJECT)]
    added = Marks.join(Marks.of(tied(fresh), kind), Marks.of(tied(reached), kind, Origin.SPREAD))
    return Edit(description, frame, added, Marks.join(removed, outranked))


def draw(
    marks: Marks, frame: int, xywh: ArrayLike, track: int | None = None, class_name: str | None = None
) -> Edit:
    """A missed object, by default of the first class.

    With the `track` of a box drawn earlier, it is another keyframe of that object, and has its class.
    """
    class_ids = [] if track is None else marks.boxes.class_id[marks.boxes.track == track][:1].tolist()
    if not class_ids and class_name is not None:
        marks, class_ids = marks.with_classes([class_name])
    tie = marks.new_track() if track is None else track
    box = Boxes.of(_with_area(xywh), frame, track=tie, class_id=class_ids or 0)
    here = marks.on(frame).of_kind(Kind.OBJECT)
    replaced = (here.boxes.track == box.track) | (here.is_spread & here.touching(box, SAME_OBJECT))
    added = replace(Marks.of(box, Kind.OBJECT, Origin.DRAWN), classes=marks.classes)
    return Edit("Draw a box" if track is None else "Add a keyframe", frame, added, here[replaced])


def change_class(marks: Marks, boxes: Boxes, name: str, spread: Boxes = _NO_BOXES) -> Edit:
    """Says that `boxes`, which are detections or the boxes of labels, are objects of another class.

    A label takes the rest of its track along, and a detection takes `spread`, as in `judge`.
    A detection also becomes a false alarm of the class that it was found as.
    """
    marks, (class_id,) = marks.with_classes([name])
    boxes = boxes[boxes.class_id != class_id]
    objects = marks.of_kind(Kind.OBJECT)
    chosen = objects[objects.touching(boxes, SAME_BOX)]
    # A box between keyframes is no mark, but names the track that it belongs to.
    carried = Marks.of(marks.between_keyframes.on(boxes.frame), Kind.OBJECT)
    anchors = Marks.join(chosen, carried[carried.touching(boxes, SAME_BOX)])
    tied = anchors.boxes[anchors.boxes.track != NONE]
    on_track = np.isin(paired(objects.boxes.class_id, objects.boxes.track), paired(tied.class_id, tied.track))
    old = objects[on_track | np.isin(objects.id, chosen.id)]
    confirmed = judge(marks, boxes[~anchors.covering(boxes, SAME_BOX)], Kind.OBJECT, spread)

    labelled = Marks.join(old, confirmed.added)
    changed = labelled.with_boxes(class_id=class_id)
    detected = labelled[~np.isin(labelled.origin, (Origin.DRAWN, Origin.IMPORTED))]
    first_free = max(marks.new_track(), labelled.new_track())
    ties = first_free + np.unique(detected.boxes.track, return_inverse=True)[1]
    false_alarms = detected.boxes.with_columns(
        track=np.where(detected.boxes.track == NONE, NONE, ties), pose=NONE
    )
    # One object gets one box, and is no false alarm of its new class.
    others = marks.on(changed.boxes.frame).of_kind(Kind.OBJECT, Kind.REJECT, Kind.MISPLACED)
    gone = Marks.join(old, confirmed.removed, others[others.touching(changed.boxes, SAME_BOX)])
    return Edit(
        f"Change {_some_boxes(len(boxes))} to {marks.classes[class_id]}",
        int(boxes.frame[0]) if len(boxes) else None,
        Marks.join(changed, Marks.of(false_alarms, Kind.REJECT, detected.origin)),
        gone[np.unique(gone.id, return_index=True)[1]],
    )


def move(marks: Marks, mark_id: int, xywh: ArrayLike) -> Edit:
    """Gives a mark another box."""
    old = marks[marks.id == mark_id]
    new = _made_direct(old, Origin.CLICKED).with_boxes(xywh=_with_area(xywh)[: len(old)])
    return Edit("Move a box", _frame_of(old), new, old)


def delete(marks: Marks, ids: ArrayLike) -> Edit:
    """Removes these marks, and the verdicts that had spread from them."""
    chosen = marks[np.isin(marks.id, ids)]
    description = f"Delete {_some_boxes(len(chosen))}"
    return Edit(description, _frame_of(chosen), removed=_with_orphaned_spread(marks, chosen))


def name_pose(marks: Marks, ids: ArrayLike, name: str | None) -> Edit:
    """Makes these objects examples of a pose, or with no name, of none."""
    old, name = marks[np.isin(marks.id, ids)].of_kind(Kind.OBJECT), (name or "").strip()
    poses = (*marks.poses, name) if name and name not in marks.poses else marks.poses
    new = _made_direct(old, Origin.CLICKED).with_boxes(pose=poses.index(name) if name else NONE)
    description = f"Name the pose {name}" if name else "Clear a pose"
    return Edit(description, _frame_of(old), replace(new, poses=poses), old)


def ignore_region(marks: Marks, xywh: ArrayLike) -> Edit:
    """Boxes in this part of the picture count neither way, on every frame and in every class."""
    return Edit("Ignore a region", None, Marks.of(Boxes.of(_with_area(xywh)), Kind.REGION, Origin.DRAWN))


def prune(marks: Marks, frame: int, shown: Boxes, classes: Sequence[str] | None = None) -> Edit:
    """What is left on this frame is correct, in those classes or in all that are being looked for."""
    return _confirm_rest(marks, frame, shown, classes, Kind.PRUNED, f"Mark frame {frame:,} as pruned")


def complete(marks: Marks, frame: int, shown: Boxes, classes: Sequence[str] | None = None) -> Edit:
    """As `prune`, and nothing of those classes is missing."""
    description = f"Mark frame {frame:,} as labelled in full"
    return _confirm_rest(marks, frame, shown, classes, Kind.COMPLETE, description)


def reopen(marks: Marks, frame: int, classes: Sequence[str] | None = None) -> Edit:
    """The frame is no longer pruned or complete in those classes (as in `prune`). Its boxes stay."""
    marks, ids = _class_ids(marks, classes)
    marked = marks.on(frame).of_kind(Kind.PRUNED, Kind.COMPLETE)
    return Edit(f"Reopen frame {frame:,}", frame, removed=marked[np.isin(marked.boxes.class_id, ids)])


def add_checks(marks: Marks, frames: Iterable[int]) -> Edit:
    """Sets frames aside for measuring. Verdicts that had spread to them are taken off."""
    added = Marks.of_frames(set(frames) - marks.frames(Kind.CHECK), Kind.CHECK)
    there = marks.on(added.boxes.frame)
    return Edit(f"Add {len(added):,} check frames", _frame_of(added), added, there[there.is_spread])


def split(marks: Marks, box: Boxes) -> Edit:
    """The tracklet starts anew at this box. A verdict that spread over it keeps to the side of its click."""
    frame = int(box.frame[0])
    here = marks.on(frame).of_kind(*VERDICTS)
    tracks = here.boxes.track[here.touching(box, SAME_BOX)]
    tied = marks[np.isin(marks.boxes.track, tracks[tracks != NONE])]
    side = 2 * tied.boxes.track.astype(np.int64) + (tied.boxes.frame >= frame)
    cut_off = tied[tied.is_spread & ~np.isin(side, side[~tied.is_spread])]
    added = Marks.of(box[0].with_columns(track=NONE, pose=NONE), Kind.SPLIT)
    return Edit("Split a tracklet", frame, added, cut_off)


def join(marks: Marks, first: Boxes, second: Boxes) -> Edit:
    """The tracklets of these two boxes are one."""
    ends = Boxes.join([first[0], second[0]]).with_columns(track=marks.new_track(), pose=NONE)
    return Edit("Join two tracklets", int(ends.frame.max()), Marks.of(ends, Kind.JOIN))


def import_labels(marks: Marks, labels: Labels, name: str, as_checks: bool = False) -> Edit:
    """Adds a file's labels, except where the user has spoken: on their boxes and their complete frames.

    Labels that name no class are of the first.
    """
    marks, class_ids = marks.with_classes(labels.classes) if labels.classes else (marks, [0])
    poses = (*marks.poses, *(pose for pose in dict.fromkeys(labels.poses) if pose not in marks.poses))
    pose_rows = np.array([*map(poses.index, labels.poses), NONE], np.int32)
    groups = (labels.objects, labels.rejects, labels.misplaced, labels.ignored)
    boxes, kinds = Boxes.join(groups), np.repeat(VERDICTS, [len(group) for group in groups])
    clash = np.isin(boxes.track[boxes.track != NONE], marks.boxes.track).any()
    boxes = replace(
        boxes,
        track=np.where(boxes.track == NONE, NONE, boxes.track + (marks.new_track() if clash else 0)),
        pose=pose_rows[np.where(kinds == Kind.OBJECT, boxes.pose, NONE)],
        class_id=np.array(class_ids, np.int32)[np.where(kinds == Kind.IGNORED, 0, boxes.class_id)],
    )
    judged, settled = marks.of_kind(*VERDICTS), marks.frames_by_class(Kind.COMPLETE)
    free = ~marks.on_complete(boxes) & ~judged[~judged.is_spread].covering(boxes, SAME_OBJECT)
    if not free.all():
        boxes, kinds = boxes[free], kinds[free]
    regions = labels.regions[closest(labels.regions, marks.of_kind(Kind.REGION).boxes, 0.99) < 0]
    finished = Marks.join(
        *(
            Marks.of_frames(labels.complete_for(own) - settled[each], Kind.COMPLETE, Origin.IMPORTED, each)
            for each, own in dict(zip(class_ids, range(len(class_ids)), strict=True)).items()
        )
    )
    frames = finished.frames(Kind.COMPLETE)
    checks = (frames if as_checks else labels.checks & frames) - marks.frames(Kind.CHECK)
    added = Marks.join(
        Marks.of(boxes, kinds, Origin.IMPORTED),
        Marks.of(regions, Kind.REGION, Origin.IMPORTED),
        finished,
        Marks.of_frames(checks, Kind.CHECK, Origin.IMPORTED),
    )
    guessed = judged[judged.is_spread]
    known = finished.on_complete(guessed.boxes) | guessed.touching(boxes, SAME_OBJECT)
    added = replace(added, poses=poses, classes=marks.classes)
    return Edit(f"Import {name}", _frame_of(added), added, guessed[known])


def add_recordings(marks: Marks, index: int, recordings: Sequence[Recording], first_frame: int) -> Edit:
    """Puts recordings at the end of the timeline. Use `Project.add_recordings`, which checks them first."""
    what = recordings[0].path.name if len(recordings) == 1 else counted(len(recordings), "recording")
    change = RecordingChange(index=index, recordings=tuple(recordings), added=True)
    return Edit(f"Add {what}", first_frame, recordings=change)


def remove_recording(marks: Marks, index: int, recording: Recording, frames: range) -> Edit:
    """Takes out the recording that has those `frames`, with its marks. Use `Project.remove_recording`.

    Later marks get lower frame numbers, so that they stay on their pictures.
    """
    affected = marks[(marks.boxes.frame >= frames.start) & (marks.kind != Kind.REGION)]
    later = affected[affected.boxes.frame >= frames.stop]
    change = RecordingChange(index=index, recordings=(recording,), added=False)
    moved = later.with_boxes(frame=later.boxes.frame - len(frames))
    return Edit(f"Remove {recording.path.name}", None, moved, affected, change)


def _confirm_rest(
    marks: Marks, frame: int, shown: Boxes, classes: Sequence[str] | None, kind: Kind, description: str
) -> Edit:
    marks, ids = _class_ids(marks, classes)
    here = marks.on(frame)
    shown, carried = (
        boxes[np.isin(boxes.class_id, ids)] for boxes in (shown.on(frame), marks.between_keyframes.on(frame))
    )
    spread = here[here.is_spread & (np.isin(here.boxes.class_id, ids) | ~here.has_class)]
    keyframes = Marks.of(carried, Kind.OBJECT, Origin.DRAWN)
    rest = shown[(here.verdicts(shown) == NONE) & ~keyframes.covering(shown, SAME_OBJECT)]
    marked = here.frames_by_class(kind)
    added = Marks.join(
        _made_direct(spread, Origin.PRUNED),
        keyframes,
        Marks.of(rest.with_columns(track=NONE, pose=NONE), Kind.OBJECT, Origin.PRUNED),
        *(Marks.of_frames({frame} - marked[each], kind, class_id=each) for each in dict.fromkeys(ids)),
    )
    return Edit(description, frame, added, spread)


def _class_ids(marks: Marks, classes: Sequence[str] | None) -> tuple[Marks, list[int]]:
    return marks.with_classes(classes) if classes else (marks, list(range(marks.active_count)))


def _with_orphaned_spread(marks: Marks, going: Marks) -> Marks:
    """`going`, and the spread of every verdict whose last click is in it."""
    tracks = going.boxes.track[~going.is_spread & (going.boxes.track != NONE)]
    tied = marks[np.isin(marks.boxes.track, tracks)]
    tied = tied[~np.isin(tied.id, going.id)]
    anchored = np.isin(tied.boxes.track, tied.boxes.track[tied.origin == Origin.CLICKED])
    return Marks.join(going, tied[tied.is_spread & ~anchored])


def _made_direct(marks: Marks, origin: Origin) -> Marks:
    return replace(marks, origin=np.where(marks.is_spread, origin, marks.origin).astype(np.uint8))


def _some_boxes(count: int) -> str:
    return "a box" if count == 1 else counted(count, "box")


def _frame_of(marks: Marks) -> int | None:
    frames = marks.boxes.frame[marks.kind != Kind.REGION]
    return int(frames.min()) if len(frames) else None


def _with_area(xywh: ArrayLike) -> np.ndarray:
    box = np.array(xywh, np.float32).reshape(1, 4)
    if not (np.isfinite(box).all() and (box[:, 2:] > 0).all()):
        raise WorkbenchError("a box needs a width and a height")
    return box
