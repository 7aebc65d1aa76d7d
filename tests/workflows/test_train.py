import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import polyfuse
from polyfuse import DataError
from polyfuse.core import Frames
from polyfuse.scoring.decision import Decision
from polyfuse.storage.database import Store
from polyfuse.storage.models import stored_model
from polyfuse.training import saving as workflow

QUICK = {"name": "m", "recipe": "chen1997", "pairs": ["gmm:cepstrum", "vq:lpc"], "jobs": 1}


def cached():
    """The cache's rows with a mark of when each was written."""
    return set(polyfuse.query("select id, kind, key from cache").rows)


def figures(results):
    return [replace(result, run=0, result=0, model=None, dataset="") for result in results]


def test_a_stored_model_scores_as_it_did_before_saving(voices, monkeypatch):
    saved, save = [], workflow.save_model
    monkeypatch.setattr(workflow, "save_model", lambda *a: saved.append(a[2]) or save(*a))
    polyfuse.train(voices / "train", tune=voices / "tune", name="m", recipe="chen1997", jobs=1)
    before, after = saved[0], stored_model(Store(), "m").model
    rng = np.random.default_rng(0)
    frames = {
        f.name: Frames.stack(list(rng.normal(size=(5, 30, f.settings["order"]))))
        for f in after.features
    }
    one, other = (Decision(model, model.score(frames)).opinions for model in (before, after))
    np.testing.assert_array_equal(one.scores, other.scores)
    np.testing.assert_array_equal(one.labels, other.labels)
    np.testing.assert_array_equal(before.fusion.support(one), after.fusion.support(other))
    np.testing.assert_array_equal(
        *(Decision(model, model.score(frames)).llrs for model in (before, after))
    )
    assert (before.threshold, before.stranger_threshold()) == (
        after.threshold,
        after.stranger_threshold(),
    )


def test_the_seed_decides_the_result_and_jobs_do_not(voices):
    def run(seed, jobs):
        store = f"{seed}-{jobs}.db"
        data = {"tune": voices / "tune", "test": voices / "test", "recipe": "chen1997"}
        options = {"pairs": ["mlp:lpc", "gmm:cepstrum", "vq:lpc"], "seed": seed, "jobs": jobs}
        polyfuse.compare(voices / "train", store=store, **data, **options)
        return polyfuse.query("select system, label, support from decisions", store=store).rows

    assert run(1, jobs=1) == run(1, jobs=2) != run(2, jobs=1)


def test_another_combiner_retrains_and_decodes_nothing(voices, monkeypatch):
    polyfuse.train(voices / "train", tune=voices / "tune", **QUICK)
    before = cached()
    monkeypatch.delattr("polyfuse.audio.decoding.Recording.pieces")
    again = polyfuse.train(voices / "train", tune=voices / "tune", combiner="vote", **QUICK)
    assert (again.version, again.results[-1].system) == (2, "vote")
    assert cached() == before
    with pytest.raises(AttributeError, match="pieces"):
        polyfuse.train(voices / "train", tune=voices / "tune", fresh=True, **QUICK)


def test_stored_work_follows_content_and_not_paths(voices, own_voices):
    first = polyfuse.train(voices / "train", tune=voices / "tune", **QUICK)
    before = cached()
    moved = polyfuse.train(own_voices / "train", tune=own_voices / "tune", **QUICK)
    assert (cached(), figures(moved.results)) == (before, figures(first.results))

    edited = own_voices / "train" / "voice-1" / "1.wav"
    soundfile.write(edited, soundfile.read(edited)[0][::-1], 16_000)
    polyfuse.train(own_voices / "train", tune=own_voices / "tune", **QUICK)
    assert {"member", "opinions"} <= {kind for _, kind, _ in cached() - before}


def by_session(root):
    for folder in list(root.glob("t[ru]*/*")):
        shutil.move(folder, root / "data" / folder.name / folder.parent.name)


def by_recording(root):
    shutil.move(root / "train", root / "data")


def by_time(root):
    for folder in (root / "train").iterdir():
        (root / "data" / folder.name).mkdir(parents=True)
        sound = np.concatenate([soundfile.read(file)[0] for file in sorted(folder.iterdir())])
        soundfile.write(root / "data" / folder.name / "all.flac", sound, 16_000)


@pytest.mark.parametrize(
    ("arrange", "way"),
    [(by_session, "by session"), (by_recording, "by recording"), (by_time, "by stretches of time")],
)
@pytest.mark.parametrize("recipe", ["chen1997", "default"])
def test_without_tuning_data_it_takes_folds_and_says_how(own_voices, arrange, way, recipe):
    arrange(own_voices)
    trained = polyfuse.train(
        own_voices / "data", name="m", recipe=recipe, pairs=["gmm:mel-cepstrum"], jobs=1
    )
    assert way in trained.tuning
    assert polyfuse.evaluate("m", own_voices / "test", unit="recording", jobs=1)[-1].accuracy >= 90


def test_features_of_different_frame_rates_share_segments(voices):
    pairs = ["gmm:mel-cepstrum(window=20,hop=10,deltas=true)", "vq:lpc(rate=8000,order=12)"]
    trained = polyfuse.train(voices / "train", tune=voices / "tune", **{**QUICK, "pairs": pairs})
    assert len({result.samples for result in trained.results}) == 1
    assert min(result.accuracy for result in trained.results) > 70


def test_a_goal_sets_the_threshold_or_says_that_it_cannot(voices, caplog):
    weak = {**QUICK, "pairs": ["distance:lpc"], "tune": voices / "tune"}
    assert polyfuse.train(voices / "train", max_reject=10, **weak).results[-1].rejection <= 10
    assert "cannot be reached" not in caplog.text
    polyfuse.train(voices / "train", max_reject=0, combiner="vote", **{**weak, "pairs": None})
    assert "cannot be reached" in caplog.text


def keep_one_speaker(root):
    for folder in root.glob("*/voice-[234]"):
        shutil.rmtree(folder)


def shorten(root, split="train", samples=12_000):
    first, *others = sorted((root / split / "voice-2").iterdir())
    soundfile.write(first, soundfile.read(first)[0][:samples], 16_000)
    for file in others:
        file.unlink()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda root: shutil.rmtree(root / "train"), "no file or folder"),
        (keep_one_speaker, "only one speaker, voice-1"),
        (shorten, "Too little speech.* voice-2"),
        (lambda root: shutil.rmtree(root / "tune/voice-3"), "no samples of voice-3"),
        (lambda root: shutil.rmtree(root / "train/voice-3"), "not in the training data: voice-3"),
        (lambda root: (root / "train/voice-1/x.wav").write_text("x"), r"x\.wav as audio"),
        (
            lambda root: shutil.copy(root / "train/voice-1/1.wav", root / "tune/voice-1/new.wav"),
            r"new\.wav is also in the training data",
        ),
        (
            lambda root: shutil.copy(root / "train/voice-1/1.wav", root / "train/voice-2/new.wav"),
            "are the same recording",
        ),
    ],
)
def test_bad_data_is_named_and_no_store_is_made(own_voices, spoil, message):
    spoil(own_voices)
    with pytest.raises(DataError, match=message):
        polyfuse.train(own_voices / "train", tune=own_voices / "tune", **QUICK)
    assert not Store().path.exists()


def test_a_speaker_who_is_silent_in_the_tuning_data_stores_no_model(own_voices):
    shorten(own_voices, "tune", samples=100)
    with pytest.raises(DataError, match="no speech of voice-2"):
        polyfuse.train(own_voices / "train", tune=own_voices / "tune", **QUICK)
    assert not Store().path.exists()
