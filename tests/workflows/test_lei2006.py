"""The 2006 study on real speech, with a few speakers so that it stays quick."""

import shutil
from pathlib import Path

import polyfuse
from tests.helpers import cli, cli_json


def test_the_study_gives_the_papers_tables_and_figure(speech):
    for split, count in (("train", 5), ("tune", 5), ("test", 5), ("background", 6)):
        for folder in sorted((speech / split).iterdir())[:count]:
            for file in sorted(folder.rglob("*.flac"))[:4]:
                Path(split, folder.name).mkdir(parents=True, exist_ok=True)
                shutil.copy(file, Path(split, folder.name))
    data = "train", "--tune", "tune", "--test", "test", "--background", "background"
    table = cli("compare", *data, "--recipe", "lei2006", "--plot", "det.svg").stdout.splitlines()
    header = next(line for line in table if line.startswith("system"))
    assert (
        " ".join(header.split()) == "system identification error eer none eer cohort eer best-other"
    )
    assert sum(line.startswith("svm-") for line in table) == 16
    assert Path("det.svg").read_text().count("best-other: EER") == 4

    trained = cli_json("query", "select count(*) as n from cache where kind = 'member'")
    assert trained == [{"n": 8}]  # The two scorings share their machines.
    rows = cli_json("results", "--split", "test")
    eers = {(row["system"].partition(":")[0], row["normalisation"]): row["eer"] for row in rows}
    assert eers["svm-bagging(machines=1)", "none"] == eers["svm-boosting(machines=1)", "none"]
    assert eers["svm-bagging", "none"] < 10


def test_settings_given_as_alternatives_are_chosen_on_the_tuning_data(voices):
    pair = "svm-bagging(machines=2,gamma=90|0.1):mel-cepstrum"
    trained = polyfuse.train(voices / "train", tune=voices / "tune", name="m", pairs=[pair], jobs=1)
    assert trained.results[0].system == "svm-bagging(machines=2,gamma=0.1):mel-cepstrum"
