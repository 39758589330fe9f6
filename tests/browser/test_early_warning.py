import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from dsa_core import Cohort, Model, Review, Settings, drivers, fit, missed_events, what_if
from dsa_core.support.stores import MODELS
from tests.browser.crowd import Crowd
from tests.browser.harness import SCREEN
from tests.browser.replay import Replay

SAMPLE = "mimic-iv-demo"
PRIORITY = "threshold=0.02&gamma=0.5&h_max=12"


def evaluate(dsa, link):
    names = [name for name in ("threshold", "gamma", "h_max", "silence") if name in link]
    options = [f"--{name.replace('_', '-')}={link[name]}" for name in names]
    return dsa.json(
        "evaluate", link["model"], link["cohort"], *options, *["--concave"] * ("concave" in link)
    )


def test_it_opens_on_a_caught_event_with_the_tuned_figures_and_fits_the_screen(page, app, dsa):
    replay = Replay(page, app)
    replay.expect_figures(dsa.json("evaluate", "circulatory", SAMPLE))
    expect(replay.part("status")).to_have_text("Alarm, and the event follows")
    expect(replay.metrics).to_contain_text("none of which the model was trained or tuned on")
    expect(replay.part("notes")).to_contain_text("never measured: Troponin I")
    footer = page.get_by_text("Not a medical device").bounding_box()
    assert footer["y"] + footer["height"] <= SCREEN["height"]


@pytest.mark.parametrize("name", ["Threshold", "γ", "h_max", "Silencing"])
def test_figures_follow_a_drag_and_end_on_those_of_the_command(page, app, dsa, name):
    replay = Replay(page, f"{app}/?threshold=0.004&gamma=0.5&h_max=12")
    history, shown = page.evaluate("history.length"), []
    for _ in replay.drag(name, [0.75, 0.45, 0.2, 0.06]):
        replay.settle()
        shown.append(
            (replay.metrics.inner_text(), *map(replay.painted, ["alarmsPlot", "curvePlot"]))
        )
    assert all(len(set(states)) >= 2 for states in zip(*shown, strict=True))
    # A fast finish, with no waiting: the last value must win.
    list(replay.drag(name, np.linspace(0.06, 0.6, 25)))
    page.mouse.up()
    link = replay.link()
    assert float(replay.box(name).input_value()) == float(
        link[{"γ": "gamma", "Silencing": "silence"}.get(name, name.lower())]
    )
    result = evaluate(dsa, link)
    replay.expect_figures(result)
    point = replay.drawn("curvePlot", "[plot.data[1].x[0], plot.data[1].y[0]]")
    assert point == [result["event_recall"], result["alarm_precision"]]
    assert page.evaluate("history.length") == history


def test_replay_shows_the_models_own_curves_and_alarms(page, app):
    replay = Replay(page, f"{app}/?{PRIORITY}&silence=3")
    replay.slider("Time").fill("0")
    replay.part("speed").select_option("12")
    page.get_by_role("button", name="Play").click()
    page.wait_for_function("document.querySelector('[data-is=scrub]').value >= 8")
    page.get_by_role("button", name="Pause").click()
    link = replay.link()

    model, cohort = Model.load("circulatory"), Cohort.load(SAMPLE)
    stay = cohort.select(np.flatnonzero(cohort.stays["stay_id"] == link["stay"]))
    hazard = model.predict(stay)[int(float(link["time"]))].astype(float)
    survival = np.cumprod(1 - hazard)
    q = (np.exp(-0.5 * np.arange(1, 13)) - np.exp(-6)) / (1 - np.exp(-6))
    for plot, trace, expected in [
        ("hazardPlot", 0, hazard),
        ("hazardPlot", 1, hazard * survival / (1 - hazard)),
        ("riskPlot", 0, 1 - survival),
        ("riskPlot", 1, q * (1 - survival)),
    ]:
        drawn = replay.drawn(plot, f"Array.from(plot.data[{trace}].y, (y) => y || 0)")
        np.testing.assert_allclose(drawn, expected, rtol=1e-3, atol=1e-7)
    expect(replay.part("risk")).to_contain_text(f"{1 - survival[-1]:.1%} risk")

    policy = model.policy.replace(threshold=0.02, gamma=0.5, h_max=12, concave=False, silence=3)
    counts = np.bincount(model.forecast(stay).alarms(policy).state, minlength=4)[1:]
    assert counts.sum() > 0
    assert (
        replay.drawn("alarmsPlot", "plot.data.slice(-3).map((t) => t.y.length)") == counts.tolist()
    )


