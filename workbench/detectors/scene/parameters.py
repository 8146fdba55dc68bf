"""The hand-set numbers that decide a scene detector's boxes. Its file stores them.

Each group is defined beside the code that reads it, so that a change to it recompiles its kernels.
"""

from typing import Any

from pydantic import BaseModel, ConfigDict, field_serializer

from workbench.detectors.scene.background import ForegroundParameters
from workbench.detectors.scene.exemplars import ExemplarParameters
from workbench.detectors.scene.ground_plane import GroundParameters
from workbench.detectors.scene.key_frames import KeyFrameParameters
from workbench.detectors.scene.scorer import ScoringParameters
from workbench.detectors.temporal_filter import SmoothingParameters


class SceneParameters(BaseModel):
    """One group for each part of the detector. A newly adapted detector gets the defaults."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    foreground: ForegroundParameters = ForegroundParameters()
    key_frames: KeyFrameParameters = KeyFrameParameters()
    scoring: ScoringParameters = ScoringParameters()
    ground: GroundParameters = GroundParameters()
    exemplars: ExemplarParameters = ExemplarParameters()
    smoothing: SmoothingParameters = SmoothingParameters()

    @field_serializer("*")
    def _by_name(self, group: Any) -> dict[str, float]:
        return group._asdict()
