"""The base classes of extractors, classifiers and combiners.

Constructor arguments are settings, `fit` returns `self`, and fitted attributes end in `_`. Those
attributes are what the store keeps, so they hold JSON values and numeric arrays only.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np

from polyfuse.core.arrays import Floats, softmax
from polyfuse.core.frames import Frames, TimedFrames, TrainingData
from polyfuse.core.opinions import Opinions, TuningData
from polyfuse.core.threads import in_threads
from polyfuse.core.thresholds import candidate_thresholds

USUAL_CLASSES = 10_000
#: For parts whose cost grows only in step with the classes.
MANY_CLASSES = 200_000


class Component:
    """What the three kinds have in common."""

    #: Raise this when the fitted attributes change meaning, and convert in `restore`.
    state_version: ClassVar[int] = 1
    #: Settings that only say where something is, and so belong in neither a name nor a hash.
    location_settings: ClassVar[tuple[str, ...]] = ()
    #: Settings that polyfuse fills in, which belong in a hash but would only clutter a name.
    unnamed_settings: ClassVar[tuple[str, ...]] = ()
    #: Settings that `located` fills in for its own later use. They are hashed, and stored with a
    #: model, but never shown.
    hidden_settings: ClassVar[tuple[str, ...]] = ()
    #: The values of settings for models that were stored before those settings existed.
    former_settings: ClassVar[Mapping[str, Any]] = {}
    #: The most classes that a classifier or combiner takes. Many need memory for each two.
    most_classes: ClassVar[int] = USUAL_CLASSES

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

    #: What `extract` is handed: a clip as a `polyfuse.audio.Waveform`, any file's `Path`, or a
    #: table row as each view's values by name.
    input: ClassVar[Literal["audio", "path", "row"]] = "audio"

    def located(self, file: str | None, download: bool) -> dict[str, Any]:
        """Find any outside file that is needed, and return the settings that pin it down.

        `file` is what the user gave as --encoder. Fetch nothing unless `download` is set.
        """
        return {}

    @abstractmethod
    def extract(self, source: Any) -> Floats | TimedFrames:
        """Return frames x dimensions. No frames means that the sample lacks this feature."""

    def extract_each(self, sources: Sequence[Any]) -> Sequence[Floats | TimedFrames]:
        """Extract from a few clips of one recording. Override this if together is faster."""
        return [self.extract(source) for source in sources]


class Classifier(Component, ABC):
    """Scores samples against each class."""

    #: Settings that `fit` never looks at, so that members which differ only in them train once.
    scoring_settings: ClassVar[tuple[str, ...]] = ()
    #: Whether `TrainingData.background` and `copies` should be filled in.
    uses_background: ClassVar[bool] = False
    #: Whether a class's score depends on the other classes trained with it. If so, strangers are
    #: simulated by training again without them.
    learns_from_rivals: ClassVar[bool] = True
    #: Whether that stops being so when there is background data.
    background_replaces_rivals: ClassVar[bool] = False
    #: The fitted arrays whose first axis is the class. With `fit_class`, they let polyfuse
    #: enrol and forget classes.
    per_class: ClassVar[tuple[str, ...]] = ()
    #: Whether `fit_class` can add to what is known of a class.
    extends_classes: ClassVar[bool] = False
    #: What the other fitted attributes hold of the training data, in words, for `forget` to say.
    shares: ClassVar[str | None] = None

    #: How many of the last classes are enrolled for one command, and so must sway no other score.
    guests = 0

    def can_enroll(self) -> bool:
        """Say whether this fitted classifier can gain and lose classes."""
        return bool(self.per_class)

    def fit_class(self, values: Floats, known: dict[str, Floats] | None) -> dict[str, Floats]:
        """Return one class's row of each `per_class` array, given its rows so far, if any."""
        raise NotImplementedError

    def fit_classes(self, data: TrainingData) -> Self:
        """Set the `per_class` arrays by calling `fit_class`; a way for `fit` to end."""
        rows = in_threads(lambda values: self.fit_class(values, None), data.by_class())
        vars(self).update({name: np.stack([row[name] for row in rows]) for name in self.per_class})
        return self

    def reads_labels(self) -> bool:
        """Say whether a table's one column is labels, to be given as a 0-or-1 column for each."""
        return False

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
    #: From 0 for a plain mean to 7 for a network. `auto` prefers the lowest, and skips None.
    complexity: ClassVar[int | None] = None

    @classmethod
    def learns(cls) -> bool:
        return cls.fit is not Combiner.fit

    @classmethod
    def rank(cls) -> float:
        """Return the complexity, where one that is not stated comes last."""
        return np.inf if cls.complexity is None else cls.complexity

    def fit(self, data: TuningData) -> Self:
        """Learn from opinions on samples that the members were not trained on."""
        return self

    @abstractmethod
    def support(self, opinions: Opinions) -> Floats:
        """Return samples x classes; higher is better, and only a positive value can win."""

    def weights(self, opinions: Opinions) -> Floats | None:
        """Return members x samples of each member's say, if the method has such a thing."""
        return None

    def depends_on_classes(self) -> bool:
        """Say whether what was fitted is tied to the list of classes, which bars enrolling."""
        return bool(self.state())

    def thresholds(self, top: Floats, members: int) -> Floats:
        """Return the rejection thresholds to try, given the top support of each tuning sample."""
        return candidate_thresholds(top)
