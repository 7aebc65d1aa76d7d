import subprocess
from pathlib import Path

import numpy as np
import pytest

import polyfuse
from polyfuse import DataError, UsageError
from polyfuse.datasets.synthetic import Voice, write_session
from polyfuse.storage.database import Store
from polyfuse.storage.models import stored_model
from tests.helpers import COMMAND, cli


def newcomer(name, seed):
    rng = np.random.default_rng(seed)
    voice = Voice.random(rng)
    for folder in (name, f"later-{seed}"):
        write_session(Path(folder), voice, 5, rng)
    return name, f"later-{seed}"


def best(model, path):
    return {found.candidates[0].label for found in polyfuse.identify(model, path)}


def test_a_new_speaker_makes_a_new_version_and_the_old_one_stays(team):
    first, later = newcomer("new", 11)
    done = polyfuse.enroll("team", "new", first)
    assert (done.version, done.is_new, done.two_voices) == (2, True, False)
    assert best("team", later) == {"new"}
    assert "new" not in best("team@1", later)
    assert not polyfuse.enroll("team", "new", later).is_new
    with pytest.raises(DataError, match="already enrolled, as new"):
        polyfuse.enroll("team", "other", first)


def test_two_people_enrolling_at_once_are_both_kept(team):
    commands = [
        [COMMAND, "enroll", "team", n, newcomer(n, seed)[0]] for seed, n in enumerate("abc", 11)
    ]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    assert [run.wait() for run in runs] == [0] * 3
    assert stored_model(Store(), "team").model.classes[-3:] in [
        tuple(p) for p in ("abc", "acb", "bac", "bca", "cab", "cba")
    ]


def test_a_manifest_gives_only_this_speakers_stretches(team):
    newcomer("new", 11)
    Path("turns.csv").write_text(
        "path,speaker,start,end\nnew/1.wav,new,0,3\nnew/2.wav,new,1,4\nx.wav,b,,\n"
    )
    assert 4 < polyfuse.enroll("team", "new", "turns.csv").seconds <= 6


def test_a_model_that_cannot_change_prints_the_commands_to_retrain(store, voices):
    retrain = (
        f"polyfuse train {voices / 'train'} --name m --recipe chen1997 --tune {voices / 'tune'}"
    )
    assert cli("enroll", "m", "new", voices / "test" / "voice-1", status=2).stderr.endswith(
        f"{retrain}\n"
    )
    assert f"polyfuse delete m@1 && {retrain}" in cli("forget", "m", "voice-1", status=2).stderr
    cli("delete", "m")
    assert b"voice-1" not in store.read_bytes()
    assert store.stat().st_size < 300_000


def test_forgetting_leaves_no_byte_of_the_speaker_in_any_version(team, voices):
    polyfuse.enroll("team", "new", newcomer("new", 11)[0])
    polyfuse.evaluate("team", voices / "test", jobs=1)
    list(polyfuse.timeline("team", voices / "test" / "voice-2", false_accept=0.0001))
    members = stored_model(Store(), "team").model.members
    traces = [member.classifier.sums_[1, 3, :4].tobytes() for member in members]
    assert all(trace in team.read_bytes() for trace in traces)
    others = best("team", voices / "test" / "voice-3")

    done = polyfuse.forget("team", "voice-2")
    assert (done.versions, done.other_models, done.other_runs) == ([1, 2], [], [])
    assert "background mixture" in done.shared[0]
    assert not any(trace in team.read_bytes() for trace in [b"voice-2", *traces])
    assert "voice-2" not in best("team@1", voices / "test" / "voice-2")
    assert best("team", voices / "test" / "voice-3") == others == {"voice-3"}
    assert polyfuse.query("select count(distinct truth) from decisions").rows == [(3,)]


def test_forgetting_names_the_other_models_that_hold_the_speaker(team, voices):
    polyfuse.train(voices / "train", tune=voices / "tune", name="other", pairs=["vq:lpc"], jobs=1)
    assert "Other models still hold voice-2: other@1" in cli("forget", "team", "voice-2").stdout
    with pytest.raises(DataError, match="No version of team"):
        polyfuse.forget("team", "voice-2")
    with pytest.raises(UsageError, match="every version"):
        polyfuse.forget("team@1", "voice-1")
