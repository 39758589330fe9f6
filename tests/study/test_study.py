import subprocess
import sys
from dataclasses import replace

import numpy as np
import psutil
import pytest
from scipy import stats

from dsa_core import Cohort, InputError, Policy
from dsa_core.models.fitting import fit_predictor
from dsa_core.models.settings import settings_for
from dsa_core.study import summary
from dsa_core.study.results import VARIANTS, Study
from dsa_core.study.running import run_study
from dsa_core.support.progress import silent

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cohort():
    return Cohort.load("mimic-iv-demo")


@pytest.fixture(scope="module")
def run(cohort):
    tiny = settings_for(cohort.task, "small", hidden=4, epochs=1)

    def run(folder, settings=tiny, **options):
        options = {"seeds": 2, "jobs": 1, "train_stays": 30, "device": "cpu"} | options
        return run_study(cohort, folder, settings, **options)

    return run


@pytest.fixture(scope="module")
def study(run, tmp_path_factory):
    return run(tmp_path_factory.mktemp("study"))


def areas(study, variant):
    return [run.event_auprc for run in study.runs_of(variant)]


def test_every_variant_runs_and_they_differ(study):
    assert len(study.runs) == 2 * (len(VARIANTS) + 1)
    assert len({study.runs_of(name)[0].step_auprc for name in VARIANTS}) == len(VARIANTS)
    assert (study.plan.stays["train"], study.plan.available_training_stays) == (30, 113)
    assert "a subsample of 113" in summary.in_words(study)


def test_a_run_is_that_model_on_the_test_stays(cohort, run, tmp_path):
    study = run(tmp_path, seeds=1, variants=["survtls"], train_stays=None)
    model, _ = fit_predictor([cohort], study.plan.settings_of("survtls", 0), "cpu", silent)
    forecast = model.forecast(cohort.split("test"), "cpu")
    for result in study.runs:
        assert result.event_auprc == forecast.curve(Policy(**result.policy)).auprc
    # There are five test events, so 50 even steps of recall trace the whole curve.
    assert np.mean(study.runs[0].precision) == pytest.approx(study.runs[0].event_auprc, abs=1e-4)


def test_intervals_are_students_and_differences_are_paired(study):
    table = summary.as_data(study)["table_2"]["survtls"]
    ours = areas(study, "survtls")
    for cell, test in [
        ("Mean", stats.ttest_1samp(ours, 0)),
        ("Against EEP", stats.ttest_rel(ours, areas(study, "eep"))),
        ("Against the row above", stats.ttest_rel(ours, areas(study, "survival"))),
    ]:
        mean, margin = table[cell]["mean"], table[cell]["margin"]
        assert (mean - margin, mean + margin) == pytest.approx(tuple(test.confidence_interval()))
    assert list(summary.by_truncation(study))[:3] == [12, 24, 48]


def test_an_interrupted_study_resumes_without_repeating_a_run(run, study, tmp_path):
    def interrupt(doing, done):
        if done >= 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, variants=["eep", "tls"], progress=interrupt)
    assert len(Study.load(tmp_path).runs) == 2
    reports = []
    resumed = run(tmp_path, variants=["eep", "tls"], progress=lambda _, done: reports.append(done))
    assert reports == [0.5, 0.75, 1]
    assert areas(resumed, "tls") == areas(study, "tls")
    with pytest.raises(InputError, match="other stays, values or settings"):
        run(tmp_path, train_stays=31)


def test_a_dask_cluster_gives_the_same_figures(run, study, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {
        "n_workers": 1,
        "threads_per_worker": 2,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**local) as cluster:
        clustered = run(tmp_path, variants=["eep"], scheduler=cluster.scheduler_address, jobs=None)
        assert cluster.scheduler.n_tasks >= 2
    assert areas(clustered, "eep") == pytest.approx(areas(study, "eep"), abs=1e-3)


def test_the_command_runs_in_parallel_and_prints_the_tables(dsa):
    words = [
        "study",
        "mimic-iv-demo",
        "--seeds",
        2,
        "--epochs",
        1,
        "--hidden",
        4,
        "--only",
        "survtls",
    ]
    assert "survTLS + priority" in dsa(*words, "--jobs", 2).stdout
    assert dsa.json(*words)["table_1"]["survtls"]["Mean"]["seeds"] == 2


@pytest.mark.parametrize(
    ("name", "seeds"), [("circulatory", 10), ("ventilation", 3), ("circulatory-5min", 3)]
)
def test_the_shipped_studies_are_whole(name, seeds):
    shipped = Study.load(name)
    assert min(len(shipped.runs_of(variant)) for variant in VARIANTS) >= seeds


def test_corrected_values_do_not_resume_a_study(cohort, run, tmp_path):
    study = run(tmp_path, seeds=1, variants=["eep"])
    corrected = replace(cohort, values=cohort.values | {"glucose": cohort.values["glucose"] * 18})
    with pytest.raises(InputError, match="other stays, values or settings"):
        run_study(corrected, tmp_path, study.plan.settings, seeds=1, train_stays=30)


def test_two_studies_in_one_folder_keep_each_others_runs(run, tmp_path):
    def meanwhile(doing, done):
        if done == 0:
            run(tmp_path, seeds=1, variants=["tls"])

    run(tmp_path, seeds=1, variants=["eep"], progress=meanwhile)
    assert [each.variant for each in Study.load(tmp_path).runs] == ["eep", "tls"]


def test_a_killed_study_leaves_no_worker(tmp_path):
    words = "study mimic-iv-demo --seeds 99 --epochs 1 --hidden 4 --only eep --jobs 2 --out"
    command = [sys.executable, "-m", "dsa_core", *words.split(), tmp_path]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as study:
        next(line for line in study.stderr if line.startswith("1 of"))
        workers = study.children()
        study.kill()
        # Its workers share its standard error, which ends only when all of them have.
        study.communicate(timeout=120)
    assert len(workers) >= 2
