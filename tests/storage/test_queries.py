import pytest

import polyfuse
from polyfuse import StoreError, UsageError
from tests.helpers import cli, cli_json

pytestmark = pytest.mark.usefixtures("store")


@pytest.mark.parametrize(
    "sql",
    [
        "delete from model",
        "drop view results",
        "create temp table t (x)",
        "attach 'other.db' as other",
        "vacuum into 'other.db'",
        "pragma user_version = 3",
        "select 1; delete from model",
        "select load_extension('other.db')",
        "commit",
        "update sqlite_master set sql = ''",
        "with gone as (select 1) delete from model",
        "",
    ],
)
def test_a_query_can_only_read(store, sql):
    before = store.read_bytes()
    with pytest.raises(UsageError):
        polyfuse.query(sql)
    assert store.read_bytes() == before
    assert list(store.parent.iterdir()) == [store]


ENDLESS = "with recursive n(x) as (select 1 union all select x + 1 from n) "


@pytest.mark.parametrize(
    "sql",
    [
        ENDLESS + "select count(*) from n",
        # One call of one function, which no progress handler could stop.
        "select instr(hex(zeroblob(9000000)), hex(zeroblob(4000000)) || 'x')",
    ],
)
def test_a_query_cannot_run_for_ever(sql):
    assert "over 0.2 s" in cli("query", sql, "--timeout", 0.2, status=2).stderr


@pytest.mark.parametrize(
    "sql",
    [
        "select randomblob(900000000)",
        ENDLESS + "select x from n",
        ENDLESS + "select zeroblob(100000) from n",
        ENDLESS + "select count(*) from (select distinct randomblob(1000) from n)",
        ENDLESS + "select randomblob(1000) from n order by 1",
        ENDLESS
        + "select length(group_concat(hex(zeroblob(999)))) from (select x from n limit 50000)",
    ],
)
def test_a_query_cannot_fill_the_memory_or_the_disk(sql, monkeypatch):
    monkeypatch.setattr("polyfuse.storage.user_queries.MOST_BYTES", 10**7)
    with pytest.raises(UsageError, match="needs over 10 MB"):
        polyfuse.query(sql)


def test_a_query_can_take_json_apart():
    found = cli_json("query", "select key from runs, json_each(packages) where key = 'numpy'")
    assert found == [{"key": "numpy"}]


def test_an_answer_can_be_iterated_and_counted():
    found = polyfuse.query("select name, version from models union all select 'n', 2")
    assert dict(found) == {"m": 1, "n": 2}
    assert list(found) == [("m", 1), ("n", 2)]
    assert len(found) == 2


@pytest.mark.parametrize(
    ("sql", "advice"),
    [
        ("select lable from classes", "Did you mean 'label'? The view classes has: model, label."),
        ("select c.x from turns t, Classes as c", "reason. The view classes has: model, label."),
        ("select 1 from turns join classes using (x)", "The view classes has: model, label."),
        ("select model from result", "Use the view results. The view results has: result, system"),
        ("select * from reslts", "Did you mean 'results'? The views are results, thresholds"),
    ],
)
def test_a_wrong_name_is_answered_with_the_right_ones(sql, advice):
    with pytest.raises(UsageError) as raised:
        polyfuse.query(sql)
    assert advice in str(raised.value)


@pytest.mark.parametrize(
    ("sql", "views"),
    [
        ("select * from model", ["models"]),
        ('select 1 from runs join "sweep" s, json_each(packages) limit 1', ["thresholds"]),
        ("select run, result, model, 'from model' from results order by run, result", []),
        ("with result(x) as (select 1) select * from result -- not from model", []),
    ],
)
def test_an_internal_table_is_answered_with_its_view(sql, views, caplog):
    assert len(polyfuse.query(sql)) > 0
    assert [message.split()[-1].rstrip(".") for message in caplog.messages] == views


def test_columns_with_one_name_stay_apart():
    assert polyfuse.query("select 1 as a, 2 as a").as_dicts() == [{"a": 1, "a:1": 2}]


def test_the_decisions_add_up_to_the_results(voices):
    polyfuse.evaluate("m", voices / "test", jobs=1)
    recounted = polyfuse.query("""
        select count(*), 100 * avg(label is truth), 100 * avg(label is null),
            100 * avg(best is truth)
        from decisions group by result order by result
    """).rows
    stored = [
        (r.samples, r.identification, r.rejection, r.accuracy) for r in polyfuse.list_results()
    ]
    assert len(stored) == 10
    assert recounted == [pytest.approx(row) for row in stored]


def test_ten_thresholds_are_kept_and_the_cheapest_is_chosen():
    rows = polyfuse.query("""
        select count(*), sum(chosen), min(substitution + rejection / 2),
            sum(chosen * (substitution + rejection / 2))
        from thresholds group by result
    """).rows
    # A member that is certain of every sample has fewer distinct thresholds to try.
    assert sorted(row[0] for row in rows)[1:] == [10] * 4
    assert [row[1] for row in rows] == [1] * 5
    assert [row[3] for row in rows] == [pytest.approx(row[2]) for row in rows]


def test_results_filter_by_model_and_version(voices):
    for name in ("m", "m2"):
        polyfuse.train(voices / "train", tune=voices / "tune", name=name, pairs=["vq:lpc"], jobs=1)
    assert {result.model for result in polyfuse.list_results(model="m")} == {"m@1", "m@2"}
    assert {result.model for result in polyfuse.list_results(model="m@1")} == {"m@1"}
    with pytest.raises(StoreError, match="Choose from: m@2, m@1"):
        polyfuse.list_results(model="m@3")
