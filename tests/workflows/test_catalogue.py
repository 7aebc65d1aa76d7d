import pytest

import polyfuse
from tests.helpers import cli, cli_json, install_plugin

PLUGIN = '''
    from dataclasses import dataclass
    from polyfuse.core import Combiner, Spec, hookimpl

    @dataclass
    class Base(Combiner):
        """A base.

        Args:
            near: Overridden.
            far_off (float): Inherited, and
                note: on two lines.

        Attributes:
            bare: Not a setting's description.
        """

        near: int = 1
        far_off: float = 2
        bare: int = 3

    class Child(Base):
        """A child.

        Args:
            near: Its own."""

    class Odd(Combiner):
        def __init__(self, size: "Missing" = 1): ...

    @hookimpl
    def polyfuse_combiners():
        return [Spec(n.lower(), f"About {n}", f"extra:{n}") for n in ("Child", "Odd", "Gone")]
'''


@pytest.fixture
def site(tmp_path):
    install_plugin(tmp_path / "site", "broken", "raise RuntimeError('no GPU')")
    return install_plugin(tmp_path / "site", "extra", PLUGIN)


def test_settings_are_described_from_the_class_and_its_bases(site):
    rows = cli_json("plugins", "child", plugins=site)
    assert {row["setting"]: row["description"] for row in rows} == {
        "near": "Its own.",
        "far-off": "Inherited, and note: on two lines.",
        "bare": None,
    }
    table = cli("plugins", "child", plugins=site).stdout
    assert (table.count("About Child"), table.count("Its own.")) == (1, 1)


@pytest.mark.parametrize(
    ("name", "error"), [("gone", "failed to load"), ("odd", "NameError"), ("broken", "no GPU")]
)
def test_a_broken_part_shows_its_error(site, name, error):
    assert error in cli("plugins", name, plugins=site).stdout


def test_a_recipe_shows_its_pairs_and_combiner():
    assert [row.setting for row in polyfuse.list_settings("chen1997")] == [
        *["pair"] * 4,
        "combiner",
    ]
