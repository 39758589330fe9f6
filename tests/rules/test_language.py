"""Rules against brute force and worked examples, and the mistakes that people make in them."""

import pickle
from fractions import Fraction

import numpy as np
import pytest

from dsa_core.data.rules import Rule, RuleError, bedside_score
from dsa_core.data.rules.logic import truth
from dsa_core.data.variables import VARIABLES
from dsa_core.models.context import NearRule
from dsa_core.timeline import Timeline
from tests.rules.brute_force import MEASURED, events_of, random_rule, random_stays

NAN = np.nan


def drawn(seed):
    rng = np.random.default_rng(seed)
    step = [Fraction(1), Fraction(1, 3), Fraction(2)][seed % 3]
    text, judge = random_rule(rng, step)
    rule = Rule.parse(text, ["tremor"], merge_hours=seed % 4, first_only=seed % 5 == 0)
    return rule, judge, step, *random_stays(rng, step)


def one_stay(**columns):
    values = {name: np.array(column, np.float32) for name, column in columns.items()}
    return values, Timeline.plain(np.array([len(next(iter(values.values())))]), 1.0)


def met(text, **columns):
    rule, (values, timeline) = Rule.parse(text), one_stay(**columns)
    return np.flatnonzero(rule.met(rule.standings(values, timeline), timeline)).tolist()


@pytest.mark.slow
def test_random_rules_agree_with_brute_force():
    found = 0
    for seed in range(150):
        rule, judge, step, stays, values, timeline = drawn(seed)
        expected = [[judge(stay, t) for t in range(len(stay["map"]))] for stay in stays]
        verdicts = truth(rule.condition, rule.standings(values, timeline), timeline)
        said = [(None, True, False)[each] for each in verdicts]
        assert said == [each for flags in expected for each in flags], rule.text

        events = []
        for stay, flags in enumerate(expected):
            own = events_of(flags, int(Fraction(rule.merge_hours) / step))
            own = [[onset, len(flags)] for onset, _ in own[:1]] if rule.first_only else own
            events += [[stay, *each] for each in own]
        assert np.transpose(rule.events(values, timeline)).tolist() == events, rule.text
        found += len(events)
    assert found > 500


def test_cutting_a_stay_short_changes_nothing_before_the_cut():
    for seed in range(40):
        rule, _, _, _, values, timeline = drawn(seed)
        lengths = np.random.default_rng(seed).integers(1, timeline.lengths + 1)
        kept = np.arange(timeline.steps) < timeline.by_step(timeline.starts + lengths)
        cut = {n: v[kept] for n, v in values.items()}, Timeline.plain(lengths, timeline.step_hours)

        whole = rule.events(values, timeline)
        earlier = whole.onset < lengths[whole.stay]
        np.testing.assert_equal(np.array(rule.events(*cut))[:2], np.array(whole)[:2, earlier])
        score = bedside_score(rule, values, timeline)
        np.testing.assert_equal(bedside_score(rule, *cut), score[kept])
        assert ((score > 0) & (score <= 1)).all()
        inputs, short = (
            np.array(
                list(NearRule(rule, dict.fromkeys(MEASURED, 1.0), *each).channels(True)), float
            )
            for each in ((values, timeline), cut)
        )
        assert np.isfinite(inputs).all()
        np.testing.assert_equal(short, inputs[:, kept])


def test_a_looser_limit_only_adds_steps():
    rule = Rule.parse("map <= 65 for 1 h and not temperature > 38")
    _, values, timeline = random_stays(np.random.default_rng(1), 1)
    near = NearRule(rule, dict.fromkeys(MEASURED, 1.0), values, timeline)
    loosened = list(near.relatives())[12]
    assert (loosened >= near.met).all()
    assert loosened.sum() > near.met.sum() > 0


def test_a_rule_survives_its_text_and_its_file():
    for seed in range(60):
        rule = drawn(seed)[0]
        assert Rule.parse(rule.text, ["tremor"]).condition == rule.condition
        assert Rule.model_validate_json(rule.model_dump_json()) == rule


def test_a_stored_rule_keeps_its_holds(monkeypatch):
    stored = Rule.parse("lactate >= 2").model_dump_json()
    monkeypatch.setitem(
        VARIABLES, "lactate", VARIABLES["lactate"].model_copy(update={"hold_hours": 1})
    )
    assert Rule.model_validate_json(stored).text == "lactate >= 2 within 6 h"


