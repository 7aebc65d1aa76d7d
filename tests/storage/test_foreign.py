"""A store from someone else can hold anything."""

import io
import json
import os
import shutil
import struct
import tracemalloc
import warnings
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import polyfuse
from polyfuse import DataError, PolyfuseError, StoreError
from polyfuse.storage.formats import REVISION, TABLES
from polyfuse.storage.state import pack, unpack
from tests.helpers import cli
from tests.storage.freeze import AUDIO_MODELS, ENCODER, FROZEN, scores
from tests.storage.stores import VOICE, execute, one_line, thawed

NAMES = list(json.loads((FROZEN / f"{REVISION}.json").read_text()))
OF_MODEL = "where model_id = (select id from model where name = ?)"
ENDLESS = "with recursive n(x) as (select 1 union all select x from n) select max(x)"

reusing_the_store = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture(autouse=True)
def store(own_folder):
    return thawed()


@cache
def bytes_of(name):
    return execute("polyfuse.db", f"select data from model_chunk {OF_MODEL}", name)[0][0]


def put(name, data):
    execute("polyfuse.db", f"update model_chunk set data = ? {OF_MODEL}", data, name)


def alter(name, path, value):
    """Store a model with one value replaced, given by its keys and indices."""
    data = holder = unpack(bytes_of(name))
    for step in path[:-1]:
        holder = holder[step]
    holder[path[-1]] = value
    put(name, pack(data))


@pytest.mark.parametrize(
    "statements",
    [
        ["create trigger t after delete on model begin insert into cache select 0, 1, 2, 3; end"],
        ["drop table model_chunk", f"create view model_chunk as {ENDLESS} as data from n"],
        [
            "drop table alembic_version",
            f"create view alembic_version as {ENDLESS} as version_num from n",
        ],
        ["drop view results", f"create view results as {ENDLESS} from n"],
        ["alter table result add column bomb generated always as (zeroblob(1e9))"],
        ["create virtual table words using fts5(text)"],
    ],
    ids=["trigger", "table", "format", "view", "column", "module"],
)
@pytest.mark.parametrize("revision", ["0001", REVISION])
def test_planted_sql_is_never_run(statements, revision):
    store = thawed(revision)
    for statement in statements:
        execute(store, statement.replace("results", "runs") if revision == "0001" else statement)
    before = store.read_bytes()
    for use in (polyfuse.list_results, lambda: polyfuse.delete("team")):
        with pytest.raises(StoreError, match=r"will not run|is damaged"):
            use()
    with pytest.raises(StoreError, match=r"will not run|is damaged"):
        polyfuse.import_model(store, store="mine.db")
    assert (store.read_bytes(), list(Path().iterdir())) == (before, [Path(store.name)])


def test_a_users_own_tables_and_views_are_welcome(store):
    execute(store, "create table notes (run, text)")
    execute(store, "create view best as select max(accuracy) from results")
    assert polyfuse.query("select * from best").rows == [(100,)]


def test_a_journal_that_names_another_file_is_not_played(store, tmp_path):
    (precious := tmp_path / "precious").write_text("mine")
    magic, name = bytes.fromhex("d9d505f920a163d7"), bytes(precious)
    pages = store.stat().st_size // 4096
    header = (magic + struct.pack(">5I", 0, 0, pages, 512, 4096)).ljust(512, b"\0")
    tail = bytes(4) + name + struct.pack(">2I", len(name), sum(name)) + magic
    Path("polyfuse.db-journal").write_bytes(header + tail)
    assert "was not written by polyfuse" in one_line(cli("models", status=1))
    assert precious.read_text() == "mine"


@pytest.mark.parametrize("key", ["score", "components", "guests", "_scorer", "__reduce_ex__"])
def test_state_cannot_replace_a_method_or_a_setting(key):
    alter("team", ["members", 0, "fitted", "state", key], 1)
    with pytest.raises(StoreError, match=f"would replace its own '{key}'"):
        polyfuse.identify("team", VOICE)


