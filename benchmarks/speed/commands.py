"""Every command, as a whole process and as a Python call, on a small and a large input."""

import json
import shutil
import sys
from dataclasses import replace

import numpy as np

from benchmarks.speed.measure import command, heading, process, row

# Imports are done before the clock starts, as they would be in a program that is running.
CALLER = """
import json, sys, time, polyfuse
name, arguments, options = json.loads(sys.argv[1])
function, start = getattr(polyfuse, name), time.perf_counter()
result = function(*arguments, **options)
if name == "timeline":
    list(result)
print(time.perf_counter() - start)
"""
WORDS = {
    "timeline": "identify --timeline",
    "write_report": "report --output",
    "list_results": "results",
    "list_models": "models",
    "list_plugins": "plugins",
    "export_model": "export",
    "import_model": "import",
}


def run(inputs):
    small, large = few_speakers(inputs), inputs.speech
    columns = [
        column(inputs, speech, size, how)
        for how in (as_command, as_call)
        for speech, size in ((small, 1000), (large, 200_000))
    ]
    heading("Command", "Small", "Large", "From Python: small", "Large")
    for title in columns[0]:
        row(f"`{title}`", *(each[title] for each in columns))


def column(inputs, speech, size, how):
    store = inputs.store()
    write_tables(store.parent, size)
    return {
        title: how(name, arguments, options | {"store": store} if name != "list_plugins" else {})
        for title, name, arguments, options in steps(speech, store.parent)
    }


def steps(speech, work):
    """List what to time, in an order in which each step finds what it needs."""
    train, tune, test = (speech / split for split in ("train", "tune", "test"))
    speaker, stranger = min(train.iterdir()).name, min((speech / "strangers").iterdir())
    study = {"tune": tune, "recipe": "chen1997"}
    scores = [work / f"{system}.txt" for system in "abc"]
    return [
        ("train", "train", [train], {"name": "m", "tune": tune}),
        ("identify", "identify", ["m", test], {}),
        ("identify --timeline", "timeline", ["m", test], {}),
        ("verify", "verify", ["m", speaker, test], {}),
        ("evaluate", "evaluate", ["m", test], {}),
        ("explain", "explain", ["m"], {}),
        ("enroll", "enroll", ["m", "new", stranger], {}),
        ("forget", "forget", ["m", "new"], {}),
        ("compare --recipe chen1997", "compare", [train], {"test": test, **study}),
        ("report", "write_report", [work / "report.html"], {}),
        ("search --recipe chen1997", "search", [train], {"name": "best", **study}),
        ("train TABLES", "train", [work / "tables"], {"name": "t"}),
        ("identify TABLES", "identify", ["t", work / "tables"], {}),
        ("fuse", "fuse", [scores], {"key": work / "key.txt"}),
        ("results", "list_results", [], {}),
        ("models", "list_models", [], {}),
        ("query", "query", ["select kind, avg(best = truth) from decisions group by kind"], {}),
        ("export", "export_model", ["m", work / "m.polyfuse"], {}),
        ("import", "import_model", [work / "m.polyfuse"], {"name": "copy"}),
        ("delete", "delete", ["copy"], {}),
        ("plugins", "list_plugins", [], {}),
        ("demo", "demo", [], {}),
    ]


def as_command(name, arguments, options):
    listed = [word for each in arguments for word in (each if isinstance(each, list) else [each])]
    named = [word for key, value in options.items() for word in (f"--{key}", value)]
    return command(*WORDS.get(name, name).split(), *listed, *named)


def as_call(name, arguments, options):
    done = process(
        sys.executable, "-c", CALLER, json.dumps([name, arguments, options], default=str)
    )
    return replace(done, seconds=float(done.result))


def few_speakers(inputs):
    small = inputs.work / "small"
    for split in ("train", "tune", "test", "strangers"):
        for speaker in sorted((inputs.speech / split).iterdir())[:3]:
            shutil.copytree(speaker, small / split / speaker.name)
    return small


def write_tables(work, size):
    """Write three views of so many rows, and three systems' scores of five times as many trials."""
    rng, ids = np.random.default_rng(0), np.arange(size)
    (work / "tables").mkdir()
    form = {"fmt": "%.7g", "delimiter": ",", "comments": ""}
    np.savetxt(work / "tables/labels.csv", np.c_[ids, ids % 10], header="id,label", **form)
    header, trials = ",".join(["id", *"abcdefghijklmnopqrst"]), np.arange(5 * size)
    for name in "abc":
        rows = rng.normal(rng.normal(0, 0.4, (10, 20))[ids % 10])
        np.savetxt(work / f"tables/{name}.csv", np.c_[ids, rows], header=header, **form)
        scores = np.c_[trials % 1000, trials, rng.normal(2 * (trials % 7 == 0))]
        np.savetxt(work / f"{name}.txt", scores, fmt="s%d u%d %.4f")
    lines = (f"s{n % 1000} u{n} {'non' * (n % 7 > 0)}target\n" for n in range(len(trials)))
    (work / "key.txt").write_text("".join(lines))
