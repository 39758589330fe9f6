import json

import pandas as pd
import pytest

from dsa_core import InputError, Model, Policy, Review, drivers, what_if
from dsa_core.support.stores import ROOT

SAMPLE = "circulatory", "mimic-iv-demo"


@pytest.mark.slow
def test_a_tuned_policy_is_saved_and_every_command_agrees_on_it(dsa, tmp_path):
    file, record, cells, alarms = (tmp_path / n for n in ("p.json", "r.html", "m.csv", "a.csv"))
    limit = "--max-alarms-per-day", 0.5
    tuned = dsa.json("tune", *SAMPLE, *limit, "--out", file, "--record", record, "--map-out", cells)
    assert tuned["met"]
    assert tuned["test"] is None
    assert json.loads(file.read_text())["made_for"] == "circulatory"
    assert "at most 0.5 alarms per patient-day" in record.read_text()
    assert pd.read_csv(cells)["event_recall"].max() == tuned["unsplit"]["event_recall"]
    assert "already exists" in dsa.error("tune", *SAMPLE, *limit, "--out", file)

    judged = dsa.json("evaluate", *SAMPLE, "--policy", file)
    assert judged["policy"] == tuned["policy"]
    assert judged["alarms_per_day"] <= 0.5
    assert judged["ward"]["alarms_per_shift"] == tuned["unsplit"]["alarms_per_shift"]
    compared = dsa.json("compare", *SAMPLE, "--pinned", file)
    assert compared["pinned"]["pinned"]["intervals"] == tuned["unsplit"]["intervals"]
    dsa("alarms", *SAMPLE, "--policy", file, "--out", alarms)
    assert len(pd.read_csv(alarms)) == judged["alarms"]


def test_hold_sets_the_threshold_and_a_policy_for_another_model_is_flagged(dsa, tmp_path):
    Policy(gamma=1, h_max=24).save(tmp_path / "p.json", made_for="sepsis")
    options = "--policy", tmp_path / "p.json", "--hold", "event_recall=0.8"
    done = dsa("record", *SAMPLE, *options, "--out", tmp_path / "r.html")
    assert "saved for the model sepsis" in done.stderr
    assert "Caught 72 of 89 events" in (tmp_path / "r.html").read_text()


@pytest.mark.slow
def test_one_patient_from_the_terminal(dsa, review):
    stay = review.cohort.stays["stay_id"][0]
    moment = "--stay", stay, "--time", 3
    edited = dsa.json("what-if", *SAMPLE, "MAP 68", *moment)["edited"]["hazard"]
    expected = what_if(review, stay, 3, "MAP 68").as_dict(review.model.policy)["edited"]["hazard"]
    assert edited == pytest.approx(expected, rel=1e-4)
    assert (
        drivers(review, stay, 3)["drivers"][0]["label"] in dsa("explain", *SAMPLE, *moment).stdout
    )


@pytest.mark.parametrize(
    ("options", "message"), [(["--min-recall", 80], "shares"), (["--occupancy", 85], "share")]
)
def test_a_percentage_in_place_of_a_share_is_refused(dsa, options, message):
    assert message in dsa.error("tune", *SAMPLE, *options)


@pytest.mark.slow
def test_a_policy_is_tied_to_its_models_content_and_not_to_its_name(dsa, tmp_path):
    file, folder = tmp_path / "p.json", tmp_path / "mine"
    Model.load("circulatory-lightgbm").save(folder)
    dsa("tune", folder, SAMPLE[1], "--max-alarms-per-day", 0.5, "--silence", 0, "--out", file)
    judged = dsa.json("evaluate", "circulatory-lightgbm", SAMPLE[1], "--policy", file)
    assert "tuned on 140 of them, so this is not a test result" in judged["notes"][0]
    dsa("record", folder, SAMPLE[1], "--policy", file, "--out", tmp_path / "r.html")
    assert "at most 0.5 alarms per patient-day" in (tmp_path / "r.html").read_text()

    Model.load("circulatory").save(folder, overwrite=True)
    for command in ("evaluate", "compare"):
        assert "made for another mine" in dsa.error(command, folder, SAMPLE[1], "--policy", file)
    assert "made for another" in dsa.error("compare", folder, SAMPLE[1], "--pinned", file)
    assert (
        "made for another" in dsa("evaluate", folder, SAMPLE[1], "--policy", file, "--force").stderr
    )
    with pytest.raises(InputError, match="for another model"):
        Review.open(folder, SAMPLE[1]).figures(Policy.load(file))

    file.write_text(json.dumps(json.loads(file.read_text()) | {"threshold": 0.5}))
    assert Policy.load(file).origin is None


@pytest.mark.slow
def test_a_vendors_score_is_known_by_its_cohort_or_by_its_name(dsa, tmp_path):
    templates = ROOT / "data_samples/templates"
    scores = pd.read_csv(templates / "scores.csv", dtype=str)

    def extract(name, rows, *options):
        scores[rows].to_csv(tmp_path / "scores.csv", index=False)
        files = tmp_path / "scores.csv", templates / "stays.csv", templates / "events.csv"
        dsa("import", "scores", *files, "--task", "shock", "--out", tmp_path / name, *options)
        return "score", tmp_path / name

    for options, status in [((), 1), (("--score-name", "Acme"), 0)]:
        may = extract(f"may{status}", slice(None), *options)
        june = extract(f"june{status}", slice(None, None, 2), *options)
        policy = tmp_path / f"{status}.json"
        dsa("tune", *may, "--out", policy)
        dsa("evaluate", *may, "--policy", policy)
        assert dsa.run("evaluate", *june, "--policy", policy).returncode == status
