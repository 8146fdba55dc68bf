"""What the user has said about the footage."""

from __future__ import annotations

from collections.abc import Iterable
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
        )
