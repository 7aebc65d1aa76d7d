"""Third-party packages, through the command line."""

import shutil

import pytest

from tests.helpers import cli, cli_json, install_plugin

PLUGIN = """
    import numpy as np
    from polyfuse.core import Classifier, Combiner, Extractor, Spec, hookimpl

    class Bands(Extractor):
        def extract(self, source):
            frames = source.samples[: len(source.samples) // 400 * 400].reshape(-1, 400)
            return np.log(np.abs(np.fft.rfft(frames))[:, :200].reshape(-1, 20, 10).sum(2) + 0.1)

    class Nearest(Classifier):
        def __init__(self, power: int = 2):
            self.power = power

        def fit(self, data):
            self.means_ = np.stack([values.mean(axis=0) for values in data.by_class()])
            return self

        def score(self, frames):
            return -(np.abs(frames.means()[:, None] - self.means_) ** self.power).sum(axis=2)

    class Boldest(Combiner):
        def support(self, opinions):
            return opinions.probabilities.max(axis=0)

    @hookimpl
    def polyfuse_extractors():
        return [Spec("bands", "", "extra:Bands")]

    @hookimpl
    def polyfuse_classifiers():
        return [Spec("nearest", "", "extra:Nearest")]

    @hookimpl
    def polyfuse_combiners():
        return [Spec("boldest", "", "extra:Boldest")]
"""


def train(voices, site, status=0):
    return cli(
        *("train", voices / "train", "--tune", voices / "tune", "--name", "m", "--jobs", 1),
        *("--recipe", "chen1997", "--pair", "gmm:cepstrum", "--pair", "nearest(power=1):bands"),
        *("--combiner", "boldest"),
        plugins=site,
        status=status,
    )


def test_a_package_works_beside_the_built_ins_until_it_is_removed(voices, tmp_path):
    site = install_plugin(tmp_path / "site", "extra", PLUGIN)
    train(voices, site)
    found = cli_json("identify", "m", voices / "test" / "voice-2", plugins=site)
    assert {each["candidates"][0]["label"] for each in found} == {"voice-2"}

    shutil.rmtree(site)
    assert "package extra" in cli("identify", "m", voices / "test", status=1).stderr
    assert "nearest(power=1):bands" in {row["system"] for row in cli_json("results")}


def test_an_edited_plugin_is_not_served_stale(voices, tmp_path):
    train(voices, install_plugin(tmp_path / "site", "extra", PLUGIN))
    train(voices, install_plugin(tmp_path / "site", "extra", PLUGIN.replace("-(np.abs", "(np.abs")))
    before, after = cli_json("query", "select accuracy from results where system like 'nearest%'")
    assert after["accuracy"] < 10 < before["accuracy"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (".sum(axis=2)", ".sum(axis=1)", "'nearest(power=1)' of extra returned scores of shape"),
        (".sum(axis=2)", ".sum(axis=2) * np.nan", "of extra returned NaN or infinite scores"),
        ("return self\n", "self.f_ = len\n", "neither a JSON value nor a numeric array"),
        ("+ 0.1)", "+ 0.1).ravel()", "'bands' of extra returned shape"),
        (".max(axis=0)", ".max(axis=7)", "'boldest' of extra failed: AxisError"),
        ("extra:Boldest", "extra:Missing", "'boldest' of extra failed to load"),
    ],
)
def test_a_part_that_breaks_its_contract_is_named(voices, tmp_path, old, new, message):
    site = install_plugin(tmp_path / "site", "extra", PLUGIN.replace(old, new))
    assert message in train(voices, site, status=1).stderr


def test_broken_and_clashing_packages_spoil_only_what_needs_them(store, voices, tmp_path):
    site = install_plugin(tmp_path / "site", "broken", "raise RuntimeError('no GPU')")
    install_plugin(site, "extra", PLUGIN.replace('Spec("boldest"', 'Spec("vote"'))
    errors = {(p["name"], p["package"]): p["error"] for p in cli_json("plugins", plugins=site)}
    assert errors["broken", "broken"] == "RuntimeError: no GPU"
    assert "claimed by extra and polyfuse" in errors["vote", "extra"]
    assert errors["gmm", "polyfuse"] is None
    assert cli_json("identify", "m", voices / "test" / "voice-1" / "1.wav", plugins=site)