def test_zoom_survives_a_drag_and_both_charts_share_it(page, app):
    replay = Replay(page, app)
    area = replay.part("alarmsPlot").bounding_box()
    page.mouse.move(area["x"] + 200, area["y"] + 40)
    page.mouse.down()
    page.mouse.move(area["x"] + 400, area["y"] + 40, steps=5)
    page.mouse.up()
    expect(replay.part("unzoom")).to_be_visible()
    zoom = replay.drawn("alarmsPlot", "plot.layout.xaxis.range")
    list(replay.drag("Threshold", np.linspace(0.3, 0.7, 10)))
    page.mouse.up()
    replay.settle()
    for plot in ("alarmsPlot", "signalsPlot"):
        assert replay.drawn(plot, "plot.layout.xaxis.range") == zoom
    replay.part("unzoom").click()
    replay.settle()
    assert replay.drawn("alarmsPlot", "plot.layout.xaxis.range")[0] < 0


def test_keys_typing_and_the_link(page, app, dsa):
    replay = Replay(page, f"{app}/?{PRIORITY}")
    replay.slider("γ").press("ArrowRight")
    replay.type("Threshold", "0,0123")
    page.get_by_role("button", name="Concave").click()
    replay.type("h_max", 1)
    expect(page.get_by_role("alert")).to_contain_text("would silence every alarm")
    expect(replay.box("h_max")).to_have_value("12")
    replay.part("search").fill("30057454")
    replay.settle()
    replay.part("search").press("Enter")
    replay.settle()
    page.get_by_role("combobox", name="Signal").first.select_option("creatinine")
    replay.slider("Time").fill("30")
    link = replay.link()
    assert (link["gamma"], link["threshold"], link["stay"], link["time"]) == (
        "0.51",
        "0.0123",
        "30057454",
        "30",
    )

    restored = Replay(page, page.url)
    assert restored.link() == link
    expect(restored.part("clock")).to_have_text("30 h")
    expect(page.get_by_role("combobox", name="Signal").first).to_have_value("creatinine")
    restored.expect_figures(evaluate(dsa, link))


def test_the_view_survives_a_visit_to_another_page(page, app):
    replay = Replay(page, f"{app}/?{PRIORITY}&split=test")
    replay.type("Silencing", 5)
    link = replay.link()
    page.get_by_role("link", name="Cardiac arrest", exact=True).click()
    expect(replay.metrics).to_have_count(0)
    page.get_by_role("link", name="ICU early warning").click()
    expect(replay.box("Silencing")).to_have_value("5")
    assert replay.link() == link


def test_sepsis_replays_on_the_sample_without_event_metrics(page, app):
    replay = Replay(page, f"{app}/?{PRIORITY}")
    replay.pick("Model", "sepsis")
    expect(replay.metrics).to_contain_text("dsa import physionet2019")
    expect(replay.metrics.locator('[data-figure="alarm_precision"]')).to_contain_text("–no labels")
    expect(replay.part("risk")).to_contain_text("risk of sepsis")
    assert float(replay.link()["threshold"]) == Model.load("sepsis").policy.threshold
    assert "false" not in replay.part("stay").inner_text().lower()


def test_a_garbled_link_opens_at_the_defaults(page, app):
    replay = Replay(page, f"{app}/?model=gone&stay=none&time=nan&threshold=x&signals=,,no")
    expect(page.get_by_text("alarm settings cannot be read")).to_be_visible()
    assert float(replay.link()["threshold"]) == Model.load("circulatory").policy.threshold


