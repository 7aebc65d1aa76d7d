import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

import polyfuse
from polyfuse.workflows.demo import write_voices
from tests.inputs import install_readers

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Run each test where the default store is its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("POLYFUSE_STORE", raising=False)


@pytest.fixture(scope="session")
def shared():
    default = Path(__file__).parents[2] / "shared"
    folder = Path(os.environ.get("POLYFUSE_TEST_DATA", default)).absolute()
    if not (folder / "data").is_dir():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"No real data in {folder}: set POLYFUSE_TEST_DATA (see docs/development.md)")
    return folder


@pytest.fixture(scope="session")
def speech(shared):
    return shared / "data" / "speech"


@pytest.fixture(scope="session")
def forms(shared):
    return shared / "data" / "audio-forms"


@pytest.fixture(scope="session")
def voices(tmp_path_factory):
    """Four synthetic voices in train/, tune/ and test/."""
    root = tmp_path_factory.mktemp("voices")
    write_voices(root, voices=4)
    return root


@pytest.fixture
def own_voices(voices, tmp_path):
    """A copy of `voices` that a test may change."""
    return Path(shutil.copytree(voices, tmp_path / "voices"))


@pytest.fixture(scope="session")
def trained_store(voices, tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "polyfuse.db"
    polyfuse.train(
        voices / "train", tune=voices / "tune", name="m", recipe="chen1997", store=path, jobs=1
    )
    return path


@pytest.fixture
def store(trained_store, tmp_path):
    """The default store, holding a model `m` of `voices`."""
    return Path(shutil.copy(trained_store, tmp_path / "polyfuse.db"))


@pytest.fixture(scope="session")
def team_store(voices, tmp_path_factory):
    path = tmp_path_factory.mktemp("team") / "polyfuse.db"
    pairs = [f"gmm-ubm(components=16):{name}-cepstrum(window=25)" for name in ("mel", "lpc")]
    polyfuse.train(
        voices / "train", tune=voices / "tune", name="team", pairs=pairs, store=path, jobs=1
    )
    return path


@pytest.fixture
def team(team_store, tmp_path):
    """The default store, holding a model `team` of `voices` that can enrol and forget."""
    return Path(shutil.copy(team_store, tmp_path / "polyfuse.db"))


@pytest.fixture(scope="session")
def readers_site(tmp_path_factory):
    return install_readers(tmp_path_factory.mktemp("site"))


@pytest.fixture
def readers(readers_site, monkeypatch):
    """Install, in this process, the extractors `byte-shares` and `file-spectrum`."""
    monkeypatch.syspath_prepend(readers_site)
