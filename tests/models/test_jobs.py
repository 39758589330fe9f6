import os
import time

import pytest

from dsa_core import InputError, Model
from dsa_core.models.jobs import Job
from dsa_core.support.stores import MODELS


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("DSA_HOME", str(tmp_path))


def when(job, condition):
    for _ in range(1200):
        if condition(now := Job.at(job.folder)):
            return now
        time.sleep(0.1)
    raise TimeoutError(now)


def ended(job):
    return when(job, lambda now: now.state != "running")


@pytest.mark.slow
def test_a_job_trains_a_model_and_reports_its_losses():
    job = Job(name="mine", cohort="mimic-iv-demo", predictor="trees")
    job.start()
    with pytest.raises(InputError, match="is being trained"):
        job.start()
    done = ended(job)
    assert done.state == "done"
    assert done.losses[0] == pytest.approx(Model.load("mine").card.validation_loss[0], abs=1e-6)


@pytest.mark.slow
def test_a_cancelled_job_leaves_no_model():
    job = Job(name="mine", cohort="simulated-circulatory-5min")
    job.start()
    when(job, lambda now: "epoch" in now.doing)
    job.cancel()
    assert ended(job).state == "cancelled"
    assert not MODELS.own_known()


@pytest.mark.slow
def test_a_failure_is_told_and_silence_is_a_crash():
    job = Job(name="mine", cohort="mimic-iv-demo", base="sepsis")
    job.start()
    assert "carries no sepsis label" in ended(job).doing
    job.publish()
    os.utime(job.folder / "job.json", (0, 0))
    assert Job.at(job.folder).state == "failed"


@pytest.mark.parametrize("name", ["../out", "", ".hidden", "circulatory"])
def test_a_name_cannot_lead_elsewhere(name):
    with pytest.raises(InputError, match="name"):
        Job(name=name, cohort="mimic-iv-demo").start()
