import shutil

import kaldi_native_fbank
import numpy as np
import pytest
import soundfile

import polyfuse
from polyfuse import DataError
from polyfuse.audio import Waveform
from tests.helpers import build, cli, cli_json


@pytest.fixture(scope="module")
def encoder(shared):
    return shared / "models" / "campplus.onnx"


@pytest.mark.parametrize(("name", "window"), [("auto", "povey"), ("hamming", "hamming")])
def test_the_encoder_gets_kaldis_filterbanks(encoder, forms, name, window):
    sound = soundfile.read(forms / "same-speaker" / "plain.wav")[0][8000:40_000]
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type = 0, window
    options.mel_opts.num_bins = 80
    kaldi = kaldi_native_fbank.OnlineFbank(options)
    kaldi.accept_waveform(16_000, (sound / np.abs(sound).max() / 2).tolist())
    expected = np.array([kaldi.get_frame(at) for at in range(kaldi.num_frames_ready)])
    extractor = build("extractor", f'embedding(encoder="{encoder}",window={name})')
    found = extractor.filterbank(Waveform(sound, 16_000))
    np.testing.assert_allclose(found, expected - expected.mean(axis=0), atol=0.005)


def test_clips_give_the_same_embeddings_together_as_alone(encoder, forms):
    sound = soundfile.read(forms / "same-speaker" / "plain.wav")[0]
    lengths = [16_000] * 5 + [12_000, 16_000]
    clips = [Waveform(sound[4000 * at :][:length], 16_000) for at, length in enumerate(lengths)]
    extractor = build("extractor", f'embedding(encoder="{encoder}")')
    alone = [extractor.extract(clip) for clip in clips]
    np.testing.assert_allclose(extractor.extract_each(clips), alone, atol=1e-4)


def test_a_model_names_speakers_with_its_own_encoder_and_no_other(encoder, speech, tmp_path):
    for speaker in ("5694", "251", "2277"):
        shutil.copytree(speech / "tune" / speaker, tmp_path / "data" / speaker)
    shutil.copy(encoder, "mine.onnx")
    cli("train", "data", "--name", "n", "--recipe", "neural", "--encoder", "mine.onnx")
    known, stranger = (
        next((speech / split).rglob(f"{who}-*.flac"))
        for split, who in (("train", 5694), ("background", 1088))
    )
    found = cli_json("identify", "n", known, stranger)
    assert [(each["label"], each["reason"]) for each in found] == [
        ("5694", None),
        (None, "unknown"),
    ]

    with (tmp_path / "mine.onnx").open("ab") as file:
        file.write(b"\0")
    with pytest.raises(DataError, match="not the encoder that the model was trained with"):
        polyfuse.identify("n", known)
    assert polyfuse.identify("n", known, encoder=encoder)[0].label == "5694"


def test_a_file_that_is_no_encoder_is_named(tmp_path):
    (tmp_path / "notes.onnx").write_text("notes")
    for name, message in (("notes.onnx", "not an ONNX model"), ("gone/a.onnx", "no encoder file")):
        with pytest.raises(DataError, match=message):
            polyfuse.train(".", name="n", recipe="neural", encoder=name)
