"""The default for tables beside scikit-learn's stacking, on ten stratified half splits.

python benchmarks/accuracy/digits.py DIGITS_VIEWS_FOLDER

Both sides read the CSV files, train and predict. polyfuse also writes its store.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import polyfuse


def write_split(source, root, seed):
    """Write one half as a folder to train on, and the other as a folder with no labels."""
    labels = pd.read_csv(source / "labels.csv", index_col="id", dtype=str)
    halves = train_test_split(labels, test_size=0.5, stratify=labels["label"], random_state=seed)
    for name, half in zip(("train", "test"), halves, strict=True):
        (root / name).mkdir()
        for file in set(source.glob("*.csv")) - {source / "labels.csv"}:
            pd.read_csv(file, index_col="id").loc[half.index].to_csv(root / name / file.name)
    halves[0].to_csv(root / "train" / "labels.csv")
    return halves[1]["label"]


def with_polyfuse(root):
    polyfuse.train(root / "train", name="digits", store=root / "polyfuse.db")
    found = polyfuse.identify("digits", root / "test", top=1, store=root / "polyfuse.db")
    return pd.Series({each.sample: each.candidates[0].label for each in found})


def with_stacking(root):
    names = [file.name for file in sorted((root / "test").iterdir())]
    train, test = (
        [pd.read_csv(root / half / n, index_col="id") for n in names] for half in ("train", "test")
    )
    members = [
        (
            name,
            make_pipeline(
                make_column_transformer((StandardScaler(), view.columns)),
                SVC(probability=True, random_state=0),
            ),
        )
        for name, view in zip(names, train, strict=True)
    ]
    labels = pd.read_csv(root / "train" / "labels.csv", dtype=str)["label"]
    model = StackingClassifier(members).fit(pd.concat(train, axis=1), labels)
    return pd.Series(model.predict(pd.concat(test, axis=1)), index=test[0].index)


def main(source):
    warnings.simplefilter("ignore", FutureWarning)
    figures = {with_polyfuse: [], with_stacking: []}
    for seed in range(10):
        with tempfile.TemporaryDirectory() as folder:
            truth = write_split(source, Path(folder), seed)
            for run, rows in figures.items():
                start = time.perf_counter()
                said = run(Path(folder))
                rows.append(
                    [100 * (said[truth.index] != truth).mean(), time.perf_counter() - start]
                )
    for run, rows in figures.items():
        print("{}: {:.2f}% errors, {:.2f} s a split".format(run.__name__, *np.mean(rows, axis=0)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
