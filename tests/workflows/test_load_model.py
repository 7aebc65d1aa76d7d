"""A loaded model stands alone, serves many threads, and leaves its process as it was."""

import http.client
import json
import os
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import polyfuse
from polyfuse import DataError, StoreError, UsageError
from polyfuse.core.model import Model
from tests.helpers import ROOT
from tests.inputs import write_tables


@pytest.fixture
def files(voices):
    return sorted(voices.glob("test/*/1.wav"))


def answers_of(model, file):
    return model.identify(file), model.verify("voice-1", file), model.timeline(file)


def test_a_model_from_a_store_or_a_file_needs_neither_afterwards(team, files):
    file = files[1]
    expected = (
        *polyfuse.identify("team", file, jobs=1),
        *polyfuse.verify("team", "voice-1", file, jobs=1),
        list(polyfuse.timeline("team", file, jobs=1)),
    )
    assert (expected[0].label, expected[1].accepted) == ("voice-2", False)
    polyfuse.export_model("team", "saved.polyfuse")
    names = ["team", "team@1", "saved.polyfuse", Path("saved.polyfuse")]
    models = [polyfuse.load_model(name) for name in names]
    team.unlink()
    Path("saved.polyfuse").unlink()
    for model in models:
        assert (model.name, model.version) == ("team", 1)
        assert model.classes == ("voice-1", "voice-2", "voice-3", "voice-4")
        assert answers_of(model, file) == expected
    assert list(Path().iterdir()) == []


def test_many_threads_give_the_answers_of_one(team, files):
    model = polyfuse.load_model("team")
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda file: answers_of(model, file), files * 2))
    assert found == [answers_of(model, file) for file in files] * 2


def test_many_threads_give_the_answers_of_one_on_tables(team):
    write_tables("train")
    batches = [write_tables(f"new-{seed}", seed=seed) for seed in (1, 2)]
    polyfuse.train("train", name="m", pairs=["lda:*"], combiner="mean", jobs=1)
    model = polyfuse.load_model("m")
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(model.identify, batches * 2))
    assert found == [model.identify(batch) for batch in batches] * 2


def test_blas_and_signal_handlers_are_left_alone_even_during_a_call(team, files, monkeypatch):
    def state():
        threads = {pool["num_threads"] for pool in threadpool_info()}
        return threads, [*map(signal.getsignal, signal.valid_signals())], dict(os.environ)

    seen, score = [], Model.score
    monkeypatch.setattr(Model, "score", lambda *given: seen.append(state()) or score(*given))
    with threadpool_limits(2):
        before = state()
        answers_of(polyfuse.load_model("team"), files[0])
        assert [*seen, state()] == [before] * 4
    assert before[0] == {2}


def test_bad_audio_is_an_answer_and_a_wrong_call_is_an_error(team, voices, files):
    model = polyfuse.load_model("team")
    identified, verified, [turn] = answers_of(model, b"Not a recording.")
    for answer in (identified, verified, turn):
        assert (answer.sample, answer.reason) == ("<bytes>", "unreadable")
        assert "<bytes>" in answer.error
    with pytest.raises(DataError, match=r"There is no file or folder 'absent.wav'"):
        model.identify("absent.wav")
    with pytest.raises(DataError, match="team@1 has no speaker zoe"):
        model.verify("zoe", files[0])
    with pytest.raises(UsageError, match="A loaded model takes one recording"):
        model.identify(voices)
    with pytest.raises(UsageError, match="A rate goes only with an array"):
        model.identify(files[0], rate=16_000)
    with pytest.raises(StoreError, match="tema"):
        polyfuse.load_model("tema")


@pytest.fixture
def service(team):
    """Run the manual's web service, changed only to take a free port."""
    page = (ROOT / "docs/library.md").read_text()
    [code] = [b for b in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "serve_" in b]
    setup, _, last_line = code.strip().replace("8000", "0").rpartition("\n")
    exec(setup, names := {})
    with names["server"] as server:
        assert server.server_address[0] == "127.0.0.1"
        thread = threading.Thread(target=exec, args=(last_line, names))
        thread.start()
        yield server.server_address
        server.shutdown()
        thread.join()


def post(address, body=b"", length=None):
    with closing(http.client.HTTPConnection(*address, timeout=20)) as connection:
        connection.putrequest("POST", "/")
        if body or length is not None:
            connection.putheader("Content-Length", len(body) if length is None else length)
        connection.endheaders(body)
        response = connection.getresponse()
        return response.status, response.read()


def test_the_manuals_web_service(service, files):
    bodies = [file.read_bytes() for file in files]
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda body: post(service, body), bodies))
    model = polyfuse.load_model("team")
    found = [(status, json.loads(text)) for status, text in replies]
    assert found == [(200, asdict(model.identify(body))) for body in bodies]
    assert [answer["candidates"][0]["label"] for _, answer in found] == list(model.classes)

    status, text = post(service, str(files[0]).encode())  # A body is never taken for a path.
    assert (status, json.loads(text)["reason"]) == (422, "unreadable")
    refused = [post(service, length=length)[0] for length in (10_000_001, None, -1, "many")]
    assert refused == [413, 411, 411, 411]
