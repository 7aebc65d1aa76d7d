from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyfuse import UsageError
from polyfuse.core.parts import find_pair, find_part, load_component
from polyfuse.core.settings import declared
from polyfuse.core.syntax import Choice, alternatives, parse_choice, show_value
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


PIECES = ["gmm", "lpc", "mlp", "hidden", "order", "1", "1e999", "none", *'():,=[]" -.|{']
ODD_VALUES = st.sampled_from(
    ["NaN", "-Infinity", "9" * 400, "9" * 5000, '"\\ud800"', "\udc80", "[[1]]", '{"a":' * 2000]
)


@settings(max_examples=5 * settings().max_examples)
@given(st.lists(st.sampled_from(PIECES)).map("".join) | st.text())
def test_any_text_is_a_pair_or_a_usage_error(text):
    with suppress(UsageError):
        for each in alternatives(text):
            assert ":" in find_pair(REGISTRY, each).name


@settings(max_examples=5 * settings().max_examples)
@given(st.sampled_from(["classifier", "combiner", "extractor"]), st.data())
def test_any_value_of_any_setting_is_taken_or_refused(kind, data):
    # `embedding` would look for its encoder.
    name = data.draw(st.sampled_from(sorted(REGISTRY.names(kind) - {"embedding"})))
    keys = st.sampled_from([*declared(load_component(REGISTRY.find(kind, name))), "other"])
    values = ODD_VALUES | (VALUES | st.integers(0, 64) | st.lists(VALUES)).map(show_value)
    given = data.draw(st.dictionaries(keys, values, max_size=2))
    with suppress(UsageError):
        part = find_part(REGISTRY, kind, f"{name}({','.join(map('='.join, given.items()))})")
        assert find_part(REGISTRY, kind, part.name).settings == part.settings


@pytest.mark.parametrize("value", ["[" + '{"a":' * 1500 + "]", "\udc80", "1" * 20_000])
def test_a_value_too_deep_too_long_or_not_text_is_refused(value):
    with pytest.raises(UsageError):
        find_pair(REGISTRY, f"vq(covariance={value}):lpc")
