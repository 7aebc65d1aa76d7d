"""Lays out the benchmark corpus from your own LibriSpeech download.

python benchmarks/corpus.py LIBRISPEECH_FOLDER NEW_FOLDER

Unpack dev-clean and train-clean-100 (openslr.org/12) anywhere under the first folder.
"""

import csv
import shutil
import sys
from pathlib import Path


def wanted():
    """Yield each utterance's split, speaker, chapter and file name."""
    for line in Path(__file__).with_name("utterances.txt").read_text().splitlines()[1:]:
        split, speaker, chapter, *numbers = line.split()
        for number in numbers:
            yield split, speaker, chapter, f"{speaker}-{chapter}-{int(number):04}.flac"


def lay_out(download, folder):
    found, rows = {path.name: path for path in download.rglob("*.flac")}, list(wanted())
    if missing := [name for *_, name in rows if name not in found]:
        sys.exit(f"{download} lacks {len(missing)} of the utterances, such as {missing[0]}.")
    if folder.exists():
        sys.exit(f"{folder} exists. Name a new folder.")
    for row in rows:
        folder.joinpath(*row[:3]).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(found[row[3]], folder.joinpath(*row))
    with (folder / "manifest.csv").open("w", newline="") as file:
        lines = [("/".join(row), row[1], row[2], row[0]) for row in rows]
        csv.writer(file).writerows([("path", "speaker", "session", "split"), *lines])
    print(f"Copied {len(rows)} recordings to {folder}.")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    lay_out(*map(Path, sys.argv[1:]))
