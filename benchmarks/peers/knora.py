"""DESlib's KNORA-Union on stored opinions. Prints its seconds, and its accuracy."""

import sys
import time

import numpy as np
from deslib.des import KNORAU

from benchmarks.peers.stored import Stored

data = dict(np.load(sys.argv[1]))
pool = [Stored(member).fit(data["tuning"], data["labels"]) for member in range(data["members"])]
start = time.perf_counter()
said = KNORAU(pool, k=15, voting="soft").fit(data["tuning"], data["labels"]).predict(data["rows"])
print(time.perf_counter() - start, (said == data["truth"]).mean())
