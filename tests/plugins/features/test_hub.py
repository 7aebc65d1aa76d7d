"""The hub's own client, against a small hub on loopback."""

import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub import constants, file_download

import polyfuse
from polyfuse import DataError
from polyfuse.plugins.features.encoders import locate
from tests.helpers import cli
from tests.plugins.features.graphs import THREE_D, WEIGHTS, graph

FIRST, SECOND = "1" * 40, "2" * 40
NAME = "lab/voices/onnx/a.onnx"
COMMITS = {
    FIRST: {"onnx/a.onnx": graph(weights_in="a.data"), "onnx/a.data": WEIGHTS.tobytes()},
    SECOND: {"onnx/a.onnx": graph(**THREE_D)},
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, headers, body = self.answer()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()

    def answer(self):
        if self.server.refusal:
            status, code = self.server.refusal
            return status, {"X-Error-Code": code}, b""
        if "/tree/" in self.path:
            files = [{"type": "file", "path": f, "size": 1, "oid": "0"} for f in COMMITS[FIRST]]
            return 200, {}, json.dumps(files).encode()
        revision, _, file = self.path.partition("/resolve/")[2].partition("/")
        commit = self.server.main if revision == "main" else revision
        if (body := COMMITS.get(commit, {}).get(file)) is None:
            return 404, {"X-Error-Code": "EntryNotFound"}, b""
        return 200, {"X-Repo-Commit": commit, "ETag": hashlib.sha256(body).hexdigest()}, body

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), Hub)
    server.main, server.refusal, server.asked = FIRST, None, []
    address = f"http://127.0.0.1:{server.server_port}"
    settings = {
        "ENDPOINT": address,
        "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "cache"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(file_download, name, value, raising=False)  # Old clients copy them.
    monkeypatch.setattr(huggingface_hub.list_repo_files.__self__, "endpoint", address)
    no_waiting = SimpleNamespace(**vars(time) | {"sleep": lambda _: None})
    monkeypatch.setattr("huggingface_hub.utils._http.time", no_waiting)  # Between its retries.
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_a_model_finds_its_encoder_and_weights_after_main_moves(hub, voices, monkeypatch):
    def identify(**options):
        return polyfuse.identify("m", voices / "test" / "voice-1" / "1.wav", jobs=1, **options)

    polyfuse.train(voices / "tune", name="m", recipe="neural", encoder="lab/voices", jobs=1)
    before = identify()
    hub.main = SECOND
    huggingface_hub.hf_hub_download("lab/voices", "onnx/a.onnx")  # The cache's main moves too.
    hub.asked.clear()
    assert identify() == before

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(Path("other").absolute()))
    with pytest.raises(DataError, match=f"{NAME}@{FIRST} is not here"):
        identify()
    assert hub.asked == []
    assert identify(encoder=NAME) == before
    assert locate(NAME, download=True).name == f"{NAME}@{SECOND}"
    assert locate(f"{NAME}@{FIRST}", download=True).name == f"{NAME}@{FIRST}"


@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        ((401, "RepoNotFound"), "no such repository, or it is private"),
        ((403, "GatedRepo"), "its owner has terms"),
        ((404, "RevisionNotFound"), "no such revision"),
        ((404, "EntryNotFound"), "no such file"),
        ((403, ""), r"refused access \(HTTP 403\)"),
        ((503, ""), r"\(HTTP 503\). Try again later"),
    ],
)
def test_a_refusal_is_put_in_plain_words(hub, refusal, words):
    hub.refusal = refusal
    with pytest.raises(DataError, match=words):
        locate(NAME, download=True)


def test_trouble_on_this_side_is_put_in_plain_words(hub, monkeypatch):
    Path("cache").touch()
    with pytest.raises(DataError, match=r"cannot be written \(Not a directory\)"):
        locate(NAME, download=True)
    Path("cache").unlink()
    hub.shutdown()
    hub.server_close()
    with pytest.raises(DataError, match=r"transfer failed .*refused.* Check the network"):
        locate(NAME, download=True)
    monkeypatch.setenv("HF_HUB_CACHE", constants.HF_HUB_CACHE)
    monkeypatch.setenv("HF_ENDPOINT", constants.ENDPOINT)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    said = cli("train", ".", "--name", "m", "--recipe", "neural", status=1).stderr
    assert "Unset HF_HUB_OFFLINE" in said
