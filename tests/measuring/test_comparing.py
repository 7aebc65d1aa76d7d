"""`compare` measures the system that `train` stores."""

from pathlib import Path

import numpy as np
import pytest

import polyfuse
from polyfuse.datasets.synthetic import Voice, write_session
from tests.inputs import rows_of

FIGURES = (
    *("normalisation", "threshold", "samples", "accuracy", "identification", "substitution"),
    *("rejection", "eer", "min_dcf", "dcf", "cllr"),
)


@pytest.fixture(scope="module")
def ten(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("ten"), np.random.default_rng(0)
    for number in range(10):
        voice = Voice.random(rng)
        for split in ("train", "tune", "test"):
            write_session(root / split / f"voice-{number}", voice, 2, rng)
    return root


def test_compare_gives_the_figures_of_train_and_evaluate(ten, team):
    """Stacking cannot enrol, so its verifier may choose among more normalisations."""
    options = {"tune": ten / "tune", "pairs": ["cosine:lpc"], "jobs": 1}
    compared = polyfuse.compare(ten / "train", test=ten / "test", combiners=["stacking"], **options)
    polyfuse.train(ten / "train", name="m", combiner="stacking", **options)
    evaluated = polyfuse.evaluate("m", ten / "test", closed_set=True, jobs=1)

    def figures(results):
        [fused] = [result for result in results if result.kind == "fusion"]
        return {name: getattr(fused, name) for name in FIGURES}

    assert None not in figures(evaluated).values()
    assert figures(compared) == pytest.approx(figures(evaluated), abs=1e-4)
    stored = rows_of("select normalisation from models where name = 'm'")
    assert stored == [(figures(compared)["normalisation"],)]


def test_training_data_is_refused_as_test_data_before_any_work(voices):
    with pytest.raises(polyfuse.DataError, match="also in the training data"):
        polyfuse.compare(voices / "train", test=voices / "train", jobs=1)
    assert not Path("polyfuse.db").exists()
