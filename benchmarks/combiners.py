"""Times every registered combiner on random opinions, with the memory it needs beyond them.

python benchmarks/combiners.py [--samples N] [COMBINER...]
"""

import argparse
import time
import tracemalloc

import numpy as np

from polyfuse.core import REJECTED, Opinions, TuningData, softmax
from polyfuse.core.fusion import Fusion
from polyfuse.core.parts import find_part
from polyfuse.core.registry import Registry

MEMBERS, CLASSES, TUNING_SAMPLES = 8, 10, 10_000


def random_data(samples: int, seed: int) -> TuningData:
    """Members of unequal skill, each with its own feature, which 5% of the samples lack."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(CLASSES, size=samples)
    seen = rng.random((MEMBERS, samples)) > 0.05
    scores = rng.standard_normal((MEMBERS, samples, CLASSES), dtype=np.float32)
    scores[:, np.arange(samples), truth] += np.linspace(1, 2, MEMBERS)[:, None]
    scores[~seen] = 0
    probabilities = np.stack([softmax(member) for member in scores])
    probabilities[~seen] = 0
    summaries = {
        f"view{member}": np.where(had[:, None], rng.random((samples, 8), dtype=np.float32), np.nan)
        for member, had in enumerate(seen)
    }
    labels = np.where(seen, scores.argmax(axis=2), REJECTED)
    classes, features = tuple(map(str, range(CLASSES))), tuple(summaries)
    opinions = Opinions(classes, features, scores, probabilities, labels, 1 * seen, summaries)
    return TuningData(opinions, truth, np.arange(samples))


def measure(fusion: Fusion, opinions: Opinions) -> tuple[float, float, float]:
    """Return seconds, processor seconds and peak megabytes. Tracing is slow, so it runs apart."""
    wall, processor = time.perf_counter(), time.process_time()
    fusion.support(opinions)
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    tracemalloc.start()
    fusion.support(opinions)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return wall, processor, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("combiners", nargs="*")
    parser.add_argument("--samples", type=int, default=1_000_000)
    options, registry = parser.parse_args(), Registry()
    tuning, opinions = random_data(TUNING_SAMPLES, 0), random_data(options.samples, 1).opinions
    print(f"{options.samples:,} samples x {MEMBERS} members x {CLASSES} classes")
    print(f"{'combiner':20}{'seconds':>10}{'processor':>10}{'peak MB':>10}")
    for name in options.combiners or sorted(registry.names("combiner")):
        fusion = Fusion.fit(find_part(registry, "combiner", name), tuning)
        print(f"{name:20}" + "".join(f"{value:10.2f}" for value in measure(fusion, opinions)))


if __name__ == "__main__":
    main()
