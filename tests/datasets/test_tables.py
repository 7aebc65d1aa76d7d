"""Manifests, feature tables, score files and keys as people save them."""

import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pytest

from polyfuse import DataError
from polyfuse.core.views import TableView
from polyfuse.datasets import text as text_files
from polyfuse.datasets.loading import listed_samples
from polyfuse.datasets.manifests import manifest_samples
from polyfuse.datasets.sources import open_source
from polyfuse.datasets.table_folders import TableFolder
from polyfuse.datasets.trials import read_scored_key, read_scores, read_trials
from tests.helpers import cli, cli_json


def european(text):
    return text.replace(",", ";").replace("1.5", "1,5").replace("0.25", "0,25")


def with_header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


RESAVES = {
    "clean": lambda text: text,
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "mixed line ends": lambda text: text.replace("\n", "\r", 1).replace("\n", "\r\n", 1),
    "sep line": lambda text: "sep=;\n" + european(text),
    "unicode text": lambda text: text.replace(",", "\t").encode("utf-16"),
    "title": lambda text: "Sorted by id, by path, and by day, in full\n\n" + european(text),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n,,\n \n"),
    "trailing separators": lambda text: text.replace("\n", ",,,,,,\n"),
    "header": with_header(lambda header: header.upper().replace(",", " , ")),
    "non-breaking spaces": lambda text: text.replace(",", "\u00a0,\u00a0"),
    "quotes": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
}


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


@pytest.mark.parametrize("form", RESAVES)
def test_every_table_reads_the_same_however_it_was_saved(form):
    resave = RESAVES[form]
    text = "path,speaker,start,channel\na\\1.wav,José,1.5,2\n#2.wav,007,,\n"
    samples = manifest_samples(save("it's [1]/list.csv", resave(text)))
    assert [(str(s.path), s.label, s.start, s.channel) for s in samples] == [
        ("it's [1]/a/1.wav", "José", 1.5, 2),
        ("it's [1]/#2.wav", "007", 0, None),
    ]

    save("t/labels.csv", resave("id,label\n007,é\n7,b\n"))
    save("t/x.csv", resave("id,a,b\n7,1.5,-2\n007,0.25,1e3\n"))
    folder = TableFolder(Path("t"))
    assert [(s.id, s.label) for s in folder.samples()] == [("007", "é"), ("7", "b")]
    assert folder.views["x"].numbers(["b", "a"]).tolist() == [[-2, 1.5], [1000, 0.25]]

    key = "who,what,truth\nb c,x/2,nontarget\né,x/1,target\né,x/2,nontarget\nb c,x/1,Target\n"
    scores = "who,what,score\né,x\\1,1.5\né,x\\2,0.25\nb c,x\\1,-3\nb c,x\\2,4\n"
    scored = read_scored_key(save("key", resave(key)), [save("scores", resave(scores))])
    assert scored.scores.tolist() == [[4, 1.5, 0.25, -3]]
    assert scored.is_target.tolist() == [False, True, False, True]


