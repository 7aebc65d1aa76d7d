import numpy as np
import pytest
import soundfile

from polyfuse import DataError
from polyfuse.audio import Recording, Waveform


def read(path, *bounds):
    return np.concatenate([piece.samples for _, piece in Recording(path).pieces(*bounds)])


@pytest.fixture
def noise():
    return np.random.default_rng(0).uniform(-0.5, 0.5, 8000 * 140).astype(np.float32)


@pytest.mark.parametrize("name", ["plain.wav", "48k-24bit.wav", "44k-stereo.flac", "nist.sph"])
def test_samples_match_libsndfile(forms, name):
    expected = soundfile.read(forms / "same-speaker" / name, always_2d=True)[0].mean(axis=1)
    np.testing.assert_allclose(read(forms / "same-speaker" / name), expected, atol=1e-6)


def test_a_long_recording_comes_in_pieces_with_no_stub(tmp_path, noise):
    soundfile.write(tmp_path / "long.wav", noise, 8000, "FLOAT")
    pieces = list(Recording(tmp_path / "long.wav").pieces())
    assert [(start, piece.seconds) for start, piece in pieces] == [(0, 60), (60, 80)]
    np.testing.assert_array_equal(read(tmp_path / "long.wav"), noise)


def test_stretches_are_exact_in_any_order(tmp_path, noise):
    soundfile.write(tmp_path / "long.wav", noise, 8000, "FLOAT")
    recording = Recording(tmp_path / "long.wav")
    for start, end in [(50, 52.5), (51, 53), (120, 999), (0.25, 1)]:
        [(at, piece)] = recording.pieces(start, end)
        assert at == start
        np.testing.assert_array_equal(piece.samples, noise[int(start * 8000) : int(end * 8000)])
    with pytest.raises(DataError, match="lasts 140 s"):
        list(recording.pieces(141))


def test_resampling_keeps_a_tone_and_drops_what_would_alias():
    def tone(hertz, rate):
        return np.sin(2 * np.pi * hertz * np.arange(rate) / rate)

    found = Waveform(tone(440, 44_100) + tone(12_000, 44_100), 44_100).at_rate(16_000).samples
    np.testing.assert_allclose(found[200:-200], tone(440, 16_000)[200:-200], atol=2e-3)


def test_resampling_does_not_overflow():
    assert np.isfinite(Waveform(np.resize([2e38, 3e38, 0], 99), 8000).at_rate(16_000).samples).all()


def test_channels_that_cancel_are_not_silence(tmp_path, noise):
    soundfile.write(tmp_path / "a.wav", np.column_stack([noise, -noise])[:8000], 8000, "FLOAT")
    np.testing.assert_array_equal(read(tmp_path / "a.wav"), noise[:8000])


@pytest.mark.parametrize("name", ["empty.wav", "failed-download.mp3", "header-cut-short.wav"])
def test_what_is_not_audio_is_named(forms, name):
    with pytest.raises(DataError, match=name):
        read(forms / "unusable" / name)


def test_nan_samples_are_reported(tmp_path, noise):
    soundfile.write(tmp_path / "a.wav", np.append(noise[:8000], np.nan), 8000, "FLOAT")
    with pytest.raises(DataError, match="NaN"):
        read(tmp_path / "a.wav")


def test_a_playlist_opens_no_other_file(tmp_path, noise):
    soundfile.write(tmp_path / "private.wav", noise[:8000], 8000)
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile private.wav\n")
    with pytest.raises(DataError, match=r"list\.wav"):
        read(tmp_path / "list.wav")


def test_tags_that_are_not_utf_8_do_no_harm(tmp_path, noise):
    with soundfile.SoundFile(tmp_path / "a.wav", "w", 8000, 1, "FLOAT") as file:
        file.title = "Andr?"
        file.write(noise[:8000])
    tagged = (tmp_path / "a.wav").read_bytes().replace(b"Andr?", "André".encode("latin-1"))
    (tmp_path / "a.wav").write_bytes(tagged)
    np.testing.assert_array_equal(read(tmp_path / "a.wav"), noise[:8000])
