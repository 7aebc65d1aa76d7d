import sqlite3
from pathlib import Path

import pytest

import polyfuse
from polyfuse.core.errors import StoreError
from polyfuse.storage.cache import Cache
from polyfuse.storage.database import Store
from tests.storage.stores import execute


def forget():
    polyfuse.forget("team", "voice-2")


def delete():
    polyfuse.delete("team")


def before_first_write(monkeypatch, other_command):
    """Run another command after this one has computed, and before it stores anything."""
    writing = Store.writing

    def interrupted(store):
        monkeypatch.setattr(Store, "writing", writing)
        other_command()
        return writing(store)

    monkeypatch.setattr(Store, "writing", interrupted)


def timeline(voices):
    return list(polyfuse.timeline("team", voices / "test/voice-2/1.wav", closed_set=True, jobs=1))


def evaluate(voices):
    polyfuse.evaluate("team", voices / "test", jobs=1)


def enroll(voices, name="team"):
    return polyfuse.enroll(name, "voice-1", voices / "test/voice-1/1.wav", jobs=1)


def export(voices):
    polyfuse.export_model("team", "team.polyfuse")


@pytest.mark.parametrize("removal", [forget, delete])
@pytest.mark.parametrize("command", [timeline, evaluate, export])
def test_a_running_command_does_not_write_back_what_was_removed(
    team, voices, monkeypatch, command, removal
):
    before_first_write(monkeypatch, removal)
    with pytest.raises(StoreError, match="changed team meanwhile"):
        command(voices)
    assert b"voice-2" not in team.read_bytes()
    assert list(Path().iterdir()) == [Path(team.name)]


@pytest.mark.parametrize("name", ["team", "team@1"])
def test_an_enrolment_starts_again_without_whoever_was_forgotten(team, voices, monkeypatch, name):
    before_first_write(monkeypatch, forget)
    assert enroll(voices, name).version == 2
    assert b"voice-2" not in team.read_bytes()


def test_an_enrolment_does_not_bring_back_a_deleted_model(team, voices, monkeypatch):
    before_first_write(monkeypatch, delete)
    with pytest.raises(StoreError, match="no model 'team'"):
        enroll(voices, "team@1")
    assert b"voice-2" not in team.read_bytes()


def test_a_new_version_does_not_stop_a_running_command(team, voices, monkeypatch):
    before_first_write(monkeypatch, lambda: enroll(voices))
    timeline(voices)
    assert execute(team, "select distinct model, label from turns") == [("team@1", "voice-2")]


def test_a_resumed_timeline_does_not_skip_recordings_that_were_forgotten(team, voices):
    files = [voices / f"test/voice-{number}/1.wav" for number in (1, 2)]
    list(polyfuse.timeline("team", files, jobs=1))
    turns = polyfuse.timeline("team", files, jobs=1)
    next(turns)
    forget()
    with pytest.raises(StoreError, match="changed team meanwhile"):
        list(turns)


@pytest.fixture
def few_variables(monkeypatch):
    """SQLite allows 32,766 variables in a statement, or 999 before 3.32. Some builds allow more."""
    connect = sqlite3.connect

    def limited(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 99)
        return connection

    monkeypatch.setattr(sqlite3, "connect", limited)


def test_a_model_of_very_many_classes_is_deleted_with_its_work(team, few_variables):
    numbers = "with n(i) as (select 1 union all select i + 1 from n where i < 33000)"
    execute(team, f"{numbers} insert into model_class select 1, 'c' || i from n")
    cache = Cache(Store())
    cache.put("member", ["c33000"], "theirs", 1)
    cache.put("member", ["other"], "kept", 2)
    assert polyfuse.delete("team") == ["team@1"]
    assert cache.get(["theirs", *map(str, range(33_000)), "kept"]) == {"kept": 2}


def test_a_run_is_stored_within_the_limit_on_variables(team, voices, few_variables):
    *_, fused = polyfuse.evaluate("team", voices / "test", jobs=1)
    assert execute(team, "select count(*) from recordings where run = ?", fused.run) == [(20,)]
