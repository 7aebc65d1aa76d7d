"""The interface of a kind of input. All that differs between kinds is behind it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.components import Extractor
from polyfuse.core.errors import DataError, UsageError, listing
from polyfuse.core.frames import Frames
from polyfuse.core.keys import key_of, source_key
from polyfuse.core.parts import Pair, Part
from polyfuse.core.recipe import Recipe
from polyfuse.datasets.folds import Folds
from polyfuse.datasets.loading import Inputs
from polyfuse.datasets.nouns import Nouns
from polyfuse.datasets.samples import Dataset, Sample
from polyfuse.datasets.sources import Source
from polyfuse.extraction.units import Block, Units
from polyfuse.parallel import Workers

if TYPE_CHECKING:
    from polyfuse.extraction.feature_cache import FeatureCache

T = TypeVar("T")


@dataclass(frozen=True)
class Extracted:
    """The features of one file or of many rows, made a block at a time as they are asked for."""

    #: The samples' places among those that were asked for.
    places: Sequence[int]
    features: Sequence[Part[Extractor]]
    blocks: Iterable[Block]

    def whole(self) -> Block:
        return Block.join(list(self.blocks), self.features)


class Done(NamedTuple, Generic[T]):
    """What a function made of some samples' features, or why they could not be read."""

    places: Sequence[int]
    result: T | DataError
    #: A hash of the decoded content, if it was asked for and decoding gives one.
    content: str = ""


class Pass(NamedTuple):
    """How to go over some samples."""

    #: With none, the work is done in the calling thread, whose settings are left alone.
    workers: Workers | None = None
    description: str = ""
    #: How many classes the function scores, if it does more than keep the features.
    classes: int | None = None
    with_content: bool = False


@dataclass(frozen=True)
class InputKind(ABC):
    """Reads samples of one kind, and makes these features of them.

    Every other field of a subclass says how, and so is part of `key`.
    """

    features: Sequence[Part[Extractor]]

    nouns: ClassVar[Nouns]
    #: What stored results call a sample that is decided on whole.
    stored_as: ClassVar[str] = "recording"
    #: Whether units are clips of speech, so that classes are speakers.
    are_voices: ClassVar[bool] = False
    #: Whether to train again for impostors even if the model is not to test for strangers.
    expects_strangers: ClassVar[bool] = True
    #: Tuning needs no more scores than these from a member.
    most_tuning_scores: ClassVar[int] = 3_000_000
    #: Members of fewer samples than these train and score before a process has started.
    few_samples: ClassVar[int] = 0

    @property
    def key(self) -> str:
        """A hash of how samples become units."""
        fields = {name: value for name, value in vars(self).items() if name != "features"}
        return key_of(type(self).__name__, fields, source_key(type(self)))

    def key_for(self, dataset: Dataset) -> str:
        """Return a hash of a dataset's units."""
        return key_of(self.key, dataset.key)

    # Listing samples

    @abstractmethod
    def accepted(self, source: Source) -> Source:
        """Return labelled data, set to be read as this kind, or refuse data of another."""

    @abstractmethod
    def listed(self, inputs: Inputs, channel: int | None = None, rate: Any = None) -> list[Sample]:
        """Return the samples that a user gave to be named."""

    @abstractmethod
    def listed_alone(self, given: Inputs, channel: int | None, rate: Any) -> list[Sample]:
        """Return the samples of the one input that a loaded model was given."""

    @abstractmethod
    def answer(self, answers: list[T]) -> Any:
        """Return what a loaded model says of that input, given an answer for each sample."""

    @abstractmethod
    def to_enrol(self, label: str, inputs: Inputs, channel: int | None, rate: Any) -> Dataset:
        """Return the samples that a user gave as one class's."""

    @abstractmethod
    def first_shared(self, ours: Dataset, theirs: Iterable[Sample]) -> tuple[Sample, Sample] | None:
        """Return two samples, one from each side, that hold some of the same content."""

    def require_files(self) -> None:  # noqa: B027 - most kinds are files
        """Refuse what only files can do, such as being named in a trial list."""

    # Extracting features

    @abstractmethod
    def map(
        self, function: Callable[[Extracted], T], samples: Sequence[Sample], how: Pass
    ) -> Iterator[Done[T]]:
        """Give the samples' features to a function. The results come in any order."""

    @abstractmethod
    def task_sizes(self, units: Units) -> Floats:
        """Return the share of one scoring task that each unit takes."""

    @abstractmethod
    def timed_work(
        self, feature: Part[Extractor], samples: Sequence[Sample]
    ) -> tuple[Callable[[], Frames], float]:
        """Return an extraction to time, and its size in the measure that costs are given in."""

    def overlapping(self, hop: float) -> Self:
        """Return a kind that cuts a unit every `hop` seconds, for timelines."""
        self.require_files()
        raise UsageError("This model reads whole files, and a timeline takes audio features.")

    # Training

    @abstractmethod
    def adapted(
        self, recipe: Recipe, datasets: Sequence[Dataset], features: "FeatureCache"
    ) -> Recipe:
        """Settle what the recipe leaves to the data, and drop what this kind has no use for."""

    def require_trainable(self, dataset: Dataset) -> None:  # noqa: B027 - most have no such check
        """Refuse training data that would give a misleading model."""

    @abstractmethod
    def sessions(self, dataset: Dataset) -> Ints:
        """Number the samples by what was gathered together, and so must be held out together."""

    @abstractmethod
    def groups(self, dataset: Dataset) -> Ints:
        """Number the samples by what errors go together by, for intervals."""

    @abstractmethod
    def folds(self, dataset: Dataset, units: Units, count: int) -> Folds:
        """Deal the samples into folds."""

    def divisible(self, dataset: Dataset, units: Units, count: int) -> Dataset:
        """Cut up samples where a class could not be dealt into folds otherwise."""
        return dataset

    def tunes_on_clips(self) -> bool:
        """Say whether thresholds are set on clips, and not on whole samples."""
        return False

    def require_enough_frames(self, pair: Pair, counts: dict[str, int], where: str) -> None:
        """Refuse classes that the pair's classifier could not learn."""
        least = pair.classifier.new().least_frames()
        if short := [f"{label} ({count})" for label, count in counts.items() if count < least]:
            nouns = self.nouns
            raise DataError(
                f"Too little {nouns.evidence} in {where}: {pair.name} needs {least} frames of each "
                f"{nouns.label}, and finds fewer for {listing(short)}. "
                f"Add more, or leave the {nouns.label} out."
            )

    def _other_kind(self, source: Source, holds: str, needs: str) -> UsageError:
        names = listing((feature.name for feature in self.features), most=3)
        return UsageError(f"{source.path} holds {holds}, and these need {needs}: {names}.")