def test_excels_files_are_read_or_refused_with_a_remedy(voices, store):
    rows = [f"{file},{file.parent.name}" for file in sorted(voices.glob("train/*/1.wav"))]
    text = "Path,Speaker\n" + "\n".join(rows).replace(f"{voices}/", "audio\\") + "\n"
    Path("audio").symlink_to(voices)
    found = cli_json("identify", "m", save("list.txt", RESAVES["unicode text"](text)), "--jobs", 1)
    assert [each["label"] for each in found] == [f"voice-{n}" for n in (1, 2, 3, 4)]
    old = save("old.csv", text.replace(",voice-2", ",José").encode("cp1252"))
    assert "old.csv, line 3: it is not UTF-8" in cli("evaluate", "m", old, status=1).stderr
    with zipfile.ZipFile("list.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "")
    with pytest.raises(DataError, match=r"is a workbook\. Save it as"):
        listed_samples("list.xlsx")
    with pytest.raises(DataError, match="is not text"):
        listed_samples(Path("list.xlsx").rename("renamed.csv"))
    save("tables/labels.xlsx", "")
    with pytest.raises(DataError, match="is a workbook"):
        open_source("tables").dataset("train")


def test_a_column_that_is_nearly_named_is_not_passed_over():
    with pytest.raises(DataError, match=r"'Start \(s\)'\. Name it 'start'"):
        manifest_samples(save("list.csv", "path,speaker,Start (s)\n1.wav,a,2"))


def test_a_no_break_space_makes_no_other_speaker_but_stays_in_a_path():
    [sample] = manifest_samples(save("list.csv", "path,speaker\na\u00a0b.wav,Ann\u00a0Lee"))
    assert (sample.path.name, sample.label) == ("a\u00a0b.wav", "Ann Lee")


def test_each_part_of_a_path_may_be_in_the_other_unicode_form():
    split = unicodedata.normalize("NFD", "é")
    recording = save(f"{split}/é.wav", "")
    [sample] = manifest_samples(save("list.csv", f"path,label\né/{split}.wav,a"))
    assert sample.path.samefile(recording)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("C:\\audio\\1.wav;a", "is an absolute Windows path"),
        ("\\\\server\\share\\1.wav;a", "is an absolute Windows path"),
        ("1.wav;a;;0", "Count from 1"),
        ("1.wav;a;1.250", "thousands or decimals"),
        ("1.wav;a;;;;;;x", "more cells than the header"),
        ('1.wav;"a\n2.wav;b', "a quote is not closed"),
        ('1.wav;"a\n2.wav;b"', "runs over several lines"),
    ],
)
def test_a_fault_is_in_the_row_that_a_spreadsheet_shows(row, message):
    above = 'Title\n\npath;speaker;start;channel;"my\nnote"\n\n\n1.wav;a;0,5;;"two\nlines"\n;;\n'
    with pytest.raises(DataError, match=rf"list\.csv, row 8: .*{message}"):
        manifest_samples(save("list.csv", above + row))


@pytest.mark.parametrize(
    ("text", "scores"),
    [
        ("a b 1,250\na c 0,5", [1.25, 0.5]),
        ("a\u00a0b\t 1.250\n\n a c \u22120.5", [1.25, -0.5]),
        ("Run of May 3\nnote;Test;LLR;ModelID\n;b;1,5;a\nx;c;2;a", [1.5, 2]),
        ("enrolled test score\na b 1\na c 2 3", "row 3: cannot read"),
        ("0.5 12 34\n2 12 35", [0.5, 2]),
        ("a b 1,250\na c 3", "row 1: .*thousands or decimals"),
        ("a b 0.5\n\na c 1,250", "row 3: .*thousands or decimals"),
        ("a;b;35\na;c;1.250", "row 2: .*thousands or decimals"),
        ("a;b;0.5\na;c;1.250", [0.5, 1.25]),
        ("a b oops\na c 1", "row 1: cannot read 'a b oops'"),
        ("a,b,1\na,c,0,5", "row 2: cannot read"),
    ],
)
def test_scores_are_read_only_where_they_are_clear(text, scores):
    if isinstance(scores, str):
        with pytest.raises(DataError, match=scores):
            read_scores([save("scores", text)])
    else:
        assert read_scores([save("scores", text)])[1].tolist() == [scores]
        assert read_scores([Path("scores")])[0][0] in [("a", "b"), ("12", "34")]


def view_of(text):
    save("t/labels.csv", "id,label\n1,a\n2,b\n")
    save("t/x.csv", text)
    return TableFolder(Path("t")).values(TableView(table="x", columns=("a", "b"))).tolist()


@pytest.mark.parametrize("separator", [";", "\t"])
def test_whole_numbers_with_thousands_points_are_not_read_as_decimals(separator):
    with pytest.raises(DataError, match=r"x\.csv, row 3, id 2, column a: .* as 1\.2500\."):
        view_of("id;a;b\n1;980;3\n2;1.250;4\n".replace(";", separator))


@pytest.mark.parametrize("cell", ["1_2", "+-1", "+\u22121", "1e1_0", "1_0.5", "\u00a01_2"])
def test_what_only_a_parser_takes_for_a_number_is_refused(cell):
    with pytest.raises(DataError, match=r"row 3, id 2, column a: .* is not a number"):
        view_of(f"id,a,b\n1,1,3\n2,{cell},4\n")
    for column in ("start", "end", "channel"):
        with pytest.raises(DataError, match=f"row 2: the {column} "):
            manifest_samples(save("list.csv", f"path,speaker,{column}\n1.wav,a,{cell}"))
    Path("t/x.csv").unlink()
    np.save("t/x.npy", [["1", "3"], [cell, "4"]])
    with pytest.raises(DataError, match="no finite number"):
        TableFolder(Path("t")).values(TableView(table="x", columns=("0", "1")))


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u2007", " \u200b", "\ufeff "])
def test_spaces_that_look_alike_make_no_other_id_or_label(space):
    save("t/labels.csv", f"id,label\nr{space}1,big{space}cat\nr 2{space},big cat{space}\n")
    save("t/x.csv", f"id,a{space}b\nr 1,5\nr{space}2,6\n")
    folder = TableFolder(Path("t"))
    assert [(s.id, s.label) for s in folder.samples()] == [("r 1", "big cat"), ("r 2", "big cat")]
    assert folder.values(TableView(table="x", columns=("a b",))).tolist() == [[5], [6]]


