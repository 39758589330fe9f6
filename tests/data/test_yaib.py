import numpy as np
import pytest

from dsa_core import InputError, import_cohort
from dsa_core.alarms.scoring import Windows
from dsa_core.data.mapping import Mapping
from tests.data.examples import HOURS, write, yaib


def test_every_septic_stay_of_the_demo_counts(test_data):
    cohort = import_cohort("yaib", [test_data / "data/yaib_demo/sepsis/eicu_demo"], "sepsis")
    assert cohort.timeline.events.onset.min() == 6
    assert Windows(cohort.timeline, 12).events == 63


def test_a_label_imports_under_its_own_name_and_not_as_another(tmp_path):
    paths, _ = yaib(tmp_path / "aki/eicu")
    cohort = import_cohort("yaib", paths, "aki")
    assert (cohort.task.event, cohort.labelled) == ("aki", True)
    assert cohort.timeline.events.onset.tolist() == [HOURS - 13 + 6]
    with pytest.raises(InputError, match="marks kidney, and not sepsis"):
        import_cohort("yaib", paths, "sepsis")


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"label": 1}, "no time of an event"), ({"time": 0, "label": 37}, "'37' marks no event")],
)
def test_a_label_that_marks_no_event_is_refused(tmp_path, columns, message):
    paths, _ = yaib(tmp_path)
    write(tmp_path, "outc.parquet", stay_id=[1], **columns)
    with pytest.raises(InputError, match=message):
        import_cohort("yaib", paths, "sepsis")


def test_a_mapping_corrects_names_and_units(tmp_path):
    paths, task = yaib(tmp_path)
    mapping = Mapping(names={"hr": "ignore", "age": "ignore"}, units={"lact": "mg/dL"})
    values = import_cohort("yaib", paths, task, mapping=mapping).values
    assert values.keys() == {"map", "lactate", "male"}
    assert np.nanmax(values["lactate"]) == pytest.approx(4 / 9.008)
