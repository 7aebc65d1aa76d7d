import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import polyfuse
from polyfuse.training.search.systems import SearchData
from tests.helpers import cli, cli_json

CANDIDATES = ["distance:lpc", "gmm(components=2|4):mel-cepstrum", "vq:cepstrum"]


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Two views that complement each other, a copy of the first, and one of noise."""
    folder, rng = tmp_path_factory.mktemp("tables"), np.random.default_rng(0)
    truth = np.arange(900) % 3
    left, right = rng.normal(size=(2, 900, 3)) + 1.5 * np.eye(3)[truth]
    views = {"left": left, "right": right, "twin": left, "noise": rng.normal(size=(900, 3))}
    for name, values in views.items():
        pd.DataFrame(values, columns=list("abc")).to_csv(folder / f"{name}.csv", index_label="id")
    labels = {"label": truth, "split": ["train"] * 300 + ["tune"] * 300 + ["test"] * 300}
    labels["group"] = np.arange(900) // 10
    pd.DataFrame(labels).to_csv(folder / "labels.csv", index_label="id")
    return folder


def frame(sql):
    return pd.DataFrame(polyfuse.query(sql).as_dicts())


def test_the_winner_is_a_model_and_the_trade_off_is_shown(voices):
    options = ["--tune", voices / "tune", "--name", "best", "--max-members", 2, "--jobs", 1]
    options += [word for pair in CANDIDATES for word in ("--pair", pair)]
    rows = cli_json("search", voices / "train", *options)
    [winner] = (row for row in rows if row["chosen"])
    assert winner["predicted_error_low"] <= winner["predicted_error"] < 20
    efficient = [(row["cost"], row["error"]) for row in rows if row["efficient"]]
    assert efficient == sorted(efficient) == sorted(efficient, key=lambda each: -each[1])

    tried = frame("select * from candidates")
    assert (tried.members.max(), (tried.members == 1).sum()) == (2, 4)
    assert polyfuse.list_models()[0].correspondency == winner["correspondency"]
    found = polyfuse.identify("best", voices / "test" / "voice-2", jobs=1)
    assert {each.candidates[0].label for each in found} == {"voice-2"}


def test_views_that_add_nothing_are_left_out_and_test_rows_play_no_part(tables):
    options = {"name": "m", "pairs": ["lda:*"], "combiners": ["mean", "product"], "jobs": 1}
    found = polyfuse.search(tables, **options)
    assert (found.pairs, found.combiner) == (["lda:left", "lda:right"], "product")
    assert (found.sets_scored, found.sets, found.finished) == (15, 15, True)
    assert set(frame("select split from recordings").split) == {"train", "tune"}

    shutil.copytree(tables, "changed")
    labels = pd.read_csv("changed/labels.csv")
    labels[labels.split != "test"].to_csv("changed/labels.csv", index=False)
    again = polyfuse.search("changed", **options, fresh=True)
    assert again.predicted.accuracy == found.predicted.accuracy


def test_an_interrupted_search_carries_on(tables, monkeypatch):
    options = {"name": "m", "pairs": ["lda:*"], "combiners": ["mean"], "jobs": 1}
    short = polyfuse.search(tables, **options, budget=1e-9)
    assert (short.finished, len(short.pairs), short.sets_scored) == (False, 1, 4)

    measured, measure = [], SearchData.measure

    def counted(arena, entrant):
        measured.append(entrant)
        if len(measured) == 25:
            raise KeyboardInterrupt
        return measure(arena, entrant)

    monkeypatch.setattr(SearchData, "measure", counted)
    with pytest.raises(KeyboardInterrupt):
        polyfuse.search(tables, **options)
    assert polyfuse.search(tables, **options).pairs == ["lda:left", "lda:right"]
    # Two of the four searches had finished their 11 larger sets.
    assert len(measured) == 25 + 2 * 11


@pytest.mark.parametrize("wrong", [["--max-members", 0], ["--budget", 0], ["--combiner", "none"]])
def test_a_wrong_call_fails_before_any_work(voices, wrong, tmp_path):
    cli("search", voices / "train", "--name", "m", *wrong, status=2)
    assert not list(tmp_path.iterdir())


def test_findings_agree_with_the_stored_decisions(tables):
    results = polyfuse.compare(tables, pairs=["lda:*"], combiners=["mean", "logistic"], jobs=1)
    decisions = frame("select * from decisions where split = 'test'")
    best = decisions.pivot(index="sample", columns="system", values="best")
    right = best.eq(decisions.groupby("sample").truth.first(), axis=0)
    members, found = [r.system for r in results if r.kind == "member"], polyfuse.explain()

    for each in found.agreements:
        assert each.agreement == pytest.approx(100 * (best[each.member] == best[each.other]).mean())
        both = ~right[each.member] & ~right[each.other]
        assert each.double_fault == pytest.approx(100 * both.mean())
    by_group = right.groupby(right.index.astype(int) // 10).mean()
    gaps = {(d.system, d.rival): d for d in found.differences if d.metric == "accuracy"}
    assert (len(found.agreements), len(gaps)) == (4 * 3, 6 * 5)
    gap, test = gaps["mean", "lda:noise"], stats.ttest_rel(by_group["mean"], by_group["lda:noise"])
    assert [gap.difference_low / 100, gap.difference_high / 100] == pytest.approx(
        list(test.confidence_interval()), abs=0.005
    )
    verdicts = [gaps["lda:noise", "mean"].verdict, gaps["lda:left", "lda:twin"].verdict]
    assert [gap.verdict, *verdicts] == ["better", "worse", "no clear difference"]

    fused = results[-1]
    assert fused.oracle == pytest.approx(100 * right[members].any(axis=1).mean())
    assert fused.gain == pytest.approx(100 * (right.logistic.mean() - right[members].mean().max()))
    added = {c.member: c.contribution for c in found.contributions if c.system == "logistic"}
    rest = [name for name in members if name != "lda:right"]
    without = polyfuse.compare(tables, pairs=rest, combiners=["logistic"], jobs=1)[-1]
    assert added["lda:right"] == pytest.approx(fused.accuracy - without.accuracy)
    assert added["lda:right"] > 5 > abs(added["lda:twin"])


def test_every_stored_rate_lies_in_its_interval(team, voices):
    shutil.copytree(voices / "test", "test")
    shutil.move("test/voice-4", "strangers/voice-4")
    polyfuse.forget("team", "voice-4")
    polyfuse.evaluate("team", "test", strangers="strangers", jobs=1)
    for view in ("results", "thresholds", "contributions", "agreements", "differences"):
        rows = frame(f"select * from {view}").astype(object)
        for name in (column[:-4] for column in rows if column.endswith("_low")):
            low, value, high = (
                rows[[f"{name}_low", name, f"{name}_high"]].dropna(how="all").T.values
            )
            assert len(value), name
            assert ((low <= value) & (value <= high)).all(), name


def test_it_is_said_plainly_when_fusion_does_not_help(tables):
    pairs = ["--pair", "lda:left", "--pair", "lda:twin"]
    shown = cli("compare", tables, *pairs, "--combiner", "mean", "--jobs", 1).stdout
    assert "Fusion does not beat the best member: +0.0 points" in shown
    assert "It really differs from 0 of the other 2." in shown
    assert "1 and 2     100.00" in cli("explain").stdout
    rows = cli_json("explain", "--run", 1)
    assert [(row["member"], row["contribution"]) for row in rows] == [
        ("lda:left", 0),
        ("lda:twin", 0),
    ]
    assert len(cli("explain", "--format", "csv").stdout.splitlines()) == 3
