"""Corpora of narrow-band and mixed audio, on four real speakers."""

from pathlib import Path

import pytest
import soundfile

import polyfuse
from polyfuse.audio import Recording
from tests.audio.sounds import RATE, at_8k, by_telephone, upsampled
from tests.helpers import cli, cli_json

PAIRS = ["gmm(components=8):mel-cepstrum(window=25)"]
FORMS = {
    "wide": lambda sound: (sound, RATE),
    "8k": lambda sound: (at_8k(sound), 8000),
    "telephone": lambda sound: (by_telephone(sound), 8000),
    "upsampled": lambda sound: (upsampled(by_telephone(sound)), RATE),
}


@pytest.fixture
def lay_out(speech):
    def write(split, *forms, folder=None):
        """Give the speakers these forms in turn."""
        for at, speaker in enumerate(sorted((speech / split).iterdir())[:4]):
            (own := Path(folder or split, speaker.name)).mkdir(parents=True)
            for path in sorted(speaker.rglob("*.flac"))[:4]:
                soundfile.write(
                    own / path.name, *FORMS[forms[at % len(forms)]](soundfile.read(path)[0])
                )

    return write


def accuracy(name, folder, **options):
    found = polyfuse.identify(name, folder, closed_set=True, jobs=1, **options)
    return sum(f.candidates[0].label == Path(f.sample).parent.name for f in found) / len(found)


def test_speakers_of_mixed_bandwidth_are_known_when_they_swap(lay_out):
    lay_out("train", "wide", "upsampled")
    lay_out("tune", "telephone", "wide")
    said = cli("train", "train", "--name", "m", "--pair", *PAIRS, "--jobs", 1).stderr
    assert "Listening to 300-3400 Hz only" in said
    assert accuracy("m", "tune") >= 0.75
    assert cli_json("evaluate", "m", "tune", "--jobs", 1)[-1]["accuracy"] == 100 * accuracy(
        "m", "tune"
    )


@pytest.mark.parametrize(
    ("train", "tune", "band"),
    [("8k", "8k", "0-3800"), ("telephone", "upsampled", "200-3700"), ("wide", "8k", "0-3800")],
)
def test_the_band_is_what_training_and_tuning_data_share(lay_out, train, tune, band, monkeypatch):
    lay_out("train", train)
    lay_out("tune", tune)
    first = polyfuse.train("train", tune="tune", name="m", pairs=PAIRS, jobs=1)
    assert first.results[-1].accuracy > 70
    monkeypatch.delattr(Recording, "pieces")  # A second run must decode nothing.
    polyfuse.train("train", tune="tune", name="m", pairs=PAIRS, jobs=1)
    query = "select distinct json_extract(settings, '$.recipe.band') from run"
    assert [tuple(row) for row in polyfuse.query(query).rows] == [(band,)]


def test_an_encoder_hears_the_band_alone(lay_out, shared, forms):
    for speaker in ("5694", "116"):
        [path, *_] = sorted((shared / "data/speech/train" / speaker).rglob("*.flac"))
        Path("train", speaker).mkdir(parents=True)
        soundfile.write(f"train/{speaker}/a.wav", soundfile.read(path)[0][:64_000], RATE)
    encoder = shared / "models" / "campplus.onnx"
    polyfuse.train("train", name="m", recipe="neural", encoder=encoder, band="telephone", jobs=1)
    paths = [forms / "same-speaker" / "plain.wav", forms / "narrow-band"]
    wide, narrow = polyfuse.identify("m", paths, explain=True, jobs=1)
    assert narrow.members[0].best == "5694"
    assert narrow.members[0].score == pytest.approx(wide.members[0].score, abs=0.05)


@pytest.mark.parametrize("band", ["3400-300", "300-400", "0-99999", "wide"])
def test_a_band_that_makes_no_sense_is_a_wrong_call(voices, band):
    with pytest.raises(polyfuse.UsageError, match="LOW-HIGH"):
        polyfuse.train(voices / "train", name="m", band=band)
