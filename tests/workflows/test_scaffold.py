from pathlib import Path

import pytest

import polyfuse
from tests.helpers import cli


def test_an_empty_folder_is_filled_and_names_the_package():
    Path("My_Parts").mkdir()
    folder = polyfuse.new_plugin("My_Parts")
    assert 'name = "my-parts"' in (folder / "pyproject.toml").read_text()
    assert '"my-parts-bands"' in (folder / "src" / "my_parts" / "__init__.py").read_text()


@pytest.mark.parametrize("name", ["3d", "my parts", "a--b", "é", "class", "json", "polyfuse"])
def test_a_name_that_cannot_be_imported_or_is_taken_writes_nothing(name):
    with pytest.raises(polyfuse.UsageError, match=name):
        polyfuse.new_plugin(name)
    assert not Path(name).exists()


@pytest.mark.parametrize("file", ["mine", "mine/README.md"])
def test_nothing_is_overwritten(file):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text("precious")
    assert "not an empty folder" in cli("plugins", "--new", "mine", status=2).stderr
    assert [path.read_text() for path in Path().rglob("*") if path.is_file()] == ["precious"]


def test_a_place_that_cannot_be_written_is_named():
    Path("file").touch()
    with pytest.raises(polyfuse.DataError, match="Cannot write to file/mine"):
        polyfuse.new_plugin("file/mine")