def test_a_damaged_model_gets_one_line_and_users_text_stays_text(page, app, home):
    folder = shutil.copytree(MODELS.find("circulatory"), home / "models/broken")
    (folder / "weights.safetensors").write_bytes(b"")
    sample = Cohort.load(SAMPLE).select(np.arange(3))
    markup = "<img src=x onerror=alert(1)>"
    replace(sample, stays=sample.stays.assign(stay_id=[markup, "b", "c"])).save(
        home / "cohorts/odd"
    )

    page.goto(f"{app}/?model=broken&cohort=odd")
    expect(page.get_by_role("alert")).to_contain_text("weights.safetensors is damaged")
    shutil.rmtree(folder)
    expect(Replay(page, f"{app}/?cohort=odd").part("stay")).to_contain_text(markup)


def test_moving_marks_are_painted_where_plotly_would_draw_them(page, app):
    replay = Replay(page, f"{app}/?{PRIORITY}")
    opacity_under_each_point = """[...plot.querySelectorAll(".point")].map((point) => {
        const [at, canvas] = [point.getBoundingClientRect(), plot.querySelector("canvas")];
        const corner = canvas.getBoundingClientRect();
        const [x, y] = [at.x + at.width / 2 - corner.x, at.y + at.height / 2 - corner.y];
        return canvas.getContext("2d").getImageData(x, y, 1, 1).data[3];
    })"""
    for plot in ("alarmsPlot", "riskPlot", "curvePlot"):
        opacities = replay.drawn(plot, opacity_under_each_point)
        assert np.median(opacities) > 200


def test_what_if_lays_the_models_response_over_the_original(page, app):
    replay = Replay(page, app)
    link, original = replay.link(), replay.part("risk").inner_text()
    review, moment = Review.open("circulatory", SAMPLE), (link["stay"], float(link["time"]))
    replay.what_if("lactate 1.9, MAP 68")
    expected = what_if(review, *moment, "lactate 1.9, MAP 68").as_dict(review.model.policy)
    curves = [
        expected[which][name] for which in ("original", "edited") for name in ("hazard", "pmf")
    ]
    drawn = replay.drawn("hazardPlot", "plot.data.map((trace) => Array.from(trace.y))")
    np.testing.assert_allclose(drawn, curves, rtol=1e-3)
    expect(replay.part("risk")).to_have_text(original)
    expect(replay.part("editNote")).to_contain_text("not a treatment effect")
    replay.type("Threshold", 0.005)
    replay.settle()
    edited = what_if(review, *moment, "lactate 1.9, MAP 68")
    alarms = edited.as_dict(review.model.policy.replace(threshold=0.005))["edited"]["alarm_times"]
    assert replay.drawn("alarmsPlot", "plot.data.at(-1).y.length") == len(alarms) > 0
    replay = Replay(page, page.url)
    expect(replay.part("edited")).to_contain_text(f"{expected['edited']['risk']:.1%} risk")

    replay.what_if("lactate 6, MAP 50")
    expect(replay.part("edited")).to_contain_text("meets the definition of circulatory failure")
    assert replay.drawn("hazardPlot", "Array.from(plot.data[2].y).every(Number.isNaN)")
    replay.what_if("<b>pressure</b> 5")
    expect(replay.part("editNote")).to_contain_text("no measurement “<b>pressure</b>”")
    expect(replay.part("edited")).to_be_hidden()
    replay.what_if("HR 120 bpm, FiO2 50%")
    expect(replay.part("editNote")).to_contain_text("Heart rate 120 /min, Inspired oxygen 0.5")
    replay.click("Clear")
    assert "edit" not in replay.link()

    replay.click("What drove this?")
    top = drivers(review, *moment)["drivers"][0]
    expect(replay.part("driverRows").locator("li").first).to_contain_text(top["label"])
    replay.slider("Time").fill("0")
    expect(replay.part("driversTitle")).to_contain_text("at 0 h")


