"""The base classes of extractors, classifiers and combiners.

Constructor arguments are settings, `fit` returns `self`, and fitted attributes end in `_`. Those
attributes are what the store keeps, so they hold JSON values and numeric arrays only.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, Self

from polyfuse.core.arrays import Floats, softmax
from polyfuse.core.frames import Frames, TimedFrames, TrainingData
from polyfuse.core.opinions import Opinions, TuningData
from polyfuse.core.thresholds import candidate_thresholds


class Component:
    """What the three kinds have in common."""

    #: Raise this when the fitted attributes change meaning, and convert in `restore`.
    state_version: ClassVar[int] = 1

    def state(self) -> dict[str, Any]:
        """Return the fitted attributes."""
        return {k: v for k, v in vars(self).items() if k.endswith("_") and not k.startswith("_")}

    def restore(self, state: dict[str, Any], version: int) -> Self:
        """Take back what `state` returned when `state_version` was `version`."""
        if version != self.state_version:
            raise ValueError(f"it reads state version {self.state_version}, not {version}")
        vars(self).update(state)
        return self


class Extractor(Component, ABC):
    """Makes a feature of one sample."""

    #: What `extract` is handed. For audio, that is a `polyfuse.audio.Waveform`.
    input: ClassVar[Literal["audio"]] = "audio"

    @abstractmethod
    def extract(self, source: Any) -> Floats | TimedFrames:
        """Return frames x dimensions. No frames means that the sample lacks this feature."""


class Classifier(Component, ABC):
    """Scores samples against each class."""

    def least_frames(self) -> int:
        """Return how many training frames a class needs."""
        return 1

    @abstractmethod
    def fit(self, data: TrainingData) -> Self:
        """Learn the classes."""

    @abstractmethod
    def score(self, frames: Frames) -> Floats:
        """Return samples x classes; higher is better. Every sample has at least one frame."""

    def probabilities(self, scores: Floats) -> Floats:
        """Turn each row of scores into probabilities. By default, scores are log-likelihoods."""
        return softmax(scores)


class FrameClassifier(Classifier):
    """A classifier whose score is a mean over frames, so overlapping segments cost nothing."""

    @abstractmethod
    def score_frames(self, values: Floats) -> Floats:
        """Return frames x classes for a block of frames."""

    def score(self, frames: Frames) -> Floats:
        return frames.means(self.score_frames)


class Combiner(Component, ABC):
    """Turns the members' opinions into support for each class."""

    #: Whether `Opinions.summaries` must be filled in.
    uses_summaries: ClassVar[bool] = False
    #: Whether support must exceed the threshold, and not just reach it.
    strict: ClassVar[bool] = False

    def fit(self, data: TuningData) -> Self:
        """Learn from opinions on samples that the members were not trained on."""
        return self

    @abstractmethod
    def support(self, opinions: Opinions) -> Floats:
        """Return samples x classes; higher is better, and only a positive value can win."""

    def thresholds(self, top: Floats, members: int) -> Floats:
        """Return the rejection thresholds to try, given the top support of each tuning sample."""
        return candidate_thresholds(top)