def test_worked_examples():
    assert met("creatinine rises 0.3 in 2 h", creatinine=[0.9, NAN, 1.2, NAN, 1.2, 1.2]) == [2, 3]
    assert met("spo2 < 90 for 2 h", spo2=[85, 85, NAN, 85, 90, 85, 85]) == [2, 3]
    assert met("not map > 65", map=[NAN, 60, NAN, NAN, 70]) == [1, 2]
    assert met("not ventilated", ventilated=[NAN, 1, NAN, 0]) == [0, 3]
    assert met("temp >= 100.4 °F", temperature=[37.9, 38]) == [1]
    assert met("temp rises 1.8 F in 4 h", temperature=[37, 37.9, 38]) == [2]
    assert met("spo2 falls 5% in 1 h", spo2=[80, 76, 71]) == [2]
    assert met("hr > 99 or map < 60 and gcs < 9", heart_rate=[100, 80], map=[70, 50]) == [0]


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        (
            "Heart rate>130 BPM AND Mean arterial pressure ≤ 65 mmHg",
            "heart_rate > 130 and map <= 65",
        ),
        ("lactate >= 2,5 mmol/L within 720 minutes", "lactate >= 2.5 within 12 h"),
        ("FiO2 > 60% for 2h", "fio2 > 0.6 for 2 h"),
        ("Temp (°F) > 104", "temperature > 40"),
        ("base excess < −5", "base_excess < -5"),
        ("platelets falls by 50% within 3 days", "platelets falls 50% in 72 h"),
        ("creat rises 1.5 times in 7d", "creatinine rises 1.5x in 7 d"),
        ("wbc > 12 10⁹/L\n  or not(vasopressor)", "wbc > 12 or not vasopressor"),
        ('"Pain or distress" > 3 and dialysis', "pain_or_distress > 3 and dialysis"),
    ],
)
def test_spellings(typed, text):
    assert Rule.parse(typed, ["pain_or_distress", "dialysis"]).text == text


def test_a_rule_in_words():
    rule = Rule.parse("(map <= 65 or vasopressor) for 1 h and lactate >= 2 within 12 h")
    assert rule.words == (
        "(Mean arterial pressure is at most 65 mmHg or Vasopressor is on) throughout the "
        "last 1 h and Lactate is at least 2 mmol/L on a value up to 12 h old. A value holds for "
        "1 h (Mean arterial pressure). Episodes at most 2 h apart are one event."
    )


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("[]", "such as: map <= 65"),
        ("map <= 65 and [lactat] >= 2", "Did you mean lactate"),
        ("map <= 65 and[]", "such as"),
        ("map <= 65 [lactate] >= 2", "“and” or “or”"),
        ("map <= 65 [&&] lactate >= 2", "“and” or “or”"),
        ("map [=] 65", "<, <=, > or >="),
        ("map [and] lactate > 2", "<, <=, > or >="),
        ("vasopressor [==] 1", "vasopressor alone"),
        ("norepinephrine > [0.1]", "has no dose"),
        ("map <= [low]", "as a number"),
        ("map <= 65 [mg/dL]", "mmHg or kPa"),
        ("creatinine > [150]", "µmol/L"),
        ("ast > [1,200] for 1 h", "could mean"),
        ("[(]map <= 65 or gcs < 8", "never closed"),
        ("map <= 65[)]", "closes none"),
        ("spo2 < 90 for 2[]", "min, h or d"),
        ("spo2 < 90 for [-2 h]", "between 0"),
        ("creatinine rises 0.3[]", "in 48 h"),
        ("creatinine falls [0.5x] in 2 d", "between 1"),
        ("map < [1e999]", "between 10 and 300"),
        ("[__import__]('os')", "no measurement"),
        ("(" * 10 + "[(]" + "(" * 500, "deep"),
    ],
)
def test_a_mistake_is_pointed_out_where_it_stands(marked, message):
    with pytest.raises(RuleError, match=message) as raised:
        Rule.parse(marked.replace("[", "").replace("]", ""))
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.start, error.end) == (marked.index("["), marked.index("]") - 1)
    assert f"character {error.start + 1}" in str(error)


def test_any_jumble_of_words_is_a_rule_or_a_named_mistake():
    words = [
        "map",
        "hr",
        "x",
        "(",
        ")",
        "<",
        ">=",
        "65",
        "1,5",
        "0",
        "-",
        "%",
        '"',
        "and",
        "or",
        "not",
        "for",
        "within",
        "in",
        "rises",
        "h",
        "d",
        "é",
        "ventilated",
    ]
    rng, parsed = np.random.default_rng(0), 0
    for own in [(), None] * 400:
        text = "map " + " ".join(rng.choice(words, rng.integers(1, 6)))
        try:
            parsed += bool(Rule.parse(text, own).words)
        except RuleError as error:
            assert 0 <= error.start <= error.end <= len(text)  # noqa: PT017
    assert parsed


def ranking(text, **columns):
    return np.argsort(-bedside_score(Rule.parse(text), *one_stay(**columns))).tolist()


def test_the_bedside_rule_counts_criteria_and_then_their_shortfall():
    # The lactate of row 0 is too old at row 4. At row 5 neither criterion is met, however nearly.
    pressure, lactate = [90, 70, 80, 100, 64, 66], [3, NAN, NAN, NAN, NAN, 1.9]
    assert ranking("map <= 65 and lactate >= 2", map=pressure, lactate=lactate) == [
        1,
        2,
        0,
        3,
        4,
        5,
    ]
    assert ranking("hr > 100 or map < 50", heart_rate=[95, 60, 80], map=[99, 51, 99]) == [1, 0, 2]
    assert ranking("spo2 < 90 for 3 h", spo2=[91, 89, 89, 99, 80]) == [2, 4, 1, 0, 3]
    assert ranking("creatinine rises 0.3 in 9 h", creatinine=[NAN, 1, 1.2, 1.1]) == [2, 3, 1, 0]
