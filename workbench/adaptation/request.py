"""What one adaptation is asked to do."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from workbench.adaptation.method import Method, Settings
from workbench.core.labels import Labels


@dataclass(frozen=True)
class AdaptRequest:
    """The labels and choices of one adaptation."""

    method: Method
    settings: Settings
    labels: Labels = field(default_factory=Labels)  # what the user said directly
    spread: Labels = field(default_factory=Labels)  # what follows from it, which teaches but never scores
    seed: int = 0
    guarded: bool = True
    withheld: Collection[int] = ()  # check frames that are still to be labelled

    @property
    def set_aside(self) -> frozenset[int]:
        """Every check frame, labelled or not."""
        return self.labels.checks.union(self.withheld)


Newer = Callable[[], AdaptRequest | None]  # the request as it would be now, if its labels have changed
