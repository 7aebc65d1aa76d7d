"""The 1997 paper's four features, with librosa."""

import librosa
import numpy as np

RATE, WINDOW = 16_000, 1024


def four_features(samples):
    """Return each feature's voiced frames x coefficients."""
    level = librosa.feature.rms(y=samples, frame_length=WINDOW, hop_length=WINDOW, center=False)[0]
    voiced = librosa.amplitude_to_db(level, ref=np.max) > -25
    emphasised = librosa.effects.preemphasis(samples)
    frames = librosa.util.frame(emphasised, frame_length=WINDOW, hop_length=WINDOW, axis=0)
    frames = frames[voiced] * np.hamming(WINDOW).astype(np.float32)
    predictor = -librosa.lpc(frames, order=24)[:, 1:]
    spectra = librosa.stft(
        emphasised, n_fft=WINDOW, hop_length=WINDOW, window="hamming", center=False
    )
    magnitude = np.abs(spectra[:, voiced])
    bands = librosa.feature.melspectrogram(S=magnitude**2, sr=RATE)
    return {
        "lpc": predictor,
        "lpc-cepstrum": lpc_cepstrum(predictor),
        "cepstrum": np.fft.irfft(np.log(magnitude + 1e-10), axis=0)[1:21].T,
        "mel-cepstrum": librosa.feature.mfcc(S=librosa.power_to_db(bands), n_mfcc=21)[1:].T,
    }


def lpc_cepstrum(predictor):
    cepstrum = predictor.copy()
    for n in range(1, predictor.shape[1]):
        earlier = cepstrum[:, :n] * np.arange(1, n + 1) / (n + 1)
        cepstrum[:, n] += (earlier * predictor[:, n - 1 :: -1]).sum(axis=1)
    return cepstrum
