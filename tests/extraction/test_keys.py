"""Any change to an input changes its key. A field that is added is tried without being listed."""

from dataclasses import fields, replace
from pathlib import Path
from types import UnionType
from typing import get_args, get_origin, get_type_hints

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyfuse.core.parts import find_pair
from polyfuse.datasets.samples import UNKEYED, Dataset, Sample
from polyfuse.extraction.audio import Audio
from polyfuse.extraction.files import Files
from polyfuse.extraction.kind import InputKind
from polyfuse.extraction.rows import Rows
from polyfuse.training.members import _Fit
from tests.helpers import REGISTRY

few = settings(max_examples=10)
PLAIN = {
    str: st.text("ab1 é", max_size=3),
    int: st.integers(0, 2**32),
    float: st.floats(0, 1e6),
    bool: st.booleans(),
    type(None): st.none(),
}


def values_of(kind):
    """A field of any other type fails here, until someone says how to vary it."""
    if isinstance(kind, UnionType):
        return st.one_of(*map(values_of, get_args(kind)))
    if get_origin(kind) is tuple:
        return st.tuples(*map(values_of, get_args(kind)))
    return PLAIN[kind]


def strategies_of(owner, skipped):
    types = get_type_hints(owner)
    return {f.name: values_of(types[f.name]) for f in fields(owner) if f.name not in skipped}


def two(data, strategy):
    return data.draw(st.lists(strategy, min_size=2, max_size=2, unique=True))


def kinds_under(base):
    return [kind for child in base.__subclasses__() for kind in (child, *kinds_under(child))]


OF_SAMPLES = strategies_of(Sample, UNKEYED)
SAMPLES = st.builds(Sample, st.just(Path("a.wav")), **OF_SAMPLES)
KINDS = [Files([]), Rows([]), Audio([], 2)]


def keys_of(*samples):
    return {kind.key_for(Dataset("data", samples)) for kind in KINDS}


@pytest.mark.parametrize("name", OF_SAMPLES)
@few
@given(st.data())
def test_every_field_of_a_sample_is_in_the_key(name, data):
    sample, other = data.draw(SAMPLES), data.draw(SAMPLES)
    before, after = (replace(sample, **{name: value}) for value in two(data, OF_SAMPLES[name]))
    assert keys_of(other, before).isdisjoint(keys_of(other, after))


def test_only_names_and_places_are_left_out():
    assert {"path", "split", "id", "table", "row", "sound", "content"} == UNKEYED
    one, other = Sample(Path("a.wav"), digest="1"), Sample(Path("b.wav"), digest="2")
    assert keys_of(one) == keys_of(replace(one, path=Path("moved.wav"), id="u", split="test"))
    assert len(keys_of(one) | keys_of(one, other) | keys_of(other, one)) == 3 * len(KINDS)


@few
@given(st.data())
def test_every_kind_and_every_field_of_one_is_in_the_key(data):
    dataset = Dataset("data", (data.draw(SAMPLES),))
    keys = set()
    for kind in kinds_under(InputKind):
        strategies = strategies_of(kind, {"features"})
        drawn = data.draw(st.builds(kind, st.just([]), **strategies))
        keys.add(drawn.key_for(dataset))
        for name, strategy in strategies.items():
            before, after = (replace(drawn, **{name: value}) for value in two(data, strategy))
            assert before.key_for(dataset) != after.key_for(dataset), name
    assert len(keys) == len(kinds_under(InputKind)) >= 3


PAIRS = [
    find_pair(REGISTRY, text)
    for text in ("gmm:lpc", "vq:lpc", "gmm:cepstrum", "gmm(components=3):lpc", "gmm:lpc(order=9)")
]
DATASETS = st.builds(
    Dataset, st.just("data"), st.tuples(st.builds(Sample, st.just(Path()), digest=PLAIN[str]))
)
OF_FITS = {
    "pair": st.sampled_from(PAIRS),
    "dataset": DATASETS,
    "others": st.dictionaries(st.sampled_from(["background", "copies"]), DATASETS),
}
OF_FITS |= strategies_of(_Fit, OF_FITS)


@pytest.mark.parametrize("name", OF_FITS)
@few
@given(st.data())
def test_all_that_a_member_learns_from_is_in_its_key(name, data):
    fit = data.draw(st.builds(_Fit, **OF_FITS))
    value = data.draw(OF_FITS[name].filter(lambda value: value != getattr(fit, name)))
    both = fit, replace(fit, **{name: value})
    assert len({each.hashed(kind) for each in both for kind in KINDS}) == 2 * len(KINDS)


def test_every_setting_of_every_part_is_in_its_key():
    for pair in (*PAIRS, find_pair(REGISTRY, "gmm-ubm:mel-cepstrum")):
        for part in (pair.classifier, pair.feature):
            changed = [replace(part, arguments=part.arguments | {n: "?"}) for n in part.arguments]
            assert len({each.key for each in (part, *changed)}) == 1 + len(changed) > 1
