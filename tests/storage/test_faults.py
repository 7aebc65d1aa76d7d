"""Kills, crowds, full disks, read-only stores and Ctrl-C, with real processes."""

import ctypes
import gc
import json
import multiprocessing
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import pytest
from typer.testing import CliRunner

import polyfuse
import polyfuse.cli
from polyfuse.parallel import Workers
from polyfuse.storage.database import Store
from polyfuse.storage.formats import REVISION
from tests.helpers import COMMAND, cli, cli_json, install_plugin, wait_until
from tests.storage.freeze import AUDIO_MODELS, FROZEN, scores, write_voices
from tests.storage.stores import VOICE, execute, one_line, thawed

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, /proc and prctl")

FORK = multiprocessing.get_context("fork")
SMALL = ["--pair", *AUDIO_MODELS["team"], "--jobs", "1"]
MODELS = "select name, version, data from model join model_chunk on model_id = id order by id"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("others")
    write_voices(root, seed=5)
    return root


def train(data, name="team"):
    return ["train", data / "train", "--tune", data / "tune", "--name", name, *SMALL]


def enroll(data, speaker=1):
    return ["enroll", "team", f"new-{speaker}", data / "test" / f"voice-{speaker}"]


def forked(arguments, prepare=lambda: None):
    """Start the command line in a copy of this process, which has done the imports."""

    def main():
        prepare()
        sys.argv = ["polyfuse", *map(str, arguments)]
        with Path(os.devnull).open("w") as sys.stdout:
            polyfuse.cli.main()

    process = FORK.Process(target=main)
    gc.freeze()  # Freeing our garbage there would wait for threads that were not copied.
    process.start()
    gc.unfreeze()
    return process


def status(process):
    process.join(timeout=120)
    if process.is_alive():
        process.kill()
        pytest.fail("the command hangs")
    return process.exitcode


def on_writes(act):
    """Call `act` with each statement of a write transaction, just before it runs."""
    connect = Store._connect

    def watched(store):
        connection, is_writing = connect(store), []

        def trace(sql):
            if is_writing:
                act(sql)
            elif sql == "BEGIN EXCLUSIVE":
                is_writing.append(True)

        connection.execute("pragma cache_size = 4")  # Spills to the file, as a large write does.
        connection.set_trace_callback(trace)
        return connection

    Store._connect = watched


def kill_in(seconds):
    timer = threading.Timer(seconds, os.kill, [os.getpid(), signal.SIGKILL])
    timer.daemon = True  # A command that finishes first is not counted as killed.
    timer.start()


def kill_at(statement, delay):
    """Die at a numbered statement. In a commit, die a moment into it."""
    seen = iter(range(10**9))

    def act(sql):
        if next(seen) == statement:
            kill_in(delay) if sql == "COMMIT" else os.kill(os.getpid(), signal.SIGKILL)

    on_writes(act)


def rehearse(arguments):
    """Return the statements that a command writes with, and the CPU time that it takes."""

    def note(sql):
        with Path("statements").open("a") as file:
            print(sql.split()[0], file=file)

    Path("statements").write_text("")
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    assert status(forked(arguments, lambda: on_writes(note))) == 0
    seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    return Path("statements").read_text().split(), seconds


