import os
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import polyfuse
from polyfuse.extraction import frame_file
from polyfuse.extraction.audio import Audio
from polyfuse.parallel import Workers
from polyfuse.training import cutting

needs_two_cores = pytest.mark.skipif(Workers(2).cores() < 2, reason="needs two cores")
PAIRS = ["gmm(components=4):mel-cepstrum(window=25,hop=10,deltas=true)", "distance:lpc"]


def whereabouts(number):
    np.ones((2, 2)) @ np.ones(2)
    time.sleep(0.02 * (number % 3))
    return number, os.getpid(), Path.cwd(), {pool["num_threads"] for pool in threadpool_info()}


def die_if_not(process):
    if os.getpid() != process:
        os._exit(1)


@needs_two_cores
def test_tasks_come_back_in_order_from_two_processes_with_one_thread_each(tmp_path, monkeypatch):
    for folder in (tmp_path, tmp_path.parent):
        monkeypatch.chdir(folder)
        with threadpool_limits(2):
            done = list(Workers(2).map(whereabouts, [(n,) for n in range(8)], ""))
            assert {pool["num_threads"] for pool in threadpool_info()} == {2}
        numbers, processes, folders, threads = zip(*done, strict=True)
        assert numbers == tuple(range(8))
        assert len(set(processes)) == 2
        assert set(folders) == {folder}
        assert all(each == {1} for each in threads)


@needs_two_cores
def test_a_worker_is_not_restarted_for_holding_a_large_task():
    def allowance():
        from loky import process_executor

        return os.getpid(), process_executor._MAX_MEMORY_LEAK_SIZE

    found = dict(Workers(2).map(allowance, [()] * 2, "Asking"))
    assert [size > 1e12 for process, size in found.items() if process != os.getpid()] == [True]


@needs_two_cores
def test_jobs_that_overlap_or_are_abandoned_harm_neither_each_other_nor_the_caller():
    with threadpool_limits(2):
        tasks = [(n,) for n in range(8)]
        first, second = (iter(Workers(2).map(whereabouts, tasks, "")) for _ in range(2))
        assert next(first)[0] == next(second)[0] == 0
        first.close()
        assert [each[0] for each in second] == list(range(1, 8))
        assert {p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"} == {2}


@needs_two_cores
def test_a_worker_that_dies_is_reported_and_the_next_run_works():
    with pytest.raises(polyfuse.PolyfuseError, match="A worker process died"):
        list(Workers(2).map(die_if_not, [(os.getpid(),)] * 2, ""))
    assert list(Workers(2).map(abs, [(-1,), (-2,)], "")) == [1, 2]


def test_features_kept_on_disk_give_the_same_results_and_leave_no_file(voices, monkeypatch):
    def compared(store):
        data = {"tune": voices / "tune", "test": voices / "test", "store": store, "jobs": 1}
        options = {"recipe": "chen1997", "pairs": PAIRS, "combiners": ["mean"]}
        return polyfuse.compare(voices / "train", **data, **options)

    expected = compared("a.db")
    monkeypatch.setattr(frame_file, "_MOST_IN_MEMORY", 1000)
    assert compared("b.db") == expected
    assert sorted(path.name for path in Path().iterdir()) == ["a.db", "b.db"]


@pytest.mark.parametrize("seconds", [2, 60])
def test_tuning_on_some_of_the_units_keeps_each_with_its_speaker(voices, monkeypatch, seconds):
    Path("r.toml").write_text(f'pairs = ["distance:lpc"]\nclip-seconds = {seconds}')

    def decisions(store):
        data = {"tune": voices / "tune", "recipe": "r.toml", "store": store, "jobs": 1}
        polyfuse.train(voices / "train", name="m", **data)
        sql = "select sample, start, truth, best, round(support, 4) from decisions where kind = "
        return set(map(tuple, polyfuse.query(sql + "'member'", store=store).rows))

    every = decisions("a.db")
    monkeypatch.setattr(Audio, "most_tuning_scores", 0)
    monkeypatch.setattr(cutting, "_LEAST_CASES", 9)
    some = decisions("b.db")
    assert len(some) == 9
    assert some < every


def test_evaluating_keeps_no_features(voices, own_voices):
    def peak(folder):
        tracemalloc.start()
        polyfuse.evaluate("m", folder, jobs=1)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    polyfuse.train(voices / "train", tune=voices / "tune", name="m", pairs=PAIRS, jobs=1)
    for path in list((own_voices / "test").rglob("*.wav")):
        for copy in range(1, 6):  # Each differs in its last sample.
            altered = path.read_bytes()[:-2] + b"%02d" % copy
            path.with_stem(f"{path.stem}-{copy}").write_bytes(altered)
    assert peak(own_voices / "test") < 1.3 * peak(voices / "test")
