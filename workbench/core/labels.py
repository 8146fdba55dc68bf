"""What the user has said about the footage."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from workbench.core.boxes import Boxes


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
        """The labels of those classes, with `class_id` indexing them. An unnamed class is the first."""
        names = self.classes or (wanted[0],)
        by_class = tuple(
            self.complete_for(names.index(name)) if name in names else frozenset() for name in wanted
        )
        complete = frozenset().union(*by_class)
        return replace(
            self,
            objects=self.objects.renumbered(names, wanted),
            rejects=self.rejects.renumbered(names, wanted),
            misplaced=self.misplaced.renumbered(names, wanted),
            complete=complete,
            checks=self.checks & complete,
            classes=tuple(wanted),
            complete_by_class=() if all(frames == complete for frames in by_class) else by_class,
        )

    def frames(self) -> frozenset[int]:
        """Every frame that something is known about."""
        marked = Boxes.join([self.objects, self.rejects, self.misplaced, self.ignored])
        return self.complete | frozenset(np.unique(marked.frame).tolist())

    def on(self, frames: Iterable[int]) -> Labels:
        kept = self.frames().intersection(frames)
        return replace(
            self,
            objects=self.objects.on(kept),
            rejects=self.rejects.on(kept),
            misplaced=self.misplaced.on(kept),
            ignored=self.ignored.on(kept),
            complete=self.complete & kept,
            checks=self.checks & kept,
            complete_by_class=tuple(frames & kept for frames in self.complete_by_class),
        )
