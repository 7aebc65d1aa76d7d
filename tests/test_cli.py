import os
import pty
import subprocess
import sys

import pytest

from tests.helpers import COMMAND, cli, cli_json

RESULT_KEYS = """system kind correspondency run model dataset split unit threshold eer
    identification substitution rejection reliability accuracy samples"""


def test_the_demo_says_what_it_is_and_what_to_do_next():
    done = cli("demo")
    assert "synthetic" in done.stderr
    assert done.stdout.splitlines()[-1].endswith("polyfuse identify team new.m4a")
    assert cli_json("results", "--split", "test")[-1]["accuracy"] > 80


def test_json_has_the_promised_keys(store, voices):
    [found] = cli_json("identify", "m", voices / "test" / "voice-1" / "1.wav", "--top", 1)
    assert found.keys() >= {"sample", "label", "reason", "candidates"}
    assert found["candidates"][0].keys() >= {"label", "score", "probability"}
    assert cli_json("evaluate", "m", voices / "test")[0].keys() >= set(RESULT_KEYS.split())
    assert cli_json("plugins")[0].keys() >= {"name", "kind", "package", "error"}
    assert [(model["name"], model["classes"]) for model in cli_json("models")] == [("m", 4)]


def test_a_plugins_settings_are_listed():
    settings = {row["setting"]: row for row in cli_json("plugins", "vq")}
    assert (settings["covariance"]["default"], settings["codewords"]["default"]) == ("pooled", "32")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["train", "gone", "--name", "m"], 1, "no file or folder 'gone'"),
        (["train", ".", "--name", "m@2"], 2, "cannot name a model"),
        (["train", ".", "--name", "m", "--recipe", "chen"], 2, "Did you mean 'chen1997'"),
        (["train", ".", "--name", "m", "--combiner", "vote(x=1)"], 2, "no setting 'x'"),
        (["train", ".", "--name", "m", "--jobs", "0"], 2, "--jobs"),
        (["results"], 1, "no store"),
    ],
)
def test_a_fault_is_one_line_and_an_exit_status(tmp_path, arguments, status, message):
    done = cli(*arguments, status=status)
    [line] = done.stderr.splitlines()
    assert message in line
    assert (done.stdout, list(tmp_path.iterdir())) == ("", [])


def test_an_unreadable_file_fails_the_batch_after_the_rest_is_done(store, voices, tmp_path):
    (tmp_path / "bad.wav").write_text("?")
    found = cli_json("identify", "m", "bad.wav", voices / "test" / "voice-1", status=1)
    assert [each["reason"] == "unreadable" for each in found] == [True] + [False] * 5


def test_the_store_can_come_from_the_environment(trained_store, monkeypatch):
    monkeypatch.setenv("POLYFUSE_STORE", str(trained_store))
    assert cli("query", "select name from models", "--format", "csv").stdout == "name\nm\n"


def test_a_terminal_gets_progress_bars_and_standard_output_stays_clean(voices):
    terminal, end = pty.openpty()
    command = [COMMAND, "train", voices / "train", "--name", "m", "--format", "csv"]
    command += ["--pair", "vq:lpc", "--pair", "vq:cepstrum", "--jobs", "1"]
    env = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=end, env=env) as process:
        shown = b""
        while b"Stored m@1" not in shown and b"Error" not in shown:
            shown += os.read(terminal, 65536)
        assert process.stdout.read().startswith(b"system,kind")
    assert b"Training members" in shown


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "sqlalchemy", "polyfuse.plugins"}),
        (["results"], {"numpy", "alembic", "polyfuse.plugins"}),
        (["query", "select 1"], {"numpy", "alembic", "polyfuse.plugins"}),
        (["identify", "m", "clip.wav"], {"sklearn", "scipy", "alembic", "duckdb", "loky"}),
    ],
)
def test_commands_import_only_what_they_need(store, voices, tmp_path, arguments, unwanted):
    (tmp_path / "clip.wav").symlink_to(voices / "test" / "voice-1" / "1.wav")
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); "
    script += "import polyfuse.cli; polyfuse.cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, check=True
    )
    imported = set(done.stdout.decode().splitlines()[-1].split())
    assert "typer" in imported
    assert not imported & unwanted