@pytest.mark.parametrize(("what", "kills"), [("train", 16), ("enroll", 17), ("migration", 17)])
def test_fifty_kills_leave_every_model_whole_and_the_command_resumes(data, what, kills):
    arguments = {"train": train(data), "enroll": enroll(data), "migration": ["models"]}[what]
    revision, rng = "0001" if what == "migration" else REVISION, random.Random(what)
    thawed(revision)  # A first run here does the imports, so that no kill is spent on them.
    assert CliRunner().invoke(polyfuse.cli.app, list(map(str, arguments))).exit_code == 0
    earlier = execute(store := thawed(revision), MODELS)
    statements, seconds = rehearse(arguments)
    finished, count = scores("team", store), len(execute(store, MODELS))
    commits = [at for at, word in enumerate(statements) if word == "COMMIT"]
    moments = [
        lambda: (kill_at, rng.randrange(len(statements)), 0),
        lambda: (kill_at, rng.choice(commits), rng.uniform(0, 0.001)),
        lambda: (kill_at, rng.randrange(len(statements) // 2, len(statements)), 0),
        lambda: (kill_in, rng.uniform(0.2, 1) * seconds),
    ]
    killed = Counter()
    # Where a timed kill lands is luck, so go on until enough have left a transaction open.
    while killed.total() < kills or killed[True] < kills // 3:
        assert killed.total() < 3 * kills, "too few kills landed inside a transaction"
        thawed(revision)
        kill, *when = moments[killed.total() % 4]()
        if status(forked(arguments, lambda: kill(*when))) != -signal.SIGKILL:  # noqa: B023
            continue
        killed[Path("polyfuse.db-journal").exists()] += 1
        # polyfuse is the first to open what is left, and so has to do the recovering.
        assert polyfuse.identify("team@1", VOICE, jobs=1)[0].candidates[0].label == "voice-2"
        left = execute(store, MODELS)
        assert left[: len(earlier)] == earlier
        if len(left) == len(earlier):
            assert status(forked(arguments)) == 0
        assert len(execute(store, MODELS)) == count
        assert scores("team", store) == pytest.approx(finished)
        assert execute(store, "pragma integrity_check") == [("ok",)]
        assert execute(store, "pragma foreign_key_check") == []
        assert execute(store, "select * from alembic_version") == [(REVISION,)]
        assert execute(store, "select * from models where run is null") == []
        Path("polyfuse.db-journal").unlink(missing_ok=True)  # SQLite ignores one never synced.
    print(f"{killed[True]} of {killed.total()} kills left a transaction open")


def test_eight_writers_and_readers_at_once_lose_nothing(data):
    store = thawed("0001")  # So they also race to upgrade it.
    runs = execute(store, "select count(*) from run")[0][0]
    commands = [
        *(train(data, "new"), train(data, "new"), enroll(data, 1), enroll(data, 2)),
        *(["delete", "vote"], ["export", "rows", "rows.polyfuse"], ["identify", "team", VOICE]),
        ["query", "select count(*) from decisions"],
    ]
    started = [
        subprocess.Popen([COMMAND, *each], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        for each in commands
    ]
    while any(process.poll() is None for process in started):
        # Each look finds every model with its run.
        assert all(version.run for version in polyfuse.describe_model("team"))
        time.sleep(0.05)
    errors = [process.communicate()[1] for process in started]
    assert [process.returncode for process in started] == [0] * 8, errors
    assert [version.version for version in polyfuse.describe_model("new")] == [1, 2]
    assert {"new-1", "new-2"} < set(polyfuse.describe_model("team@3")[0].labels)
    assert execute(store, "select count(*) from run") == [(runs + 4 - 1,)]


def limited(limit, *arguments, status=0, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    done = subprocess.run([COMMAND, *arguments], preexec_fn=limit, text=True, **options)
    assert done.returncode == status, done.stderr
    return done


def test_a_file_that_cannot_grow_is_named_and_nothing_is_lost(data):
    before = (store := thawed()).read_bytes()

    def full(size):
        return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    assert "free space" in one_line(limited(full(len(before)), *enroll(data), status=1))
    assert "free space" in one_line(limited(full(50_000), "export", "team", "t", status=1))
    assert polyfuse.describe_model("team")[-1].version == 1
    assert (store.read_bytes(), list(Path().iterdir())) == (before, [Path(store.name)])
    with Path("/dev/full").open("w") as output:
        assert "No space left" in one_line(limited(None, "models", status=1, stdout=output))


def test_a_full_disk_is_named():
    script = 'mount -t tmpfs -o size=64k none disk && echo mounted && exec "$@"'
    command = [COMMAND, "import", FROZEN / f"{REVISION}.polyfuse", "--store", "disk/polyfuse.db"]
    Path("disk").mkdir()
    done = shutil.which("unshare") and subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, "sh", *command], capture_output=True, text=True
    )
    if not done or not done.stdout:
        pytest.skip("cannot mount a small disk of its own here")
    assert done.returncode == 1
    assert "the disk is full" in one_line(done)


def obey_permissions():
    """Root gives up its right to ignore them: PR_CAPBSET_DROP of CAP_DAC_OVERRIDE."""
    assert os.geteuid() or ctypes.CDLL(None).prctl(24, 1, 0, 0, 0) == 0


@pytest.mark.parametrize(("revision", "locked"), [("0001", "file"), (REVISION, "folder")])
def test_a_read_only_store_can_be_used_but_not_changed(data, revision, locked, monkeypatch):
    Path("kept").mkdir()
    before = (store := thawed(revision, "kept/polyfuse.db")).read_bytes()
    (store if locked == "file" else store.parent).chmod(0o500)
    monkeypatch.setenv("POLYFUSE_STORE", str(store))

    def read(*arguments):
        return json.loads(limited(obey_permissions, *arguments, "--format", "json").stdout)

    assert read("identify", "team", VOICE)[0]["candidates"][0]["label"] == "voice-2"
    assert read("results", "--model", "team", "--limit", "1")[0]["split"] == "test"
    assert read("query", "select count(*) as n from candidates") == [{"n": 0}]
    for command in (enroll(data), ["delete", "team"]):
        assert "is read-only" in one_line(limited(obey_permissions, *command, status=1))
    assert (store.read_bytes(), list(store.parent.iterdir())) == (before, [store])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("notes " * 100), "not a polyfuse store"),
        (lambda path: (path.unlink(), os.mkfifo(path)), "not a polyfuse store"),
        (lambda path: os.truncate(path, 100_000), "is damaged"),
        (lambda path: execute(path, "update alembic_version set version_num = '0999'"), "Upgrade"),
        (lambda path: execute(path, "update model_chunk set data = zeroblob(9)"), "@1 is damaged"),
    ],
)
def test_a_spoilt_store_gets_one_clear_line(spoil, message):
    spoil(thawed())
    assert message in one_line(cli("export", "team", "out", status=1))


