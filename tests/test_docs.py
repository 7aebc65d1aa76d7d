"""The docs cover what exists, and their examples run."""

import re
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

import polyfuse
from polyfuse.cli import app
from polyfuse.core.hooks import HOOK_OF_KIND
from tests.helpers import REGISTRY, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / name).read_text()


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), flags=re.DOTALL)


def test_the_command_reference_has_every_command_and_option():
    sections = dict(
        re.findall(r"## `polyfuse (\w+)`\n(.*?)(?=\n## |$)", page("docs/commands.md"), re.DOTALL)
    )
    commands = get_command(app).commands
    assert sections.keys() == commands.keys(), "run `make docs`"
    for name, command in commands.items():
        options = {word for each in command.params for word in each.opts if word.startswith("--")}
        assert set(re.findall(r"^\* `(--[\w-]+)", sections[name], re.MULTILINE)) == {
            *options,
            "--help",
        }


def test_every_part_hook_and_public_name_is_described():
    text = "".join(path.read_text() for path in PAGES)
    names = [*(entry.spec.name for entry in REGISTRY.entries), *HOOK_OF_KIND.values()]
    assert [n for n in [*names, *polyfuse.__all__] if not re.search(rf"`{n}[`(]", text)] == []


def test_every_column_of_every_view_is_described(store):
    sections = dict(re.findall(r"### `(\w+)`\n(.*?)(?=\n##)", page("docs/store.md"), re.DOTALL))
    for (view,) in polyfuse.query("select name from sqlite_master where type = 'view'").rows:
        columns = polyfuse.query(f"select * from {view} limit 0").columns
        columns = [re.sub("_(low|high)$", "", column) for column in columns]
        assert [column for column in columns if f"`{column}`" not in sections[view]] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    targets = re.findall(r"\]\(([\w./-]+)[#)]", path.read_text())
    assert [target for target in targets if not (path.parent / target).exists()] == []


def test_the_readmes_python_names_a_speaker(voices, capsys):
    shutil.copytree(voices / "train", "recordings")
    shutil.copy(voices / "train" / "voice-2" / "1.wav", "new.m4a")
    exec(blocks("README.md", "python")[0])
    assert capsys.readouterr().out == "voice-2\n"


def test_the_example_recipe_runs(voices):
    Path("mine.toml").write_text(blocks("docs/recipes.md", "toml")[0])
    data = {"tune": voices / "tune", "test": voices / "test"}
    results = polyfuse.compare(voices / "train", recipe="mine.toml", jobs=1, **data)
    assert len({result.title for result in results if result.kind == "fusion"}) == 6
