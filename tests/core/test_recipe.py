import pytest

from polyfuse import DataError, UsageError
from polyfuse.core.recipe import load_recipe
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
