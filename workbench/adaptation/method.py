"""What an adaptation method is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from workbench.adaptation.evidence import Evidence
from workbench.core.errors import WorkbenchError
from workbench.core.progress import Progress
from workbench.detectors.base import Detector

Publish = Callable[[Detector], None]  # takes an interim detector, which is scored and previewed


class NothingToLearn(Exception):
    """The footage and labels give this method too little. The message says why, as a sentence."""


class Settings(BaseModel):
    """A method's options. Give each field bounds and a description: the app builds its form from them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Learner(ABC):
    """One training run of a method. Its attributes are the state that `update` and `resume` go on from.

    A learner that trains step by step calls `publish` every few seconds, and returns its best detector so
    far soon after `progress.stopped`.
    """

    @abstractmethod
    def fit(self, evidence: Evidence, progress: Progress, publish: Publish) -> Detector:
        """Learns from the start. It is the first call, and its result depends on `evidence` alone."""

    def update(self, evidence: Evidence, progress: Progress, publish: Publish) -> Detector:
        """Follows a change of labels quickly. It may be called again after it was cancelled.

        The spans may have changed too, but no frame that it has seen has since been held out.
        """
        return self.fit(evidence, progress, publish)

    def resume(self, evidence: Evidence, progress: Progress, publish: Publish) -> Detector:
        """For a `resumable` method: goes on from `fit`, now with the held-out frames and their labels."""
        return self.update(evidence, progress, publish)


@dataclass(frozen=True)
class SampleLearner(Learner):
    """A learner with no state: one function collects samples, and another makes a detector of them."""

    collect: Callable[[Evidence, Any, Progress], Any]  # (evidence, settings, progress) to samples
    learn: Callable[[Evidence, Any, Any, Progress], Detector]  # (evidence, samples, settings, progress)
    settings: Settings

    def fit(self, evidence: Evidence, progress: Progress, publish: Publish) -> Detector:
        """Collects, and then learns."""
        samples = self.collect(evidence, self.settings, progress.part(0.0, 0.6, "Collecting samples"))
        return self.learn(evidence, samples, self.settings, progress.part(0.6, 1.0, "Learning"))


@dataclass(frozen=True)
class Method:
    """A way to adapt a detector: its names, its learner, and what the pipeline needs to know about it."""

    name: str
    title: str  # a plain name for the app
    summary: str  # one line: what the user does, and what it learns
    learner: Callable[[Any], Learner]  # from the settings
    settings: type[Settings] = Settings
    needs_cascade: bool = False
    multiclass: bool = False  # it learns several classes at once, and classes that the base lacks
    resumable: bool = False  # the validation run is trained further into the final detector; Stop ends it
    heavy: bool = False  # the app runs it in the worker process, so it must pickle
    lazy: bool = False  # it reads the base's and teacher's boxes on few frames, so they are not run first

    def problem_with(self, base: Detector, classes: Sequence[str] = ()) -> str | None:
        """Why it cannot adapt that base to those classes (by default the base's own), or None if it can."""
        wanted = tuple(classes) or base.card.classes
        if self.needs_cascade and base.kind != "cascade":
            return (
                f"{self.name} changes a cascade's own trees, so it needs the bundled cascade or one from "
                "`workbench train`"
            )
        if self.multiclass:
            return None
        if len(several := max(wanted, base.card.classes, key=len)) > 1:
            return (
                f"{self.name} learns one class at a time, and there are {len(several)}: {', '.join(several)}"
            )
        if wanted != base.card.classes or not base.knows_class(wanted[0]):
            return f"{self.name} improves what the detector finds already, so it cannot learn {wanted[0]}"
        return None

    def checked_settings(self, given: Settings | dict[str, Any] | None) -> Settings:
        """Its settings with those values, and the defaults for the rest."""
        try:
            return self.settings.model_validate(given or {})
        except ValidationError as error:
            problem = error.errors()[0]
            raise WorkbenchError(
                f"{self.name}: setting {'.'.join(map(str, problem['loc']))}: {problem['msg']}"
            ) from error

    def run(self, evidence: Evidence, settings: Settings | None, progress: Progress) -> Detector:
        """One fit, with no validation run and no guard."""
        settings = self.checked_settings(settings)
        return self.signed(self.learner(settings).fit(evidence, progress, lambda _: None), settings)

    def signed(self, detector: Detector, settings: Settings) -> Detector:
        """The detector, with this method and those settings on its card."""
        return detector.with_card(method=self.name, settings=settings.model_dump(mode="json"))