def test_a_single_score_has_no_horizons_and_tls_is_no_probability(page, app, dsa, home):
    replay = Replay(page, f"{app}/?model=circulatory-lightgbm")
    replay.expect_figures(dsa.json("evaluate", "circulatory-lightgbm", SAMPLE))
    expect(replay.slider("γ")).to_be_disabled()
    expect(replay.part("hazardPlot")).to_be_hidden()
    expect(page.get_by_text("those charts do not apply")).to_be_visible()
    replay.what_if("lactate 1")
    expect(replay.part("edited")).to_contain_text("% risk")

    settings = Settings(objective="tls", hidden=8, epochs=1)
    fit([Cohort.load(SAMPLE)], settings, device="cpu").save(home / "models/tls")
    replay = Replay(page, f"{app}/?model=tls&split=all")
    replay.what_if("lactate 1")
    replay.click("What drove this?")
    expect(replay.part("driversTitle")).to_contain_text("Score at")
    shown = page.get_by_role("region", name="At the cursor").inner_text()
    assert "not a probability" in shown
    assert "risk" not in shown
    shutil.rmtree(home / "models/tls")


def test_picking_a_model_moves_to_a_cohort_that_fits_and_says_what_is_simulated(page, app):
    replay = Replay(page, app)
    expect(replay.metrics.get_by_text("Simulated", exact=True)).to_be_hidden()
    replay.pick("Model", "circulatory-5min")
    expect(replay.metrics.get_by_text("Simulated", exact=True)).to_be_visible()
    assert replay.link()["cohort"] == "simulated-circulatory-5min"
    replay.pick("Model", "circulatory")
    expect(replay.metrics).to_contain_text("All 140 stays")


def test_picking_a_cohort_moves_to_a_model_that_fits(page, app):
    replay = Replay(page, app)
    replay.pick("Cohort", "simulated-decompensation")
    assert replay.link()["model"] == "decompensation"
    expect(replay.part("notice")).to_contain_text("circulatory does not fit")


def test_a_click_on_a_chart_gives_the_arrow_keys_to_the_cursor(page, app):
    replay = Replay(page, app)
    for control in (replay.slider("Threshold"), replay.part("stay")):
        control.focus()
        replay.part("signalsPlot").click()
        before = replay.link()
        page.keyboard.press("ArrowRight")
        assert replay.link() == before | {"time": f"{float(before['time']) + 1:g}"}


def test_a_missed_stay_opens_before_its_event_with_a_hazard_that_can_be_read(page, app):
    review = Review.open("circulatory", SAMPLE)
    missed = missed_events(review, review.model.policy).iloc[0]
    page.set_viewport_size({"width": 1280, "height": 800})
    replay = Replay(page, app)
    replay.part("stay").select_option(missed["stay_id"])
    assert float(replay.link()["time"]) == missed["time"] < missed["onset"]
    hazard, top = replay.drawn(
        "hazardPlot", "[Array.from(plot.data[0].y), plot.layout.yaxis.range[1]]"
    )
    assert 0.35 * top < max(hazard) < top
    pmf = replay.drawn("hazardPlot", "Array.from(plot.data[1].y)")
    expect(replay.part("timing")).to_contain_text(f"The PMF peaks at {np.argmax(pmf) + 1} h")
    assert replay.part("hazardPlot").bounding_box()["height"] > 200
    clipped = """(all) => all.filter((each) => each.scrollHeight > each.clientHeight + 1
        || each.scrollWidth > each.clientWidth + 1 || each.getBoundingClientRect().bottom > 800)
        .map((each) => each.outerHTML.slice(0, 80))"""
    assert page.locator(".live :is(.card, .notes, dl > div):visible").evaluate_all(clipped) == []


def test_visitors_who_drag_at_once_each_keep_their_own_settings(browser, app):
    crowd = Crowd(browser, f"{app}/?{PRIORITY}", 3)
    crowd.press()
    for visitor in crowd.visitors:
        visitor.page.wait_for_function("seen.length > 10")
    assert min(crowd.release(Review.open("circulatory", SAMPLE).forecast)) > 1
