"""A real Dask scheduler and workers, each a process on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import Client

import polyfuse
from tests.helpers import COMMAND, cli, install_plugin, wait_until
from tests.plugins.features import graphs

DASK = Path(sys.executable).with_name("dask")
PAIRS = ["gmm(components=4):mel-cepstrum", "distance:lpc", "mlp(epochs=2):cepstrum"]

# Notes where it is fitted, and waits there for as long as the file `hold` exists.
WITNESS = """
import os, time
from pathlib import Path
from polyfuse.core import Spec, hookimpl
from polyfuse.plugins.classifiers.distance import Distance

class Witness(Distance):
    def fit(self, data):
        if self.covariance == "pooled":
            raise RuntimeError("no pickle holds this", open(__file__))
        folder = Path(__file__).parent
        (folder / f"fitted-{os.getpid()}").touch()
        while (folder / "hold").exists():
            time.sleep(0.02)
        return super().fit(data)

@hookimpl
def polyfuse_classifiers():
    return [Spec("witness", "Says where it runs", "witness:Witness")]
"""


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.site = install_plugin(folder / "site", "witness", WITNESS)
        file = folder / "scheduler.json"
        self._start("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def workers(self):
        """Return the ids of two workers' processes, starting any that are missing."""
        for _ in range(2 - len(self.client.nthreads())):
            self._start("worker", self.address, "--nthreads", "1", "--no-nanny")
        self.client.wait_for_workers(2, timeout=60)
        return set(self.client.run(os.getpid).values())

    def witnesses(self):
        return {int(file.name.partition("-")[2]) for file in self.site.glob("fitted-*")}

    def _start(self, *words):
        words += "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        env = {**os.environ, "PYTHONPATH": str(self.site), "OMP_NUM_THREADS": "1"}
        self.processes.append(
            subprocess.Popen([DASK, *words], cwd=self.folder, env=env, stderr=subprocess.DEVNULL)
        )


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.client.close()
    for process in cluster.processes:
        process.kill()
        process.wait()


@pytest.fixture
def cluster(running):
    running.workers()
    return running


def training(voices, *pairs):
    pairs = [word for pair in pairs for word in ("--pair", pair)]
    return ["train", voices / "train", "--tune", voices / "tune", "--name", "m", *pairs]


def test_searching_comparing_and_evaluating_give_the_local_results(cluster, own_voices):
    def results(**where):
        data = {"tune": "voices/tune", "pairs": PAIRS, "combiners": ["mean", "logistic"], **where}
        found = polyfuse.search("voices/train", name="m", **data)
        return (
            {(each.correspondency, each.combiner, each.loss, each.chosen) for each in found.tried},
            found.model.results,
            polyfuse.evaluate("m", "voices/test", **where),
            polyfuse.compare("voices/train", test="voices/test", **data),
        )

    assert results(scheduler=cluster.address, store="a.db") == results(jobs=1, store="b.db")
    assert not list(cluster.folder.rglob("*.db*"))


def test_killing_a_worker_in_the_middle_of_a_fit_loses_nothing(cluster, voices):
    command = [*training(voices, "witness:lpc", "witness:cepstrum"), "--format", "json"]
    workers, hold = cluster.workers(), cluster.site / "hold"
    hold.touch()
    run = subprocess.Popen(
        [COMMAND, *command, "--scheduler", cluster.address],
        env={**os.environ, "PYTHONPATH": str(cluster.site)},
        stdout=subprocess.PIPE,
        text=True,
    )
    try:
        wait_until(cluster.witnesses)
        os.kill(victim := min(cluster.witnesses()), 9)
    finally:
        hold.unlink()
    output = run.communicate(timeout=60)[0]
    assert victim in workers
    assert cluster.witnesses() == workers
    assert output == cli(*command, "--store", "local.db", plugins=cluster.site).stdout


def test_a_worker_that_lacks_a_plugin_or_has_another_version_says_so(cluster, voices, tmp_path):
    where = "--scheduler", cluster.address
    site = install_plugin(tmp_path / "a", "unshared", WITNESS.replace("witness", "unshared"))
    said = cli(*training(voices, "unshared:lpc"), *where, plugins=site, status=1).stderr
    assert "On the worker tcp://127.0.0.1" in said
    assert "The plugin package unshared cannot be imported" in said

    site = install_plugin(tmp_path / "b", "witness", WITNESS + "NEWER = True")
    said = cli(*training(voices, "witness:lpc"), *where, plugins=site, status=1).stderr
    assert "witness differs from the coordinator's" in said


def test_a_plugin_that_fails_on_a_worker_is_named(cluster, voices):
    command = *training(voices, "witness(covariance=pooled):lpc"), "--scheduler", cluster.address
    [said] = cli(*command, plugins=cluster.site, status=1).stderr.splitlines()
    assert "of witness failed: RuntimeError" in said


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_worker_that_lacks_the_data_or_has_other_data_says_so(cluster, own_voices):
    data = Path("/proc/self/cwd/voices/train")  # Another folder for each process.
    options = {"name": "m", "pairs": PAIRS, "scheduler": cluster.address}
    with pytest.raises(polyfuse.DataError, match=r"On the worker .* Cannot read .*1\.wav: No such"):
        polyfuse.train(data, **options)

    theirs = Path(shutil.copytree(own_voices, cluster.folder / "voices"))
    shutil.copy(theirs / "test/voice-1/1.wav", theirs / "train/voice-1/1.wav")
    with pytest.raises(polyfuse.DataError, match=r"1\.wav differs from the coordinator's"):
        polyfuse.train(data, **options)
    assert not Path("polyfuse.db").exists()


def test_a_worker_whose_runtime_computes_other_embeddings_says_so(cluster, voices):
    def install_fault(source):
        exec(source, names := {})
        names["break_pooling"](pytest.MonkeyPatch())  # No other test here runs an encoder.

    cluster.client.run(install_fault, Path(graphs.__file__).read_text())
    given = {"recipe": "neural", "encoder": graphs.write("a.onnx"), "scheduler": cluster.address}
    with pytest.raises(polyfuse.UsageError, match=r"On the worker .* computes other embeddings"):
        polyfuse.train(voices / "train", name="m", **given)


def test_a_scheduler_that_is_not_there_is_named(voices, monkeypatch):
    monkeypatch.setattr("polyfuse.parallel.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(polyfuse.PolyfuseError, match=f"Cannot reach .* at {address}"):
            polyfuse.train(voices / "train", name="m", scheduler=address)


def test_losing_the_scheduler_is_reported_and_the_command_resumes(cluster, voices):
    """This comes last, as it ends the cluster."""
    command = training(voices, "distance:lpc", "witness:mel-cepstrum")
    for file in cluster.site.glob("fitted-*"):
        file.unlink()
    (hold := cluster.site / "hold").touch()
    run = subprocess.Popen(
        [COMMAND, *command, "--scheduler", cluster.address],
        env={**os.environ, "PYTHONPATH": str(cluster.site)},
        stderr=subprocess.PIPE,
        text=True,
    )
    wait_until(cluster.witnesses)
    cluster.client.close()
    cluster.processes[0].kill()
    hold.unlink()
    [said] = run.communicate(timeout=60)[1].splitlines()
    assert said.startswith("Error: Lost the scheduler")
    cli(*command, plugins=cluster.site)
