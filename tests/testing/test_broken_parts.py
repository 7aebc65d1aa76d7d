"""Each check fails on a part that breaks its rule, and on that account."""

from pathlib import Path

import numpy as np
import pytest

from polyfuse.audio import Framing
from polyfuse.core import Classifier, Combiner, DataError, Extractor, TimedFrames
from polyfuse.testing import check_classifier, check_combiner, check_extractor, check_recipe
from tests.helpers import training_data


class Levels(Extractor):
    def __init__(self, size: int = 200):
        self.size = size

    def extract(self, source):
        frames = source.samples[: len(source.samples) // self.size * self.size]
        return self.after(np.abs(frames).reshape(-1, 2, self.size // 2).mean(axis=2), source)

    def after(self, values, source):
        return values


class Bytes(Extractor):
    input = "path"

    def extract(self, source):
        return np.array([[byte] for byte in source.read_bytes()], dtype=float)


class Nearest(Classifier):
    per_class = ("means_",)

    def fit(self, data):
        return self.fit_classes(data)

    def fit_class(self, values, known):
        return {"means_": values.mean(axis=0)}

    def score(self, frames):
        return self.after(-((frames.means()[:, None] - self.means_) ** 2).sum(axis=2), frames)

    def after(self, scores, frames):
        return scores


class Total(Combiner):
    def support(self, opinions):
        return self.after(opinions.probabilities.sum(axis=0), opinions)

    def after(self, support, opinions):
        return support


def broken(base, changes):
    """A subclass with some attributes replaced. A bare function spoils what the base returns."""
    return type("Broken", (base,), changes if isinstance(changes, dict) else {"after": changes})


def chance():
    return np.random.default_rng().uniform(1, 2)


def rounding(array, then):
    array.round(1, out=array)
    return then


def keeping(self, **attributes):
    vars(self).update(attributes)
    return self


def refuse(self, data):
    raise DataError("Only images will do.")


def spoil_the_spectra(self, values, source):
    power = source.analysis(Framing(16_000, 400, 160, 0.97, 30)).power
    return np.sqrt(power, out=power)


EXTRACTORS = [
    (lambda _, v, s: v.ravel(), "returned shape"),
    (lambda _, v, s: v * np.nan, "NaN or infinite frames"),
    (lambda _, v, s: v[:0], "no frames for any example"),
    (lambda _, v, s: v.T, "different widths"),
    (lambda _, v, s: v * chance(), "other frames for the same input"),
    (spoil_the_spectra, "other frames for the same input"),
    (lambda _, v, s: rounding(s.samples, v), "changed its input"),
    (lambda _, v, s: TimedFrames(v, np.arange(len(v))), "outside the clip"),
    (lambda _, v, s: v - v[100], "IndexError.*a very short clip"),
    (lambda _, v, s: np.tile(v, s.rate // 8000), "changed its width.*8000 Hz"),
    (lambda _, v, s: v * np.nan if np.count_nonzero(v == 0) > 40 else v, "a stretch of zeros"),
    ({"input": "video"}, "has input 'video'"),
]
CLASSIFIERS = [
    (lambda _, s, f: s.T, "scores of shape"),
    (lambda _, s, f: s * np.nan, "NaN or infinite scores"),
    (lambda _, s, f: -s, "Higher scores must be better"),
    (lambda _, s, f: s - s.mean(), "another batch"),
    (lambda _, s, f: rounding(f.values, s), "changed its input"),
    (lambda _, s, f: s if f.counts.min() > 1 else s * np.nan, "was one frame"),
    (lambda _, s, f: np.where(s < -1e4, -np.inf, s), "far from every class"),
    (lambda _, s, f: s + (f.starts[1:] < f.stops[:-1]).any(), "overlapping samples"),
    ({"fit": lambda self, d: self.fit_classes(d) and None}, "return self"),
    ({"fit": lambda self, d: rounding(d.frames.values, self.fit_classes(d))}, "changed its input"),
    ({"fit": refuse}, "refused all the data: Only images"),
    ({"fit": lambda self, d: keeping(self.fit_classes(d), f_=len)}, "neither a JSON value"),
    ({"fit_class": lambda _, v, k: {"means_": v.mean(axis=0) * chance()}}, "one seed"),
    ({"state": lambda _: {}}, "attributes that end in _"),
    ({"probabilities": lambda _, s: s}, "do not sum to one"),
    ({"probabilities": lambda _, s: s / s.sum(axis=1, keepdims=True)}, "the most probability"),
    (
        {"fit_class": lambda _, v, k: {"means_": np.where(v.std(0) > 0, v.mean(0), np.nan)}},
        "constant in training",
    ),
    ({"extends_classes": True}, "ignores what was known"),
    (
        {
            "fit": lambda self, d: keeping(self.fit_classes(d), priors_=np.zeros(3)),
            "after": lambda self, s, f: s + self.priors_,
        },
        "per_class must name every array",
    ),
    (
        {
            "fit": lambda self, d: keeping(
                self, means_=np.stack([v.mean(0) for v in d.by_class()])
            ),
            "fit_class": lambda _, v, k: {"means_": v.sum(axis=0)},
        },
        "misses an enrolled class",
    ),
    (
        {"uses_background": True, "fit": lambda self, d: self.fit_classes(d.background)},
        "fit must learn from any TrainingData",
    ),
]
COMBINERS = [
    (lambda _, s, o: s.T, "support of shape"),
    (lambda _, s, o: s * np.nan, "NaN or infinite support"),
    (lambda _, s, o: s - 10, "only a positive value can win"),
    (lambda _, s, o: s / s.sum(), "another batch"),
    (lambda _, s, o: rounding(o.probabilities, s), "changed its input"),
    (lambda _, s, o: o.probabilities.prod(axis=0), "when a view is missing"),
    (lambda _, s, o: s + o.probabilities[1], "one member"),
    (lambda _, s, o: np.where(o.seen.any(axis=0)[:, None], s, np.nan), "no member saw"),
    (lambda _, s, o: s + o.summaries["view-0"][:, :1], "KeyError"),
    ({"weights": lambda _, o: np.ones(3)}, "weights of shape"),
    ({"thresholds": lambda _, top, members: []}, "unusable thresholds"),
    (
        {"fit": lambda self, d: keeping(self, k_=chance()), "after": lambda c, s, o: s * c.k_},
        "one seed",
    ),
    (
        {
            "fit": lambda self, d: keeping(self, k=2),
            "after": lambda c, s, o: s * vars(c).get("k", 1),
        },
        "stored and loaded",
    ),
    (
        {
            "fit": lambda self, d: keeping(self, k_=np.ones(len(d.opinions.classes))),
            "after": lambda self, s, o: s * self.k_,
            "depends_on_classes": lambda _: False,
        },
        "depends_on_classes must say so",
    ),
]
KINDS = [
    (check_extractor, Levels, EXTRACTORS),
    (check_classifier, Nearest, CLASSIFIERS),
    (check_combiner, Total, COMBINERS),
]


@pytest.mark.parametrize(("check", "base"), [kind[:2] for kind in KINDS])
def test_the_parts_are_sound_until_they_are_broken(check, base):
    check(base)


@pytest.mark.parametrize(
    ("check", "base", "changes", "message"),
    [(check, base, *case) for check, base, cases in KINDS for case in cases],
)
def test_a_broken_rule_is_named_with_its_part(check, base, changes, message):
    with pytest.raises(AssertionError, match=f"'Broken'.*{message}"):
        check(broken(base, changes))


def test_an_extractor_of_files_is_tried_on_the_callers_and_on_an_empty_one():
    Path("a.txt").write_text("words")
    check_extractor(Bytes, files=["a.txt"])
    with pytest.raises(AssertionError, match=r"files=\["):
        check_extractor(Bytes)
    for extract, message in [
        (lambda _, path: np.array([[path.read_bytes()[0]]]), "an empty file"),
        (lambda _, path: np.array([[path.write_text("gone")]]), "only read it"),
    ]:
        with pytest.raises(AssertionError, match=message):
            check_extractor(broken(Bytes, {"extract": extract}), files=["a.txt"])


def test_a_classifier_can_be_given_the_only_data_that_it_takes():
    def fit(self, data):
        return self.fit_classes(data) if data.frames.values.shape[1] == 9 else refuse(self, data)

    clouds = np.random.default_rng(0).normal(5 * np.eye(3, 9)[:, None], size=(3, 20, 9))
    check_classifier(broken(Nearest, {"fit": fit}), data=training_data(list(clouds)))


def test_settings_and_names_are_those_of_the_command_line():
    with pytest.raises(AssertionError, match=r"'Levels\(size=3\)'.*reshape"):
        check_extractor(Levels, settings={"size": 3})
    with pytest.raises(AssertionError, match="cannot take components=0"):
        check_classifier("gmm(components=0)")
    with pytest.raises(AssertionError, match="Did you mean 'vote'"):
        check_combiner("votes")
    with pytest.raises(AssertionError, match=r"subclass of polyfuse\.core\.Combiner"):
        check_combiner(Nearest)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('pair = ["gmm:lpc"]', "unknown field"),
        ('pairs = ["gmm:lcp"]', "no extractor 'lcp'"),
        ('pairs = ["gmm:lpc"]\nstudy.combiners = ["vote(x=1)"]', "no setting 'x'"),
    ],
)
def test_a_faulty_recipe_is_explained(text, message):
    Path("mine.toml").write_text(text)
    with pytest.raises(AssertionError, match=message):
        check_recipe("mine.toml")
