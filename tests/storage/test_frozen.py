"""What earlier releases wrote still opens, and scores as it did."""

import json

import pytest

import polyfuse
from polyfuse.storage.formats import REVISION
from tests.helpers import REGISTRY, cli, cli_json
from tests.storage.freeze import FROZEN, scores
from tests.storage.stores import execute, thawed

REVISIONS = [f"{number:04}" for number in range(1, int(REVISION) + 1)]


def expected(revision):
    found = json.loads((FROZEN / f"{revision}.json").read_text())
    return {name: pytest.approx(figures, rel=1e-3, abs=1e-3) for name, figures in found.items()}


@pytest.mark.parametrize("revision", REVISIONS)
def test_every_format_is_frozen_and_scores_as_it_did(revision):
    store = thawed(revision)
    assert execute(store, "select * from alembic_version") == [(revision,)]
    before = execute(store, "select result, system, model, accuracy, eer from results order by 1")
    found = [
        (r["result"], r["system"], r["model"], r["accuracy"], r["eer"]) for r in cli_json("results")
    ]
    assert found == before
    assert execute(store, "select * from alembic_version") == [(REVISION,)]
    assert {m.name: scores(m.name, store) for m in polyfuse.list_models()} == expected(revision)


@pytest.mark.parametrize("revision", REVISIONS[1:])
def test_every_frozen_export_imports_and_scores_as_it_did(revision):
    file = FROZEN / f"{revision}.polyfuse"
    before = file.read_bytes()
    cli("import", file)
    assert scores("team", None) == expected(revision)["team"]
    assert file.read_bytes() == before


def test_a_file_of_an_older_format_is_imported_and_left_as_it_was():
    file = thawed("0001", "old.polyfuse")
    execute(file, "delete from model where name != 'team'")
    before = file.read_bytes()
    assert polyfuse.import_model(file) == "team@1"
    assert scores("team", None) == expected("0001")["team"]
    assert file.read_bytes() == before


def test_every_built_in_is_in_a_frozen_store():
    held = set()
    for revision in REVISIONS:
        rows = execute(
            thawed(revision),
            """select 'classifier', classifier from members
            union select 'extractor', feature from members
            union select case kind when 'scores' then 'fuse' else 'combiner' end, combiner
            from models""",
        )
        held |= {(kind, name.partition("(")[0]) for kind, name in rows}
    own = [e for e in REGISTRY.entries if e.package == "polyfuse" and e.kind != "recipe"]
    assert {("fuse", "logistic"), *((e.kind, e.spec.name) for e in own)} - held == set()
