"""Whatever a file holds, a reader gives a result or a polyfuse error."""

import io
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays, scalar_dtypes

from polyfuse import DataError
from polyfuse.datasets.loading import listed_samples
from polyfuse.datasets.sources import open_source
from polyfuse.datasets.table_folders import TableFolder
from polyfuse.datasets.trials import read_scored_key, read_scores, read_trials

PIECES = [
    *",;\t|\"' \n\r\\/.-:*\0\u00a0\ufeff\u2028é",
    *("id", "path", "label", "split", "end", "target", "test", "C:\\", "x" * 300, "\n\n", ",,,,"),
    *("0", "-1", "1,250", "1e999", "1e39", "nan", "NA"),
]
few = settings(max_examples=settings().max_examples // 3)


@st.composite
def damaged(draw, good):
    """Some good bytes, with a few stretches replaced."""
    good = good if isinstance(good, bytes) else good.encode()
    pieces = st.sampled_from([piece.encode() for piece in PIECES])
    for _ in range(draw(st.integers(0, 3))):
        start, length = draw(st.integers(0, len(good))), draw(st.sampled_from([0, 0, 1, 2, 5, 99]))
        new = draw(st.lists(pieces, max_size=2).map(b"".join) | st.binary(max_size=2))
        good = good[:start] + new + good[start + length :]
    return good


def read(files, *readers):
    with TemporaryDirectory() as name:
        for file, content in {"a.wav": b"a", "b.wav": b"b", **files}.items():
            Path(name, file).write_bytes(content)
        for reader in readers:
            with suppress(DataError):
                reader(Path(name))


def training_data(path):
    assert all(sample.label for sample in open_source(path).dataset("train").samples)


def rows(folder):
    table = TableFolder(folder)
    for row in table.rows(table.unlabelled()):
        assert all(np.isfinite(values).all() for values in row.values())


@few
@given(damaged("path,label,start,end,channel,split\na.wav,x,0.5,2,1,train\nb.wav,y,,,,test\n"))
def test_manifests(text):
    read(
        {"m.csv": text}, lambda f: training_data(f / "m.csv"), lambda f: listed_samples(f / "m.csv")
    )


@given(damaged("r a.wav\ns b.wav\n"), damaged("u r 0 1.5\nv s 1 -1\n"), damaged("u x\nv y\n"))
def test_kaldi_directories(scp, segments, speakers):
    files = {"wav.scp": scp, "segments": segments, "utt2spk": speakers}
    read(files, training_data, listed_samples)


LABELS = b"id,label,split\n1,x,train\n2,y,test\n"


@few
@given(damaged(LABELS), damaged("id,a,b\n1,0.5,2\n2,3,4\n") | damaged("id,said\n1,x\n2,y\n"))
def test_folders_of_tables(labels, view):
    read({"labels.csv": labels, "v.csv": view}, training_data, rows)


def saved(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@few
@given(arrays(scalar_dtypes(), array_shapes(min_dims=0, min_side=0, max_side=2)), st.data())
def test_arrays(array, data):
    read({"v.npy": data.draw(damaged(saved(array)))}, rows)


CELLS = ["1.5", "true", "null", "'x'", "[1, 2]", "{a: 1}", "'nan'::float", "date '2020-01-01'"]


@few
@given(st.lists(st.sampled_from(CELLS), min_size=2, max_size=3), st.data())
def test_parquet(cells, data):
    duckdb.sql(f"select {cells[0]} as id, {', '.join(cells[1:])}").to_parquet("good")
    read({"v.parquet": data.draw(damaged(Path("good").read_bytes()))}, rows)


KEY = "a 1 target\na 2 nontarget\nb 1 nontarget\nb 2 target\n"
SCORES = "a 1 0.5\na 2 -1\nb 1 2\nb 2 3\n"


@few
@given(
    damaged(KEY) | damaged("1,a,b\n0,a,c\n"), damaged(SCORES) | damaged("test,model,llr\n1,a,2\n")
)
def test_trials_and_scores(key, scores):
    def finite(folder):
        assert np.isfinite(read_scores([folder / "s"])[1]).all()

    readers = lambda f: read_trials(f / "k"), lambda f: read_scored_key(f / "k", [f / "s"])
    read({"k": key, "s": scores}, finite, *readers)
