"""Times `polyfuse results` on a store of 10,000 runs, made by copying the runs of a small one.

    python benchmarks/store.py polyfuse.db

Each figure is the least CPU time of the whole process in five tries.
"""

import resource
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

RUNS = 10_000
LISTINGS = [
    "",
    "--sort accuracy",
    "--pair gmm --split test --sort eer",
    "--model m@1 --combiner logistic --where 'accuracy>=50'",
    "--run 5000 --format json",
    "--sort eer --limit 1000 --format json",
    "--combiner logistic --split test --format json",
    "--combiner logistic --split test --format csv",
    "--kind fusion --format json",
    "--kind fusion --format csv",
    "--format json",
    "--format csv",
]


def grow(store: Path) -> None:
    with closing(sqlite3.connect(store)) as connection, connection:
        last = {
            table: connection.execute(f"select max(id) from {table}").fetchone()[0]
            for table in ("run", "dataset", "result")
        }
        for table in last:
            names = [row[1] for row in connection.execute(f"pragma table_info({table})")]
            steps = {"id": last[table], **{f"{owner}_id": n for owner, n in last.items()}}
            values = ", ".join(
                f"{name} + :copy * {steps[name]}" if name in steps else name for name in names
            )
            connection.executemany(
                f"insert into {table} select {values} from {table} where id <= {last[table]}",
                [{"copy": copy} for copy in range(1, RUNS // last["run"])],
            )


def seconds(*command: object) -> float:
    def once() -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return min(once() for _ in range(5))


def main(small: str) -> None:
    results = Path(sys.executable).with_name("polyfuse"), "results", "--store"
    print(f"{seconds(sys.executable, '-c', 'import typer, sqlalchemy.orm'):.2f} s  the imports")
    print(f"{seconds(*results, small):.2f} s  the small store")
    with tempfile.TemporaryDirectory() as folder:
        grow(large := Path(shutil.copy(small, folder)))
        for options in LISTINGS:
            print(f"{seconds(*results, large, *shlex.split(options)):.2f} s  results {options}")


if __name__ == "__main__":
    main(sys.argv[1])
