import shlex

import pandas as pd
import pytest

from dsa_core import Cohort, Model
from dsa_core.support.stores import MODELS
from tests.data.test_physionet import write_2019

SAMPLE = "mimic-iv-demo"


@pytest.fixture(scope="module")
def tuned(dsa):
    return dsa.json("evaluate", "circulatory", SAMPLE)


def figures(result):
    return {key: value for key, value in result.items() if isinstance(value, int | float)}


def test_evaluate_uses_the_tuned_policy_and_says_which_stays(tuned):
    assert tuned["policy"] == Model.load("circulatory").policy.settings()
    assert (tuned["stays"], tuned["events"], tuned["uncounted_events"]) == (140, 89, 2)
    assert "none of which the model was trained" in tuned["notes"][0]
    assert "Troponin I" in tuned["notes"][1]


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_predicted_files_give_the_same_figures(dsa, tuned, tmp_path, ending):
    scores, events = tmp_path / f"scores.{ending}", tmp_path / f"events.{ending}"
    dsa("predict", "circulatory", SAMPLE, "--out", scores, "--events-out", events)
    frame = getattr(pd, f"read_{ending}")(scores)
    assert list(frame) == ["stay_id", "time", *(f"hazard_{k}" for k in range(1, 13)), "scored"]
    assert len(frame) == Cohort.load(SAMPLE).timeline.steps
    policy = MODELS.find("circulatory") / "policy.json"
    result = dsa.json(
        "evaluate", "--scores", scores, "--events", events, "--horizon", 12, "--policy", policy
    )
    assert figures(result) == pytest.approx(figures(tuned))


def test_given_options_replace_the_policy_whole(dsa):
    result = dsa.json("evaluate", "circulatory", SAMPLE, "--threshold", 1)
    assert result["policy"] == {
        "threshold": 1,
        "gamma": None,
        "h_max": None,
        "concave": False,
        "silence": 0,
    }
    assert (result["alarms"], result["alarm_precision"], result["event_recall"]) == (0, None, 0)


def test_without_a_threshold_only_the_curve_is_reported(dsa):
    printed = dsa("evaluate", "circulatory", SAMPLE, "--gamma", 0.5).stdout
    assert "h_max 12 h" in printed
    assert "needs --threshold" in printed


def test_an_import_is_known_by_name_and_predicted_by_iculos(dsa, tmp_path):
    write_2019(tmp_path, "p000007", first_hour=4, HR=[80, 90, 999])
    report = dsa.json("import", "physionet2019", tmp_path, "--task", "sepsis", "--out", "ward")
    assert (report["stays"], report["impossible"]) == (1, {"heart_rate": 1})
    assert "ward" in [entry["name"] for entry in dsa.json("list")]
    dsa("predict", "sepsis", "ward", "--out", tmp_path / "s.csv")
    assert pd.read_csv(tmp_path / "s.csv").iloc[:, :2].to_numpy().tolist() == [
        ["p000007", t] for t in (4, 5, 6)
    ]


@pytest.mark.slow
def test_the_command_on_a_card_rebuilds_its_model(dsa, tmp_path):
    card = dsa.json(
        "train",
        SAMPLE,
        "--objective",
        "survival",
        "--epochs",
        1,
        "--hidden",
        8,
        "--out",
        tmp_path / "a",
    )
    again = dsa.json(*shlex.split(card["command"])[1:-1], tmp_path / "b")
    assert (tmp_path / "a/weights.safetensors").read_bytes() == (
        tmp_path / "b/weights.safetensors"
    ).read_bytes()
    assert again["settings"] == card["settings"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (f"evaluate sepsis {SAMPLE}", "dsa import physionet2019"),
        (f"evaluate nothing {SAMPLE}", "known name (circulatory,"),
        (f"evaluate circulatory {SAMPLE} --device tpu", "not available"),
        (f"evaluate circulatory {SAMPLE} --threshold 0.1 --silence -1", "silence"),
        ("evaluate --scores none.csv --events none.csv --horizon 12", "none.csv does not exist"),
        ("evaluate", "Give MODEL COHORT"),
        ("import meds nowhere --task sepsis --out x", "nowhere does not exist"),
        (f"train {SAMPLE} --out circulatory", "name of a shipped model"),
        (f"train {SAMPLE} --objective mse --out x", "survtls"),
    ],
)
def test_a_mistake_gets_one_line_that_says_what_to_do(dsa, words, message):
    assert message in dsa.error(*words.split())


@pytest.mark.slow
def test_the_sample_serves_ventilation_and_a_single_score_is_written_as_one(dsa, tmp_path):
    result = dsa.json("evaluate", "ventilation-lightgbm", SAMPLE)
    assert (result["events"], result["policy"]["gamma"]) == (10, None)
    dsa("predict", "ventilation-lightgbm", SAMPLE, "--out", tmp_path / "s.parquet")
    assert list(pd.read_parquet(tmp_path / "s.parquet")) == ["stay_id", "time", "score", "scored"]


def test_a_simulated_cohort_says_so(dsa):
    assert (
        "simulated"
        in dsa("simulate", "decompensation", "--stays", 40, "--seed", 5, "--out", "sim").stderr
    )
    assert "These stays are simulated." in dsa.json("evaluate", "decompensation", "sim")["notes"]
    assert "steps of 0.0833" in dsa.error("evaluate", "circulatory-5min", "sim")
    assert "learned another event" in dsa.json("evaluate", "circulatory", "sim")["notes"][1]
