import shutil
import sqlite3
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import pytest

import polyfuse
from polyfuse.core.errors import StoreError
from polyfuse.storage.cache import Cache
from polyfuse.storage.database import Store
from polyfuse.storage.mentions import mentions
from tests.helpers import wait_until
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


def test_forgetting_again_takes_what_a_store_still_holds_of_the_speaker(team, voices):
    timeline(voices)
    forget()
    execute(team, "insert into timeline values (1, 1, 'call.wav', '')")
    execute(team, "insert into turn values (1, 0, 0, 1, 'voice-2', null)")
    assert polyfuse.forget("team", "voice-2").versions == [1]
    execute(team, "insert into label values (1, 1, 'voice-2')")
    assert polyfuse.forget("team", "voice-2").versions == [1]
    assert b"voice-2" not in team.read_bytes()


def test_forgetting_takes_only_timelines_whose_paths_name_the_speaker(team, voices):
    polyfuse.enroll("team", "Al", voices / "test/voice-2/1.wav", jobs=1)
    for name in ("Alicia.wav", "for Al.wav"):
        shutil.copy(voices / "test/voice-3/1.wav", name)
        for version in ("team@1", "team@2"):
            list(polyfuse.timeline(version, name, jobs=1))
    polyfuse.forget("team", "Al")
    kept = execute(team, "select distinct model, sample from turns order by 1")
    assert kept == [("team@1", "Alicia.wav"), ("team@2", "Alicia.wav")]


@pytest.mark.parametrize(
    ("speaker", "theirs", "not_theirs"),
    [
        ("Al", ["Al/1.wav", "a/Al_Bo.wav", "Al01.wav", r"c:\Al\1.wav"], ["Alicia/1.wav", "McAl"]),
        ("Ann", ["Ann Lee/with Ann.wav", "Ann Leeds.wav"], ["Ann Lee/1.wav", "Anné.wav"]),
        ("voice-1", ["voice-1/2.wav", "voice-1b.wav"], ["voice-10/1.wav"]),
        ("1", ["1/2.wav", "a/1/b/2.wav"], ["2/1.wav", "day-1/2.wav", "11/2.wav"]),
        ("t", ["t.wav#channel=2"], ["a.wav#t=1,2"]),
        ("Zoë", ["Zoe\u0308/1.wav"], ["Zoe/1.wav"]),
        ("राम", ["राम/1.wav"], ["रामू/1.wav"]),
    ],
)
def test_a_path_names_a_speaker_only_in_whole_words(speaker, theirs, not_theirs):
    found = [path for path in theirs + not_theirs if mentions(path, speaker, ["Ann Lee", "Bo"])]
    assert found == theirs


@pytest.fixture
def wal_client(team):
    with closing(sqlite3.connect(team, isolation_level=None, check_same_thread=False)) as client:
        client.execute("pragma journal_mode = wal")
        client.execute("select * from models").fetchall()
        yield client


def files_naming_the_speaker():
    # In another process, since closing a file would drop this one's locks on it.
    found = subprocess.run(["grep", "-rl", "voice-2", "."], capture_output=True, check=False)
    return found.stdout.decode().split()


@pytest.mark.parametrize("removal", [forget, delete])
def test_no_byte_remains_while_another_client_keeps_a_log_open(wal_client, voices, removal):
    timeline(voices)
    assert len(files_naming_the_speaker()) == 2
    removal()
    assert files_naming_the_speaker() == []


def test_forgetting_waits_for_a_client_that_still_reads_the_old_pages(wal_client):
    wal_client.execute("begin")
    wal_client.execute("select * from classes").fetchall()
    forgetting = threading.Thread(target=forget)
    forgetting.start()
    wait_until(lambda: execute("polyfuse.db", "select classes from models") == [(3,)])
    forgetting.join(0.6)
    was_waiting = forgetting.is_alive()
    wal_client.execute("commit")
    forgetting.join()
    assert was_waiting
    assert files_naming_the_speaker() == []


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
