"""What comes of adapting."""

from collections.abc import Callable
from dataclasses import dataclass

from workbench.adaptation.guard import ValidationSet
from workbench.detectors.base import Detector
from workbench.evaluation.comparison import Comparison


@dataclass(frozen=True)
class Adaptation:
    """The detector to use, why, and how it compares with its base."""

    detector: Detector  # the base, unless `improved`
    improved: bool
    method: str
    message: str
    comparison: Comparison | None = None  # None if there were no held-out labels to score on
    seconds: float = 0.0
    validation: ValidationSet | None = None  # what the guard went by; None if it has not run
    candidate: Detector | None = None  # the adapted detector that the guard checked, passed or not


Preview = Callable[[Adaptation], None]  # takes an interim result, which the guard has not checked
