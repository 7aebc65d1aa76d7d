"""Whole commands beside their peers, each in a new process with every core."""

import shutil
import sys

import soundfile

import polyfuse
from benchmarks.speed.measure import Cost, call, command, process, versus, versus_heading


def run(inputs):
    versus_heading()
    study(inputs)
    second_core(inputs)
    identifying(inputs)
    if inputs.encoder:
        embeddings(inputs)


def study(inputs):
    def compare(combiner, store):
        words = "compare", speech / "train", "--tune", speech / "tune", "--test", speech / "test"
        return command(*words, "--recipe", "chen1997", "--combiner", combiner, "--store", store)

    speech, stores = inputs.speech, [inputs.store() for _ in range(2)]
    first = min((compare("mean", store) for store in stores), key=lambda cost: cost.seconds)
    theirs = process(sys.executable, "-m", "benchmarks.peers.sixteen_pairs", speech, repeat=2)
    versus("The 16 pairs, from an empty store", first, "librosa and scikit-learn", theirs)
    for combiner in ("vote", "bayes"):
        again = compare(combiner, stores[0])
        versus(f"The same again with `{combiner}`", again, "The first run", first)


def second_core(inputs):
    def training(recipe, more, jobs):
        words = speech / "train", "--tune", speech / "tune", "--recipe", recipe, *more
        words += "--name", "m", "--jobs", jobs, "--fresh", "--store", inputs.store()
        return command("train", *words, repeat=2)

    speech = inputs.speech
    for recipe, more in {"default": [], "lei2006": ["--background", speech / "background"]}.items():
        two, one = training(recipe, more, 2), training(recipe, more, 1)
        versus(f"`train --recipe {recipe} --jobs 2`", two, "`--jobs 1`", one)


def importing(modules):
    return f"`import {modules}`", process(sys.executable, "-c", f"import {modules}", repeat=7)


def identifying(inputs):
    speech, store = inputs.speech, ("--store", inputs.store())
    command("train", speech / "train", "--tune", speech / "tune", "--name", "m", *store)
    ours = command("identify", "m", five_seconds(inputs), *store, repeat=7)
    versus("`identify`, one 5 s clip", ours, *importing("sklearn.mixture"))
    model = polyfuse.load_model("m", store=store[1])
    samples, rate = soundfile.read(five_seconds(inputs), frames=32_000)
    ours = call(lambda: model.identify(samples, rate=rate), repeat=50)
    versus("A loaded model, one 2 s clip, one core", ours, "Real time", Cost(2))
    for title, folder in (("`test`", speech / "test"), ("the whole corpus", speech)):
        seconds = sum(soundfile.info(path).duration for path in folder.rglob("*.flac"))
        ours = command("identify", "m", folder, *store, repeat=2)
        versus(f"`identify`, {title}", ours, "Real time", Cost(seconds))
    versus("`--help`", command("--help", repeat=7), *importing("typer"))
    versus("`results`", command("results", *store, repeat=7), *importing("typer, sqlalchemy.orm"))


def embeddings(inputs):
    speech, store, few = inputs.speech, ("--store", inputs.store()), inputs.work / "few"
    for speaker in sorted((speech / "train").iterdir())[:3]:
        shutil.copytree(speaker, few / speaker.name)
    command("train", few, "--name", "m", "--recipe", "neural", "--encoder", inputs.encoder, *store)
    for title, folder in (
        ("one speaker", longest(speech / "test").parent),
        ("`test`", speech / "test"),
    ):
        ours = command("identify", "m", folder, "--encoder", inputs.encoder, *store, repeat=2)
        peer = inputs.peers, "-m", "benchmarks.peers.embeddings", inputs.encoder, folder
        versus(
            f"Embedding and naming {title}",
            ours,
            "sherpa-onnx, embedding only",
            process(*peer, repeat=2),
        )


def five_seconds(inputs):
    samples, rate = soundfile.read(longest(inputs.speech / "test"))
    soundfile.write(clip := inputs.work / "clip.wav", samples[: 5 * rate], rate)
    return clip


def longest(folder):
    return max(folder.rglob("*.flac"), key=lambda path: soundfile.info(path).duration)