@pytest.mark.parametrize(
    "arguments",
    [
        ["models", "team"],
        ["results"],
        ["query", "select 1"],
        ["identify", "team", VOICE],
        ["verify", "team", "voice-1", VOICE],
        ["evaluate", "team", VOICE.parent],
        ["enroll", "team", "voice-1", VOICE],
        ["forget", "team", "voice-1"],
        ["export", "team", "out"],
        ["import", VOICE],
        ["delete", "--cache"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_no_store_is_created_by_looking_for_one(arguments):
    assert status(forked(arguments)) == 1
    assert list(Path().iterdir()) == []


# It ignores signals while it works, as a long call into a C library does.
SLOW = """
import os, signal, time
from pathlib import Path
from polyfuse.core import Classifier, Spec, hookimpl

class Slow(Classifier):
    def fit(self, data):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        Path(f"busy-{os.getpid()}").touch()
        time.sleep(600)

    def score(self, frames): ...

@hookimpl
def polyfuse_classifiers():
    return [Spec("slow", "Never finishes", "slow:Slow")]
"""


def session_of(leader):
    """Return the command lines of the live processes in a session."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, _, _, session = (folder / "stat").read_text().rpartition(")")[2].split()[:4]
            if int(session) == leader and state != "Z":
                found.append((folder / "cmdline").read_text())
    return found


@pytest.mark.parametrize(
    ("jobs", "moment", "stop"),
    [
        (2, "starting", signal.SIGINT),
        (2, "working", signal.SIGINT),
        (1, "working", signal.SIGINT),
        (2, "working", signal.SIGKILL),
    ],
)
def test_stopping_is_quiet_and_leaves_no_worker(data, tmp_path, jobs, moment, stop):
    if Workers(jobs).cores() < jobs:
        pytest.skip("needs two cores")
    env = {**os.environ, "PYTHONPATH": str(install_plugin(tmp_path / "site", "slow", SLOW))}
    command = [COMMAND, "train", data / "train", "--tune", data / "tune", "--name", "m"]
    command += ["--pair", "slow:lpc", "--pair", "slow:cepstrum", "--jobs", str(jobs)]
    process = subprocess.Popen(
        command,
        env=env,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        if moment == "starting":
            wait_until(lambda: any("LokyProcess" in line for line in session_of(process.pid)))
        else:
            wait_until(lambda: len(list(Path().glob("busy-*"))) == jobs)
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        errors = process.communicate(timeout=60)[1]
        assert (process.returncode, errors) == (130 if stop == signal.SIGINT else -stop, b"")
        wait_until(lambda: not session_of(process.pid))
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def test_a_writer_waits_for_a_reader_says_so_and_can_be_interrupted():
    with closing(sqlite3.connect(thawed())) as reader:
        reader.execute("begin").execute("select * from model").fetchone()
        process = subprocess.Popen(
            [COMMAND, "delete", "team"],
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        assert b"Waiting for another program" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)
    assert cli_json("models", "team")[0]["version"] == 1
