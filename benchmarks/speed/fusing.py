"""Combiners on stored opinions, beside scikit-learn and DESlib: fitting, then deciding."""

from dataclasses import replace

import numpy as np
from sklearn.ensemble import StackingClassifier, VotingClassifier

from benchmarks.peers.stored import Stored
from benchmarks.speed.measure import Cost, call, heading, process, row, versus, versus_heading
from polyfuse.core import Opinions, TuningData, softmax
from polyfuse.core.fusion import Fusion
from polyfuse.core.parts import find_part
from polyfuse.core.registry import Registry

MEMBERS, CLASSES, TUNING_SAMPLES = 8, 10, 2000


def run(inputs):
    registry, tuning = Registry(), random_data(TUNING_SAMPLES, 0)

    def fused(name, data):
        part = find_part(registry, "combiner", name)
        return call(lambda: Fusion.fit(part, tuning).winners(data.opinions).best)

    versus_heading()
    for samples in (1000, 200_000):
        data = random_data(samples, 1)
        for name, peer, theirs in peers(inputs, tuning, data):
            ours = fused(name, data)
            right = f"{100 * (ours.result == data.truth).mean():.1f}% right"
            peer = f"{peer}, {100 * theirs.result:.1f}% right"
            versus(f"`{name}`, {samples:,} samples, {right}", ours, peer, theirs)

    heading("Combiner", "Deciding a million samples")
    opinions = random_data(1_000_000, 1).opinions
    for name in sorted(registry.names("combiner")):
        fusion = Fusion.fit(find_part(registry, "combiner", name), tuning)
        row(f"`{name}`", call(fusion.winners, opinions, repeat=1))


def peers(inputs, tuning, data):
    """Yield a combiner, its peer, and the peer's cost with its accuracy."""
    known, rows = (np.hstack(each.opinions.probabilities) for each in (tuning, data))
    pool = [(str(at), Stored(at).fit(known, tuning.truth)) for at in range(MEMBERS)]
    ensembles = {
        "mean": ("soft `VotingClassifier`", VotingClassifier(pool, voting="soft")),
        "vote": ("hard `VotingClassifier`", VotingClassifier(pool)),
        "stacking": ("`StackingClassifier`", StackingClassifier(pool, cv="prefit")),
    }
    for name, (title, peer) in ensembles.items():
        cost = call(lambda model: model.fit(known, tuning.truth).predict(rows), peer)
        yield name, title, replace(cost, result=(cost.result == data.truth).mean())
    file = inputs.work / "opinions.npz"
    np.savez(file, tuning=known, labels=tuning.truth, rows=rows, truth=data.truth, members=MEMBERS)
    done = process("env", "OMP_NUM_THREADS=1", inputs.peers, "-m", "benchmarks.peers.knora", file)
    seconds, accuracy = map(float, done.result.split())
    yield "knora", "DESlib's `KNORAU`", Cost(seconds, done.megabytes, accuracy)


def random_data(samples, seed):
    """Members of unequal skill, each with its own feature."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(CLASSES, size=samples)
    scores = rng.standard_normal((MEMBERS, samples, CLASSES), dtype=np.float32)
    scores[:, np.arange(samples), truth] += np.linspace(0.5, 1.5, MEMBERS)[:, None]
    summaries = {f"view{at}": rng.random((samples, 8), dtype=np.float32) for at in range(MEMBERS)}
    labels, classes = scores.argmax(axis=2), tuple(map(str, range(CLASSES)))
    shares, evidence = np.stack([softmax(each) for each in scores]), np.ones_like(labels)
    opinions = Opinions(classes, tuple(summaries), scores, shares, labels, evidence, summaries)
    return TuningData(opinions, truth, np.arange(samples))
