import csv
import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import polyfuse
from polyfuse import DataError, StoreError, UsageError
from polyfuse.report.html.names import Names
from tests.helpers import cli

HOSTILE = [
    "<script>document.title='ran'</script>",
    "\"'><img src=gone.png onerror=\"document.title='ran'\">",
    "=1+1",
    "</style></svg>{{7*7}}&amp;",
]


def write_tables(folder, labels, noises, rows=40, ids="row-"):
    """Write views of unequal noise, with a third of each class's rows for testing."""
    rng, truth = np.random.default_rng(0), np.arange(rows * len(labels)) % len(labels)
    names = [f"{ids}{n}" for n in range(len(truth))]
    split = np.where(np.arange(len(truth)) < len(labels) * (rows * 2 // 3), "train", "test")
    Path(folder).mkdir()
    table = pd.DataFrame({"id": names, "label": np.array(labels)[truth], "split": split})
    table.to_csv(f"{folder}/labels.csv", index=False)
    for view, noise in noises.items():
        values = pd.DataFrame(rng.normal(rng.normal(size=(len(labels), 4))[truth], noise))
        values.add_prefix("x").assign(id=names).to_csv(f"{folder}/{view}.csv", index=False)
    return folder


def frame(view, store=None):
    return pd.DataFrame(polyfuse.query(f"select * from {view}", store=store).as_dicts())


def tenths(value):
    return f"{value:.1f}"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A store whose one run compares 6 members and one fusion on 5 classes."""
    root = tmp_path_factory.mktemp("study")
    data = write_tables(root / "data", list("abcde"), {"p": 1, "q": 1.2, "r": 1.5}, rows=150)
    options = {"pairs": ["lda:*", "cosine:*"], "combiners": ["mean"], "store": root / "s.db"}
    polyfuse.compare(data, **options, jobs=1)
    return root / "s.db"


@pytest.fixture(scope="module")
def decisions(study):
    table = frame("decisions where split = 'test'", study)
    return table.assign(right=table.best == table.truth)


@pytest.fixture(scope="module")
def report(study):
    return polyfuse.write_report(study.with_name("report.html"), store=study)


@pytest.fixture
def page(browser, report):
    return browser.open(report)


def test_accuracies_and_the_verdict_are_those_of_the_decisions(page, decisions):
    accuracy = 100 * decisions.groupby("system").right.mean()
    listed = {row[0].split()[0]: row[1].split()[0] for row in page.rows(".systems")}
    assert listed == accuracy.map(tenths).to_dict()
    classifiers = page.texts(".member-grid thead th")
    grid = {
        f"{classifier}:{feature}": cell
        for feature, *cells in page.rows(".member-grid")
        for classifier, cell in zip(classifiers, cells, strict=True)
    }
    members = accuracy.drop("mean")
    assert grid == members.map(tenths).to_dict()
    summary = page.text(".summary")
    assert f"gets {accuracy['mean']:.1f}%" in summary
    assert f"Fusion clearly beats its best member. That member, {members.idxmax()}," in summary
    assert f"{accuracy['mean'] - members.max():+.1f} [" in summary
    assert "Tuning" not in page.text(".badge")


def test_errors_at_each_rejection_are_those_of_the_decisions(page, decisions):
    rows = page.rows(".rejection")
    assert len(rows) == 4
    for name, *errors in rows:
        own = decisions[decisions.system == name.split()[0]].sort_values("support")
        kept = [own.right.iloc[len(own) * limit // 100 :] for limit in (0, 10, 25, 50)]
        assert errors == [tenths(100 * (~each).mean()) for each in kept]


def test_mistakes_and_agreement_are_those_of_the_decisions(page, decisions):
    fused, members = (decisions[decisions.kind == kind] for kind in ("fusion", "member"))
    matrix = [[int(cell or 0) for cell in row[1:]] for row in page.rows(".matrix")]
    assert matrix == pd.crosstab(fused.truth, fused.best).to_numpy().tolist()

    best, right = (
        members.pivot(index="sample", columns="system", values=v) for v in ("best", "right")
    )
    assert f"right for {100 * right.any(axis=1).mean():.1f}%" in page.text(".contributions")
    first, second, *_ = page.rows(".agreements")
    a, b = first[0].split()[1], second[0].split()[1]
    assert first[2] == tenths(100 * (best[a] == best[b]).mean())
    assert second[1] == tenths(100 * (~right[a] & ~right[b]).mean())

    wrong = fused[~fused.right].join(right.sum(axis=1).rename("votes"), on="sample")
    wrong = wrong.sort_values(["votes", "support"], ascending=[True, False])
    listed = [(row[0], row[2], row[5]) for row in page.rows(".hardest")]
    shown = wrong[wrong["sample"].isin([sample for sample, *_ in listed])]
    assert listed == [(each.sample, each.best, f"{each.votes} of 6") for each in shown.itertuples()]
    assert set(shown["sample"]) >= set(wrong.groupby("truth").head(2)["sample"])


def test_marks_sit_where_their_axes_say(page, study):
    [fused] = frame("results where split = 'test' and kind = 'fusion'", study).itertuples()

    def reading(ticks, mark, scale=float):
        """Read the middle of a mark off the labels of the horizontal axis, as a person would."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .map(each => each.getBoundingClientRect()).map(box => box.x + box.width / 2)"""
        values = [scale(float(text)) for text in page.texts(ticks)]
        return np.interp(page.run(script, mark)[0], page.run(script, ticks), values)

    ticks = ".systems thead text"
    assert reading(ticks, ".systems circle") == pytest.approx(fused.accuracy, abs=0.3)
    middle = (fused.accuracy_low + fused.accuracy_high) / 2
    assert reading(ticks, ".systems .span") == pytest.approx(middle, abs=0.3)
    eer = reading(".det text:not(.left)", ".det .series-1 .dot", lambda rate: norm.ppf(rate / 100))
    assert 100 * norm.cdf(eer) == pytest.approx(fused.eer, abs=0.3)


def test_a_fusion_that_does_not_help_is_called_so_and_tuning_is_labelled(browser):
    write_tables("data", list("abc"), {"good": 0.4, "bad": 9})
    polyfuse.train("data", name="m", pairs=["lda:*"], combiner="mean", jobs=1)
    page = browser.open(polyfuse.write_report())
    assert "Fusion does not clearly beat its best member." in page.text(".summary")
    assert all("Tuning data" in each for each in page.texts("section:not(.provenance) h3"))
    assert page.text("pre").startswith("polyfuse train data ")


def test_a_search_leads_with_its_prediction(browser):
    write_tables("data", list("abcd"), {"p": 1.5, "q": 1.5, "r": 2}, rows=60)
    found = polyfuse.search("data", name="m", pairs=["lda:*"], combiners=["mean"], jobs=1)
    page = browser.open(polyfuse.write_report())
    assert f"Expect it to get {found.predicted.accuracy:.1f}%" in page.text(".summary")
    rows = page.rows(".search")
    assert len(rows) == sum(each.efficient or each.chosen for each in found.tried)
    assert [row[-1] for row in rows if "Chosen" in row[-2]] == [" + ".join(sorted(found.pairs))]


def test_hostile_text_stays_text_in_the_page_the_terminal_and_csv(browser):
    data, view, name = "=<b>'data\"", "<img src=gone.png onerror=alert`1`>'", '=<script>"m'
    labels = [*HOSTILE, "a\u202eb\x1b[2J"]
    write_tables(data, labels, {view: 2, "plain": 2}, rows=24, ids='=<script>"')
    polyfuse.train(data, name=name, pairs=["lda:*"], combiner="mean", jobs=1)
    polyfuse.evaluate(name, data, jobs=1)
    cli("report", "--model", name)
    for log in ("browser", "performance"):
        browser.driver.get_log(log)
    page, spelt = browser.open("report.html"), {*HOSTILE, r"a\u202eb\x1b[2J"}

    assert page.driver.title == "polyfuse report: runs 1, 2"
    assert page.texts("script, img, [onerror], [src]") == []
    assert page.driver.get_log("browser") == []  # The page's policy had nothing to block.
    events = [json.loads(each["message"])["message"] for each in page.driver.get_log("performance")]
    sent = [e["params"]["request"]["url"] for e in events if e["method"].endswith("WillBeSent")]
    assert sent == [page.driver.current_url]
    assert {row[0] for row in page.rows(".matrix")} == spelt
    assert all(row[0].startswith('=<script>"') for row in page.rows(".hardest"))
    assert f"lda:{view}" in page.texts(".systems .name")
    assert page.texts("article h2")[0] == f"Run 1: train {name}@1"
    assert data in page.texts(".provenance td")

    sql = "select distinct truth, sample, model, dataset from decisions join results using (result)"
    shown = cli("query", sql).stdout
    assert all(text in shown for text in (*spelt, data, name))
    assert not re.search("[\x1b\u202e]", shown)
    rows = csv.reader(
        cli("identify", name, data, "--top", 5, "--format", "csv").stdout.splitlines()
    )
    cells = {cell for row in rows for cell in row}
    assert cells >= spelt - {"=1+1"} | {"'=1+1", "'=<script>\"119"}
    assert [cell for cell in cells if cell.startswith("=")] == []


@pytest.mark.parametrize(("classes", "views", "rows"), [(500, 2, 5), (3, 18, 12)])
def test_many_classes_or_members_stay_on_the_page(browser, classes, views, rows):
    labels = [f"a_speaker_with_a_very_long_name_and_no_spaces_in_it_{n}" for n in range(classes)]
    write_tables("data", labels, {f"view{n}": 6 for n in range(views)}, rows)
    polyfuse.train("data", name="m", pairs=["cosine:*"], combiner="mean", jobs=1)
    page = browser.open(polyfuse.write_report())
    assert len(page.rows(".systems")) == 1 + views
    assert page.rows(".hardest")
    assert [page.overflow(width) for width in (360, 820, 1280)] == [0, 0, 0]
    assert page.run("return document.body.scrollHeight") < 9000


def test_strangers_enrolling_and_forgetting(browser, team, own_voices):
    shutil.move(own_voices / "test" / "voice-4", own_voices / "new")
    polyfuse.evaluate("team", own_voices / "test", jobs=1)
    polyfuse.forget("team", "voice-4")
    shutil.copytree(own_voices / "new", own_voices / "strangers" / "guest")
    strangers = {"strangers": own_voices / "strangers", "false_accept": 50}
    *_, let_in = polyfuse.evaluate("team", own_voices / "test", **strangers, jobs=1)
    polyfuse.enroll("team", "newcomer", own_voices / "new", jobs=1)
    page = browser.open(polyfuse.write_report(runs=[4], model="team"))
    assert len(page.rows(".overview table:first-of-type")) == 3
    assert "since been forgotten" in page.text("#run-1 .caution")
    assert "voice-4" not in Path("report.html").read_text()
    assert f"of strangers, {let_in.false_accept:.1f}%" in page.text("#run-3 .summary")
    assert "Trained in run 1, with seed 0: polyfuse train" in page.text("#run-3 .facts")
    assert "has no results" in page.text("#run-4")


def test_a_run_may_be_left_with_only_its_strangers(team, own_voices):
    shutil.move(own_voices / "test" / "voice-1", own_voices / "one" / "voice-1")
    shutil.move(own_voices / "test" / "voice-2", own_voices / "strangers" / "guest")
    polyfuse.evaluate("team", own_voices / "one", strangers=own_voices / "strangers", jobs=1)
    polyfuse.forget("team", "voice-1")
    assert "This run has no results" in polyfuse.write_report().read_text()


def test_fused_score_files_show_their_equal_error_rates(browser):
    rng = np.random.default_rng(0)
    is_target = rng.random(3000) < 0.3
    files = {"key": np.where(is_target, "target", "nontarget")}
    files |= {name: rng.normal(2 * is_target) for name in ("a (1).txt", "b:c")}
    for name, values in files.items():
        Path(name).write_text("".join(f"s{n % 50} u{n} {v}\n" for n, v in enumerate(values)))
    results = polyfuse.fuse(["a (1).txt", "b:c"], key="key").results
    page = browser.open(polyfuse.write_report())
    listed = {row[0]: row[1].split()[0] for row in page.rows(".eers")}
    assert listed == {each.system: tenths(each.eer) for each in results}
    assert "Fusion clearly beats" in page.text(".summary")


def test_a_system_is_listed_once_however_many_normalisations_it_has(browser):
    write_tables("data", list("abcd"), {"p": 1, "q": 2})
    options = {"pairs": ["lda:*"], "combiners": ["mean"], "normalisations": ["none", "best-other"]}
    results = polyfuse.compare("data", **options, jobs=1)
    page = browser.open(polyfuse.write_report())
    assert len(page.rows(".systems")) == 3
    cells = [cell for row in page.rows(".normalisation-grid") for cell in row[1:]]
    assert cells == [tenths(each.eer) for each in results]


def test_a_run_without_intervals_claims_no_clear_difference(browser, study):
    with closing(sqlite3.connect(shutil.copy(study, "polyfuse.db"))) as store, store:
        names = [row[1] for row in store.execute("pragma table_info(result)")]
        newer = [name for name in names if re.search("_low|_high|rival|gain|oracle", name)]
        store.execute(f"update result set {', '.join(f'{name} = null' for name in newer)}")
        for table in ("contribution", "agreement", "difference"):
            store.execute(f"delete from {table}")
    page = browser.open(polyfuse.write_report())
    assert "perhaps by chance" in page.text(".summary")
    assert (len(page.texts(".systems circle")), page.texts(".span")) == (7, [])


def test_names_keep_what_tells_them_apart():
    pairs = [
        "gmm:mel-cepstrum(order=24,window=12,hop=8,deltas=true)",
        "gmm:mel-cepstrum(window=25,hop=8,deltas=true)",
        "gmm(components=8):lpc-cepstrum(window=12,hop=8,deltas=true)",
        "gmm:mel-cepstrum",
    ]
    names = Names(pairs)
    assert [names[pair] for pair in pairs] == [
        "gmm:mel-cepstrum(window=12,…)",
        "gmm:mel-cepstrum(window=25,…)",
        "gmm(components=8):lpc-cepstrum(…)",
        "gmm:mel-cepstrum",
    ]


def test_a_report_is_private_and_replaces_only_a_report(study):
    store = Path(shutil.copy(study, "polyfuse.db"))
    polyfuse.write_report().chmod(0o644)
    assert polyfuse.write_report().stat().st_mode & 0o777 == 0o600
    Path("mine.html").write_text("<!doctype html>")
    Path("link.html").symlink_to(store)
    for taken in ("mine.html", "link.html", store):
        with pytest.raises(UsageError, match="Choose another"):
            polyfuse.write_report(taken)
    assert Path("mine.html").read_text() == "<!doctype html>"
    assert store.read_bytes() == study.read_bytes()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"runs": [1, 9]}, StoreError, "no run 9"),
        ({"runs": [10**30]}, StoreError, "no run 1000"),
        ({"runs": range(51)}, UsageError, "at most 50 runs"),
        ({"model": "m"}, StoreError, "no model 'm'"),
        ({"output": "gone/r.html"}, DataError, "a folder that exists"),
        ({"output": "r" * 300}, DataError, "Cannot write"),
        ({"store": "gone.db"}, StoreError, "no store"),
    ],
)
def test_a_wrong_call_writes_nothing(study, options, error, message):
    with pytest.raises(error, match=message):
        polyfuse.write_report(**{"store": study, **options})
    assert list(Path().iterdir()) == []
