"""What the user is pointing at on the frame, and what their verdicts and drawing do to it."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto

import numpy as np
from PySide6.QtCore import QObject, Signal

from workbench.core.boxes import NONE, Boxes
from workbench.core.pairs import touches
from workbench.evaluation.comparison import changes
from workbench.evaluation.matching import in_regions
from workbench.gui.state.classes import ClassSelection
from workbench.gui.state.detections import Detections
from workbench.gui.state.labelling import Labelling, Then
from workbench.gui.state.layers import Layer
from workbench.gui.state.player import Player
from workbench.gui.state.shapes import BoxStyle, Shape, frame_shapes, label_shapes, plain_shapes
from workbench.jobs.track_index import TrackIndex, best_overlaps
from workbench.project import edits
from workbench.project.marks import Kind, Marks

_MOST_BOXES = 200  # on one frame, however low the threshold is dragged
_NOTHING = Boxes.of()


class Tool(Enum):
    """What a click or a drag on the picture does."""

    PRUNE = auto()
    SELECT = auto()
    DRAW = auto()
    IGNORE = auto()


class Review(QObject):
    """The shapes on the frame on show, the selection, and the edits that act on them."""

    changed = Signal()  # the shapes, the selection, the tool or a view option
    hovered = Signal()
    selected = Signal()  # something else was selected, or nothing
    judged = Signal()
    hinted = Signal(str)  # why nothing happened

    def __init__(
        self,
        labelling: Labelling,
        detections: Detections,
        player: Player,
        classes: ClassSelection,
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self.classes = classes
        self._labelling, self._detections, self._player = labelling, detections, player
        self.tool = self._earlier_tool = Tool.PRUNE
        self.showing_before = self.comparing = False
        self.trails = True
        self.shapes: list[Shape] = []
        self.shown: Boxes | None = None  # this frame's detections over the threshold; None until detected
        self.layer: Layer | None = None  # where they came from
        self._pinned: tuple[int, Layer] | None = None
        self.disputed = self._candidates = _NOTHING  # on a check frame: for the user to decide
        self.hover: Shape | None = None
        self.selection = _NOTHING  # a box of each selected tracklet, on any frame
        self.selected_label: Shape | None = None  # or a drawn or imported box
        self.current: list[Shape] = []  # the shapes that show the selection on this frame
        for signal in (labelling.changed, detections.changed, detections.threshold_changed, player.shown):
            signal.connect(self.refresh)
        detections.tracked.connect(self._retrack)

    @property
    def frame(self) -> int:
        """The frame on show, which trails the playhead while a seek is on its way."""
        return self._player.picture.number if self._player.picture else self._player.frame

    def set_tool(self, tool: Tool) -> None:
        """Picks a tool. Draw and Ignore last for one drag."""
        if self.tool in (Tool.PRUNE, Tool.SELECT):
            self._earlier_tool = self.tool
        self.tool = tool
        self.changed.emit()

    def restore_tool(self) -> None:
        """Goes back from Draw or Ignore to the tool before."""
        if self.tool in (Tool.DRAW, Tool.IGNORE):
            self.set_tool(self._earlier_tool)

    def set_view(self, **options: bool) -> None:
        """Any of `showing_before`, `comparing` and `trails`."""
        vars(self).update(options)
        self.refresh()

    def set_candidates(self, boxes: Boxes) -> None:
        """Gives a check frame the boxes that may be misses, for the user to decide."""
        self._candidates = boxes
        self.refresh()

    def set_hover(self, shape: Shape | None) -> None:
        """Says which shape is under the pointer."""
        if shape is not self.hover:
            self.hover = shape
            self.hovered.emit()

    def select(
        self, boxes: Boxes = _NOTHING, label: Shape | None = None, tracks: TrackIndex | None = None
    ) -> None:
        """`tracks` is where the boxes came from, which saves looking for them if those are still in use."""
        current = self._detections.tracks
        self.selection, self.selected_label = boxes if tracks is current else current.identify(boxes), label
        self.hover = None
        self.refresh()
        self.selected.emit()

    def select_shape(self, shape: Shape, extend: bool = False) -> None:
        """Selects a label or a detection's tracklet. With `extend`, the tracklet joins the selection."""
        if shape.editable:
            self.select(label=shape)
        else:
            self.select(Boxes.join([self.selection, shape.box]) if extend else shape.box)

    def select_next(self, step: int) -> None:
        """The next box from left to right."""
        if ordered := sorted(self.shapes, key=lambda shape: shape.xywh[0]):
            at = ordered.index(self.current[0]) if self.current else -1 if step > 0 else 0
            self.select_shape(ordered[(at + step) % len(ordered)])

    def refresh(self) -> None:
        """Builds the shapes anew from the frame's detections and marks."""
        frame, marks = self.frame, self._labelling.on(self.frame)
        self.layer, found, self.disputed = self._detections_on(frame)
        self.shown = None if found is None else self._outside_regions(found[:_MOST_BOXES])
        poses = self.layer.detector.card.poses if self.layer else ()
        interpolated = self._labelling.marks.between_keyframes.on(frame)
        interpolated = interpolated[interpolated.class_id < len(self.classes.names)]
        shapes = frame_shapes(marks, interpolated, self.shown or _NOTHING, poses)
        if self.comparing and not self.showing_before:
            shapes = self._with_changes(shapes)
        if frame in self._labelling.marks.pending_checks:
            candidates = self._outside_regions(Boxes.join([self.disputed, self._candidates.on(frame)]))
            boxed = Boxes.join(shape.box for shape in shapes)
            shapes += plain_shapes(candidates[best_overlaps(candidates, boxed) == NONE], BoxStyle.CANDIDATE)
        self.current = self._selected_among(shapes)
        if not self.current and len(self.selection) == 1:
            self.current = plain_shapes(self._selected_here(), BoxStyle.CANDIDATE)
            shapes += self.current
        self.shapes = label_shapes(self._labelling.regions) + shapes
        if self.selected_label and self.selected_label.style is BoxStyle.IGNORED:
            self.current = [shape for shape in self.shapes if shape.mark == self.selected_label.mark]
        if hover := self.hover:
            same = (shape for shape in self.shapes if np.array_equal(shape.xywh, hover.xywh))
            self.hover = next(same, None)
        self.changed.emit()

    def judge(self, kind: Kind | None, shape: Shape | None = None) -> None:
        """A verdict on `shape`, or else on the box under the pointer, or else on the selection."""
        shape = shape or self._target()
        if shape and shape.editable:
            self._judge_label(shape, kind)
            return
        boxes = self._detections.tracks.identify(shape.box) if shape else self.selection
        if not len(boxes):
            self.hinted.emit("Point at a box or select one first.")
            return
        on_selection = not shape or shape in self.current
        self._edit_tracklets(boxes, lambda marks, paths: edits.judge(marks, boxes, kind, paths))
        if on_selection:
            self.judged.emit()

    def assign_class(self, class_id: int) -> None:
        """Gives that class to the box under the pointer or the selection, and makes it the current class."""
        self.classes.choose(class_id)
        shape, name = self._target(), self.classes.name
        if self.tool is Tool.DRAW or (shape and shape.class_id in (None, class_id)):
            return
        if shape and shape.editable:
            self._labelling.do(edits.change_class, shape.box, name, then=lambda _: self._reselect(shape))
        elif len(boxes := self._detections.tracks.identify(shape.box) if shape else self.selection):
            on_selection = not shape or shape in self.current
            self._edit_tracklets(boxes, lambda marks, paths: edits.change_class(marks, boxes, name, paths))
            if on_selection:
                self.selection = self.selection.with_columns(class_id=class_id)
                self.refresh()
                self.judged.emit()

    def click(self, shape: Shape) -> None:
        """What a click does in prune mode."""
        if shape.editable:
            self.select_shape(shape)
        elif shape.style is BoxStyle.CANDIDATE and shape in self.current:
            self.judge(Kind.OBJECT, shape)
        elif shape.style is BoxStyle.CANDIDATE:  # only a guess, so it is left ready to be adjusted
            self.draw(shape.xywh, like=shape)
        else:
            self.judge(None if shape.style is BoxStyle.FALSE_ALARM else Kind.REJECT, shape)

    def draw(self, xywh: np.ndarray, like: Shape | None = None) -> None:
        """A new box of the current class, or of the class of `like`; a keyframe of it, if that was drawn."""
        if self.tool is Tool.IGNORE:
            self._labelling.do(edits.ignore_region, xywh, then=self._select_added)
        else:
            track = int(like.box.track[0]) if like and like.editable else None
            name = self.classes.names[like.class_id or 0] if like else self.classes.name
            self._labelling.do(edits.draw, self.frame, xywh, track, name, then=self._select_added)
        self.restore_tool()

    def reshape(self, shape: Shape, xywh: np.ndarray) -> None:
        """A label moves. A detection stays as it is, and gets a drawn box where it should have been."""
        if shape.mark is None:
            self.draw(xywh, like=shape)
        else:
            self._labelling.do(edits.move, shape.mark, xywh, then=self._select_added)

    def nudge(self, change: tuple[int, int, int, int]) -> None:
        """Moves or resizes the selected box, in steps that suit its size."""
        if shape := self._one_selected():
            step = max(round(float(shape.xywh[3]) / 40), 1)
            xywh = shape.xywh + step * np.array(change)
            self.reshape(shape, np.append(xywh[:2], np.maximum(xywh[2:], 2)))

    def carry(self) -> None:
        """Puts a keyframe of the selected drawn box on this frame."""
        if self.selected_label and self.selected_label.style in (BoxStyle.DRAWN, BoxStyle.INTERPOLATED):
            self.draw((self.current or [self.selected_label])[0].xywh, like=self.selected_label)
        else:
            self.hinted.emit("Draw a box or select a drawn one, go to another frame, then carry it there.")

    def name_pose(self, shape: Shape, name: str) -> None:
        """Makes the shape an example of a pose, and confirms it if need be."""

        def name_it(marks: Marks) -> edits.Edit:
            here = marks.on(shape.box.frame).of_kind(Kind.OBJECT)
            return edits.name_pose(marks, here.id[touches(here.boxes, shape.box, edits.SAME_BOX)], name)

        if shape.mark is None or shape.style not in (BoxStyle.CORRECT, BoxStyle.DRAWN):
            self.judge(Kind.OBJECT, shape)
        self._labelling.do(name_it)

    def split(self) -> None:
        """Splits the tracklet that is pointed at or selected, on this frame."""
        shape = self._target()
        box = self._detections.tracks.identify(shape.box) if shape else _NOTHING
        if len(self._detections.tracks.paths(box.track).on(range(self.frame))):
            self._labelling.do(edits.split, box)
        else:
            self.hinted.emit(
                "Select a tracklet, go to the frame where it jumps to something else, then split."
            )

    def join(self) -> None:
        """Joins the two selected tracklets."""
        paths = [path for _, path in self._detections.tracks.paths(self.selection.track).by_track()]
        if len(paths) == 2:
            early, late = sorted(paths, key=lambda path: path.frame[0])
            self._labelling.do(edits.join, early[len(early) - 1], late[0])
        else:
            self.hinted.emit("Select two tracklets to join: hold Ctrl and click each.")

    def confirm_frame(self, kind: Kind, then: Then | None = None, current_class: bool = False) -> None:
        """Marks the frame as pruned or complete, for every class or the current one, or takes that back."""
        self._player.set_playing(False)
        class_ids = [self.classes.current] if current_class else range(len(self.classes.names))
        names = [self.classes.names[class_id] for class_id in class_ids]
        if self._labelling.classes_marked(self.frame, kind).issuperset(class_ids):
            self._labelling.do(edits.reopen, self.frame, names)
        elif self.shown is None:
            self.hinted.emit("Wait a moment: this frame has not been searched yet.")
        else:
            edit = edits.prune if kind is Kind.PRUNED else edits.complete
            self._labelling.do(edit, self.frame, self.shown, names, then=then)

    def pointed_at(self) -> Shape | None:
        """The shape that a key acts on. If there is none, the user is told."""
        shape = self._target()
        if not shape:
            self.hinted.emit("Point at a box or select one first.")
        return shape

    def _detections_on(self, frame: int) -> tuple[Layer | None, Boxes | None, Boxes]:
        """The detector, its boxes, and any boxes that are in dispute.

        On an open check frame the boxes hold still, however the detector adapts meanwhile. Only those on
        which before and after agree are filled in: a hasty check must not flatter either.
        """
        detections = self._detections
        layer, found = detections.on(frame, before=self.showing_before)
        if not layer or self.showing_before or frame not in self._labelling.marks.pending_checks:
            return layer, found, _NOTHING
        if not self._pinned or self._pinned[0] != frame:
            self._pinned = frame, layer
        old, new = detections.on(frame, before=True)[1], detections.passing(self._pinned[1], frame)
        if old is None or new is None:
            return None, None, _NOTHING
        agreed = best_overlaps(new, old) != NONE
        return self._pinned[1], new[agreed], Boxes.join([new[~agreed], old[best_overlaps(old, new) == NONE]])

    def _edit_tracklets(self, boxes: Boxes, edit: Callable[[Marks, Boxes], edits.Edit]) -> None:
        """Stores an edit that is given the marks and every box of the tracklets of `boxes`."""
        tracks = self._detections.tracks

        def apply(marks: Marks) -> edits.Edit:
            paths = tracks.paths(boxes.track)
            # A box whose class was changed still lies on a tracklet of the class that was detected.
            return edit(marks, paths.with_columns(class_id=boxes.class_id[0]) if len(boxes) == 1 else paths)

        self._labelling.do(apply, rows=tracks.box_count(boxes.track))

    def _reselect(self, old: Shape) -> None:
        """Selects the label that has taken the place of one that was edited."""
        same = (shape for shape in self.shapes if shape.editable and np.array_equal(shape.xywh, old.xywh))
        self.select(label=next(same, None))

    def _select_added(self, edit: edits.Edit) -> None:
        if edit:
            self.select_shape(label_shapes(edit.added)[0])

    def _target(self) -> Shape | None:
        if len(self.selection) > 1:
            return None
        return self.hover or (self.current[0] if self.current else None)

    def _one_selected(self) -> Shape | None:
        if len(self.current) != 1:
            self.hinted.emit("Select a box on this frame first.")
            return None
        return self.current[0]

    def _judge_label(self, shape: Shape, kind: Kind | None) -> None:
        if shape.style is BoxStyle.INTERPOLATED and kind is Kind.OBJECT:
            self.draw(shape.xywh, like=shape)
        elif shape.mark is None:
            self.hinted.emit("This box lies between two keyframes. Move it, or delete a keyframe.")
        elif kind is not Kind.OBJECT:
            self._labelling.do(edits.delete, [shape.mark])
            self.select()

    def _retrack(self) -> None:
        self.selection = self._detections.tracks.identify(self.selection)
        self.refresh()

    def _outside_regions(self, boxes: Boxes) -> Boxes:
        regions = self._labelling.regions
        return boxes[~in_regions(boxes, regions.labels)] if len(regions) else boxes

    def _selected_here(self) -> Boxes:
        """The selected boxes on this frame, or else where their tracklets are now."""
        picked = self.selection.on(self.frame)
        here = self._detections.tracks.boxes.between(self.frame, self.frame)
        return Boxes.join(
            [picked, here[np.isin(here.track, np.setdiff1d(self.selection.track, picked.track))]]
        )

    def _selected_among(self, shapes: list[Shape]) -> list[Shape]:
        if label := self.selected_label:
            track = label.box.track[0]
            tied = (s for s in shapes if s.editable and track != NONE and s.box.track[0] == track)
            return [shape for shape in shapes if label.mark is not None and shape.mark == label.mark] or list(
                tied
            )
        if not len(self.selection):
            return []
        others = [shape for shape in shapes if not shape.editable]
        rows = best_overlaps(self._selected_here(), Boxes.join(shape.box for shape in others), any_class=True)
        return [others[row] for row in np.unique(rows[rows >= 0])]

    def _with_changes(self, shapes: list[Shape]) -> list[Shape]:
        pair = self._detections.both_on(self.frame)
        if not pair:
            return shapes
        found = changes(
            *pair, -np.inf, -np.inf, self._labelling.on(self.frame).all_labels.in_classes(self.classes.names)
        )
        kinds = (
            (found.removed, BoxStyle.REMOVED, "removed"),
            (found.unjudged_gone, BoxStyle.REMOVED, "gone"),
            (found.gained, BoxStyle.GAINED, "gained"),
            (found.unjudged_new, BoxStyle.GAINED, "new"),
            (found.added, BoxStyle.FALSE_ALARM, "new"),
            (found.lost, BoxStyle.LOST, "lost"),
        )
        marked = Boxes.join(boxes for boxes, _, _ in kinds)
        rows = best_overlaps(Boxes.join(shape.box for shape in shapes), marked)
        unchanged = [shape for shape, row in zip(shapes, rows, strict=True) if row == NONE]
        return unchanged + [shape for kind in kinds for shape in plain_shapes(*kind)]
