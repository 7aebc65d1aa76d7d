import unicodedata

import pytest

from polyfuse import DataError
from polyfuse.datasets.loading import listed_samples
from polyfuse.datasets.sources import open_source


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)


def summary(dataset):
    return [(s.label, s.session, s.path.name, s.start, s.end) for s in dataset.samples]


def test_a_folder_as_people_keep_it(tmp_path):
    accented = unicodedata.normalize("NFD", "é")
    make(tmp_path, "a/day1/1.WAV", "a/day1/._1.WAV", "a/.DS_Store", "a/1.txt", f"{accented}/2.m4a")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert summary(open_source(tmp_path).dataset("train")) == [
        ("a", "day1", "1.WAV", 0, None),
        ("é", "", "2.m4a", 0, None),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no 'path' column"),
        ("file,speaker\n1.wav,a", "no 'path' column"),
        ("path,speaker\n", "holds no recordings"),
        ("path,speaker\n1.wav,a\n1.wav,", "row 3: there is no speaker"),
        ("path,speaker\ngone.wav,a", "row 2: there is no file 'gone.wav'"),
        ("path,speaker\n1.wav,Last, First", "more cells than the header"),
        ("path,speaker,speaker\n1.wav,a,b", "more than one column"),
        ("path,speaker,start\n1.wav,a,soon", "'soon' is not a number"),
        ("path;speaker;start\n1.wav;a;1,250", "thousands or decimals"),
        ("path,speaker,start,end\n1.wav,a,2,1", "not after the start"),
        ("path,speaker,split\n1.wav,a,dev", "the split is 'dev'"),
        ("path,speaker,split\n1.wav,a,test", "no rows whose split is 'train'"),
    ],
)
def test_a_bad_manifest_names_the_fault(tmp_path, text, message):
    make(tmp_path, "1.wav")
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(DataError, match=message):
        open_source("list.csv").dataset("train")


def test_a_manifests_rows_play_only_their_own_role(speech):
    source = open_source(speech / "manifest.csv")
    for split in ("train", "tune", "test"):
        assert (
            source.companion(split, None).fingerprint
            == open_source(speech / split).dataset(split).fingerprint
        )
    assert len(listed_samples([speech / "manifest.csv"])) == 219 + 81


def test_recordings_with_no_speaker_are_refused(tmp_path):
    make(tmp_path, "a/1.wav", "loose.wav")
    with pytest.raises(DataError, match=r"no speaker: loose\.wav"):
        open_source(tmp_path).dataset("train")


def test_a_copy_counts_once_and_never_for_two_speakers(tmp_path):
    make(tmp_path, "a/day1/1.wav", "a/all/1.wav", "b/2.wav")
    (tmp_path / "a/all/1.wav").write_text("a/day1/1.wav")
    assert len(open_source(tmp_path).dataset("train")) == 2
    (tmp_path / "list.csv").write_text("path,speaker,start,end\nb/2.wav,a,0,7.5\nb/2.wav,b,0,7.4")
    with pytest.raises(DataError, match="are the same recording"):
        open_source("list.csv").dataset("test")
