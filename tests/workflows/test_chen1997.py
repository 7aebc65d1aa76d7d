"""The 1997 study on real speech, through the installed command."""

from collections import Counter

import pytest

from tests.helpers import cli, cli_json

FEATURES = ["lpc", "lpc-cepstrum", "cepstrum", "mel-cepstrum"]
# The accuracy of a plain librosa and scikit-learn script on the same segments.
PLAIN_SCRIPT = {
    "distance": [65.4, 77.5, 74.5, 78.7],
    "vq(covariance=own)": [38.5, 65.9, 50.6, 73.8],
    "mlp": [77.5, 79.1, 81.4, 82.0],
    "gmm": [62.9, 87.8, 88.7, 85.6],
}


@pytest.fixture(scope="module")
def study_store(tmp_path_factory):
    return tmp_path_factory.mktemp("study") / "polyfuse.db"


@pytest.fixture(scope="module")
def study(speech, study_store):
    data = speech / "train", "--tune", speech / "tune", "--test", speech / "test"
    return cli_json("compare", *data, "--recipe", "chen1997", "--store", study_store)


def test_every_pair_is_near_the_plain_script(study):
    found = {row["system"]: row["accuracy"] for row in study if row["kind"] == "member"}
    assert len(found) == 16
    for classifier, figures in PLAIN_SCRIPT.items():
        for feature, figure in zip(FEATURES, figures, strict=True):
            pair = f"{classifier}:{feature}"
            # docs/results.md explains this pair's gap: the script's mel scale differs.
            assert found[pair] > figure - (6 if pair == "mlp:mel-cepstrum" else 3), pair


def test_every_combiner_meets_every_correspondency(study):
    fusions = [row for row in study if row["kind"] == "fusion"]
    assert set(Counter(row["title"] for row in fusions).values()) == {11}
    assert set(Counter(row["system"] for row in fusions).values()) == {10}
    for row in study:
        assert row["identification"] + row["substitution"] + row["rejection"] == pytest.approx(100)


def test_the_default_gated_pool_keeps_up_with_the_mean(study):
    pools, means = ([row for row in study if row["system"] == s] for s in ("gated-pool", "mean"))
    for pool, mean in zip(pools, means, strict=True):
        assert pool["accuracy"] > mean["accuracy"] - 1.5, pool["title"]
        assert pool["identification"] > mean["identification"] - 1.5, pool["title"]


def test_best_features_and_thresholds_come_from_the_tuning_data(study, study_store):
    tuned = cli_json("results", "--split", "tune", "--store", study_store)
    assert [row["threshold"] for row in tuned] == [row["threshold"] for row in study]
    by_classifier = [tuned[at : at + 4] for at in range(0, 16, 4)]
    best = sorted(max(rows, key=lambda row: row["accuracy"])["system"] for rows in by_classifier)
    assert {row["correspondency"] for row in study if "best" in str(row["title"])} == {
        " + ".join(best)
    }


def test_each_member_is_trained_once_and_then_names_a_speaker(study, study_store, speech):
    store = "--store", study_store
    counts = cli_json("query", "select kind, count(*) as n from cache group by 1", *store)
    assert {"kind": "member", "n": 16} in counts
    assert {"kind": "opinions", "n": 32} in counts
    cli("train", speech / "manifest.csv", "--recipe", "chen1997", "--name", "paper", *store)
    found = cli_json("identify", "paper", speech / "test" / "5694", *store)
    assert Counter(each["label"] for each in found)["5694"] >= 8
