import polyfuse

PAIR = "gmm-ubm(components=32):mel-cepstrum(window=25,hop=20,deltas=true)"


def test_background_data_does_not_let_more_strangers_in(speech):
    polyfuse.train(speech / "manifest.csv", name="m", pairs=[PAIR], jobs=1)
    strangers = polyfuse.evaluate("m", speech / "manifest.csv", unit="clip", jobs=1)[-1]
    assert strangers.false_accept < 10
