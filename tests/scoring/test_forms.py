"""Audio and tables in memory give the answers of their files."""

import io
import json
import shutil
import subprocess
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

import polyfuse
from polyfuse import UsageError
from tests.helpers import COMMAND
from tests.inputs import RATE, samples_of, save, write_tables

#: Each makes (audio, rate) of a file and its 16-bit samples, which are samples x channels.
FORMS = {
    "bytes": lambda file, _: (file.read_bytes(), None),
    "file object": lambda file, _: (io.BytesIO(file.read_bytes()), None),
    "int16": lambda _, samples: (samples, RATE),
    "int32, channels first": lambda _, samples: (samples.T.astype(np.int32) << 16, RATE),
    "float64": lambda _, samples: (samples / 2**15, RATE),
    "float32, channels first": lambda _, samples: (np.float32(samples.T / 2**15), RATE),
}


@pytest.fixture(scope="module")
def model(team_store):
    return polyfuse.load_model("team", store=team_store)


@pytest.fixture(scope="module", params=["mono", "stereo"])
def recording(request, voices, tmp_path_factory):
    """Voice 2, with voice 3 faintly on the right if there are two channels."""
    samples, other = (samples_of(voices / f"test/voice-{n}/1.wav")[:40_000] for n in (2, 3))
    if request.param == "stereo":
        samples = np.column_stack([samples, other // 32])
    return save(tmp_path_factory.mktemp("forms") / "call.wav", samples), samples


def unnamed(answers):
    return [replace(each, sample="") for each in answers]


def answers_of(model, audio, **options):
    identified = model.identify(audio, explain=True, **options)
    verified = model.verify("voice-2", audio, **options)
    return unnamed([identified, verified, *model.timeline(audio, **options)])


def test_every_form_gives_the_files_answers(model, recording):
    expected = answers_of(model, recording[0])
    assert expected[0].candidates[0].label == "voice-2"
    for name, form in FORMS.items():
        audio, rate = form(*recording)
        assert answers_of(model, audio, rate=rate) == expected, name


@pytest.mark.parametrize("recording", ["stereo"], indirect=True)
def test_the_functions_take_the_same_forms(model, team, recording):
    expected = answers_of(model, recording[0])
    for name, form in FORMS.items():
        audio, rate = form(*recording)
        found = [
            *polyfuse.identify("team", audio, rate=rate, explain=True, jobs=1),
            *polyfuse.verify("team", "voice-2", audio, rate=rate, jobs=1),
            *polyfuse.timeline("team", audio, rate=rate, jobs=1),
        ]
        assert unnamed(found) == expected, name


@pytest.mark.parametrize("recording", ["stereo"], indirect=True)
@pytest.mark.parametrize("form", ["bytes", "float32, channels first"])
def test_a_channel_is_picked_from_any_form(model, recording, form):
    audio, rate = FORMS[form](*recording)
    expected = answers_of(model, recording[0], channel=2)
    assert expected[0].candidates[0].label == "voice-3"
    assert answers_of(model, audio, rate=rate, channel=2) == expected


@pytest.mark.parametrize("recording", ["stereo"], indirect=True)
def test_every_form_enrols_as_the_file_does(team_store, recording):
    file, _ = recording

    def enrolled(audio, rate=None):
        shutil.copy(team_store, "polyfuse.db")
        done = polyfuse.enroll("team", "zoe", audio, rate=rate, jobs=1)
        return done, polyfuse.load_model("team").identify(file, top=5)

    expected = enrolled(file)
    assert expected[1].candidates[0].label == "zoe"
    for name, form in FORMS.items():
        assert enrolled(*form(*recording)) == expected, name


def test_several_forms_go_in_one_call(team, voices):
    files = [voices / f"test/voice-{n}/1.wav" for n in (3, 1, 2)]
    with files[1].open("rb") as opened:
        found = polyfuse.identify("team", [files[0].read_bytes(), opened, files[2]], jobs=1)
    assert [each.sample for each in found] == ["<bytes>", str(files[1]), str(files[2])]
    expected = unnamed(polyfuse.identify("team", files, jobs=1))
    assert unnamed(found) == expected
    arrays = [samples_of(file) for file in files]
    assert unnamed(polyfuse.identify("team", arrays, rate=RATE, jobs=1)) == expected


def test_an_array_needs_its_rate(model, team):
    for call in (
        model.identify,
        model.timeline,
        lambda audio: model.verify("voice-1", audio),
        lambda audio: polyfuse.identify("team", audio),
        lambda audio: polyfuse.timeline("team", audio),
        lambda audio: polyfuse.verify("team", "voice-1", audio),
        lambda audio: polyfuse.enroll("team", "zoe", audio),
    ):
        with pytest.raises(UsageError, match="needs its sampling rate, such as rate=16000"):
            call(np.zeros(RATE))


def test_the_command_reads_standard_input(model, team, voices):
    file = voices / "test/voice-3/1.wav"
    command = [COMMAND, "identify", "team", "-", "--format", "json"]
    done = subprocess.run(command, input=file.read_bytes(), capture_output=True, check=True)
    [found], expected = json.loads(done.stdout), model.identify(file)
    assert (found["sample"], found["label"]) == ("<stdin>", "voice-3")
    assert found["candidates"] == [pytest.approx(asdict(each)) for each in expected.candidates]


@pytest.mark.parametrize("views", ["*", "left"])
def test_data_frames_give_the_folders_answers(team, views):
    write_tables("train")
    frames = write_tables("new", seed=1)
    polyfuse.train("train", name="m", pairs=[f"lda:{views}"], combiner="mean", jobs=1)
    expected = polyfuse.identify("m", "new", jobs=1)
    assert [each.label for each in expected] == [*"abc"] * 10
    claims = polyfuse.verify("m", "b", "new", jobs=1)

    model = polyfuse.load_model("m")
    given = frames if views == "*" else frames["left"]
    assert model.identify(given) == model.identify(Path("new")) == expected
    assert polyfuse.identify("m", given, jobs=1) == expected
    assert model.verify("b", given) == polyfuse.verify("m", "b", given, jobs=1) == claims
    if views == "*":
        with pytest.raises(UsageError, match="dict of DataFrames, by view: left, right"):
            model.identify(frames["left"])


def test_rows_of_two_data_frames_that_share_ids_are_verified_apart(team):
    left = write_tables("train")["left"]
    polyfuse.train("train", name="m", pairs=["lda:left"], combiner="mean", jobs=1)
    frames = [left.iloc[[row]].reset_index(drop=True) for row in (0, 1)]
    assert [claim.accepted for claim in polyfuse.verify("m", "a", frames)] == [True, False]
