import shutil
from pathlib import Path

import pytest

import polyfuse
from polyfuse import DataError, StoreError, UsageError
from polyfuse.storage import schema
from tests.helpers import cli, cli_json
from tests.storage.freeze import AUDIO_MODELS, ENCODER, INPUTS, scores, write_voices
from tests.storage.stores import VOICE, execute, one_line, thawed


@pytest.fixture
def data(tmp_path):
    """The recordings of the frozen models, under a path that tells of their owner."""
    write_voices(folder := tmp_path / "private place")
    return folder


def test_an_imported_model_is_the_same_model(data):
    pairs = [*AUDIO_MODELS["team"], "gmm-ubm(components=2):lpc(window=25)"]
    polyfuse.train(data / "train", tune=data / "tune", name="team", pairs=pairs, jobs=1)
    cli("export", "team", "team.polyfuse")
    file, theirs = Path("team.polyfuse"), thawed(path="theirs.db")
    assert file.stat().st_mode & 0o077 == 0
    assert b"private place" not in file.read_bytes()

    assert "Stored team@2" in cli("import", file, "--store", theirs).stderr
    assert scores("team", theirs) == scores("team", None)
    [ours], [there] = (
        polyfuse.describe_model("team"),
        cli_json("models", "team@2", "--store", theirs),
    )
    assert there["imported_from"] == "team@1"
    assert [used["fingerprint"] for used in there["data"]] == [d.fingerprint for d in ours.data]
    assert there["commands"][0].startswith("polyfuse train train --name team")
    for sql in (
        "select system, accuracy, eer_low from results where run = {}",
        "select system, truth, best, support from decisions where run = {}",
        "select member, contribution from contributions where run = {}",
        "select member, other, agreement from agreements where run = {}",
        "select system, rival, difference from differences where run = {}",
    ):
        rows = sorted(polyfuse.query(sql.format(ours.run)).rows)
        assert rows
        assert sorted(polyfuse.query(sql.format(there["run"]), store=theirs).rows) == rows

    with pytest.raises(DataError, match="also in the training data"):
        polyfuse.evaluate("team", data / "train", store=theirs)
    assert polyfuse.enroll("team", "new", VOICE, store=theirs).version == 3
    assert polyfuse.import_model(file, name="other", store=theirs) == "other@1"


def test_an_export_holds_nothing_of_other_models_work_or_forgotten_speakers(data):
    store = thawed()
    polyfuse.enroll("team", "Newcomer", shutil.copy(VOICE, "Newcomer.wav"))
    polyfuse.evaluate("team", data / "test", jobs=1)
    list(polyfuse.timeline("team", VOICE))
    polyfuse.export_model("team", "before")
    polyfuse.forget("team", "Newcomer")
    polyfuse.evaluate("team", data / "test", jobs=1)
    polyfuse.delete("vote")
    assert execute(store, "select 1 from cache")

    assert polyfuse.export_model("team", "after") == "team@2"
    assert b"Newcomer" in Path("before").read_bytes()
    assert not any(word in Path("after").read_bytes() for word in (b"Newcomer", b"svm", b"lda"))
    for file in ("before", "after"):
        sizes = {t: len(execute(file, f"select 1 from {t}")) for t in schema.metadata.tables}
        assert [sizes[t] for t in ("model", "run", "cache", "turn", "deleted_model")] == [
            1,
            1,
            0,
            0,
            0,
        ]


def test_every_table_is_either_moved_or_left_on_purpose():
    from polyfuse.storage.export import _MODEL_TABLES, _RUN_TABLES

    left = set(schema.metadata.tables) - {t.name for t in (*_MODEL_TABLES, *_RUN_TABLES)}
    assert left == {"model_chunk", "cache", "cache_chunk", "timeline", "turn", "deleted_model"}


def test_tables_and_score_fusions_move_too():
    store = thawed()
    polyfuse.fuse([INPUTS / "one.scores", INPUTS / "two.scores"], key=INPUTS / "key")
    for name in ("fusion", "rows", "gated-pool"):
        polyfuse.export_model(name, name)
        assert bytes(INPUTS) not in Path(name).read_bytes()
        polyfuse.import_model(name, store="theirs.db")
        assert scores(name, "theirs.db") == scores(name, store)
    assert Path("theirs.db").stat().st_mode & 0o077 == 0


def test_the_importer_names_the_encoder_once(data):
    encoder = shutil.copy(ENCODER, data)
    pair = f'cosine:embedding(encoder="{encoder}",window=hamming)'
    polyfuse.train(data / "train", tune=data / "tune", name="neural", pairs=[pair], jobs=1)
    polyfuse.export_model("neural", "out")
    assert b"private place" not in Path("out").read_bytes()

    # Neither an export nor a whole store gets to say where on this machine the encoder is.
    for file in ("out", "polyfuse.db"):
        with pytest.raises(DataError, match=r"needs the encoder encoder\.onnx"):
            polyfuse.import_model(file, store="theirs.db")
    with pytest.raises(DataError, match="not the encoder that the model was trained with"):
        polyfuse.import_model("out", encoder=VOICE, store="theirs.db")
    assert not Path("theirs.db").exists()
    cli("import", "out", "--encoder", ENCODER, "--store", "theirs.db")
    assert polyfuse.identify("neural", VOICE, store="theirs.db") == polyfuse.identify(
        "neural", VOICE
    )


def test_nothing_is_overwritten_unasked():
    store, file = thawed(), Path("notes")
    file.write_text("mine")
    assert "--force" in one_line(cli("export", "team", file, status=2))
    with pytest.raises(StoreError, match="no model 'gone'"):
        polyfuse.export_model("gone", file, force=True)
    assert file.read_text() == "mine"
    with pytest.raises(UsageError, match="would replace an input"):
        polyfuse.export_model("team", store, force=True)
    polyfuse.export_model("team", file, force=True)
    assert [model.name for model in polyfuse.list_models(store=file)] == ["team"]
    assert sorted(path.name for path in Path().iterdir()) == ["notes", "polyfuse.db"]


def test_a_store_of_many_models_is_no_export():
    with pytest.raises(DataError, match=r"holds bayes@1, .* `polyfuse export`"):
        polyfuse.import_model(thawed(path="many.db"))
