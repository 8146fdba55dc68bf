"""Every edit, as a function from the marks to a change. `Project.do` stores it as one undo step."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.boxes import NONE, Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.core.pairs import closest, touches
from workbench.project.marks import NO_MARKS, SAME_OBJECT, VERDICTS, Kind, Marks, Origin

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
    """A changed mark is in both `removed` and `added`, under the same id."""

    description: str
    frame: int | None  # where to look to see it
    added: Marks = NO_MARKS
    removed: Marks = NO_MARKS

    def __bool__(self) -> bool:
        return bool(len(self.added) or len(self.removed))


def judge(marks: Marks, boxes: Boxes, kind: Kind | None, spread: Boxes = _NO_BOXES) -> Edit:
    """A verdict on `boxes`, which also reaches `spread`: other boxes of their tracklets. None clears it."""
    spread = spread[np.isin(spread.track, boxes.track[boxes.track != NONE])]
    spread = spread[~np.isin(_places(spread), _places(boxes))]
    near = marks.on(np.append(boxes.frame, spread.frame)).of_kind(*VERDICTS)
    is_verdict = ~np.isin(near.origin, (Origin.DRAWN, Origin.IMPORTED))
    replaced = is_verdict & touches(near.boxes, boxes, SAME_OBJECT if kind is None else SAME_BOX)
    # An earlier verdict on the same tracklet yields too, or a change of mind would leave one box behind.
    on_tracklet = np.isin(near.origin, (Origin.CLICKED, Origin.SPREAD)) & ~_on_settled(near.boxes, marks)
    replaced |= on_tracklet & touches(near.boxes, spread, SAME_BOX)
    removed = _with_orphaned_spread(marks, near[replaced])
    description = _VERDICT_NAMES[kind].format("a box" if len(boxes) == 1 else f"{len(boxes):,} boxes")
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
    fresh = boxes[~touches(boxes, alike[~alike.is_spread].boxes, SAME_OBJECT)]
    outranked = alike[alike.is_spread & touches(alike.boxes, fresh, SAME_OBJECT)]
    reached = spread[~_on_settled(spread, marks) & ~touches(spread, staying.boxes, SAME_OBJECT)]
    added = Marks.join(Marks.of(tied(fresh), kind), Marks.of(tied(reached), kind, Origin.SPREAD))
    return Edit(description, frame, added, Marks.join(removed, outranked))


def draw(marks: Marks, frame: int, xywh: ArrayLike, track: int | None = None) -> Edit:
    """A missed object. With the `track` of a box drawn earlier, it is another keyframe of that one."""
    box = Boxes.of(_with_area(xywh), frame, track=marks.new_track() if track is None else track)
    here = marks.on(frame).of_kind(Kind.OBJECT)
    replaced = (here.boxes.track == box.track) | (here.is_spread & touches(here.boxes, box, SAME_OBJECT))
    description = "Draw a box" if track is None else "Add a keyframe"
    return Edit(description, frame, Marks.of(box, Kind.OBJECT, Origin.DRAWN), here[replaced])


def move(marks: Marks, mark_id: int, xywh: ArrayLike) -> Edit:
    old = marks[marks.id == mark_id]
    new = _made_direct(old, Origin.CLICKED).with_boxes(xywh=_with_area(xywh)[: len(old)])
    return Edit("Move a box", _frame_of(old), new, old)


def delete(marks: Marks, ids: ArrayLike) -> Edit:
    chosen = marks[np.isin(marks.id, ids)]
    description = "Delete a box" if len(chosen) == 1 else f"Delete {len(chosen):,} boxes"
    return Edit(description, _frame_of(chosen), removed=_with_orphaned_spread(marks, chosen))


def name_pose(marks: Marks, ids: ArrayLike, name: str | None) -> Edit:
    """Makes these objects examples of a pose, or with no name, of none."""
    old, name = marks[np.isin(marks.id, ids)].of_kind(Kind.OBJECT), (name or "").strip()
    poses = (*marks.poses, name) if name and name not in marks.poses else marks.poses
    new = _made_direct(old, Origin.CLICKED).with_boxes(pose=poses.index(name) if name else NONE)
    description = f"Name the pose {name}" if name else "Clear a pose"
    return Edit(description, _frame_of(old), replace(new, poses=poses), old)


def ignore_region(marks: Marks, xywh: ArrayLike) -> Edit:
    return Edit("Ignore a region", None, Marks.of(Boxes.of(_with_area(xywh)), Kind.REGION, Origin.DRAWN))


def prune(marks: Marks, frame: int, shown: Boxes) -> Edit:
    """What is left on this frame is correct."""
    return _confirm_rest(marks, frame, shown, Kind.PRUNED, f"Mark frame {frame:,} as pruned")


def complete(marks: Marks, frame: int, shown: Boxes) -> Edit:
    """What is left on this frame is correct, and nothing is missing."""
    return _confirm_rest(marks, frame, shown, Kind.COMPLETE, f"Mark frame {frame:,} as labelled in full")


def reopen(marks: Marks, frame: int) -> Edit:
    """The frame is no longer pruned or complete. Its boxes stay."""
    return Edit(f"Reopen frame {frame:,}", frame, removed=marks.on(frame).of_kind(Kind.PRUNED, Kind.COMPLETE))


def add_checks(marks: Marks, frames: Iterable[int]) -> Edit:
    """Sets frames aside for measuring. Verdicts that had spread to them are taken off."""
    added = Marks.of_frames(set(frames) - marks.frames(Kind.CHECK), Kind.CHECK)
    there = marks.on(added.boxes.frame)
    return Edit(f"Add {len(added):,} check frames", _frame_of(added), added, there[there.is_spread])


def split(marks: Marks, box: Boxes) -> Edit:
    """The tracklet starts anew at this box. A verdict that spread over it keeps to the side of its click."""
    frame = int(box.frame[0])
    here = marks.on(frame).of_kind(*VERDICTS)
    tracks = here.boxes.track[touches(here.boxes, box, SAME_BOX)]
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
    """Adds a file's labels, except where the user has spoken: on their boxes and their complete frames."""
    poses = (*marks.poses, *(pose for pose in dict.fromkeys(labels.poses) if pose not in marks.poses))
    pose_rows = np.array([*map(poses.index, labels.poses), NONE])
    groups = (labels.objects, labels.rejects, labels.misplaced, labels.ignored)
    boxes, kinds = Boxes.join(groups), np.repeat(VERDICTS, [len(group) for group in groups])
    clash = np.isin(boxes.track[boxes.track != NONE], marks.boxes.track).any()
    boxes = boxes.with_columns(
        track=np.where(boxes.track == NONE, NONE, boxes.track + (marks.new_track() if clash else 0)),
        pose=pose_rows[np.where(kinds == Kind.OBJECT, boxes.pose, NONE)],
    )
    judged, settled = marks.of_kind(*VERDICTS), marks.frames(Kind.COMPLETE)
    free = ~np.isin(boxes.frame, list(settled)) & ~touches(
        boxes, judged[~judged.is_spread].boxes, SAME_OBJECT
    )
    regions = labels.regions[closest(labels.regions, marks.of_kind(Kind.REGION).boxes, 0.99) < 0]
    finished = labels.complete - settled
    checks = (finished if as_checks else labels.checks & finished) - marks.frames(Kind.CHECK)
    added = Marks.join(
        Marks.of(boxes[free], kinds[free], Origin.IMPORTED),
        Marks.of(regions, Kind.REGION, Origin.IMPORTED),
        Marks.of_frames(finished, Kind.COMPLETE, Origin.IMPORTED),
        Marks.of_frames(checks, Kind.CHECK, Origin.IMPORTED),
    )
    guessed = judged[judged.is_spread]
    known = np.isin(guessed.boxes.frame, list(finished)) | touches(guessed.boxes, boxes[free], SAME_OBJECT)
    return Edit(f"Import {name}", _frame_of(added), replace(added, poses=poses), guessed[known])


