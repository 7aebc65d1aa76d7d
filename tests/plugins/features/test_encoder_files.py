"""Runtimes, front ends, layouts and external weights, on tiny encoders."""

import hashlib
import logging
import shutil
from pathlib import Path

import numpy as np
import pytest

import polyfuse
from polyfuse import DataError, UsageError
from polyfuse.audio import Waveform
from polyfuse.core.parts import find_part
from polyfuse.core.registry import Registry
from polyfuse.plugins.features import embedding
from polyfuse.storage import model_format
from tests.helpers import build
from tests.plugins.features import graphs
from tests.plugins.features.graphs import THREE_D, WESPEAKER, break_pooling, graph, node, write

# The scale of the samples shows only where energies reach their floor, as in this silence.
CLIP = Waveform(np.r_[np.random.default_rng(0).normal(size=12_000), np.zeros(4000)], 16_000)


@pytest.fixture(autouse=True)
def nothing_loaded(monkeypatch):
    monkeypatch.setattr(embedding, "_networks", {})


@pytest.fixture
def train(voices):
    for voice in ("voice-1", "voice-2"):
        shutil.copytree(voices / "tune" / voice, Path("data", voice))

    def train(file):
        return polyfuse.train("data", name="m", recipe="neural", encoder=file, jobs=1)

    return train


@pytest.fixture
def scores(voices):
    def scores():
        [found] = polyfuse.identify("m", voices / "test" / "voice-1" / "1.wav", jobs=1)
        return [candidate.score for candidate in found.candidates]

    return scores


def part(file, settings=""):
    return find_part(Registry(), "extractor", f"embedding({settings})", file)


def as_released(patch):
    """Store models with only the settings that the first release had."""
    describe = model_format._describe_part

    def without_later_settings(part):
        found = describe(part)
        later = ("assumed", "probe", "scale")
        return found | {"settings": {k: v for k, v in found["settings"].items() if k not in later}}

    patch.setattr(model_format, "_describe_part", without_later_settings)


def test_a_model_refuses_a_runtime_that_pools_otherwise(train, scores, monkeypatch):
    train(write("a.onnx"))
    polyfuse.export_model("m", "m.polyfuse")
    stored = str(polyfuse.query("select * from members").rows)
    assert "probe" not in stored + str(polyfuse.query("select * from runs").rows)
    break_pooling(monkeypatch)
    for use in (scores, lambda: polyfuse.import_model("m.polyfuse", encoder="a.onnx")):
        with pytest.raises(DataError, match="here computes other embeddings"):
            use()


def test_work_from_a_faulty_runtime_is_not_used_again(train, scores, monkeypatch):
    train(file := write("a.onnx"))
    sound = scores()
    Path("polyfuse.db").unlink()
    with monkeypatch.context() as patch:
        break_pooling(patch)
        train(file)
        assert scores() != pytest.approx(sound, abs=1e-5)
    train(file)
    assert scores() == sound


def test_rounding_passes_and_changes_no_name(train, scores, monkeypatch):
    train(file := write("a.onnx"))
    name, before = part(file).name, scores()
    assert name == f"embedding(checksum={hashlib.sha256(graph()).hexdigest()[:16]})"
    embed = embedding.Network.embed
    monkeypatch.setattr(embedding, "_networks", {})
    monkeypatch.setattr(embedding.Network, "embed", lambda *given: embed(*given) * 1.005)
    assert scores() == pytest.approx(before, abs=1e-4)
    assert part(file).name == name
    listed = [row.setting for row in polyfuse.list_settings("embedding")]
    assert listed == ["encoder", "checksum", "window", "scale"]


def test_nothing_is_trained_on_a_runtime_known_to_be_faulty(train, monkeypatch):
    monkeypatch.setattr("onnxruntime.__version__", "1.28.0")
    with pytest.raises(DataError, match=r"onnxruntime>=1\.29"):
        train(write("a.onnx"))


@pytest.mark.parametrize(
    ("options", "settings", "notice"),
    [
        (THREE_D, "window=povey,scale=1", "3d-speaker"),
        (WESPEAKER, "window=hamming,scale=32768", "wespeaker"),
        ({**THREE_D, "metadata": {"framework": "wespeaker"}}, "window=hamming,scale=32768", None),
    ],
)
def test_each_exporter_gets_its_toolkits_front_end(options, settings, notice, caplog):
    plain = write("plain.onnx", names=("x", "y"))
    with caplog.at_level(logging.INFO):
        found = part(write("a.onnx", **options)).new().extract(CLIP)
    assert (f"names of {notice}'s exporter" in caplog.text) if notice else not caplog.text
    for window in ("hamming", "povey"):
        for scale in (1, 32768):
            other = f"window={window},scale={scale}"
            is_same = np.array_equal(found, part(plain, other).new().extract(CLIP))
            assert is_same == (other == settings)