def test_three_decimals_are_read_where_nothing_suggests_thousands():
    assert view_of("id\ta\tb\n1\t2.500\t3\n2\t1.250\t4\n") == [[2.5, 3], [1.25, 4]]
    assert view_of("id;a;b\n1;980;3\n2;1.2500;4\n") == [[980, 3], [1.25, 4]]
    assert view_of("id,a,b\n1,980,3\n2,1.250,4\n") == [[980, 3], [1.25, 4]]


def test_a_column_of_remarks_matters_only_to_a_member_that_reads_it():
    assert view_of("id,a,b,remarks\n1,1,2,checked\n2,3,4,\n") == [[1, 2], [3, 4]]
    folder = TableFolder(Path("t"))
    assert [sample.label for sample in folder.samples()] == ["a", "b"]
    with pytest.raises(DataError, match="row 2, id 1, column remarks"):
        folder.values(TableView(table="x", columns=("a", "remarks")))


@pytest.mark.parametrize("name", ["labels.csv", "guess.csv"])
def test_stray_quotes_swallow_no_rows(name):
    for each in ("labels.csv", "guess.csv"):
        save(f"t/{each}", "id,label\n1,a\n2,b\n3,a\n4,b\n")
    save(f"t/{name}", 'id,label\n1,a\n2,"b\n3,a\n4,b"\n')
    with pytest.raises(DataError, match=f"{name}, row 3: a cell runs over several lines"):
        TableFolder(Path("t"))


def test_a_key_that_lacks_a_column_is_not_read_as_claims():
    with pytest.raises(DataError, match="does not start with trials"):
        read_trials(save("key.csv", "path,target\n1.wav,target\n2.wav,nontarget\n"))


def test_a_trial_that_only_a_later_system_scored_is_not_dropped():
    with pytest.raises(DataError, match="one lacks trials: 'a c'"):
        read_scores([save("one", "a b 1"), save("two", "a c 1\na b 2")])


def test_a_list_of_claims_needs_no_truth():
    for text in ("Ann\ta b.wav\nBo\tc,d.wav", 'My list,\nPath,Speaker\na b.wav,Ann\n"c,d.wav",Bo'):
        assert read_trials(save("list", text)).trials == [("Ann", "a b.wav"), ("Bo", "c,d.wav")]


def test_a_header_may_put_the_truth_first():
    listed = read_trials(save("list", "truth,path,speaker\ntarget,1.wav,Ann"))
    assert (listed.trials, listed.values, listed.value_first) == ([("Ann", "1.wav")], [True], False)


def test_rows_keep_their_numbers_across_blocks_and_have_a_limit(monkeypatch):
    monkeypatch.setattr(text_files, "LONGEST_LINE", 40)
    file = save("list.csv", "path,speaker\n" + "1.wav,a\n\n\n" * 30 + "2.wav,")
    with pytest.raises(DataError, match="row 92: there is no speaker"):
        manifest_samples(file)
    monkeypatch.setattr(text_files, "MOST_ROWS", 90)
    with pytest.raises(DataError, match="over 90 rows"):
        manifest_samples(file)


def test_tables_past_the_limits_are_refused():
    with pytest.raises(DataError, match="line 2: it has 1,000,000 characters or more"):
        manifest_samples(save("long.csv", "path\n" + "x" * 3_000_000))
    with pytest.raises(DataError, match="over 20,000 columns"):
        manifest_samples(save("wide.csv", "path" + ",x" * 20_001))
    Path("t").mkdir()
    np.lib.format.open_memmap("t/x.npy", "w+", np.int8, (60_000, 10_000))  # A sparse file.
    with pytest.raises(DataError, match="500,000,000 cells"):
        TableFolder(Path("t"))