def test_a_part_is_never_found_by_import_path():
    alter("team", ["combiner", "name"], "os:system")
    assert "needs the combiner 'os:system'" in one_line(cli("identify", "team", VOICE, status=1))


def test_a_stored_command_is_shown_only_as_one_of_ours(store):
    for stored, shown in [
        ("echo gotcha", "polyfuse train ..."),
        ("polyfuse train x; echo $(id)", "polyfuse train 'x;' echo '$(id)'"),
    ]:
        execute(store, "update run set settings = ?", json.dumps({"command": stored}))
        assert polyfuse.describe_model("frames")[0].commands == [shown]
        with pytest.raises(polyfuse.UsageError) as refusal:
            polyfuse.enroll("frames", "new", VOICE)
        assert str(refusal.value).endswith(f"run: {shown}")


def test_a_model_reads_only_an_encoder_that_was_already_here(tmp_path, monkeypatch):
    fetched = []
    monkeypatch.setattr("huggingface_hub.list_repo_files", lambda *a, **k: fetched.append(a))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *a, **k: fetched.append(k))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    for name in ("beside.onnx", "secret"):
        shutil.copy(ENCODER, name)
    os.mkfifo("pipe.onnx")
    where = ["members", 0, "feature", "settings"]
    for place in [
        *("beside.onnx", "/proc/self/cwd/beside.onnx", "a/b/../../beside.onnx", "owner/name"),
        *(str(tmp_path / "secret"), str(tmp_path / "pipe.onnx")),
    ]:
        alter("neural", [*where, "encoder"], place)
        with pytest.raises(DataError, match="Say where it is with --encoder"):
            polyfuse.identify("neural", VOICE)
    alter("neural", where, {"encoder": str(ENCODER), "checksum": None})
    with pytest.raises(DataError, match="Say where it is with --encoder"):
        polyfuse.identify("neural", VOICE)

    feature = 'embedding(encoder="owner/name/a.onnx")'
    alter("team", ["recipe", "segments"], {"frames": 1, "feature": feature})
    with pytest.raises(DataError, match="--encoder"):
        polyfuse.enroll("team", "new", VOICE)
    assert fetched == []


def npy(shape, data=b"", descr="|u1"):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        file, {"descr": descr, "fortran_order": False, "shape": shape}
    )
    return file.getvalue() + data


def npz(structure=b'{"$array": "0"}', array=None, method=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr("structure.npy", npy((len(structure),), structure))
        archive.writestr("0.npy", array or npy((1,), b"\7"))
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: npz(array=npy((10**7,), bytes(10**7)), method=zipfile.ZIP_DEFLATED), "compressed"),
        (lambda: npz(array=npy((10**9,), b"\7")), "header"),
        (lambda: npz(array=npy((10**12, 0))), "header"),
        (lambda: npz(array=npy((1,), bytes(8), "|O")), "header"),
        (lambda: npz(b'[{"$array": "0"}, {"$array": "0"}]'), "0.npy"),
        (lambda: npz(b"[" * 500 + b"]" * 500), "nested"),
        (lambda: npz(b"[" * 100_000), "recursion"),
    ],
)
def test_an_archive_that_lies_is_refused_before_anything_is_allocated(make, cause):
    assert unpack(npz()).tolist() == [7]
    put("team", make())
    identify = polyfuse.identify
    tracemalloc.start()
    try:
        with pytest.raises(StoreError, match=f"team@1 is damaged .*{cause}"):
            identify("team", VOICE)
        assert tracemalloc.get_traced_memory()[1] < 5 * 10**6
    finally:
        tracemalloc.stop()


def test_a_model_past_the_limit_is_neither_read_nor_stored(monkeypatch):
    with Path("vast.polyfuse").open("wb") as file:
        file.truncate(4 * 10**9 + 1)
    assert "limit of 4,000 MB" in one_line(cli("import", "vast.polyfuse", status=1))
    monkeypatch.setattr("polyfuse.storage.chunks.MOST_BYTES", len(bytes_of("team")))
    with pytest.raises(StoreError, match="The model is too large"):
        polyfuse.enroll("team", "new", VOICE)
    with pytest.raises(StoreError, match="frames@1 is too large"):
        polyfuse.identify("frames", VOICE)


