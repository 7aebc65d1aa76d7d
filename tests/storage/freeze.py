"""Writes frozen/FORMAT.db, FORMAT.json (its scores), and FORMAT.polyfuse (an exported model).

Run it once for each format, with the polyfuse that writes that format installed:

    python tests/storage/freeze.py

Everything is synthetic. The files in frozen/inputs are written only if they are missing, which
needs the package onnx.
"""

import contextlib
import json
import shutil
import sqlite3
import tempfile
import wave
from pathlib import Path
from unittest import mock

import numpy as np

import polyfuse
from polyfuse.core.registry import Registry
from polyfuse.datasets.synthetic import Voice, write_session
from polyfuse.plugins.features.encoders import Place

FROZEN = Path(__file__).with_name("frozen").absolute()
INPUTS = FROZEN / "inputs"
ENCODER = INPUTS / "encoder.onnx"

SMALL = "order=6,window=25"
AUDIO_MODELS = {
    "team": [f"gmm-ubm(components=4):mel-cepstrum({SMALL})"],
    "frames": [
        f"distance:lpc({SMALL})",
        f"vq(codewords=4):lpc-cepstrum({SMALL})",
        f"mlp(hidden=4,epochs=5):cepstrum({SMALL})",
        f"gmm(components=2):mel-cepstrum({SMALL},deltas=true)",
        f"svm-bagging(machines=2,representatives=8):linear-cepstrum({SMALL})",
        f"svm-boosting(machines=2,representatives=8):linear-cepstrum({SMALL})",
    ],
    "neural": ["cosine:embedding(window=hamming)"],
}
ROW_PAIRS = ["svm:a", "logistic-regression:a", "lda:b", "knn:b", "scores(kind=logit):a"]
NORMALISATIONS = ["none", "cohort", "best-other", "z-norm", "t-norm", "s-norm"]


def scores(name, store):
    """Return all that a model says of the frozen inputs, as figures by name."""
    if name == "fusion":
        files = [INPUTS / "one.scores", INPUTS / "two.scores"]
        fused = polyfuse.fuse(apply=files, name=name, store=store)
        return {f"{at}": llr for at, llr in enumerate(fused.scores[:5])}
    found = polyfuse.identify(
        name,
        INPUTS / ("voice.wav" if name in AUDIO_MODELS else "rows"),
        top=10,
        explain=True,
        encoder=ENCODER if name == "neural" else None,
        store=store,
        jobs=1,
    )
    figures = {}
    for at, each in enumerate(found):
        figures[f"{at} is {each.label or each.reason}"] = 1
        figures |= {f"{at} {c.label} score": c.score for c in each.candidates}
        figures |= {f"{at} {c.label} llr": c.llr for c in each.candidates}
        figures |= {f"{at} member {n} {m.best}": m.score for n, m in enumerate(each.members)}
    return figures


def write_voices(root, seed=0):
    rng = np.random.default_rng(seed)
    for number in range(1, 4):
        voice = Voice.random(rng)
        for split, recordings in {"train": 2, "tune": 2, "test": 1}.items():
            write_session(root / split / f"voice-{number}", voice, recordings, rng)


def write_rows(folder, count, classes, seed):
    rng, names = np.random.default_rng(seed), "pqrstu"[:classes]
    truth = np.arange(count) % classes
    folder.mkdir()
    lines = (f"{seed}-{at},{names[k]}\n" for at, k in enumerate(truth))
    (folder / "labels.csv").write_text("id,label\n" + "".join(lines))
    for view in "ab":
        values = (2 * np.eye(classes)[truth] + rng.normal(size=(count, classes))).round(3)
        lines = (f"{seed}-{at},{','.join(map(str, row))}\n" for at, row in enumerate(values))
        (folder / f"{view}.csv").write_text(f"id,{','.join(names)}\n" + "".join(lines))


def write_trials(folder):
    rng, is_target = np.random.default_rng(0), np.arange(40) % 3 == 0
    columns = {"key": np.where(is_target, "target", "nontarget")}
    columns |= {f"{n}.scores": rng.normal(is_target * 2).round(3) for n in ("one", "two")}
    for name, values in columns.items():
        (folder / name).write_text("".join(f"s{n % 5} t{n} {v}\n" for n, v in enumerate(values)))


def write_encoder(file):
    """A random projection of how much each band varies."""
    import onnx

    weights = np.random.default_rng(0).normal(size=(80, 8)).astype(np.float32)
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 13]>
        encoder (float[1, frames, 80] bands) => (float[1, 8] embedding) {
            sizes = Abs(bands)
            means = ReduceMean <axes = [1], keepdims = 0> (sizes)
            embedding = MatMul(means, weights)
        }
    """)
    centred = weights - weights.mean(axis=0)
    model.graph.initializer.append(onnx.numpy_helper.from_array(centred, "weights"))
    onnx.save(model, file)


def write_inputs():
    INPUTS.mkdir(parents=True)
    write_encoder(ENCODER)
    write_rows(INPUTS / "rows", 2, 6, seed=9)
    write_trials(INPUTS)
    with wave.open("test/voice-2/1.wav") as whole, wave.open(str(INPUTS / "voice.wav"), "w") as cut:
        cut.setparams(whole.getparams())
        cut.writeframes(whole.readframes(28_000))


def train_all():
    shutil.copy(ENCODER, ".")
    for name, pairs in AUDIO_MODELS.items():
        encoder = ENCODER.name if name == "neural" else None
        # The store would otherwise hold this machine's path to the encoder.
        with mock.patch(
            "polyfuse.plugins.features.embedding.locate",
            lambda e, download: Place(e, Path(e), Path),
        ):
            polyfuse.train("train", tune="tune", name=name, pairs=pairs, encoder=encoder, jobs=1)
    polyfuse.evaluate("team", "test", jobs=1)

    write_rows(Path("rows"), 36, 6, seed=0)
    write_rows(Path("more-rows"), 24, 6, seed=1)
    common = {"tune": "more-rows", "jobs": 1}
    polyfuse.train("rows", name="rows", pairs=ROW_PAIRS, combiner="mean", **common)
    for at, combiner in enumerate(sorted(Registry().names("combiner"))):
        options = {"combiner": combiner, "normalisation": NORMALISATIONS[at % 6], **common}
        polyfuse.train("rows", name=combiner, pairs=["lda:a", "lda:b"], **options)

    write_trials(Path())
    polyfuse.fuse(["one.scores", "two.scores"], key="key")


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_voices(Path())
        if not INPUTS.exists():
            write_inputs()
        train_all()
        expected = {model.name: scores(model.name, None) for model in polyfuse.list_models()}
        with contextlib.closing(sqlite3.connect("polyfuse.db", isolation_level=None)) as store:
            [revision] = store.execute("select version_num from alembic_version").fetchone()
            store.executescript("pragma foreign_keys = on; delete from cache")
            store.execute("vacuum into ?", [str(FROZEN / f"{revision}.db")])  # Never replaces one.
        (FROZEN / f"{revision}.json").write_text(json.dumps(expected) + "\n")
        if revision != "0001":  # That format had no exports.
            polyfuse.export_model("team", FROZEN / f"{revision}.polyfuse")


if __name__ == "__main__":
    main()
