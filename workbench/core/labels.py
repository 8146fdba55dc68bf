"""What the user has said about the footage."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from workbench.core.boxes import NONE, Boxes


@dataclass(frozen=True)
class Labels:
    """Boxes and frames with a known meaning. Everything else is unknown."""

    objects: Boxes = field(default_factory=Boxes.of)  # confirmed or drawn
    rejects: Boxes = field(default_factory=Boxes.of)  # false alarms
    misplaced: Boxes = field(default_factory=Boxes.of)  # the right object in a wrong or duplicate box
    ignored: Boxes = field(default_factory=Boxes.of)  # count neither way, on their own frame
    regions: Boxes = field(default_factory=Boxes.of)  # count neither way, on every frame
    complete: frozenset[int] = frozenset()  # frames on which `objects` and `ignored` are all there is
    checks: frozenset[int] = frozenset()  # complete frames placed at random, kept for the reported gain
    poses: tuple[str, ...] = ()  # the names that `objects.pose` indexes
    # The names that `class_id` indexes. None are given where a file holds one class and does not name it.
    # Ignored boxes and regions hold for every class.
    classes: tuple[str, ...] = ()
    # For each class, those of the `complete` frames that were labelled for it. Empty: all, for every class.
    complete_by_class: tuple[frozenset[int], ...] = ()

    def complete_for(self, class_id: int) -> frozenset[int]:
        """The frames on which every object of that class is labelled."""
        return self.complete_by_class[class_id] if self.complete_by_class else self.complete

    def in_classes(self, wanted: Sequence[str]) -> Labels:
        """The labels of those classes, with `class_id` indexing them. An unnamed class is the first.

        "van,truck" takes the objects of both, unless the labels have a class of that very name.
        """
        names = self.classes or (wanted[0],)
        members = [
            name.split(",") if name not in names and set(wanted).isdisjoint(name.split(",")) else [name]
            for name in wanted
        ]
        owners = {part: name for name, parts in zip(wanted, members, strict=True) for part in parts}
        merged = [owners.get(name, name) for name in names]
        complete_of = {name: self.complete_for(class_id) for class_id, name in enumerate(names)}
        by_class = tuple(
            frozenset.intersection(*(complete_of.get(part, frozenset()) for part in parts))
            for parts in members
        )
        complete = frozenset().union(*by_class)
        return replace(
            self,
            objects=self.objects.renumbered(merged, wanted),
            rejects=self.rejects.renumbered(names, wanted),  # what is no van may be a truck
            misplaced=self.misplaced.renumbered(merged, wanted),
            complete=complete,
            checks=self.checks & complete,
            classes=tuple(wanted),
            complete_by_class=() if all(frames == complete for frames in by_class) else by_class,
        )

    def joined(self, other: Labels) -> Labels:
        """The labels of both, with classes and poses matched by name. An unnamed class is the first."""
        classes = tuple(dict.fromkeys((*self.classes, *other.classes)))
        poses = tuple(dict.fromkeys((*self.poses, *other.poses)))
        first, second = (
            (part.in_classes(classes) if classes else part).in_poses(poses) for part in (self, other)
        )
        complete = first.complete | second.complete
        by_class = tuple(first.complete_for(n) | second.complete_for(n) for n in range(len(classes)))
        return Labels(
            Boxes.join([first.objects, second.objects]),
            Boxes.join([first.rejects, second.rejects]),
            Boxes.join([first.misplaced, second.misplaced]),
            Boxes.join([first.ignored, second.ignored]),
            Boxes.join([first.regions, second.regions]),
            complete,
            first.checks | second.checks,
            poses,
            classes,
            () if all(frames == complete for frames in by_class) else by_class,
        )

    def in_poses(self, wanted: Sequence[str]) -> Labels:
        """The same labels with `objects.pose` indexing those names, which include all of its own."""
        if not self.poses:
            return replace(self, poses=tuple(wanted))
        places = np.array([*map(wanted.index, self.poses), NONE], np.int32)
        objects = replace(self.objects, pose=places[self.objects.pose])
        return replace(self, objects=objects, poses=tuple(wanted))

    def map_boxes(self, change: Callable[[Boxes], Boxes]) -> Labels:
        """With `change` applied to each table of boxes that belong to frames, so not to the regions."""
        return replace(
            self,
            objects=change(self.objects),
            rejects=change(self.rejects),
            misplaced=change(self.misplaced),
            ignored=change(self.ignored),
        )

    @property
    def marked(self) -> Boxes:
        """Every box that belongs to a frame, whatever was said about it."""
        return Boxes.join([self.objects, self.rejects, self.misplaced, self.ignored])

    def frames(self) -> frozenset[int]:
        """Every frame that something is known about."""
        return self.complete | frozenset(np.unique(self.marked.frame).tolist())

    def on(self, frames: Iterable[int]) -> Labels:
        """The labels on those frames, and every region."""
        kept = self.frames().intersection(frames)
        return replace(
            self.map_boxes(lambda boxes: boxes.on(kept)),
            complete=self.complete & kept,
            checks=self.checks & kept,
            complete_by_class=tuple(frames & kept for frames in self.complete_by_class),
        )
