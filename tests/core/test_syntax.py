from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyfuse import UsageError
from polyfuse.core.parts import find_pair
from polyfuse.core.syntax import Choice, parse_choice
from tests.helpers import REGISTRY


def test_a_pair_is_named_by_the_settings_that_differ():
    pair = find_pair(REGISTRY, " gmm(steps=10, floor=.5) : cepstrum(deltas=True,remove_mean=true)")
    assert pair.name == "gmm(floor=0.5):cepstrum(remove-mean=true,deltas=true)"
    assert pair.classifier.settings == {"components": 32, "steps": 10, "floor": 0.5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gmm", "CLASSIFIER:FEATURE"),
        ("gmm(components=4:lpc", "Cannot read the pair"),
        ("gmm(4):lpc", "SETTING=VALUE"),
        ("gmn:lpc", "Did you mean 'gmm'"),
        ("gmm:zzz", "Choose from: cepstrum"),
        ("gmm(component=4):lpc", "Did you mean 'components'"),
        ("gmm(components=0):lpc", "a whole number from 1 to 4096"),
        ("gmm(components=true):lpc", "a whole number"),
        ("gmm(floor=NaN):lpc", "a number from"),
        ("gmm(steps=1,steps=2):lpc", "twice"),
        ("vq(covariance=mine):lpc", "own or pooled"),
    ],
)
def test_a_bad_pair_names_cause_and_remedy(text, message):
    with pytest.raises(UsageError, match=message):
        find_pair(REGISTRY, text)


VALUES = st.none() | st.booleans() | st.integers() | st.text() | st.floats(-1e9, 1e9)


@given(st.dictionaries(st.from_regex(r"[a-z_]+", fullmatch=True), VALUES | st.lists(st.integers())))
def test_settings_read_back_as_written(values):
    assert parse_choice(str(Choice("name", values))) == Choice("name", values)


PIECES = ["gmm", "lpc", "mlp", "hidden", "order", "1", "1e999", "none", *'():,=[]" -.']


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES)).map("".join) | st.text())
def test_any_text_is_a_pair_or_a_usage_error(text):
    with suppress(UsageError):
        assert ":" in find_pair(REGISTRY, text).name
