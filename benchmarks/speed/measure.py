"""Times processes and calls, with their peak memory, and prints rows of a Markdown table."""

import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from threadpoolctl import threadpool_limits

ROOT = Path(__file__).parents[2]
COMMAND = Path(sys.executable).with_name("polyfuse")


@dataclass(frozen=True)
class Inputs:
    speech: Path
    encoder: Path | None
    #: The Python of the environment that has benchmarks/peers/requirements.txt.
    peers: Path
    work: Path

    def store(self):
        """Return the path of a store that does not exist yet."""
        return Path(tempfile.mkdtemp(dir=self.work), "polyfuse.db")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float | None = None
    result: object = None

    def __str__(self):
        seconds = (
            f"{self.seconds:.3g} s" if self.seconds >= 0.1 else f"{1000 * self.seconds:.3g} ms"
        )
        return seconds + (f", {self.megabytes:,.0f} MB" if (self.megabytes or 0) >= 1 else "")


def process(*words, repeat=1):
    """Return the quickest of some runs, with the peak memory of all its processes together."""
    return min((_run(list(map(str, words))) for _ in range(repeat)), key=lambda cost: cost.seconds)


def command(*words, repeat=1):
    return process(COMMAND, *words, repeat=repeat)


def call(function, *arguments, repeat=3):
    """Return the quickest of some calls on one core. Tracing memory is slow, so it runs apart."""
    times = []
    with threadpool_limits(1):
        tracemalloc.start()
        result = function(*arguments)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        for _ in range(repeat):
            start = time.perf_counter()
            function(*arguments)
            times.append(time.perf_counter() - start)
    return Cost(min(times), peak / 1e6, result)


def heading(*columns):
    print("\n|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def versus(work, ours, peer, theirs):
    row(work, ours, peer, theirs, f"{theirs.seconds / ours.seconds:.2f}")


def versus_heading():
    heading("Work", "polyfuse", "Peer", "Its cost", "Times as fast")


def _run(words):
    peak, done, start = [0], threading.Event(), time.perf_counter()
    child = psutil.Popen(words, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def watch():
        # Looking takes processor time from what is measured, so long runs are looked at less.
        while not done.wait(min(0.02 + (time.perf_counter() - start) / 10, 0.25)):
            with suppress(psutil.Error):
                family = [child, *child.children(recursive=True)]
                peak.append(sum(each.memory_info().rss for each in family))

    threading.Thread(target=watch).start()
    output, errors = child.communicate()
    seconds = time.perf_counter() - start
    done.set()
    if child.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{errors}")
    return Cost(seconds, max(peak) / 1e6, output)
