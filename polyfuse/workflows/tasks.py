"""What workers do for members. It is kept apart so that they need not import SQLAlchemy."""

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.frames import Frames, TrainingData
from polyfuse.core.members import Member
from polyfuse.core.parts import Pair
from polyfuse.storage.model_format import describe_fit


def fit_member(pair: Pair, data: TrainingData) -> object:
    return describe_fit(pair.classifier, Member.train(pair, data).classifier)


def score_batch(member: Member, frames: Frames) -> tuple[Floats, Ints]:
    return member.scores(frames), frames.counts