@pytest.mark.parametrize("options", [{"names": ("x", "y")}, {"metadata": {"framework": "nemo"}}])
def test_an_unknown_front_end_is_asked_for(options):
    with pytest.raises(UsageError, match="does not say which filterbanks"):
        part(write("a.onnx", **options))


def test_a_stored_model_keeps_its_front_end(train, scores, monkeypatch):
    """3D-Speaker's export used to be given WeSpeaker's filterbanks."""
    file = write("a.onnx", **THREE_D)
    with monkeypatch.context() as patch:
        patch.setattr(embedding.Embedding, "_missing_metadata", lambda *_: {})
        as_released(patch)
        train(file)
        before = scores()
    assert scores() == before
    polyfuse.export_model("m", "m.polyfuse")
    polyfuse.import_model("m.polyfuse", encoder=file)
    assert scores() == before
    train(file)
    assert scores() != before


def reducing(*axes):
    return [node("ReduceMean", "sizes", "means", axes=list(axes), keepdims=0)]


ANY = [node("Transpose", "weights", "means")]
LENGTHS = graphs.tensor("lengths", graphs.INT64, ["B"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": ("B", 1, "N"), "middle": ANY}, r"raw samples, as \[B, 1, N\]"),
        ({"shape": ("B", "N"), "middle": ANY}, r"raw samples, as \[B, N\]"),
        ({"shape": ("B", 80, "T"), "middle": reducing(2)}, r"bands before frames, as \[B, 80, T\]"),
        ({"shape": ("B", 200, 80)}, r"a fixed length, as \[B, 200, 80\]"),
        ({"shape": (4, "T", 80)}, "a fixed number of clips"),
        ({"shape": ("B", 1, "T", 80), "middle": reducing(1, 2)}, "4 axes"),
        ({"shape": ("B", "D", "T"), "middle": reducing(2)}, "fails on 53 frames of 80 bands"),
        ({"kind": graphs.INT64}, r"tensor\(int64\)"),
        ({"more_inputs": [LENGTHS]}, r"2 inputs \(feats, lengths\)"),
        ({"middle": [node("Identity", "sizes", "means")]}, "an output for each frame"),
    ],
)
def test_other_layouts_are_refused_by_name_before_the_data_is_read(options, message):
    with pytest.raises(DataError, match=message):
        polyfuse.train(".", name="m", recipe="neural", encoder=write("a.onnx", **options))


def test_float16_gives_the_embedding_of_float32():
    half = part(write("half.onnx", kind=graphs.FLOAT16)).new()
    expected = np.abs(half.filterbank(CLIP)).mean(axis=0) @ graphs.WEIGHTS
    np.testing.assert_allclose(half.extract(CLIP), [expected], atol=0.02)


@pytest.mark.parametrize("name", ["a.onnx.data", "weights " * 20])
def test_external_weights_are_read_from_beside_the_file_and_hashed(name):
    file = write("folder/a.onnx", weights_in=name, metadata={"location": "Oslo"})
    with pytest.raises(DataError, match="which is missing"):
        part(file)
    graphs.WEIGHTS.tofile(file.with_name(name))
    (-graphs.WEIGHTS).tofile(name)  # onnxruntime by itself looks in the working folder.
    found = part(file)
    whole = build("extractor", f'embedding(encoder="{write("whole.onnx")}")')
    np.testing.assert_array_equal(found.new().extract(CLIP), whole.extract(CLIP))

    graph_alone = hashlib.sha256(file.read_bytes()).hexdigest()[:16]
    assert part(file, f'checksum="{graph_alone}"').name == found.name
    shutil.copy(name, file.parent)
    with pytest.raises(DataError, match="not the encoder that the model was trained with"):
        find_part(Registry(), "extractor", found.name, file)


def test_weights_outside_the_folder_are_refused(tmp_path):
    graphs.WEIGHTS.tofile("weights")
    for name in ("../weights", str(tmp_path / "weights")):
        with pytest.raises(DataError, match="outside its folder"):
            part(write("folder/a.onnx", weights_in=name))


def test_weights_that_were_not_hashed_are_not_loaded(monkeypatch):
    monkeypatch.setattr("polyfuse.plugins.features.onnx_files._weight_files", lambda *_: [])
    graphs.WEIGHTS.tofile("weights")
    with pytest.raises(DataError, match="not an ONNX model that onnxruntime can load"):
        part(write("a.onnx", weights_in="weights"))