def paths_in(value, path=()):
    steps = (
        value if isinstance(value, dict) else range(len(value) if isinstance(value, list) else 0)
    )
    for step in steps:
        yield (*path, step), value[step]
        yield from paths_in(value[step], (*path, step))


ODD = [
    None,
    True,
    0,
    -1,
    1,
    10**12,
    10**400,
    0.5,
    -1e300,
    np.nan,
    np.inf,
    "",
    "x",
    "\ud800",
    [],
    {},
]


def replacements(value):
    changed = []
    if isinstance(value, list):
        changed = [value[:-1], value * 2, value[::-1]]
    if isinstance(value, dict):
        changed = [dict(list(value.items())[1:]), dict(list(value.items())[:-1])]
    if isinstance(value, np.ndarray) and value.ndim:
        changed = [value[:-1], value[:0], value[..., :1], value.T, value[None], value.ravel()]
        changed += [value.tolist(), value.astype(bool), np.concatenate([value, value])]
        changed += [np.full(value.shape, each) for each in (0, -1, 10**9, 1e300, np.nan)]
    odd = st.sampled_from([*ODD, np.zeros(3)])
    return st.sampled_from(changed) | odd if changed else odd


def use(name):
    with suppress(PolyfuseError), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # As for users, overflow only warns.
        scores(name, None)


@settings(reusing_the_store, max_examples=int(os.environ.get("POLYFUSE_EXAMPLES", 150)))
@given(st.sampled_from(NAMES) | st.sampled_from(["rows", *AUDIO_MODELS]), st.data())
def test_an_altered_model_gives_a_result_or_a_polyfuse_error(name, data):
    path, value = data.draw(st.sampled_from(list(paths_in(unpack(bytes_of(name))))))
    alter(name, path, data.draw(replacements(value)))
    use(name)


@reusing_the_store
@given(st.data())
def test_damaged_bytes_never_change_an_answer(data):
    put("team", whole := bytes_of("team"))
    expected, start = scores("team", None), data.draw(st.integers(0, len(whole) - 1))
    stop = start + data.draw(st.sampled_from([0, 1, 4, len(whole)]))
    put("team", whole[:start] + data.draw(st.binary(min_size=1, max_size=4)) + whole[stop:])
    with suppress(StoreError):
        assert scores("team", None) == expected


@settings(reusing_the_store, max_examples=int(os.environ.get("POLYFUSE_EXAMPLES", 40)))
@given(st.data())
def test_an_altered_column_gives_a_result_or_a_polyfuse_error(data):
    file = Path(shutil.copyfile(FROZEN / f"{REVISION}.polyfuse", "altered.db"))
    used = [name for name in TABLES if execute(file, f"select 1 from {name} limit 1")]
    table = data.draw(st.sampled_from(used))
    columns = [row[1] for row in execute(file, f"pragma table_info({table})") if row[1] != "id"]
    value = data.draw(st.sampled_from([-1, 2**63 - 1, 0.5, "x", "[]", "{}", "[" * 9999, b"\xff"]))
    execute(
        file, f'update or ignore {table} set "{data.draw(st.sampled_from(columns))}" = ?', value
    )
    for call in (
        lambda: polyfuse.list_results(pair="gmm-ubm(relevance=8)", dataset="tune", store=file),
        lambda: polyfuse.describe_model("team", store=file),
        lambda: polyfuse.import_model(file),
        lambda: polyfuse.enroll("team", "new", VOICE, store=file),
        lambda: polyfuse.forget("team", "voice-1", store=file),
        lambda: polyfuse.delete("team", store=file),
    ):
        with suppress(PolyfuseError):
            call()
