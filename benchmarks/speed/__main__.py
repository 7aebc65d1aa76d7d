"""Times polyfuse beside its peers, and prints Markdown tables. Run it on an idle machine."""

import argparse
import importlib
import tempfile
from pathlib import Path

from benchmarks.speed.measure import Inputs

SUITES = ["peers", "parts", "fusing", "commands", "stores", "scale"]

parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
parser.add_argument("suites", nargs="*", default=SUITES, help=f"of: {', '.join(SUITES)}")
parser.add_argument(
    "--speech", type=Path, required=True, help="as benchmarks/corpus.py lays it out"
)
parser.add_argument("--encoder", type=Path, help="an ONNX speaker encoder")
parser.add_argument("--peers", type=Path, required=True, help="the Python that has DESlib")
given = parser.parse_args()
for suite in given.suites:
    with tempfile.TemporaryDirectory() as folder:
        encoder = given.encoder and given.encoder.absolute()
        inputs = Inputs(given.speech.absolute(), encoder, given.peers.absolute(), Path(folder))
        importlib.import_module(f"benchmarks.speed.{suite}").run(inputs)