def _confirm_rest(marks: Marks, frame: int, shown: Boxes, kind: Kind, description: str) -> Edit:
    here, shown = marks.on(frame), shown.on(frame)
    spread, carried = here[here.is_spread], marks.between_keyframes.on(frame)
    rest = shown[(here.verdicts(shown) == NONE) & ~touches(shown, carried, SAME_OBJECT)]
    added = Marks.join(
        _made_direct(spread, Origin.PRUNED),
        Marks.of(carried, Kind.OBJECT, Origin.DRAWN),
        Marks.of(rest.with_columns(track=NONE, pose=NONE), Kind.OBJECT, Origin.PRUNED),
        Marks.of_frames({frame} - here.frames(kind), kind),
    )
    return Edit(description, frame, added, spread)


def _with_orphaned_spread(marks: Marks, going: Marks) -> Marks:
    """`going`, and the spread of every verdict whose last click is in it."""
    tracks = going.boxes.track[~going.is_spread & (going.boxes.track != NONE)]
    tied = marks[np.isin(marks.boxes.track, tracks)]
    tied = tied[~np.isin(tied.id, going.id)]
    anchored = np.isin(tied.boxes.track, tied.boxes.track[tied.origin == Origin.CLICKED])
    return Marks.join(going, tied[tied.is_spread & ~anchored])


def _on_settled(boxes: Boxes, marks: Marks) -> np.ndarray:
    """Which boxes are on frames that no spread verdict may reach."""
    return np.isin(boxes.frame, list(marks.frames(Kind.COMPLETE, Kind.CHECK)))


def _made_direct(marks: Marks, origin: Origin) -> Marks:
    return replace(marks, origin=np.where(marks.is_spread, origin, marks.origin).astype(np.uint8))


def _places(boxes: Boxes) -> np.ndarray:
    """One number for each pair of tracklet and frame."""
    return (boxes.track.astype(np.int64) << 32) + boxes.frame


def _frame_of(marks: Marks) -> int | None:
    frames = marks.boxes.frame[marks.kind != Kind.REGION]
    return int(frames.min()) if len(frames) else None


def _with_area(xywh: ArrayLike) -> np.ndarray:
    box = np.array(xywh, np.float32).reshape(1, 4)
    if not (np.isfinite(box).all() and (box[:, 2:] > 0).all()):
        raise WorkbenchError("a box needs a width and a height")
    return box
