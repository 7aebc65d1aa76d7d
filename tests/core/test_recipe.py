from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyfuse import DataError, UsageError
from polyfuse.core.recipe import Recipe, load_recipe
from tests.helpers import REGISTRY


def test_a_users_file_is_read_even_as_notepad_saves_it(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_bytes(b'\xef\xbb\xbfpairs = ["vq:lpc"]\r\nrejection-cost = 0.25\r\n')
    recipe = load_recipe(REGISTRY, "mine.toml")
    assert (recipe.pairs, recipe.combiner, recipe.rejection_cost) == (("vq:lpc",), "mean", 0.25)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pairs = [", "not valid"),
        ("pairs = []", "pairs"),
        ('pairs = ["vq:lpc"]\ncombinr = "vote"', "combinr"),
        ('pairs = ["vq:lpc"]\nfolds = 1', "folds"),
    ],
)
def test_a_bad_file_names_the_fault(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        load_recipe(REGISTRY, "mine.toml")


def test_a_missing_file_is_the_datas_fault():
    with pytest.raises(DataError, match="No such file"):
        load_recipe(REGISTRY, "gone.toml")


KEYS = [*Recipe.__struct_encode_fields__, "segments.frames", "study.features", "study.plot"]
VALUES = [
    *("3", "0.5", "-1", "nan", "inf", "true", "9" * 5000, "1979-05-27", "07:32:00", "{}", "[]"),
    *('"auto"', '["a"]', "[nan]", "[1]", "[" * 2000, '"\\ud800"', '{frames = 1, feature = ""}'),
]
LINES = st.tuples(st.sampled_from(KEYS), st.sampled_from(VALUES) | st.text()).map(" = ".join)


@settings(max_examples=3 * settings().max_examples)
@given(st.lists(LINES.map(str.encode) | st.binary(), max_size=3))
def test_any_file_is_a_recipe_or_a_usage_error(lines):
    Path("any.toml").write_bytes(b"\n".join([b'pairs = ["vq:lpc"]', *lines]))
    with suppress(UsageError):
        recipe = load_recipe(REGISTRY, "any.toml")
        assert 0 <= recipe.rejection_cost <= 1
        assert all(0.5 <= speed <= 2 for speed in recipe.speeds)


def test_a_file_too_big_to_be_a_recipe_is_not_parsed():
    Path("big.toml").write_text("a." * 100_000 + "a = 1")
    with pytest.raises(UsageError, match="over 20,000 bytes"):
        load_recipe(REGISTRY, "big.toml")
