"""Trial lists, keys and score files as corpora and toolkits write them."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyfuse import DataError
from polyfuse.datasets.tables import Reader
from polyfuse.datasets.trials import read_scored_key, read_scores, read_trials, write_scores


def save(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return Path(name)


@pytest.mark.parametrize("cell", ["1_2", "+-1", "--1", "1_0.5", "1e_1"])
@pytest.mark.parametrize("text", ["x y {}\na b 0.5", "a,b,0.5\nx,y,{}", "{} x y\n0.5 a b"])
def test_a_damaged_number_is_refused(text, cell):
    with pytest.raises(DataError, match=r"for 'x y', .* is not a number"):
        read_scores([save("scores", text.format(cell))])


CELLS = st.sampled_from(["1,250", "1.250", "0,5", "0.5", "980", "0", "-2.500", "1e3", "1,250.5"])


@settings(max_examples=20)
@given(st.lists(CELLS, min_size=1, max_size=3), st.sampled_from(";\t"))
def test_scores_follow_the_tables_rule_for_decimals_and_thousands(cells, separator):
    rows = [("model", "test", "score"), *(("a", f"t{at}", cell) for at, cell in enumerate(cells))]
    file = save("scores", "".join(separator.join(row) + "\n" for row in rows))
    with Reader.open() as reader:
        expected = reader.table(file, "score").numbers([2])[1 : len(rows), 0]
    if np.isfinite(expected).all():
        assert read_scores([file])[1].tolist() == [expected.tolist()]
    else:
        with pytest.raises(DataError, match=f"row {np.isfinite(expected).argmin() + 2}:"):
            read_scores([file])


def test_a_no_break_space_makes_no_other_trial():
    key = "Ann Lee,a,target\nAnn\u00a0Lee,b c,target\nBo,a,imp\nBo,b\u00a0c,imp\n"
    scores = save("scores", "Ann\u00a0Lee;a;1\nAnn Lee;b\u00a0c;2\nBo;b c;4\nBo;a;3\n")
    found = read_scored_key(save("key", key), [scores])
    assert found.scores.tolist() == [[1, 2, 3, 4]]
    assert found.speakers.tolist() == [0, 0, 1, 1]
    assert read_scores([scores])[0][:2] == [("Ann Lee", "a"), ("Ann Lee", "b c")]


@pytest.mark.parametrize("name", ["Ann Lee", "Lee,Ann", '"Al"', "O'Hara;2"])
def test_written_scores_read_back(name):
    trials = [(name, "1.wav"), ("Bo", name)]
    write_scores(Path("out"), trials, [0.5, -1.25])
    found, scores = read_scores([Path("out")])
    assert (found, scores.tolist()) == (trials, [[0.5, -1.25]])


@pytest.mark.parametrize("row", ['a,"c,2\na,d,3', 'a,"c,2\na,d",3', "a,,2", "a,c,2,,,,,x"])
def test_no_row_is_swallowed(row):
    with pytest.raises(DataError, match="row 3:"):
        read_scores([save("scores", f"a,b,1\n\n{row}\n")])


@pytest.mark.parametrize("header", ["", "model,test,score\n"])
def test_a_broken_first_trial_is_no_heading(header):
    with pytest.raises(DataError, match="cannot read"):
        read_scores([save("scores", f'{header}"Ann\nLee",b,1\nBo,b,2\n')])


def test_a_title_is_neither_a_header_nor_a_trial():
    for title in ("Speaker verification test", "Trials of 1", '"Best" run'):
        listed = read_trials(save("list", f"{title}\n\n1 a.wav b.wav\n0 a.wav c.wav\n"))
        assert listed.trials == [("a.wav", "b.wav"), ("a.wav", "c.wav")]


TRIALS = [("1", "x", True), ("1", "y", False), ("m", "x", False), ("m", "y", True)]


def written(line, header=""):
    rows = (
        line.format(a=a, b=b, digit=int(t), word="target" if t else "nontarget", score=at - 1.5)
        for at, (a, b, t) in enumerate(TRIALS)
    )
    return header + "\n".join(rows) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        written("{a} {b} {digit}"),
        written("{a},{b},{digit}", "enroll,test,label\n"),
        written("{a},{b},{digit}.0", "enroll,test,label\n"),
        written("{digit},{b},{a}", "label,test,enroll\n"),
        written("{a} {b} {score} {word}"),
        written("{a} {b} {score} {word}", "enrol test score target\n"),
        written("{a} {b} {score} {word} 21.5 19.25 0.31 0.29"),
        written("{a},{b},tel,{word}", "modelid,segmentid,channel,targettype\n"),
    ],
)
def test_common_lists_are_lists_and_keys(text):
    listed = read_trials(save("list", text))
    assert [(*t, v) for t, v in zip(listed.trials, listed.values, strict=True)] == TRIALS
    assert not listed.value_first
    scores = Path("list") if "-1.5" in text else save("scores", written("{a} {b} {score}"))
    key = read_scored_key(Path("list"), [scores])
    assert key.scores.tolist() == [[-1.5, -0.5, 0.5, 1.5]]
    assert key.is_target.tolist() == [True, False, False, True]


def test_voxceleb_with_numbers_for_names_is_not_cn_celeb():
    listed = read_trials(save("list", "1 7 1\n0 7 2\n1 8 0\n"))
    assert (listed.trials[0], listed.values) == (("7", "1"), [True, False, True])


@pytest.mark.parametrize("header", ["", "modelid\tsegmentid\tside\n", "model\ttest\tchannel\n"])
def test_nists_list_needs_no_key(header):
    listed = read_trials(save("list", f"{header}m\tx\ta\nm\tx\tB\n"))
    assert listed.trials == [("m", "x#channel=1"), ("m", "x#channel=2")]
    assert listed.values == [None, None]
    with pytest.raises(DataError, match=r"row \d: 'c' is no side"):
        read_trials(save("list", f"{header}m\tx\ta\nm\tx\tc\n"))


def test_scores_without_sides_match_only_while_that_is_clear():
    key = written("{a}\t{b}\ta\t{word}\tN", "modelid\tsegmentid\tside\ttargettype\tmatch\n")
    plain = save("plain", written("{a} {b} {score}"))
    assert read_scored_key(save("key", key), [plain]).scores.tolist() == [[-1.5, -0.5, 0.5, 1.5]]
    with pytest.raises(DataError, match="both sides of 'm y'"):
        read_scored_key(save("key", key + "m\ty\tb\tnontarget\tN\n"), [plain])
    sided = save("sided", written("{a} {b} a {score}") + "m y b 3\n")
    with pytest.raises(DataError, match="both sides of 'm y'"):
        read_scored_key(save("key", written("{a} {b} {word}")), [sided])


@pytest.mark.parametrize("place", [255, 256, 600])
@pytest.mark.parametrize("line", ["x y", "x y 1 2", "x y 1_2", 'x "y 1', "a t2 1"])
def test_a_fault_far_down_is_blamed_on_its_row(line, place):
    lines = ["" if 100 < at < 110 or 256 <= at < 512 else f"a t{at} 0.5" for at in range(700)]
    lines[place] = line
    with pytest.raises(DataError, match=f"row {place + 1}:"):
        read_scores([save("scores", "\n".join(lines))])
