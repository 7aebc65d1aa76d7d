"""The store as a notebook: finding results, provenance, DataFrames, and tidying up."""

import csv
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import polyfuse
from polyfuse import StoreError, UsageError
from polyfuse.storage import schema
from tests.helpers import ROOT, cli, cli_json
from tests.storage.freeze import AUDIO_MODELS, scores, write_rows, write_voices
from tests.storage.stores import VOICE, execute, thawed

QUERIES = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "queries.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    """The frozen models, and a search, a comparison and an evaluation on top."""
    root = tmp_path_factory.mktemp("notebook")
    for seed, name in enumerate(("learn", "held", "exam"), 3):
        write_rows(root / name, 48, 6, seed)
    common = {"store": thawed(path=root / "polyfuse.db"), "jobs": 1}
    shared = {"tune": root / "held", "pairs": ["lda:a", "lda:b", "knn(neighbours=3):a"], **common}
    polyfuse.search(root / "learn", name="best", combiners=["mean"], **shared)
    polyfuse.evaluate("best", root / "exam", **common)
    polyfuse.compare(root / "learn", test=root / "exam", combiners=["vote", "mean"], **shared)
    return common["store"]


@pytest.fixture(autouse=True)
def store(notebook, own_folder):
    return Path(shutil.copy(notebook, "polyfuse.db"))


def holds(result, pattern):
    return any(re.fullmatch(pattern, pair) for pair in result.correspondency.split(" + "))


@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        ({"pair": "lda:a"}, lambda r: holds(r, "lda:a")),
        ({"pair": "gmm:mel-cepstrum"}, lambda r: holds(r, r"gmm\(.*")),
        ({"pair": "knn"}, lambda r: holds(r, "knn.*")),
        ({"pair": "linear-cepstrum"}, lambda r: holds(r, "svm-b.*")),
        ({"pair": "knn(neighbours=3)"}, lambda r: holds(r, r"knn\(.*")),
        ({"pair": "knn(neighbours=5)"}, lambda r: holds(r, "knn:b")),
        ({"pair": "one.scores"}, lambda r: holds(r, "one.scores")),
        ({"combiner": "vote"}, lambda r: r.system == "vote"),
        ({"combiner": "vote(majority=true)"}, lambda r: r.system == "vote"),
        ({"dataset": "exam/"}, lambda r: r.dataset.endswith("/exam")),
        ({"dataset": "./tune"}, lambda r: r.dataset == "tune"),
        ({"kind": "fusion", "split": "test"}, lambda r: (r.kind, r.split) == ("fusion", "test")),
        ({"model": "best", "pair": "lda"}, lambda r: r.model == "best@1" and holds(r, "lda.*")),
        ({"where": ["accuracy >= 70", "accuracy<99.5"]}, lambda r: 70 <= (r.accuracy or 0) < 99.5),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_a_filter_finds_what_a_loop_would(filters, wanted):
    every = polyfuse.list_results()
    expected = [result for result in every if wanted(result)]
    assert 0 < len(expected) < len(every)
    assert polyfuse.list_results(**filters) == expected


def test_sorting_puts_the_best_first_and_a_limit_keeps_the_best_or_the_newest():
    every = polyfuse.list_results()
    for metric, is_higher_better in (("accuracy", True), ("eer", False), ("gain_low", True)):
        known = [value for result in every if (value := getattr(result, metric)) is not None]
        expected = sorted(known, reverse=is_higher_better) + [None] * (len(every) - len(known))
        assert [getattr(r, metric) for r in polyfuse.list_results(sort=metric)] == expected
    assert polyfuse.list_results(sort="eer", limit=3) == polyfuse.list_results(sort="eer")[:3]
    assert polyfuse.list_results(limit=3) == every[-3:]


def test_the_command_filters_and_sorts_as_python_does():
    options = ["--pair", "lda:a", "--kind", "fusion", "--where", "eer<50", "--sort", "eer"]
    found = polyfuse.list_results(pair="lda:a", kind="fusion", where="eer<50", sort="eer")
    assert cli_json("results", *options) == [vars(result) for result in found]
    header, _, *lines = cli("results", *options).stdout.splitlines()
    assert header.split()[:3] == ["eer", "eer_low", "eer_high"]
    assert [line.split()[0] for line in lines] == [f"{result.eer:.2f}" for result in found]


@pytest.mark.parametrize(
    "filters",
    [
        {"sort": "1; drop table run"},
        {"where": "eer < (select 1)"},
        {"where": "system=1"},
        {"pair": "gmm(components"},
        {"kind": "fusions"},
        {"limit": 0},
    ],
)
def test_a_wrong_filter_is_a_usage_error(filters):
    with pytest.raises(UsageError):
        polyfuse.list_results(**filters)


def test_only_a_table_is_cut_and_it_says_so(store):
    columns = "dataset_id, system, kind, correspondency, samples, accuracy"
    for _ in range(4):
        execute(store, f"insert into result ({columns}) select {columns} from result")
    [(count,)] = execute(store, "select count(*) from results")
    assert count > 1000
    lines = cli("results", "--sort", "accuracy").stdout.splitlines()
    assert (len(lines), lines[-1][:23]) == (2 + 200 + 2, "These are the best 200.")
    assert len(cli_json("results")) == count
    rows = csv.DictReader(cli("results", "--format", "csv").stdout.splitlines())
    assert [int(row["result"]) for row in rows] == list(range(1, count + 1))


def test_results_and_queries_become_data_frames(monkeypatch):
    frame = polyfuse.list_results(split="test").to_pandas()
    sql = "select kind, avg(accuracy) as mean from results where split = 'test' group by 1"
    means = polyfuse.query(sql).to_pandas().set_index("kind")["mean"]
    assert frame.groupby("kind")["accuracy"].mean().to_dict() == pytest.approx(means.to_dict())
    assert frame["false_accept"].dtype == float
    assert list(polyfuse.list_results(pair="none").to_pandas()) == list(frame)
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(UsageError, match="pip install pandas"):
        polyfuse.list_results().to_pandas()


@pytest.mark.parametrize("number", range(10))
def test_each_documented_query_finds_rows(number):
    assert len(QUERIES) == 10
    assert polyfuse.query(QUERIES[number]).rows


def test_the_commands_in_a_models_provenance_make_it_again():
    write_voices(Path(), seed=3)
    polyfuse.train("train", tune="tune", name="m", pairs=AUDIO_MODELS["team"], seed=7, jobs=1)
    polyfuse.enroll("m", "Ann Lee", shutil.copy(VOICE, "ann lee.wav"))
    first, second = cli_json("models", "m")
    assert (first["made_by"], first["seed"], first["parent"]) == ("train", 7, None)
    assert (second["made_by"], second["parent"], second["classes"]) == ("enroll", "m@1", 4)
    used = [(each["split"], each["samples"], each["classes"]) for each in second["data"]]
    assert used == [("train", 6, 3), ("tune", 6, 3), ("train", 1, 1)]
    assert second["members"][0]["settings"]["classifier"]["components"] == 4
    assert second["packages"].keys() >= {"polyfuse", "numpy"}

    shown = cli("models", "m@2").stdout.partition("To make it again:\n")[2].splitlines()
    for command in shown:
        cli(*shlex.split(command)[1:], "--store", "again.db", "--jobs", 1)
    assert polyfuse.identify("m@2", "test", store="again.db") == polyfuse.identify("m@2", "test")


def test_a_version_is_never_used_twice():
    polyfuse.export_model("team", "out")
    assert polyfuse.import_model("out") == "team@2"
    polyfuse.delete("team@2")
    assert polyfuse.enroll("team", "new", VOICE).version == 3
    assert polyfuse.delete("team") == ["team@1", "team@3"]
    assert b"team" not in Path("polyfuse.db").read_bytes()
    assert polyfuse.import_model("out") == "team@4"


def test_runs_and_reusable_work_can_be_deleted_but_not_a_models_origin(store):
    [searched], [evaluated], [compared] = execute(store, "select id from run order by id")[-3:]
    before, answers = store.read_bytes(), scores("best", store)
    with pytest.raises(UsageError, match="made best@1"):
        polyfuse.delete(runs=[compared, searched])
    with pytest.raises(StoreError, match="no run"):
        polyfuse.delete(runs=[compared, 10**30])
    with pytest.raises(UsageError, match="Say what to delete"):
        polyfuse.delete()
    assert store.read_bytes() == before

    polyfuse.delete(runs=[evaluated])
    assert execute(store, "select 1 from cache")
    cli("delete", "--cache")
    assert not execute(store, "select 1 from cache_chunk")
    cli("delete", "--run", compared)
    assert max(result.run for result in polyfuse.list_results()) == searched
    assert store.stat().st_size < len(before) - 50_000
    assert scores("best", store) == answers


def test_deleting_everything_empties_every_table(store):
    list(polyfuse.timeline("team", VOICE))
    tables = set(schema.metadata.tables) - {"deleted_model"}
    assert [table for table in tables if not execute(store, f"select 1 from {table}")] == []
    polyfuse.delete(
        runs=[run for [run] in execute(store, "select run from runs where model is null")]
    )
    for model in polyfuse.list_models():
        polyfuse.delete(model.name)
    assert [table for table in tables if execute(store, f"select 1 from {table}")] == []
    assert execute(store, "pragma freelist_count") == [(0,)]


def test_forgetting_takes_an_evaluation_of_that_speaker_alone(store):
    write_voices(Path())
    polyfuse.enroll("team", "Ann", VOICE)
    shutil.copytree("test/voice-1", "only-Ann/Ann")
    polyfuse.evaluate("team", "only-Ann", jobs=1)
    polyfuse.forget("team", "Ann")
    assert not re.search(rb"only-Ann|\bAnn\b", store.read_bytes())
    assert execute(store, "pragma foreign_key_check") == []
    assert len(polyfuse.describe_model("team@2")[0].commands) == 1
