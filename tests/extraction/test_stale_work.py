"""What the store kept from one run never stands in for other work."""

from pathlib import Path

import polyfuse
from tests.inputs import RATE, rows_of, samples_of, save, some_voices


def test_a_timeline_follows_an_edit_to_kaldis_segments(team, voices):
    first, second = (samples_of(voices / f"test/voice-{n}/1.wav")[: 3 * RATE] for n in (1, 2))
    save("kaldi/call.wav", [*first, *second])
    Path("kaldi/wav.scp").write_text(f"call {Path('kaldi/call.wav').absolute()}\n")

    def heard(start, end):
        Path("kaldi/segments").write_text(f"turn call {start} {end}\n")
        turns = polyfuse.timeline("team", "kaldi", closed_set=True, jobs=1)
        return [(turn.sample, turn.label) for turn in turns]

    assert heard(0, 3) == [("turn", "voice-1")]
    assert heard(3, 6) == [("turn", "voice-2")]
    assert rows_of("select label from turns") == [("voice-2",)]


def test_the_same_files_are_read_whole_and_then_as_audio(readers, voices):
    data = some_voices(voices / "train", "data", count=3)

    def trained(pair, store):
        model = polyfuse.train(data, name="m", pairs=[pair], combiner="mean", store=store, jobs=1)
        return model.classes, polyfuse.identify("m", data / "voice-2/1.wav", store=store, jobs=1)

    trained("cosine:file-spectrum", "used.db")
    classes, [found] = trained("gmm(components=2):mel-cepstrum", "used.db")
    assert found.candidates[0].label == "voice-2"
    assert (classes, [found]) == trained("gmm(components=2):mel-cepstrum", "new.db")
