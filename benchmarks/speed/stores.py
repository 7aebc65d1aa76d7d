"""Listing results in a store of 10,000 runs, and searching 100,000 enrolled embeddings."""

import shlex
import sqlite3
from contextlib import closing

import numpy as np

import polyfuse
from benchmarks.speed.measure import call, command, heading, row
from polyfuse.extraction.kinds import kind_of
from polyfuse.scoring.identification import Question, identify_samples
from polyfuse.storage.database import Store
from polyfuse.storage.models import stored_model

RUNS, SPEAKERS, DIMENSIONS = 10_000, 100_000, 192
LISTINGS = [
    "",
    "--sort accuracy",
    "--pair gmm-ubm --split test --sort eer",
    "--combiner logistic --split test --format csv",
    "--format csv",
]


def run(inputs):
    heading("Work", "Cost")
    listings(inputs)
    embeddings(inputs)


def listings(inputs):
    speech, store = inputs.speech, inputs.store()
    polyfuse.train(speech / "train", tune=speech / "tune", name="m", store=store)
    polyfuse.evaluate("m", speech / "test", store=store)
    grow(store)
    for options in LISTINGS:
        cost = command("results", "--store", store, *shlex.split(options), repeat=5)
        row(f"`{f'results {options}'.strip()}`, {RUNS:,} runs", cost)


def grow(store):
    """Copy a store's runs, with their results, until there are enough."""
    with closing(sqlite3.connect(store)) as connection, connection:
        last = {
            table: connection.execute(f"select max(id) from {table}").fetchone()[0]
            for table in ("run", "dataset", "result")
        }
        for table in last:
            names = [each[1] for each in connection.execute(f"pragma table_info({table})")]
            steps = {"id": last[table], **{f"{owner}_id": n for owner, n in last.items()}}
            values = ", ".join(
                f"{name} + :copy * {steps[name]}" if name in steps else name for name in names
            )
            connection.executemany(
                f"insert into {table} select {values} from {table} where id <= {last[table]}",
                [{"copy": copy} for copy in range(1, RUNS // last["run"])],
            )


def embeddings(inputs):
    rng, folder, store = np.random.default_rng(0), inputs.work / "embeddings", inputs.store()
    voices = rng.standard_normal((SPEAKERS, DIMENSIONS), dtype=np.float32)
    folder.mkdir()
    np.save(folder / "x.npy", rng.normal(np.repeat(voices, 2, axis=0)).astype(np.float32))
    lines = (f"{n},s{n // 2}\n" for n in range(2 * SPEAKERS))
    (folder / "labels.csv").write_text("id,label\n" + "".join(lines))
    recipe = "--pair", "cosine:x", "--combiner", "logistic", "--false-accept", 5
    trained = command("train", folder, "--name", "m", *recipe, "--store", store)
    row(f"`train`, {SPEAKERS:,} speakers' embeddings", trained)

    model = stored_model(Store(store), "m").model
    (probe := folder.with_name("probe")).mkdir()
    np.save(probe / "x.npy", rng.normal(voices[[7]]).astype(np.float32))
    rows, question = kind_of(model).listed(probe), Question(model.stranger_threshold())
    cost = call(lambda: identify_samples(model, rows, question)[0], repeat=10)
    assert cost.result.candidates[0].label == "s7"
    row("Naming one embedding among them, once loaded, one core", cost)
