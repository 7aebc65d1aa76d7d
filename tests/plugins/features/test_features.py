import librosa
import numpy as np
import pytest
import scipy.fft
import scipy.linalg
import scipy.signal
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from polyfuse import UsageError
from polyfuse.audio import Waveform
from tests.helpers import build

FEATURES = ["lpc", "lpc-cepstrum", "cepstrum", "mel-cepstrum"]


@pytest.fixture(scope="module")
def sound(forms):
    return soundfile.read(forms / "same-speaker" / "plain.wav")[0]


def reference_frames(sound, window=1024, hop=1024):
    sound = sound - sound.mean()
    energy = (librosa.util.frame(sound, frame_length=window, hop_length=hop) ** 2).sum(axis=0)
    emphasised = scipy.signal.lfilter([1, -0.97], 1, sound)
    frames = librosa.util.frame(emphasised, frame_length=window, hop_length=hop).T
    voiced = 10 * np.log10(energy / energy.max()) > -25
    return frames[voiced] * scipy.signal.windows.hamming(window)


def reference_predictor(frame):
    lags = librosa.autocorrelate(frame, max_size=25)
    return scipy.linalg.solve_toeplitz(lags[:-1], lags[1:])


def extract(feature, sound, rate=16_000):
    return build("extractor", feature).extract(Waveform(sound, rate)).values


def test_lpc_solves_the_normal_equations(sound):
    expected = [reference_predictor(frame) for frame in reference_frames(sound)]
    np.testing.assert_allclose(extract("lpc", sound), expected, atol=2e-3)


def test_lpc_cepstrum_is_the_cepstrum_of_the_all_pole_spectrum(sound):
    filters = [np.append(1, -reference_predictor(frame)) for frame in reference_frames(sound)]
    expected = 2 * scipy.fft.irfft(-np.log(np.abs(scipy.fft.rfft(filters, 2**15))))[:, 1:25]
    np.testing.assert_allclose(extract("lpc-cepstrum", sound), expected, atol=1e-3)


def test_cepstrum_matches_scipy(sound):
    expected = scipy.fft.irfft(np.log(np.abs(scipy.fft.rfft(reference_frames(sound)))))[:, 1:21]
    np.testing.assert_allclose(extract("cepstrum", sound), expected, atol=1e-3)


@pytest.mark.parametrize("scale", ["htk", "slaney"])
@pytest.mark.parametrize(("window", "hop", "size"), [(64, 64, 1024), (20, 10, 512)])
def test_mel_cepstrum_matches_librosa(sound, scale, window, hop, size):
    power = np.abs(scipy.fft.rfft(reference_frames(sound, window * 16, hop * 16), size)) ** 2
    bands = librosa.feature.melspectrogram(
        S=power.T, sr=16_000, n_fft=size, n_mels=40, htk=scale == "htk", norm=None
    )
    expected = librosa.feature.mfcc(S=np.log(bands), n_mfcc=21)[1:].T
    found = extract(f"mel-cepstrum(window={window},hop={hop},scale={scale})", sound)
    np.testing.assert_allclose(found, expected, atol=2e-3)


def test_deltas_match_librosa_and_the_mean_is_removed(sound):
    found = extract("mel-cepstrum(deltas=true,remove-mean=true,loudness-range=120)", sound)
    expected = librosa.feature.delta(found[:, :20], width=5, axis=0, mode="nearest")
    np.testing.assert_allclose(found[:, 20:], expected, atol=1e-4)
    np.testing.assert_allclose(found[:, :20].mean(axis=0), 0, atol=1e-4)


def test_deltas_do_not_bridge_a_pause(sound):
    first, second, pause = sound[16_384:24_576], sound[32_768:40_960], np.zeros(4096)
    feature = "cepstrum(deltas=true,loudness-range=40)"
    together = extract(feature, np.concatenate([first, pause, second]))
    np.testing.assert_allclose(together[:8], extract(feature, first), atol=2e-3)


@pytest.mark.parametrize("feature", FEATURES)
@pytest.mark.parametrize("gain", [1e-20, 0.01, 1e20])
def test_gain_does_not_matter(sound, feature, gain):
    np.testing.assert_allclose(extract(feature, sound * gain), extract(feature, sound), atol=5e-3)


def test_features_share_one_analysis(sound):
    waveform = Waveform(sound, 16_000)
    analyses = {id(waveform.analysis(build("extractor", name).framing)) for name in FEATURES}
    assert len(analyses) == 1


AWKWARD = [
    np.zeros(0),
    np.zeros(5000),
    np.ones(5000),
    np.eye(1, 5000, 2000)[0],
    np.sin(np.arange(9000) * np.pi / 8),
    np.resize([3e38, -3e38], 5000),
    np.resize([1e-44, 0, 0], 5000),
]
PATTERNS = arrays(
    np.float32,
    st.integers(1, 50),
    elements=st.floats(width=32, allow_nan=False, allow_infinity=False),
)


@pytest.mark.parametrize("feature", FEATURES)
@pytest.mark.parametrize("samples", AWKWARD)
def test_finite_on_awkward_input(feature, samples):
    assert np.isfinite(extract(f"{feature}(deltas=true,remove-mean=true)", samples)).all()


@given(PATTERNS, st.integers(0, 6000), st.sampled_from(FEATURES), st.sampled_from([8000, 16_000]))
def test_finite_on_any_input(pattern, length, feature, rate):
    assert np.isfinite(extract(feature, np.resize(pattern, length), rate)).all()


@pytest.mark.parametrize(
    "text",
    ["lpc(order=128,window=5)", "mel-cepstrum(order=40)", "mel-cepstrum(bands=256,window=9)"],
)
def test_settings_that_clash_are_refused(text):
    with pytest.raises(UsageError):
        build("extractor", text)
